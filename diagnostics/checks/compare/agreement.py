"""Whether two lists of labels are more alike than those of separate samples would be."""

import math
from dataclasses import dataclass

import numpy as np

from diagnostics.checks.compare.alignment import have_labels, require_one_task
from diagnostics.maths.arrays import Array, dot
from diagnostics.maths.noise import LEVEL
from diagnostics.runs.predictions import Predictions

_CLOSE_SHARE = 0.5  # of the labels that would differ by chance
_LEAST_BY_CHANCE = 10  # where fewer would differ anyway, agreement proves nothing
_NEARLY_AS_LONG = 0.9  # a dropped batch or a filter loses less than a tenth
_LABELS_FOLLOWED = 20_000  # this is a loop in Python, and more would not change the answer
_SURE_ERRORS = 4  # standard errors
_SURE_SHARE = 0.8  # of the rows that chance needs: labels in long stretches vary more than others
_LARGEST_FACTOR = 2**20  # two sets of labels then hardly ever get one code


def label_codes(first: Predictions, second: Predictions) -> tuple[Array, Array]:
    """A small number for each row's class, or set of labels, that means the same in both runs.

    If either run lacks labels, all rows of both get the same one.
    """
    if not have_labels(first, second):
        return np.zeros(len(first), np.intp), np.zeros(len(second), np.intp)
    our_class = require_one_task(first, second)
    if not first.head.is_multilabel:
        return first.label_class, our_class[second.label_class]
    factors = np.random.default_rng(0).integers(_LARGEST_FACTOR, size=len(our_class))
    ours = np.einsum("ij,j->i", first.labels, factors)
    theirs = np.einsum("ij,j->i", second.labels, factors[our_class])
    _, codes = np.unique(np.concatenate([ours, theirs]).round(), return_inverse=True)
    return codes[: len(first)], codes[len(first) :]


def _counts(ours: Array, theirs: Array) -> tuple[Array, Array]:
    size = max(ours.max(initial=0), theirs.max(initial=0)) + 1
    return np.bincount(ours, minlength=size), np.bincount(theirs, minlength=size)


@dataclass(frozen=True)
class Agreement:
    """The label codes of rows that were matched one to one."""

    ours: Array
    theirs: Array

    @property
    def differing(self) -> int:
        """The number of rows whose labels differ."""
        return int(np.count_nonzero(self.ours != self.theirs))

    @property
    def _by_chance(self) -> float:
        """How many would differ if the rows were matched at random."""
        our_counts, their_counts = _counts(self.ours, self.theirs)
        rows = len(self.ours)
        return rows - dot(our_counts, their_counts) / max(rows, 1)

    @property
    def is_close(self) -> bool:
        """Whether far fewer differ than by chance."""
        return self.differing <= _CLOSE_SHARE * self._by_chance

    @property
    def is_beyond_chance(self) -> bool:
        """Whether they are close, on rows enough to show it."""
        return self.is_close and self._by_chance >= _LEAST_BY_CHANCE

    @property
    def is_a_renaming(self) -> bool:
        """Whether each class of one always meets the same class of the other, and that often."""
        classes = len(np.unique(self.ours))
        pairs = self.ours.astype(np.int64) * (self.theirs.max() + 1) + self.theirs
        is_one_to_one = len(np.unique(pairs)) == classes == len(np.unique(self.theirs))
        return is_one_to_one and len(self.ours) >= 2 * classes + _LEAST_BY_CHANCE


def could_be_thinned(ours: Array, theirs: Array) -> bool:
    """Whether one could be the other in any order, with few rows lost or none."""
    shorter, longer = sorted([ours, theirs], key=len)
    fewer, more = _counts(shorter, longer)
    if len(shorter) < _NEARLY_AS_LONG * len(longer) or (fewer > more).any():
        return False
    return len(shorter) == len(longer) or _are_closer_than_chance(fewer, more)


def _are_closer_than_chance(fewer: Array, more: Array) -> bool:
    """Whether separate samples would seldom have so nearly the same share of each class."""
    from scipy.special import chdtr

    counts = np.stack([fewer, more])[:, more > 0]
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    chi_squared = ((counts - expected) ** 2 / expected).sum()
    return bool(chdtr(counts.shape[1] - 1, chi_squared) < LEVEL)


def is_thinned_in_order(ours: Array, theirs: Array) -> bool:
    """Whether the shorter is the longer with gaps. Any list is, of one that is long enough."""
    shorter, longer = sorted([ours, theirs], key=len)
    wanted = shorter[:_LABELS_FOLLOWED]
    lost = len(longer) - len(shorter)
    needed = _rows_to_find(wanted, longer[: len(wanted) + lost])
    if needed is None:
        return False
    # By chance, the wait for each next label is geometric.
    shares = np.bincount(longer)[wanted] / len(longer)
    expected = float((1 / shares).sum())
    error = math.sqrt(((1 - shares) / shares**2).sum())
    return needed < min(expected - _SURE_ERRORS * error, _SURE_SHARE * expected)


def _rows_to_find(wanted: Array, among: Array) -> int | None:
    """How far into `among` one must read to meet the wanted labels in their order."""
    labels = among.tolist()
    read = 0
    try:
        for label in wanted.tolist():
            read = labels.index(label, read) + 1
    except ValueError:
        return None
    return read
