"""PyTorch's tensors, against PyTorch's own losses."""

import os

import pytest

import diagnostics as dx

if os.environ.get("REQUIRE_TORCH"):
    import torch
else:
    torch = pytest.importorskip("torch")


@pytest.fixture
def batch():
    generator = torch.Generator().manual_seed(0)
    logits = torch.randn(4, 9, 6, generator=generator, requires_grad=True)
    labels = torch.randint(6, (4, 9), generator=generator)
    labels[:, -2:] = -100
    return labels, logits


def torch_losses(labels, logits):
    by_class_axis = logits.detach().double().transpose(1, 2)
    return torch.nn.functional.cross_entropy(by_class_axis, labels, reduction="none").numpy()


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_logits_of_any_precision_that_need_gradients(batch, dtype):
    labels, logits = batch
    logits = logits.to(getattr(torch, dtype))
    found = dx.sample_losses(labels, logits=logits)
    assert found[:, :-2] == pytest.approx(torch_losses(labels, logits)[:, :-2], rel=1e-5)
    assert (found[:, -2:] != found[:, -2:]).all()


def test_shifted_views_and_lists_of_tensors(batch):
    labels, logits = batch
    expected = torch_losses(labels[:, 1:], logits[:, :-1])[:, :-2].mean()
    for given in (logits[:, :-1], list(logits[:, :-1])):
        run = dx.Predictions.from_logits(labels[:, 1:], given)
        assert dx.check_loss(run).loss == pytest.approx(expected)


def test_bfloat16_probabilities_are_taken_as_rounded(batch):
    labels, logits = batch
    run = dx.Predictions.from_probabilities(labels, logits.softmax(-1).bfloat16())
    expected = torch_losses(labels, logits)[:, :-2].mean()
    assert dx.check_loss(run).loss == pytest.approx(expected, rel=2e-3)


def test_one_neuron_with_weights(batch):
    _, logits = batch
    z, truth = logits[0, :, :1], (logits[1, :, :1] > 0).float()
    weights = logits[2, :, :1].detach().abs()
    summed = torch.nn.functional.binary_cross_entropy_with_logits(
        z, truth, weights, reduction="sum"
    )
    run = dx.Predictions.from_logits(truth, z, weights=weights)
    assert dx.check_loss(run).loss == pytest.approx((summed / weights.sum()).item())


def test_a_tensor_may_be_overwritten_afterwards(batch):
    labels, logits = batch
    buffer = logits.detach().clone()
    run = dx.Predictions.from_logits(labels, buffer)
    buffer.zero_()
    accuracy = (logits.argmax(-1) == labels)[:, :-2].double().mean().item()
    assert dx.check_loss(run).accuracy == pytest.approx(accuracy)
