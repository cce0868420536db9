"""Untrained networks in NumPy, with PyTorch's default initialisation, healthy or broken."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy.special import expit, softmax

from diagnostics.maths.arrays import Array

Body = Callable[[Generator, Array], Array]


def dense(random: Generator, x: Array, width: int) -> Array:
    bound = x.shape[-1] ** -0.5
    weights = random.uniform(-bound, bound, (x.shape[-1], width))
    return np.asarray(x @ weights + random.uniform(-bound, bound, width))


def relu(x: Array) -> Array:
    return np.asarray(np.maximum(x, 0))


def standardised(x: Array, axis: int) -> Array:
    return np.asarray((x - x.mean(axis, keepdims=True)) / (x.std(axis, keepdims=True) + 1e-5))


def mlp(random: Generator, x: Array, depth: int | None = None) -> Array:
    for _ in range(depth or int(random.integers(1, 4))):
        x = relu(dense(random, x, int(random.choice([64, 128, 256]))))
    return x


def batch_norm(random: Generator, x: Array) -> Array:
    for _ in range(3):
        x = relu(standardised(dense(random, x, 128), 0))
    return x


def convolution(random: Generator, x: Array) -> Array:
    x = x.reshape(-1, 8, 8, 1)
    for channels in (8, 16):
        patches = np.lib.stride_tricks.sliding_window_view(x, (3, 3), axis=(1, 2))
        x = relu(dense(random, patches.reshape(*patches.shape[:3], -1), channels))
    return x.reshape(len(x), -1)


def transformer(random: Generator, x: Array) -> Array:
    x = dense(random, x.reshape(-1, 4, 16), 48)
    for _ in range(2):
        query, key, value = (dense(random, standardised(x, -1), 48) for _ in range(3))
        x = x + dense(random, softmax(query @ key.swapaxes(1, 2) / 7, axis=-1) @ value, 48)
        x = x + dense(random, relu(dense(random, standardised(x, -1), 96)), 48)
    return np.asarray(standardised(x, -1).mean(axis=1))


BODIES: dict[str, Body] = {
    "linear": lambda _, x: x,
    "MLP": mlp,
    "batch norm": batch_norm,
    "convolution": convolution,
    "transformer": transformer,
}
FAULTS = {
    "last layer too large": {"too-confident", "bias-mismatch"},
    "inputs not scaled": {"too-confident", "bias-mismatch"},
    "dead ReLUs": {"constant-output"},
    "20 plain layers": {"constant-output", "vanishing-signal"},
    "ReLU on the logits": {"relu-on-logits"},
    "softmax on the logits": {"softmax-twice"},
    "sigmoid on the logits": {"sigmoid-on-logits"},
    "twice too many outputs": {"unused-outputs"},
    "prior bias of the wrong sign": {"bias-mismatch", "too-confident"},
    "last layer trained": {"knows-labels"},
    "last layer barely trained": {"knows-labels"},
    "random bias under Xavier weights": {"bias-mismatch"},
}


def _trained(features: Array, labels: Array, classes: int, goal: float) -> Array:
    """Logits after gradient steps that bring the loss down to `goal` times the prior's."""
    truth = np.eye(classes, dtype=np.float32)[labels]
    shares, features = truth.mean(axis=0), features.astype(np.float32)
    logits = np.tile(np.log(shares + 1e-4), (len(labels), 1))
    for _ in range(300):
        p = softmax(logits, axis=1)
        if np.log((p * truth).sum(axis=1)).mean() >= goal * np.log(shares[labels]).mean():
            break
        step = features @ (features.T @ (truth - p))
        logits += 0.3 * step / (abs(step).max(axis=1).mean() + 1e-9)
    return logits


def _xavier_with_wrong_bias(random: Generator, features: Array, shares: Array) -> Array:
    """Logits whose bias has a spread of 3, and does not favour the commonest class by luck."""
    shape = (features.shape[1], len(shares))
    weights = random.normal(0, (2 / sum(shape)) ** 0.5, shape)
    bias = random.normal(size=len(shares))
    if bias.argmax() == shares.argmax():
        bias = -bias
    return np.asarray(features @ weights + 3 * standardised(bias, 0))


def step_zero(random: Generator, fault: str | None = None) -> tuple[Array, Array]:
    """Labels and logits of a network of random architecture and shape, on clustered inputs."""
    classes, rows = int(2 * 500 ** random.random() ** 2), int(32 * 62.5 ** random.random())
    if fault == "twice too many outputs":  # unseen classes only mean something with rows to spare
        classes = min(classes, rows // 8)
    skewed = fault == "prior bias of the wrong sign" or (
        fault != "twice too many outputs" and random.random() < 0.3
    )
    shares = softmax(-np.linspace(0, random.uniform(3, 5), classes) * skewed)
    labels = random.choice(classes, rows, p=shares)
    centres = random.normal(0, random.uniform(0.3, 0.8), (classes, 64))
    x = standardised(centres[labels] + random.standard_normal((rows, 64)), 0)
    body = list(BODIES.values())[random.integers(len(BODIES))]
    hidden = body(random, x)
    if fault == "inputs not scaled":  # as pixels from 0 to 255, with nothing that normalises them
        hidden = [BODIES["linear"], mlp, convolution][random.integers(3)](random, 64 * x + 128)
    elif fault == "dead ReLUs":
        hidden = relu(dense(random, hidden, 64) - 10)
    elif fault == "20 plain layers":
        hidden = mlp(random, x, 20)
    logits = dense(random, hidden, classes * (2 if fault == "twice too many outputs" else 1))
    if fault == "last layer too large":
        logits *= random.uniform(2, 10) / np.sqrt(logits.var(axis=1).mean())
    elif fault == "prior bias of the wrong sign":
        logits -= np.log(shares)
    elif fault == "random bias under Xavier weights":
        logits = _xavier_with_wrong_bias(random, hidden, shares)
    elif fault in ("last layer trained", "last layer barely trained"):
        logits = _trained(
            standardised(hidden, 0), labels, classes, 0.9 if "barely" in fault else 0.4
        )
    elif fault is None and skewed and random.random() < 0.5:
        logits += np.log(shares)
    elif fault is None and classes == 2 and random.random() < 0.5:
        logits = logits[:, 0]
    activations: dict[str | None, Callable[[Array], Array]] = {
        "ReLU on the logits": relu,
        "softmax on the logits": lambda z: softmax(z, axis=1),
        "sigmoid on the logits": expit,
    }
    return labels, activations.get(fault, np.asarray)(logits).astype(np.float32)
