"""Which rows a model never gets right in training, and which it gets right and then wrong."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import pyarrow as pa

from diagnostics.checks.compare.check import row_changes
from diagnostics.checks.compare.coincidence import has_learned
from diagnostics.checks.row_tables import row_table
from diagnostics.maths.arrays import Array
from diagnostics.maths.information import Unit, per_nat
from diagnostics.runs.predictions import Predictions

Fate = Literal["never learned", "forgotten"]

_REPEATEDLY = 2  # times: one slip that is made good is no forgetting
_LEAST_COUNTED = 2  # checkpoints: it takes two to forget


@dataclass(frozen=True, kw_only=True)
class Learning:
    """Each row's record over the checkpoints that count. Rows are in the `last` one's order."""

    last: Predictions
    paired_by: str
    names: Sequence[str]  # of the checkpoints that count
    times_right: Array
    times_forgotten: Array  # right at one checkpoint, and wrong at the next
    last_right: Array  # a place in `names`, or -1
    mean_loss: Array  # in nats, clipped

    @classmethod
    def of(cls, runs: Sequence[Predictions], names: Sequence[str], leader: Predictions) -> Self:
        """Go through the runs in training order. Each must pair with the `leader`."""
        start = _first_trained(runs)
        last = runs[-1]
        of_last = row_changes(leader, last).alignment
        in_leader = np.argsort(of_last.order)
        times_right = np.zeros(len(last), int)
        times_forgotten = np.zeros(len(last), int)
        last_right = np.full(len(last), -1)
        summed_loss = np.zeros(len(last))
        was_right = np.zeros(len(last), bool)
        for place, run in enumerate(runs[start:]):
            order = row_changes(leader, run).alignment.order[in_leader]
            is_right = _is_right(run)[order]
            times_right += is_right
            times_forgotten += was_right & ~is_right
            last_right[is_right] = place
            summed_loss += run.bounded_losses()[order]
            was_right = is_right
        return cls(
            last=last,
            paired_by=of_last.by,
            names=names[start:],
            times_right=times_right,
            times_forgotten=times_forgotten,
            last_right=last_right,
            mean_loss=summed_loss / (len(runs) - start),
        )

    @property
    def ends_wrong(self) -> Array:
        """Whether each row is wrong at the last checkpoint."""
        return np.asarray(self.last_right < len(self.names) - 1)

    def indices(self, fate: Fate) -> Array:
        """The rows with this fate, the plainest cases first. Rows of weight 0 have none."""
        if fate == "never learned":
            has_fate = self.times_right == 0
            keys = [-self.mean_loss]
        else:
            is_for_good = self.ends_wrong & (self.times_right > 0)
            has_fate = is_for_good | (self.times_forgotten >= _REPEATEDLY)
            keys = [-self.last.bounded_losses(), -self.times_right, ~self.ends_wrong]
        found = np.flatnonzero(has_fate & (self.last.weights > 0))
        return found[np.lexsort([key[found] for key in keys])]

    def table(self, fate: Fate, count: int | None, unit: Unit) -> pa.Table:
        """The first `count` rows with this fate, or all, as the last checkpoint scores them."""
        indices = self.indices(fate)[:count]
        ascending = np.sort(indices)
        last_right = self.last_right[ascending]
        record = {
            "fate": pa.repeat(fate, len(ascending)),
            "times_right": self.times_right[ascending],
            "times_forgotten": self.times_forgotten[ascending],
            "last_right": pa.array(self.names).take(pa.array(last_right, mask=last_right < 0)),
            "mean_loss": self.mean_loss[ascending] * per_nat(unit),
        }
        table = row_table(self.last, ascending, unit, leading=record)
        if self.paired_by in self.last.users_columns(ascending).column_names:  # the id comes first
            table = table.select(list(dict.fromkeys(["row", self.paired_by, *table.column_names])))
        return table.take(np.searchsorted(ascending, indices))


def _first_trained(runs: Sequence[Predictions]) -> int:
    """The first checkpoint that beats the class prior. Before it, a row is right only by luck."""
    for place, run in enumerate(runs[: len(runs) - _LEAST_COUNTED + 1]):
        if has_learned(run):
            return place
    return 0


def _is_right(run: Predictions) -> Array:
    """By the top class or, for multilabel, with every label on the right side of 0.5."""
    if run.head.is_multilabel:
        return np.asarray(run.hits == 1)
    return np.asarray(run.details.predicted == run.label_class)
