"""Classification tasks to train small networks on, from trivial to nearly hopeless."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pydoc_data.topics import topics

import numpy as np
from numpy.random import Generator
from scipy.special import softmax
from sklearn.datasets import load_breast_cancer, load_digits

from benchmarks.networks import standardised
from diagnostics.maths.arrays import Array

_ROWS = 6000
_CONTEXT = 3  # characters from which the next one is predicted


@dataclass(frozen=True)
class Rows:
    """Inputs of shape (rows, features), and a class number for each row."""

    x: Array
    y: Array

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: slice | Array) -> "Rows":
        return Rows(self.x[rows], self.y[rows])


def digits(random: Generator) -> Rows:
    x, y = load_digits(return_X_y=True)
    kept = y < random.choice([5, 8, 10])
    return Rows(x[kept] / 16, y[kept])


def tumours(random: Generator) -> Rows:
    x, y = load_breast_cancer(return_X_y=True)
    return Rows(standardised(x, axis=0), y)


def _clusters(random: Generator, shares: Array, distance: float) -> Rows:
    """Two normal clusters a class, whose centres lie about this far from the origin."""
    features = int(random.choice([10, 20, 40]))
    centres = random.normal(0, distance / features**0.5, (len(shares), 2, features))
    y = random.choice(len(shares), _ROWS, p=shares)
    x = centres[y, random.integers(2, size=_ROWS)] + random.normal(size=(_ROWS, features))
    return Rows(standardised(x, axis=0), y)


def _even_shares(random: Generator) -> Array:
    classes = int(random.choice([2, 2, 3, 4, 5, 10, 20]))
    return np.full(classes, 1 / classes)


def easy(random: Generator) -> Rows:
    return _clusters(random, _even_shares(random), random.uniform(4, 7))


def hard(random: Generator) -> Rows:
    return _clusters(random, _even_shares(random), random.uniform(1, 3))


def uneven(random: Generator) -> Rows:
    shares = softmax(random.normal(0, 1, random.choice([3, 5, 8])))
    return _clusters(random, shares, random.uniform(1.5, 4))


def rare(random: Generator) -> Rows:
    positives = random.uniform(0.02, 0.1)
    return _clusters(random, np.array([1 - positives, positives]), random.uniform(1.5, 3))


def weak(random: Generator) -> Rows:
    positives = random.uniform(0.2, 0.5)
    return _clusters(random, np.array([1 - positives, positives]), random.uniform(0.4, 0.8))


@cache
def _letters() -> Array:
    """Python's own help texts, as numbers: 1 to 26 for letters, and 0 for anything else."""
    text = " ".join(" ".join(topics.values()).lower().split())
    codes = np.frombuffer(text.encode(), np.uint8).astype(int) - ord("a") + 1
    return np.where(np.isin(codes, np.arange(1, 27)), codes, 0)


def language(random: Generator) -> Rows:
    letters = _letters()
    places = random.integers(_CONTEXT, len(letters), _ROWS)
    contexts = letters[places[:, None] - np.arange(1, _CONTEXT + 1)]
    return Rows(np.eye(27)[contexts].reshape(_ROWS, -1), letters[places])


Task = Callable[[Generator], Rows]
TASKS: tuple[Task, ...] = (digits, digits, tumours, easy, hard, uneven, rare, weak, language)
