"""From the numbers that a user gives as losses to losses in nats. Arrays and files share this."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from diagnostics.errors import InputError, Option, RowError
from diagnostics.maths.arrays import Array, first
from diagnostics.maths.losses import LARGEST_LOGIT
from diagnostics.runs.labels import IGNORED
from diagnostics.runs.sequences.places import are_sequences
from diagnostics.text import listing, quoted

UNITS = ("nats", "bits", "log10", "probability", "perplexity")
_NATS_PER = {"nats": 1.0, "bits": math.log(2), "log10": math.log(10)}
_ROUNDING = 1e-4  # a certain row's loss may come out this far on the wrong side of 0


@dataclass(frozen=True)
class LossScale:
    """How losses are written. `is_negated` is for log-probabilities, which are at most 0."""

    unit: str = "nats"
    is_negated: bool = False

    @classmethod
    def of(cls, some: Array, unit: str | None, *, if_all_zero: bool = False) -> Self:
        """The scale that most of these values show. `in_nats` refuses those of the other sign."""
        unit = unit or "nats"
        if unit not in UNITS:
            raise InputError(Option("loss_unit"), f" takes {listing(UNITS)}, not {quoted(unit)}.")
        if unit not in _NATS_PER:
            return cls(unit)
        for margin in (_ROUNDING, 0):
            lead = np.count_nonzero(some < -margin) - np.count_nonzero(some > margin)
            if lead:
                return cls(unit, is_negated=bool(lead > 0))
        return cls(unit, if_all_zero)

    def __str__(self) -> str:
        """What the values are, for the line that says how they were read."""
        if self.unit == "probability":
            return "losses as -log of the probabilities of the truth"
        if self.unit == "perplexity":
            return "losses as the log of the perplexities"
        unit = "" if self.unit == "nats" else f" in {self.unit}"
        if self.is_negated:
            return f"losses as the negated log-probabilities{unit}"
        return f"losses{unit}"

    def in_nats(self, values: Array, counts: Array) -> Array:
        """A new float64 array. `counts` marks the rows whose values must be possible."""
        losses = self._converted(values.astype(np.float64))
        is_wrong = losses < -_ROUNDING
        if self.unit not in _NATS_PER:
            is_wrong |= values < 0
        is_wrong &= counts
        if is_wrong.any():
            row = first(is_wrong)
            raise RowError(row, "losses", *self._why_wrong(float(values[row])))
        losses[losses > LARGEST_LOGIT] = np.inf  # it stands for a probability of 0
        return np.abs(np.maximum(losses, 0, out=losses), out=losses)  # abs turns -0.0 into 0.0

    def _converted(self, values: Array) -> Array:
        with np.errstate(divide="ignore", invalid="ignore"):
            if self.unit == "probability":
                return np.asarray(-np.log(values))
            if self.unit == "perplexity":
                return np.asarray(np.log(values))
        values *= -_NATS_PER[self.unit] if self.is_negated else _NATS_PER[self.unit]
        return values

    def _why_wrong(self, value: float) -> list[str | Option]:
        if self.unit not in _NATS_PER:
            allowed = "between 0 and 1" if self.unit == "probability" else "at least 1"
            problem = f"{value:g} is no {self.unit}, which is {allowed}. Correct it, or change "
            return [problem, Option("loss_unit"), "."]
        side = "above" if self.is_negated else "below"
        return [
            f"{value:g} is {side} 0, unlike others. Losses are all at least 0, and "
            "log-probabilities all at most 0. Correct it or, if these are logits, pass them as "
            "scores."
        ]


def without_first_tokens(
    status: Array, losses: Array, rows: Array, first_rows: Array | None, shape: tuple[int, ...]
) -> Array:
    """The statuses, with a document's first row ignored if it has no loss: nothing predicts it.

    `rows` are the rows' numbers. A table has `first_rows`, and an array its `shape`.
    """
    missing = np.flatnonzero(np.isnan(losses))
    if first_rows is not None:
        is_first = np.isin(rows[missing], first_rows)
    elif are_sequences(shape):
        is_first = rows[missing] % shape[1] == 0
    else:
        return status
    status = status.copy()
    status[missing[is_first]] = IGNORED
    return status
