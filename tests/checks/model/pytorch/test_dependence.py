"""Outputs that depend on other samples or on later tokens, and the shift of a sequence's labels."""

import numpy as np
import pytest

import diagnostics as dx
from tests.checks.model.pytorch.models import (
    Net,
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


def recurrent(**options):
    width = 32 if options.get("bidirectional") else 16
    return Net(
        lambda self, x: self.head(self.rnn(self.embed(x))[0]),
        embed=nn.Embedding(10, 8),
        rnn=nn.LSTM(8, 16, **options),
        head=nn.Linear(width, 10),
    )


def attending(hidden_from):
    """Each position sees up to the one before this many places ahead."""
    mask = torch.ones(12, 12).triu(hidden_from).bool()
    return Net(
        lambda self, x: self.head(self.block(self.embed(x), src_mask=mask)),
        embed=nn.Embedding(10, 16),
        block=nn.TransformerEncoderLayer(16, 2, 32, batch_first=True),
        head=nn.Linear(16, 10),
    )


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("samples", [2, 6, 9, 11])
def test_view_in_place_of_transpose(samples, dtype):
    def model(swap):
        parts = {"rnn": nn.GRU(4, 16), "head": nn.Linear(16, 10)}
        return Net(lambda self, x: self.head(self.rnn(swap(x))[0][-1]), **parts).to(dtype)

    x, y = torch.randn(samples, 9, 4), ids(samples)
    wrong = model(lambda x: x.view(9, samples, 4))
    assert problems(dx.check_model(wrong, x, y)) == [("batch-mixing", "rnn")]
    dx.assert_model(model(lambda x: x.transpose(0, 1)), x, y)


def test_mixing_is_found_behind_a_batch_norm_and_a_zero_head():
    layers = [nn.Linear(20, 32), nn.BatchNorm1d(32), nn.Softmax(dim=0), nn.BatchNorm1d(32)]
    model = nn.Sequential(*layers, scaled(nn.Linear(32, 10), 0))
    assert problems(dx.check_model(model, rows(), ids())) == [("batch-mixing", "2")]


def test_a_layer_that_wants_time_first():
    model, x, y = recurrent(), ids(12, 6), ids(12, 6)
    result = dx.check_model(model, x, y)
    assert problems(result) == [("batch-mixing", "rnn")]
    assert "batch_first=True" in result.findings[0].advice
    for labels in (y, y.flatten()):
        result = dx.assert_model(model, x, labels, causal=True, batch_first=False)
        assert result.loss == pytest.approx(cross_entropy(model, x, y))


def test_noise_from_a_models_own_generator_is_no_mixing():
    model = Net(
        lambda self, x: self.body(x + torch.randn(x.shape, generator=self.noise)),
        body=mlp(),
        noise=torch.Generator(),
    )
    dx.assert_model(model, rows(), ids())


def test_noise_from_a_generator_outside_the_model_is_no_mixing_and_hides_none():
    noise = torch.Generator()

    def noisy(body):
        return Net(lambda self, x: self.body(x + torch.randn(x.shape, generator=noise)), body=body)

    dx.assert_model(noisy(mlp()), rows(), ids())
    mixing = noisy(mlp(10, nn.LogSoftmax(dim=0)))
    assert problems(dx.check_model(mixing, rows(), ids())) == [("batch-mixing", "body.5")]


NOISE = np.random.default_rng(0)


class Noisy(nn.Linear):
    def forward(self, x):
        return super().forward(x + 0.1 * torch.from_numpy(NOISE.random(x.shape, np.float32)))


def test_a_generator_of_the_models_script_is_no_mixing_and_keeps_its_state():
    before = NOISE.bit_generator.state
    dx.assert_model(Noisy(20, 10), rows(), ids())
    assert NOISE.bit_generator.state == before


def test_noise_that_cannot_be_held_still_is_no_mixing():
    hidden = np.random.default_rng(0)

    def forward(self, x):
        return self.body(x + 0.1 * torch.from_numpy(hidden.random(x.shape, np.float32)))

    result = dx.check_model(Net(forward, body=mlp()), rows(), ids())
    assert [finding.code for finding in result.findings] == ["random-outputs"]
    assert result.tone == "note"


def test_mixing_after_a_packed_sequence_is_not_laid_to_the_recurrent_layer():
    def forward(self, x, lengths):
        packed = nn.utils.rnn.pack_padded_sequence(x, lengths, True, enforce_sorted=False)
        return self.head(self.rnn(packed)[1].reshape(len(x), -1))

    model = Net(forward, rnn=nn.GRU(8, 6, bidirectional=True), head=nn.Linear(12, 10))
    inputs = (torch.randn(8, 5, 8), 1 + ids(8, below=5))
    assert problems(dx.check_model(model, inputs, ids(8))) == [("batch-mixing", "head")]


def test_a_graph_that_the_model_holds_may_mix_its_nodes():
    model = Net(lambda self, x: self.body(self.links @ x), body=mlp(), links=torch.rand(64, 64) / 4)
    assert notes(dx.assert_model(model, rows(), ids())) == ["batch-mixing"]


def test_a_mask_as_wide_as_the_batch_is_no_graph():
    model = recurrent()
    model.register_buffer("mask", torch.ones(12, 12).tril())
    assert problems(dx.check_model(model, ids(12, 6), ids(12, 6))) == [("batch-mixing", "rnn")]


def test_a_graph_network_may_mix_its_nodes():
    model = Net(lambda self, x, edges: self.body(x.index_add(0, edges[0], x[edges[1]])), body=mlp())
    result = dx.assert_model(model, (rows(), ids(2, 300, below=64)), ids())
    assert notes(result) == ["batch-mixing"]


@pytest.mark.parametrize("samples", [1, 5])
@pytest.mark.parametrize("training", [True, False])
def test_a_position_that_sees_later_tokens(samples, training):
    def found(model, causal=True):
        x, y = ids(samples, 12), ids(samples, 12)
        return problems(dx.check_model(model.train(training), x, y, causal))

    assert found(attending(1)) == []
    assert found(attending(2)) == [("sees-future", "block.self_attn")]
    assert found(attending(12), causal=False) == []
    assert found(recurrent(batch_first=True, bidirectional=True)) == [("sees-future", "rnn")]


@pytest.mark.parametrize(("padding", "found"), [((2, 0), []), ((1, 1), [("sees-future", "1")])])
def test_a_convolution_with_as_many_classes_as_positions(padding, found):
    model = nn.Sequential(nn.ZeroPad1d(padding), nn.Conv1d(4, 10, 3))
    result = dx.check_model(model, torch.randn(6, 4, 10), ids(6, 10), causal=True, class_axis=1)
    assert problems(result) == found


@pytest.mark.parametrize(("hidden_from", "found"), [(1, []), (2, ["sees-future"])])
def test_a_model_that_takes_its_targets_and_returns_its_loss(hidden_from, found):
    def forward(self, x, targets):
        logits = self.body(x).flatten(0, 1)
        return logits, functional.cross_entropy(logits, targets.flatten())

    x, y = ids(8, 12), ids(8, 6).repeat_interleave(2, dim=1)
    result = dx.check_model(Net(forward, body=attending(hidden_from)), (x, y), y, causal=True)
    assert [finding.code for finding in result.findings if finding.code != "prior-unused"] == found


class TinyForCausalLM(nn.Module):
    """Has the name, arguments and output of a Hugging Face model."""

    def __init__(self):
        super().__init__()
        self.body = recurrent(batch_first=True)

    def forward(self, input_ids, attention_mask=None, labels=None):
        return {"logits": self.body(input_ids)}


@pytest.mark.parametrize("causal", [True, False])
def test_a_hugging_face_batch_is_shifted_and_its_padding_left_out(causal):
    model, x = TinyForCausalLM(), ids(4, 12)
    mask = torch.arange(12) < torch.tensor([[12], [9], [5], [7]])
    labels = x.masked_fill(~mask, -100)
    batch = {"input_ids": x, "attention_mask": mask.long(), "labels": labels, "id": [*"abcd"]}
    result = dx.assert_model(model, batch, causal=causal)
    assert result.rows == 11 + 8 + 4 + 6
    assert result.loss == pytest.approx(cross_entropy(model.body, x[:, :-1], labels[:, 1:]))
    assert "scored on the next" in result.reading


def test_a_shift_that_may_be_missing_or_doubled_is_pointed_out():
    x = ids(4, 13)
    unshifted = dx.check_model(recurrent(batch_first=True), x, x, causal=True)
    doubled = dx.check_model(TinyForCausalLM(), {"input_ids": x[:, :-1], "labels": x[:, 1:]})
    by_hand = dx.check_model(TinyForCausalLM(), x[:, :-1], x[:, 1:], causal=True)
    assert [notes(one) for one in (unshifted, doubled)] == [["check-shift"]] * 2
    assert by_hand.findings == ()
