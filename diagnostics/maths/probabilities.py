"""Whether scores are probabilities, but for rounding."""

import numpy as np

from diagnostics.errors import InputError, Message, Option, RowError
from diagnostics.maths.arrays import Array, first, row_sums

ROUNDING = 1.5e-3  # covers float16, and three printed decimals in a row of three
_PRINTED_STEPS = (1e-2, 1e-3, 1e-4, 1e-5, 1e-6)  # two to six decimals
_FLOAT32_ERROR = 1e-7
_MOST_ROUNDING = 0.1  # however many columns there are, a sum that is further off is wrong
_BFLOAT16_ROUNDING = 2**-8
_BITS_THAT_BFLOAT16_DROPS = 0xFFFF


def check_probabilities(block: Array, start: int, sigmoids: bool) -> Array | None:
    """Refuse what rounding cannot explain. Returns a mask of the rows with NaN, if any.

    `block` has shape (rows, columns), and `start` is the number of its first row.
    """
    sums = row_sums(block)
    excess = block.max() - 1 if sigmoids else abs(sums - 1).max()
    if excess <= ROUNDING and block.min() >= -ROUNDING:  # false too where there is a NaN
        return None

    outside = (block < -ROUNDING) | (block > 1 + ROUNDING)
    faulty = np.asarray(outside.any(axis=1))
    if not sigmoids:
        off = abs(sums - 1) > ROUNDING
        faulty[off] |= ~rounding_explains(block[off])
    if not faulty.any():
        return np.asarray(np.isnan(sums))

    row = first(faulty)
    if outside[row].any():
        column = first(outside[row])
        problem = f"{block[row, column]:.6g} is not a probability. "
        raise RowError(start + row, column, problem, _remedy(sigmoids))
    problem = f"the probabilities sum to {sums[row]:.6g}, not 1. "
    raise RowError(start + row, "scores", problem, _remedy(sigmoids))


def _remedy(sigmoids: bool) -> Message:
    logits = Message("If these are logits, set ", Option("kind", "logits"), ". ")
    if sigmoids:
        return Message(logits, "For percentages, divide by 100, or put % in the header.")
    return Message(logits, "To divide each row by its sum, set ", Option("normalize", True), ".")


def rounding_explains(block: Array) -> Array:
    """For each row of (rows, columns), whether it may have summed to 1 before it was rounded."""
    gaps = abs(block.sum(axis=1, dtype=np.float64) - 1)
    explained: Array = gaps <= ROUNDING
    for step in _PRINTED_STEPS:
        most_rounding = block.shape[1] * step / 2 - _FLOAT32_ERROR
        explained |= _is_on_grid(block, step) & (gaps < min(most_rounding, _MOST_ROUNDING))
    dropped_bits = block.astype(np.float32).view(np.uint32) & _BITS_THAT_BFLOAT16_DROPS
    was_bfloat16 = ~dropped_bits.any(axis=1)
    explained |= was_bfloat16 & (gaps <= _BFLOAT16_ROUNDING)
    return explained


def _is_on_grid(block: Array, step: float) -> Array:
    """For each row, whether all its values are multiples of the step."""
    steps = block / step
    slack = _FLOAT32_ERROR / step + 1e-6
    return np.asarray((abs(steps - np.round(steps)) < slack).all(axis=1))


def normalized(scores: Array, kind: str) -> Array:
    """Probabilities of shape (..., classes), with each row divided by its sum."""
    if kind == "logits" or scores.shape[-1] == 1:
        raise InputError(
            "Only probabilities with a column for each class can be rescaled. Leave out ",
            Option("normalize", True),
            ".",
        )
    sums = scores.sum(axis=-1, keepdims=True, dtype=np.float64)
    none_negative = scores.min(axis=-1, keepdims=True) >= 0
    # A row that cannot be rescaled stays as it is, so that scoring refuses it by its own values.
    usable = (sums > 0) & np.isfinite(sums) & none_negative
    return np.asarray(scores / np.where(usable, sums, 1))
