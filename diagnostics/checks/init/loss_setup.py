"""A task and its loss function, described without any outputs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, get_args

import numpy as np

from diagnostics.errors import InputError, Option
from diagnostics.limits import MAX_CLASSES
from diagnostics.maths.arrays import Array, as_floats
from diagnostics.maths.information import surprise, weigh

Activation = Literal["softmax", "sigmoid"]
Reduction = Literal["mean", "plain-mean", "sum"]
Counts = Sequence[float] | Array

_USUAL_BATCH = 32  # on the small side, so that the healthy band errs on the wide side
_MOST_FOCAL_GAMMA = 100  # far beyond any in use


@dataclass(frozen=True, kw_only=True, eq=False)
class Setup:
    """A task and its loss function. `expected_init_loss` explains the fields.

    `shares` has shape (n_classes,): the class frequencies or, with sigmoids, each output's share of
    positives. None means balanced.
    """

    n_classes: int
    shares: Array | None = None
    activation: Activation = "softmax"
    batch_size: int | None = None
    reduction: Reduction = "mean"
    label_smoothing: float = 0.0
    class_weights: Array | None = None
    positive_weight: float = 1.0
    focal_gamma: float = 0.0

    def __post_init__(self) -> None:
        if self.activation not in get_args(Activation):
            raise InputError("The activation is 'softmax' or 'sigmoid'.")
        if self.reduction not in get_args(Reduction):
            raise InputError("The reduction is 'mean', 'plain-mean' or 'sum'.")
        least_classes = 1 if self.sigmoids else 2
        if not is_within(self.n_classes, least_classes, MAX_CLASSES):
            raise InputError(f"The number of classes must be from 2 to {MAX_CLASSES:,}.")
        if self.batch_size is not None and self.batch_size < 1:
            raise InputError("The batch size must be at least 1.")
        if self.reduction == "sum" and self.batch_size is None:
            raise InputError("A summed loss needs the batch size.")
        if not is_within(self.label_smoothing, 0, 1):
            raise InputError("Label smoothing must be from 0 to 1.")
        if not is_within(self.focal_gamma, 0, _MOST_FOCAL_GAMMA):
            raise InputError(f"Focal gamma must be from 0 to {_MOST_FOCAL_GAMMA}.")
        self._require_sound_positive_weight()
        self._require_sound_class_weights()

    def _require_sound_positive_weight(self) -> None:
        if self.positive_weight == 1:
            return
        if self.positive_weight <= 0 or not math.isfinite(self.positive_weight):
            raise InputError("The positive weight must be above 0.")
        if not self.sigmoids:
            raise InputError("A positive weight needs a sigmoid activation.")
        if self.shares is None:
            raise InputError("With a positive weight, give the class counts too.")

    def _require_sound_class_weights(self) -> None:
        if self.class_weights is None:
            return
        if self.sigmoids:
            raise InputError("Class weights apply to a softmax. Give a positive weight.")
        if len(self.class_weights) != self.n_classes or not _can_be_shares(self.class_weights):
            raise InputError("Give one weight for each class, none negative.")
        if not (self.frequencies * self.class_weights).any():
            raise InputError("Every class that has rows has a weight of 0. Check the weights.")

    @property
    def sigmoids(self) -> bool:
        """Whether each output stands alone, and shares no softmax with others."""
        return self.activation == "sigmoid"

    @property
    def batch_rows(self) -> int:
        """The batch size, or a usual one if none was given."""
        return self.batch_size or _USUAL_BATCH

    @cached_property
    def frequencies(self) -> Array:
        """As `shares`, with balanced ones spelled out."""
        if self.shares is not None:
            return self.shares
        if self.sigmoids:
            return np.full(self.n_classes, 0.5)
        return np.full(self.n_classes, 1 / self.n_classes)

    @cached_property
    def distributions(self) -> Array:
        """The frequencies, a row for each softmax: (1, classes), or (outputs, 2) for sigmoids."""
        if self.sigmoids:
            return np.stack([1 - self.frequencies, self.frequencies], axis=1)
        return self.frequencies[None]

    @cached_property
    def _weighted_labels(self) -> Array:
        """As `distributions`, after label smoothing and weights."""
        classes = self.distributions.shape[1]
        smoothing = self.label_smoothing
        smoothed: Array = self.distributions * (1 - smoothing) + smoothing / classes
        if self.sigmoids:
            return np.asarray(smoothed * [1, self.positive_weight])
        if self.class_weights is not None:
            return np.asarray(smoothed * self.class_weights)
        return smoothed

    @property
    def factor(self) -> float:
        """What weights and the reduction multiply the loss of one unweighted row by."""
        row_weights = self._weighted_labels.sum(axis=1)
        if self.reduction == "sum":
            return float(row_weights.sum()) * self.batch_rows
        mean_weight = float(row_weights.mean())
        if self.reduction == "mean" and self.class_weights is not None:  # divides by the weights
            return mean_weight / float((self.frequencies * self.class_weights).sum())
        return mean_weight

    @property
    def prior_loss(self) -> float:
        """The loss in nats with the output bias set to the log of the frequencies."""
        p = self.distributions
        labels = self._weighted_labels
        focus = (1 - p) ** self.focal_gamma
        losses = weigh(labels, focus * surprise(p))
        return float(losses.sum() / labels.sum()) * self.factor


class Outputs(NamedTuple):
    """How many outputs a task has, and its `shares` as `Setup` takes them."""

    n_classes: int
    shares: Array | None


def softmax_outputs(n_classes: int | None, class_counts: Counts | None) -> Outputs:
    """The outputs of a softmax, from their number, a count for each, or both."""
    if class_counts is None:
        if n_classes is None:
            raise InputError(
                "Give the number of classes (", Option("n_classes"), ") or their counts."
            )
        return Outputs(n_classes, None)
    shares = _shares_of(class_counts)
    if n_classes is not None and n_classes != len(shares):
        raise _wrong_length(shares, f"{n_classes:,}")
    return Outputs(len(shares), shares)


def sigmoid_outputs(n_classes: int | None, class_counts: Counts | None) -> Outputs:
    """Sigmoid outputs, one by default. The counts are (negatives, positives), of all or each."""
    if class_counts is None:
        return Outputs(1 if n_classes is None else n_classes, None)
    counts = as_floats(class_counts, "class counts")
    if counts.ndim == 2 and counts.shape[1] == 2:
        positives = np.array([_shares_of(pair)[1] for pair in counts])
        if n_classes not in (None, len(positives)):
            raise InputError("Give one pair of counts for all outputs, or a pair for each.")
        return Outputs(len(positives), positives)
    shares = _shares_of(class_counts)
    if len(shares) != 2:
        raise _wrong_length(shares, "2: negatives, then positives")
    outputs = n_classes or 1
    # A negative number must get as far as `Setup`, which refuses it.
    return Outputs(outputs, np.full(max(outputs, 1), shares[1]))


def _shares_of(class_counts: Counts) -> Array:
    counts = as_floats(class_counts, "class counts").ravel()
    if len(counts) < 2 or not _can_be_shares(counts):
        raise InputError("Give a count for each of two classes or more, none negative.")
    return np.asarray(counts / counts.sum())


def _wrong_length(shares: Array, wanted: str) -> InputError:
    return InputError(f"There are {len(shares):,} class counts, but there must be {wanted}.")


def _can_be_shares(amounts: Array) -> bool:
    """Whether dividing them by their sum would give a distribution."""
    total = amounts.sum()
    return bool(amounts.min() >= 0 and total > 0 and math.isfinite(total))


def is_within(value: float, low: float, high: float) -> bool:
    """Whether the value is from low to high, both included. NaN never is."""
    return value >= low and value <= high
