"""What the tests of the PyTorch and Keras fixes share: a batch, and a judge of the promise."""

import importlib
import os

import numpy as np
import pytest

import diagnostics as dx

ROWS = 400
FEATURES = 12
CLASSES = 6
WIDTHS = {"softmax": CLASSES, "class weights": CLASSES, "one neuron": 1, "multilabel": 3}


def framework(name):
    """The module. The tests skip without it, unless a variable such as REQUIRE_TORCH is set."""
    if os.environ.get(f"REQUIRE_{name.upper()}"):
        return importlib.import_module(name)
    return pytest.importorskip(name)


def batch(random, task):
    """Inputs, imbalanced labels, and the rows' weights or None."""
    inputs = random.normal(size=(ROWS, FEATURES)).astype("f4")
    if task == "one neuron":
        return inputs, (random.random(ROWS) < 0.1).astype(int), None
    if task == "multilabel":
        return inputs, (random.random((ROWS, 3)) < [0.05, 0.1, 0.9]).astype(int), None
    labels = random.choice(CLASSES, ROWS, p=[0.6, 0.08, 0.08, 0.08, 0.08, 0.08])
    if task == "class weights":
        return inputs, labels, np.array([1, 0.5, 0.5, 2, 1, 1])[labels]
    return inputs, labels, None


def fix_of(run, code):
    """The fix for the finding with this code."""
    (fix,) = [fix for fix in dx.check_init(run).fixes if fix.code == code]
    return fix


def pasted(code, model):
    """The model after this code has run with no other name in scope."""
    scope = {"model": model}
    exec(code, scope)
    return scope["model"]
