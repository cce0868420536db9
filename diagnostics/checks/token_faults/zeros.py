"""Losses of exactly 0, as a loss function gives them for the positions that it ignores."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from diagnostics.checks.token_faults.cost import Cost
from diagnostics.checks.token_faults.order import Ends, Tokens
from diagnostics.maths.arrays import Array
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Run

LEAST_SHARE = 0.01  # of the rows: fewer hardly move the mean
# A sure model has zeros too, through rounding. But those stand anywhere, and the least loss above
# them, which is one step of that rounding, is common as well.
_LEAST_ZEROS = 4
_LEAST_AT_ENDS = 0.99  # of the zeros
_MOST_AT_NEXT_STEP = 0.01  # of the other rows
_LEAST_SCATTERED_SHARE = 0.5  # as where a few tokens are masked, and only those are scored
_LEAST_OTHERS = 30
_LEAST_USUAL_LOSS = 0.05  # of the other rows: a model that is surer may round most losses to 0


@dataclass(frozen=True)
class _Least:
    """The least loss above 0, and the rows that have it."""

    loss: float
    rows: int

    def __add__(self, other: "_Least") -> "_Least":
        if self.loss == other.loss:
            return _Least(self.loss, self.rows + other.rows)
        return self if self.loss < other.loss else other


class Zeros(NamedTuple):
    """The rows whose loss is exactly 0, and the others."""

    rows: int
    others: Cost
    least: _Least
    ends: Ends | None  # of the others

    @property
    def share(self) -> float:
        """The zeros' share of the rows."""
        return self.rows / (self.rows + self.others.rows)


def is_zero(part: Predictions) -> Array:
    """A mask of the rows that cost nothing."""
    return np.asarray(part.losses == 0)


def ignored_zeros(run: Run) -> Zeros | None:
    """The zeros of a run of sequences, if they are too many and too regular to be real."""
    zeros = run.total(zeros_of)
    if zeros.rows < _LEAST_ZEROS or zeros.share < LEAST_SHARE or zeros.ends is None:
        return None
    if zeros.others.rows < _LEAST_OTHERS or not zeros.others.loss > _LEAST_USUAL_LOSS:
        return None
    if run.add_up(_count_zeros_outside, zeros.ends) >= _LEAST_AT_ENDS * zeros.rows:
        return zeros
    is_rounded = zeros.least.rows > max(1, _MOST_AT_NEXT_STEP * zeros.others.rows)
    if zeros.share >= _LEAST_SCATTERED_SHARE and not is_rounded:
        return zeros
    return None


def zeros_of(part: Predictions) -> Zeros:
    """The zeros of one part of a run."""
    is_other = ~is_zero(part)
    least = float(part.losses.min(where=is_other, initial=math.inf))
    return Zeros(
        rows=int(np.count_nonzero(part.weights[~is_other])),
        others=Cost.of(part, is_other & (part.weights > 0)),
        least=_Least(least, int(np.count_nonzero(part.losses == least))),
        ends=Ends.of(Tokens.of(part)[is_other]) if is_other.any() else None,
    )


def _count_zeros_outside(part: Predictions, ends: Ends) -> int:
    is_before, is_after = ends.outside(Tokens.of(part))
    return int(np.count_nonzero(part.weights[is_before | is_after]))
