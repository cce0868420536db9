"""Each fault is named with its layer, and each fix runs as pasted."""

import math

import pytest

import diagnostics as dx
from tests.checks.model.pytorch.models import (
    Net,
    assert_fix_mends,
    cnn,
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


@pytest.mark.parametrize("training", [True, False])
def test_raw_pixels_are_found_behind_a_batch_norm(training):
    x = 255 * torch.rand(16, 3, 8, 8)
    assert problems(dx.check_model(cnn().train(training), x, ids(16))) == [("unscaled-inputs", "0")]


def test_standardising_mends_raw_pixels():
    assert_fix_mends(cnn(), 255 * torch.rand(16, 3, 8, 8), ids(16), "unscaled-inputs", "0")


def test_what_large_inputs_cause_is_no_fault_of_its_own():
    model = mlp(activation=nn.Tanh)
    result = assert_fix_mends(model, 100 * rows(), ids(), "unscaled-inputs", "0")
    assert (result.verdict, notes(result)) == ("fail", ["saturated"])


def test_a_large_head_stays_a_fault_beside_large_inputs():
    result = dx.check_model(scaled(mlp(), 100, "4"), 100 * rows(), ids())
    assert set(problems(result)) == {("unscaled-inputs", "0"), ("too-confident", "4")}


@pytest.mark.parametrize(
    ("activation", "layer", "factor", "code"),
    [
        (nn.Tanh, "2", 50, "saturated"),
        (nn.Sigmoid, "0", 50, "saturated"),
        (nn.ReLU, "2", 1e-5, "vanishing-signal"),
        (nn.ReLU, "2", 1e4, "exploding-signal"),
        (nn.ReLU, "4", 50, "too-confident"),
    ],
)
def test_a_layer_of_the_wrong_size(activation, layer, factor, code):
    assert_fix_mends(scaled(mlp(activation=activation), factor, layer), rows(), ids(), code, layer)


def test_a_model_of_one_layer_gets_a_fix_too():
    assert_fix_mends(scaled(nn.Linear(20, 10), 20), rows(), ids(), "too-confident", "")


def test_the_head_is_the_last_layer_to_run_and_not_the_last_to_be_defined():
    model = Net(lambda self, x: self.head(self.body(x)), head=nn.Linear(10, 10), body=mlp())
    model.head.weight.data *= 100
    assert_fix_mends(model, rows(), ids(), "too-confident", "head")


@pytest.mark.parametrize("activation", [torch.relu_, functional.relu, functional.gelu])
def test_dead_units_behind_a_function(activation):
    model = Net(
        lambda self, x: self.head(activation(self.a(x))),
        a=nn.Linear(20, 64),
        head=nn.Linear(64, 10),
    )
    model.a.bias.data -= 10
    assert_fix_mends(model, rows(), ids(), "dead-units", "a")


def test_many_silent_units_are_a_fault_unless_the_layer_is_pretrained():
    model = mlp()
    model[2].bias.data[:45] = -10
    assert problems(dx.check_model(model, rows(), ids())) == [("dead-units", "2")]
    model[:4].requires_grad_(False)
    dx.assert_model(model, rows(), ids())


def test_weights_of_one_value():
    model = mlp()
    nn.init.constant_(model[2].weight, 0.01)
    assert_fix_mends(model, rows(), ids(), "same-units", "2")


@pytest.mark.parametrize(("depth", "severities"), [(5, []), (8, ["note"]), (20, ["fail"])])
def test_a_plain_stack_fails_at_a_depth_that_slows_adam(depth, severities):
    hidden = [layer for _ in range(depth) for layer in (nn.Linear(64, 64), nn.ReLU())]
    model = nn.Sequential(*hidden, nn.Linear(64, 10))
    findings = dx.check_model(model, rows(64, 64), ids()).findings
    assert [one.severity for one in findings if one.code == "vanishing-signal"] == severities


def test_dropout_does_not_pass_for_a_signal():
    model = nn.Sequential(scaled(mlp(64), 1e-6, "2"), nn.Dropout(0.5), nn.Linear(64, 10))
    assert problems(dx.check_model(model, rows(), ids())) == [("vanishing-signal", "0.2")]


@pytest.mark.parametrize(
    ("tail", "code"),
    [
        ([nn.Softmax(dim=1)], "softmax-twice"),
        ([nn.Softmax(dim=1), nn.LogSoftmax(dim=1)], "softmax-twice"),
        ([nn.Sigmoid()], "sigmoid-on-logits"),
        ([nn.ReLU()], "relu-on-logits"),
        ([nn.Tanh()], "tanh-on-logits"),
    ],
)
def test_an_activation_after_the_head(tail, code):
    assert_fix_mends(nn.Sequential(mlp(10, *tail)), rows(), ids(), code, "0.4")


def test_a_softmax_in_forward():
    model = Net(lambda self, x: self.body(x).softmax(dim=1), body=mlp())
    assert_fix_mends(model, rows(), ids(), "softmax-twice", "body.4")


def around(line):
    """A model in which this line of code stands between the layers 'a' and 'head'."""
    return Net(
        lambda self, x: self.head(line(self.a(x), x)), a=nn.Linear(20, 20), head=nn.Linear(20, 10)
    )


@pytest.mark.parametrize(
    "line",
    [
        lambda h, x: h.detach(),
        lambda h, x: h.round(),
        lambda h, x: torch.tensor(h.tolist()),
        lambda h, x: x,
    ],
)
def test_a_layer_that_gets_no_gradient(line):
    model = around(line)
    assert problems(dx.check_model(model, rows(), ids())) == [("no-gradient", "a")]
    model.a.requires_grad_(False)
    dx.assert_model(model, rows(), ids())


def test_layers_in_a_plain_list_would_never_be_trained():
    model = Net(lambda self, x: self.head(self.stack[0](x)), stack=[mlp()], head=nn.Linear(10, 10))
    assert problems(dx.check_model(model, rows(), ids())) == [("no-gradient", "stack[0]")]


def test_a_model_that_is_frozen_whole():
    result = dx.check_model(mlp().requires_grad_(False), rows(), ids())
    assert result.headline.startswith("No parameter is trainable")


def test_nan_is_traced_to_where_it_begins():
    x = rows()
    in_the_output = dx.check_model(around(lambda h, x: (h - 9).log()), x, ids())
    assert (in_the_output.findings[0].layer, in_the_output.loss) == ("head", None)
    assert "head" in repr(in_the_output)
    in_the_gradient = dx.check_model(around(lambda h, x: (h * (x > 0)).abs().sqrt()), x, ids())
    assert problems(in_the_gradient) == [("not-finite", "a")]
    x[3, 2] = math.nan
    assert dx.check_model(mlp(), x, ids()).headline.startswith("The inputs are not finite")


@pytest.mark.parametrize("has_norm", [True, False])
def test_a_tied_embedding_is_mended_without_touching_any_embedding(has_norm):
    model = Net(
        lambda self, x: self.head(self.norm(self.tokens(x) + self.places.weight)),
        tokens=nn.Embedding(200, 16),
        places=nn.Embedding(12, 16),
        norm=nn.LayerNorm(16) if has_norm else nn.Identity(),
        head=nn.Linear(16, 200, bias=False),
    )
    model.head.weight = model.tokens.weight
    before = torch.cat([model.tokens.weight, model.places.weight])
    x, y = ids(8, 12, below=200), ids(8, 12, below=200)
    assert_fix_mends(model, x, y, "tied-embedding", "head", causal=True)
    assert torch.equal(torch.cat([model.tokens.weight, model.places.weight]), before)


@pytest.mark.parametrize("activation", [functional.relu, torch.sigmoid, torch.tanh])
def test_no_fix_swaps_out_an_activation_that_is_no_module(activation):
    model = Net(lambda self, x: activation(self.head(x)).log_softmax(dim=1), head=nn.Linear(20, 10))
    result = dx.check_model(model, rows(), ids())
    assert problems(result) == [(f"{activation.__name__}-on-logits", "head")]
    assert not any("Identity" in fix.pytorch for fix in result.fixes)


def test_a_tanh_that_only_caps_large_logits_is_sound():
    model = Net(lambda self, x: 30 * (self.body(x) / 30).tanh(), body=mlp())
    dx.assert_model(model, rows(), ids())


def test_two_bare_matrices_at_zero_never_learn():
    model = Net(
        lambda self, x: self.head(x + x @ self.down @ self.up),
        head=nn.Linear(20, 10),
        down=nn.Parameter(torch.zeros(20, 4)),
        up=nn.Parameter(torch.zeros(4, 20)),
    )
    assert problems(dx.check_model(model, rows(), ids())) == [("no-gradient", "up")]
    nn.init.normal_(model.down)
    dx.assert_model(model, rows(), ids())


def test_a_scaled_embedding_is_blamed_for_what_the_residual_stream_carries():
    model = Net(
        lambda self, x: self.head(self.block(self.embed(x) * 16)),
        embed=nn.Embedding(10, 16),
        block=nn.TransformerEncoderLayer(16, 2, 32, batch_first=True, norm_first=True),
        head=nn.Linear(16, 10),
    )
    assert problems(dx.check_model(model, ids(8, 6), ids(8, 6)))[0] == ("exploding-signal", "embed")


@pytest.mark.parametrize(("layer", "points_back"), [("2", True), ("4", False)])
def test_large_logits_say_whether_the_head_or_its_inputs_are_large(layer, points_back):
    result = dx.check_model(scaled(mlp(), 30, layer), rows(), ids())
    assert ("earlier layer" in result.findings[0].advice) == points_back


def test_logits_of_zero_are_sound_only_if_weights_start_at_zero():
    result = dx.check_model(mlp(1, nn.LayerNorm(1)), rows(), ids(below=2))
    assert (problems(result)[0], notes(result)) == (("constant-output", "5"), [])


@pytest.mark.parametrize("add", [torch.add, torch.Tensor.add_])
@pytest.mark.parametrize("large", ["wide", "deep.4"])
def test_of_two_heads_that_are_added_the_large_one_is_blamed(large, add):
    model = Net(lambda self, x: add(self.wide(x), self.deep(x)), wide=nn.Linear(20, 10), deep=mlp())
    result = dx.check_model(scaled(model, 100, large), rows(), ids())
    assert problems(result) == [("too-confident", large)]
