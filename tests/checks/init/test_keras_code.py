"""Each Keras fix runs as pasted, and Keras's own loss is then the promised one."""

import os

import pytest

import diagnostics as dx
from tests.checks.init.real_models import (
    CLASSES,
    FEATURES,
    WIDTHS,
    batch,
    fix_of,
    framework,
    pasted,
)

os.environ["KERAS_BACKEND"] = "torch"
framework("torch")
keras = framework("keras")
layers = keras.layers

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")  # Keras's own, on torch


def sequential(head):
    return keras.Sequential([keras.Input((FEATURES,)), layers.Dense(32, "relu"), *head])


def functional(head):
    inputs = keras.Input((FEATURES,))
    x = layers.LayerNormalization()(layers.Dense(32, "relu")(inputs))
    for layer in head:
        x = layer(x)
    return keras.Model(inputs, x)


def in_the_layer(width, activation, **options):
    return [layers.Dense(width, activation, **options)]


def separate(width, activation, **options):
    after = layers.Softmax() if activation == "softmax" else layers.Activation(activation)
    return [layers.Dense(width, **options), after]


def without_bias(width, activation, **options):
    return in_the_layer(width, activation, use_bias=False, **options)


def nested(head):
    return sequential([keras.Sequential([keras.Input((32,)), *head])])


every_model = pytest.mark.parametrize("build", [sequential, functional, nested])
every_head = pytest.mark.parametrize("head", [in_the_layer, separate, without_bias])


@pytest.fixture(autouse=True)
def seeded():
    keras.utils.set_random_seed(0)


def activation_for(task):
    return "sigmoid" if task in ("one neuron", "multilabel") else "softmax"


def weights_of_size(spread):
    return {"kernel_initializer": keras.initializers.RandomNormal(stddev=spread)}


def outputs_of(model, inputs):
    return keras.ops.convert_to_numpy(model(inputs))


def keras_loss(model, task, inputs, labels, weights, *, from_logits=False):
    options = {"from_logits": from_logits, "reduction": "mean_with_sample_weight"}
    loss = keras.losses.SparseCategoricalCrossentropy(**options)
    if activation_for(task) == "sigmoid":
        loss = keras.losses.BinaryCrossentropy(**options)
        labels = labels.reshape(len(labels), -1)
    return float(loss(labels, outputs_of(model, inputs), weights))


def assert_promise_kept(random, model, task, code):
    inputs, labels, weights = batch(random, task)
    run = dx.Predictions.from_probabilities(labels, outputs_of(model, inputs), weights=weights)
    fix = fix_of(run, code)
    model = pasted(fix.keras, model)
    loss = keras_loss(model, task, inputs, labels, weights)
    assert loss == pytest.approx(fix.predicted_loss, abs=2e-3)


@every_model
@every_head
@pytest.mark.parametrize("task", WIDTHS)
@pytest.mark.parametrize(("code", "spread"), [("too-confident", 1.6), ("prior-unused", 0.01)])
def test_scaling_and_a_prior_bias(random, build, head, task, code, spread):
    model = build(head(WIDTHS[task], activation_for(task), **weights_of_size(spread)))
    assert_promise_kept(random, model, task, code)


@every_model
@every_head
def test_dropping_outputs_keeps_the_activation(random, build, head):
    model = build(head(3 * CLASSES, "softmax", **weights_of_size(0.05)))
    assert_promise_kept(random, model, "softmax", "unused-outputs")


@every_model
@every_head
@pytest.mark.parametrize(
    ("task", "code"), [("softmax", "softmax-twice"), ("one neuron", "sigmoid-on-logits")]
)
def test_removing_an_activation(random, build, head, task, code):
    model = build(head(WIDTHS[task], activation_for(task), **weights_of_size(0.05)))
    inputs, labels, _ = batch(random, task)
    fix = fix_of(dx.Predictions.from_logits(labels, outputs_of(model, inputs)), code)
    model = pasted(fix.keras, model)
    loss = keras_loss(model, task, inputs, labels, None, from_logits=True)
    assert loss == pytest.approx(fix.predicted_loss, abs=1e-4)
