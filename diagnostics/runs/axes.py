"""Which axis of an array of scores holds the classes."""

import math

import numpy as np

from diagnostics.errors import AmbiguousInputError, InputError, Option
from diagnostics.maths.arrays import Array
from diagnostics.maths.inference import Mean
from diagnostics.maths.links import log_sum_exp

LAST = -1  # as Keras and Hugging Face have it
SECOND = 1  # as PyTorch's losses have it
_SECOND_OF_A_BATCH = 2  # where PyTorch's batches are stacked

_SAMPLED_CELLS = 2**21
_SUM_TOLERANCE = 0.02
_MOSTLY = 0.9  # of the rows; the others may be padding
_IMAGE_AXES = 4
# The usual axis "fits far worse" if it costs this much more, beyond chance.
_FAR_WORSE = 0.1  # nats
_CLEAR = 3.0  # standard errors


def class_axis(scores: Array, labels: Array | None, given: int | None) -> int:
    """The axis that the user names, or that the shapes leave, or else the last if it fits."""
    if given is not None:
        return _checked(given, scores)
    if scores.ndim <= 2 or labels is None:
        return LAST
    if labels.shape == scores.shape:
        return _beside_matrix(scores, labels)

    fitting = [axis for axis in (LAST, SECOND) if _fits_indices(scores, labels, axis)]
    if not fitting and _fits_indices(scores, labels, _SECOND_OF_A_BATCH):
        return _SECOND_OF_A_BATCH
    if len(fitting) < 2:
        return next(iter(fitting), LAST)
    if _last_fits_far_worse(scores, labels):
        raise _which_axis(scores, "Both fit the labels' shape, and the last fits them far worse.")
    return LAST


def classes_last(scores: Array, labels: Array, axis: int) -> tuple[Array, Array]:
    """Views of both with the classes on the last axis. Labels that lack that axis stay."""
    labels = with_classes_last(labels, axis, scores.ndim)
    return with_classes_last(scores, axis, scores.ndim), labels


def with_classes_last(array: Array, axis: int, score_axes: int) -> Array:
    """A view with this axis last, if the array has as many axes as the scores."""
    if array.ndim != score_axes:
        return array
    return np.moveaxis(array, axis, LAST)


def _checked(axis: int, scores: Array) -> int:
    if axis not in range(-scores.ndim, scores.ndim) or scores.ndim < 2:
        raise InputError(
            f"Scores of shape {scores.shape} have no class axis {axis}. Correct ",
            Option("class_axis"),
            ".",
        )
    return axis


def _fits_indices(scores: Array, labels: Array, axis: int) -> bool:
    """Whether the labels have the scores' shape without that axis, with 1 there, or laid flat."""
    without = list(scores.shape)
    del without[axis]
    with_one = list(scores.shape)
    with_one[axis] = 1
    flat = [math.prod(without)]
    return list(labels.shape) in (without, with_one, flat)


def _beside_matrix(scores: Array, labels: Array) -> int:
    """Beside one-hot labels, the classes are where they sum to 1."""
    is_image = scores.ndim >= _IMAGE_AXES
    if scores.shape[LAST] == 1 or labels.dtype.kind not in "fiub":
        return LAST
    if scores.shape[SECOND] == 1:
        return SECOND if is_image else LAST
    some = _first_samples(labels)
    if _sums_to_one(some, LAST):
        return LAST
    if _sums_to_one(some, SECOND):
        return SECOND
    if is_image and scores.shape[SECOND] < scores.shape[LAST]:
        raise _which_axis(scores, "The labels have the same shape, and are not one-hot.")
    return LAST


def _first_samples(array: Array) -> Array:
    return np.asarray(array[: max(_SAMPLED_CELLS // array[0].size, 1)])


def _sums_to_one(values: Array, axis: int) -> bool:
    """Whether nearly all sums along the axis do, but for those of empty or ignored rows."""
    sums = values.sum(axis=axis, dtype=np.float64)
    sums = sums[sums > 0]
    return sums.size > 0 and bool(np.mean(abs(sums - 1) < _SUM_TOLERANCE) > _MOSTLY)


def _last_fits_far_worse(scores: Array, labels: Array) -> bool:
    some = _first_samples(scores).astype(np.float64)
    if some.min() >= 0 and _sums_to_one(some, LAST) != _sums_to_one(some, SECOND):
        return _sums_to_one(some, SECOND)
    if labels.dtype.kind not in "fiub":
        return False
    truth = labels.flat[: some.size // some.shape[LAST]]
    with np.errstate(all="ignore"):
        extra = _losses(some, truth, LAST) - _losses(some, truth, SECOND)
    extra = extra[np.isfinite(extra)]
    return Mean.of(extra, np.ones(len(extra))).is_clearly_above(_FAR_WORSE, _CLEAR)


def _losses(logits: Array, truth: Array, axis: int) -> Array:
    """Each row's loss if the classes were on this axis. NaN where the label is no class."""
    count = logits.shape[axis]
    rows = np.moveaxis(logits, axis, LAST).reshape(-1, count)
    is_class = np.isin(truth, np.arange(count))
    own = rows[np.arange(len(rows)), np.where(is_class, truth, 0).astype(np.intp)]
    return np.where(is_class, log_sum_exp(rows) - own, np.nan)


def _which_axis(scores: Array, because: str) -> AmbiguousInputError:
    question = f"Are the classes on the second or the last axis of {scores.shape}? {because}"
    return AmbiguousInputError(question, "class_axis", [str(SECOND), str(LAST)])
