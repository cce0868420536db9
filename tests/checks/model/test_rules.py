"""The rules of any framework, on networks written in NumPy."""

import json

import numpy as np
import pytest

import diagnostics as dx
from diagnostics.checks.model.result import model_result
from diagnostics.checks.model.rules import layer_findings
from diagnostics.runs.layers import InputScale, Layer

ACTIVATIONS = {"relu": lambda z: np.maximum(z, 0), "tanh": np.tanh}


def checked(x, gains, activation="relu", biases=None):
    rng = np.random.default_rng(0)
    inputs = [InputScale.of("h0", x)]
    hidden = []
    for depth, gain in enumerate(gains):
        weights = rng.normal(0, gain / np.sqrt(x.shape[1]), (x.shape[1], 64))
        x = ACTIVATIONS[activation](x @ weights + (biases or {}).get(depth, 0))
        hidden.append(Layer.of(f"h{depth}", "Dense", x, activation))
    logits = x @ rng.normal(0, 0.02, (64, 4))
    start = dx.check_init(dx.Predictions.from_logits(np.arange(len(x)) % 4, logits))
    return model_result(start, hidden, layer_findings(inputs, hidden, {}))


def named(result):
    return {(f.code, f.layer) for f in result.findings if hasattr(f, "layer")}


X = np.random.default_rng(1).normal(size=(128, 20))


def test_a_layer_is_measured_as_worked_by_hand():
    layer = Layer.of("a", "Dense", np.array([[1.0, 0.0], [1.0, 0.5]]), "tanh")
    assert layer.saturated == 0.5
    assert layer.spread == pytest.approx(np.sqrt(0.171875))
    assert layer.signal == pytest.approx(np.sqrt(0.0625 / 2))


@pytest.mark.parametrize("x", [X, X > 2, (X - X.min()) / np.ptp(X), np.eye(128)])
def test_usual_inputs_are_healthy(x):
    assert checked(x, [1.4] * 3).verdict == "pass"


@pytest.mark.parametrize("x", [255.0 * (X > 0.8), X * np.geomspace(0.01, 1e3, 20), X / 1e4])
def test_unscaled_inputs_are_not_blamed_on_the_layers(x):
    assert named(checked(x, [1.4] * 3)) == {("unscaled-inputs", "h0")}


def test_each_fault_names_its_layer():
    assert named(checked(X, [1, 30, 1], "tanh")) == {("saturated", "h1")}
    assert named(checked(X, [1.4] * 3, biases={1: -9})) == {("dead-units", "h1")}
    assert named(checked(X, [1.4, 1e-4, 1.4])) == {("vanishing-signal", "h1")}
    assert named(checked(X, [1.4, 1e3, 1.4])) == {("exploding-signal", "h1")}


def test_a_gradual_change_is_named_where_it_leaves_the_range():
    # Each layer multiplies the size by about 2, so the fourth passes 10.
    assert named(checked(X, [3] * 10)) == {("exploding-signal", "h3")}


def test_the_result_shows_its_layers_everywhere():
    result = checked(X, [1, 30, 1], "tanh")
    as_json = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert [layer["name"] for layer in as_json["layers"]] == ["h0", "h1", "h2"]
    assert as_json["findings"][0]["layer"] == "h1"
    assert result.headline.startswith("A layer is saturated")
    assert "h2" in repr(result)
    assert "Through the layers" in result._repr_html_()
