"""Sound models and the many forms of a batch: no alarm, and the loss that PyTorch gives."""

import numpy as np
import pandas as pd
import pytest

import diagnostics as dx
from tests.checks.model.pytorch.models import (
    Net,
    cnn,
    cross_entropy,
    functional,
    ids,
    mlp,
    nn,
    notes,
    problems,
    rows,
    scaled,
    torch,
)


def lora(b_scale=0.0, a_scale=1.0):
    return Net(
        lambda self, x: self.head((self.frozen(x) + self.b(self.a(x))).relu()),
        frozen=nn.Linear(20, 64).requires_grad_(False),
        a=scaled(nn.Linear(20, 4, bias=False), a_scale),
        b=scaled(nn.Linear(4, 64, bias=False), b_scale),
        head=nn.Linear(64, 10),
    )


def with_second_head(self, x):
    return (self.body(x), self.second(x)) if self.training else self.body(x).softmax(dim=1)


def checkpointed(self, x):
    return torch.utils.checkpoint.checkpoint(self.body, self.first(x), use_reentrant=True)


SOUND = {
    "eval mode": lambda: mlp().eval(),
    "one layer": lambda: nn.Linear(20, 10),
    "log-softmax": lambda: mlp(10, nn.LogSoftmax(dim=1)),
    "log of a softmax": lambda: Net(lambda self, x: self.body(x).softmax(1).log(), body=mlp()),
    "zero head": lambda: scaled(mlp(), 0, "4"),
    "LoRA": lora,
    "zero gate": lambda: Net(
        lambda self, x: self.head(x + self.gate * self.body(x)),
        body=mlp(20),
        gate=nn.Parameter(torch.zeros(1)),
        head=nn.Linear(20, 10),
    ),
    "a layer called twice": lambda: Net(
        lambda self, x: self.head(self.a(self.a(x).relu()).relu_()),
        a=nn.Linear(20, 20),
        head=nn.Linear(20, 10),
    ),
    "batch norm": lambda: nn.Sequential(nn.Linear(20, 20), nn.BatchNorm1d(20), mlp()),
    "weight norm": lambda: nn.utils.parametrizations.weight_norm(nn.Linear(20, 10)),
    "checkpointed": lambda: Net(checkpointed, first=nn.Linear(20, 20), body=mlp()),
    "spare pooler": lambda: Net(lambda self, x: self.body(x), body=mlp(), pooler=nn.Linear(2, 2)),
}


@pytest.mark.filterwarnings("ignore:None of the inputs")
@pytest.mark.parametrize("name", SOUND)
def test_a_sound_model_passes_with_its_own_loss(name):
    model, x, y = SOUND[name](), rows(), ids()
    result = dx.assert_model(model, x, y)
    assert result.loss == pytest.approx(cross_entropy(model, x, y), rel=1e-5)


@pytest.mark.parametrize("zeroed", ["a", "b"])
def test_lora_on_the_head_may_start_either_matrix_at_zero(zeroed):
    def forward(self, x):
        features = self.body(x).relu()
        return self.head(features) + self.b(self.a(features))

    matrices = {"a": nn.Linear(32, 4, bias=False), "b": nn.Linear(4, 10, bias=False)}
    nn.init.zeros_(matrices[zeroed].weight)
    model = Net(forward, body=nn.Linear(20, 32), head=nn.Linear(32, 10), **matrices)
    dx.assert_model(model, rows(), ids())


def test_zero_lora_matrices_on_both_sides_never_learn():
    assert problems(dx.check_model(lora(a_scale=0), rows(), ids())) == [("no-gradient", "b")]


def test_what_a_model_does_in_eval_mode_alone_is_not_held_against_it():
    model = Net(with_second_head, body=mlp(), second=nn.Linear(20, 10))
    assert dx.check_model(model, rows(), ids()).findings == ()


def test_the_loss_has_the_dropout_of_the_next_forward_pass():
    model, x, y = nn.Sequential(nn.Dropout(0.5), mlp()), rows(), ids()
    assert dx.assert_model(model, x, y).loss == pytest.approx(cross_entropy(model, x, y))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
def test_a_model_runs_in_its_own_dtype(dtype):
    model, x, y = cnn().to(dtype), torch.rand(16, 3, 8, 8), ids(16)
    expected = cross_entropy(model, x.to(dtype), y)
    assert dx.assert_model(model, x, y).loss == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("context", [torch.no_grad, torch.inference_mode])
def test_gradients_are_taken_where_they_were_switched_off(context):
    model = mlp()
    with context():
        result = dx.assert_model(model, rows(), ids())
    assert (result.layers.gradient > 0).sum() == 3


def test_a_batch_of_one_says_what_it_cannot_show():
    model = nn.Sequential(nn.Linear(20, 20), nn.BatchNorm1d(20), mlp())
    result = dx.assert_model(model, rows(1), ids(1))
    assert (result.tone, notes(result)) == ("note", ["too-few-rows"])


def test_one_hot_inputs_and_pixels_that_the_model_scales_are_sound():
    dx.assert_model(mlp(inputs=300), functional.one_hot(ids(below=300), 300).float(), ids())
    model = Net(lambda self, x: self.body(x / 255), body=cnn())
    dx.assert_model(model, ids(16, 3, 8, 8, below=256).byte(), ids(16))


def test_arrays_frames_tuples_and_dicts_give_one_loss():
    body, x, y = mlp(), rows(), ids()
    of_two = Net(lambda self, left, right: self.body(left + right), body=body)
    of_dict = Net(lambda self, x: {"logits": self.body(x), "features": x}, body=body)
    results = [
        dx.check_model(body, x.double().numpy(), y.tolist()),
        dx.check_model(body, pd.DataFrame(x.numpy()), pd.Series(y.numpy())),
        dx.check_model(of_two, (x / 2, x / 2), y),
        dx.check_model(of_dict, {"x": x, "labels": y}),
        dx.check_model(nn.DataParallel(body), x, y),
    ]
    assert [one.loss for one in results] == pytest.approx([cross_entropy(body, x, y)] * 5)


@pytest.mark.parametrize("outputs", [1, 5])
@pytest.mark.parametrize("tail", [nn.Identity, nn.Sigmoid])
def test_sigmoid_outputs_have_the_binary_loss(outputs, tail):
    model, x, y = mlp(outputs, tail()), rows(), ids(64, outputs, below=2).float()
    expected = functional.binary_cross_entropy_with_logits(model[:5](x), y).item()
    assert dx.assert_model(model, x, y).loss == pytest.approx(expected, rel=1e-5)


def test_logits_that_lie_around_a_half_are_not_taken_for_a_sigmoid():
    model = mlp(1)
    model[4].bias.data.fill_(0.5)
    x, y = rows(), ids(below=2)
    exported = dx.check_init(dx.Predictions.from_logits(y, model(x)))
    assert exported.findings[0].code == "sigmoid-on-logits"
    dx.assert_model(model, x, y)


def test_the_classes_of_an_image_come_second_even_if_all_sizes_are_equal():
    model, x, y = nn.Conv2d(3, 8, 1), torch.rand(8, 3, 8, 8), ids(8, 8, 8, below=8)
    expected = functional.cross_entropy(model(x), y).item()
    assert dx.assert_model(model, x, y).loss == pytest.approx(expected, rel=1e-5)


def test_the_table_has_pytorchs_spreads_and_gradients():
    model, x, y = mlp(), rows(), ids()
    layers = dx.check_model(model, x, y, unit="bits").layers.set_index("name")
    functional.cross_entropy(model(x), y).backward()
    for depth in (0, 2, 4):
        gradient = torch.cat([p.grad.flatten() for p in model[depth].parameters()])
        output = model[: depth + 1](x).detach().numpy()
        row = layers.loc[str(depth)]
        assert row.gradient == pytest.approx(gradient.square().mean().sqrt().item(), rel=1e-4)
        assert row.spread == pytest.approx(np.std(output), rel=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_random_architectures_pass(seed):
    from benchmarks import torch_models as zoo

    for builder in (zoo.mlp, zoo.cnn, zoo.lstm, zoo.vit, zoo.gpt, zoo.zero_branches):
        case = zoo.built(builder, np.random.default_rng(seed))
        dx.assert_model(case.model, case.inputs, case.labels, case.causal)


def with_class_token(mask=None):
    """As BERT starts: small weights, and the same first token in every sample."""
    model = Net(
        lambda self, x: self.head(self.pool(self.block(self.embed(x), mask)[:, 0]).tanh()),
        embed=nn.Embedding(100, 32),
        block=nn.TransformerEncoderLayer(32, 2, 32, batch_first=True),
        pool=nn.Linear(32, 32),
        head=nn.Linear(32, 10),
    )
    for name, parameter in model.named_parameters():
        if parameter.ndim > 1 and name != "embed.weight":
            nn.init.normal_(parameter, std=0.02)
    return model, functional.pad(ids(16, 31, below=100), (1, 0)), ids(16)


def test_a_class_token_has_little_signal_by_design():
    assert dx.check_model(*with_class_token()).findings == ()


def test_a_class_token_does_not_excuse_a_real_loss_of_signal():
    model, x, y = with_class_token()
    assert problems(dx.check_model(scaled(model, 1e-4, "pool"), x, y)) == [
        ("vanishing-signal", "pool")
    ]
    blind = dx.check_model(*with_class_token(mask=torch.ones(32, 32).triu(1).bool()))
    assert "vanishing-signal" in dict(problems(blind))


@pytest.mark.parametrize("skips_idle", [True, False])
def test_an_expert_that_gets_no_row_is_no_fault(skips_idle):
    def forward(self, x):
        weights, chosen = self.router(x).softmax(dim=1).max(dim=1)
        logits = x.new_zeros(len(x), 10)
        for place, expert in enumerate(self.paths):
            own = chosen == place
            if own.any() or not skips_idle:
                logits[own] = weights[own, None] * expert(x[own])
        return logits

    paths = nn.ModuleList(nn.Linear(20, 10) for _ in range(12))
    model = Net(forward, router=nn.Linear(20, 12), paths=paths)
    assert notes(dx.assert_model(model, rows(8), ids(8))) == ["unused-layers"]


def test_a_layer_that_a_loop_leaves_out_is_no_idle_expert():
    stack = nn.ModuleList([nn.Linear(20, 10), nn.Linear(10, 10)])
    model = Net(lambda self, x: self.stack[0](x), stack=stack)
    assert problems(dx.check_model(model, rows(), ids())) == [("no-gradient", "stack.1")]


def recommender(spread):
    return Net(
        lambda self, user, item: self.head(self.users(user) * self.items(item)),
        users=scaled(nn.Embedding(10, 16), spread),
        items=scaled(nn.Embedding(10, 16), spread),
        head=nn.Linear(16, 1),
    )


def test_embeddings_may_start_small_but_not_at_nothing():
    pairs, clicks = (ids(), ids()), ids(below=2)
    assert dx.check_model(recommender(0.01), pairs, clicks).findings == ()
    found = problems(dx.check_model(recommender(1e-6), pairs, clicks))
    assert found[0] == ("vanishing-signal", "items")
