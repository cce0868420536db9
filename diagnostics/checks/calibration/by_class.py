"""Calibration of each class against the rest, in one pass, worst first."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from diagnostics.checks.calibration.assessment import Assessment, assess
from diagnostics.checks.calibration.measures import ece
from diagnostics.checks.calibration.pools import DEFAULT_BINS, Pools, even_edges
from diagnostics.checks.calibration.verdict import is_flagged, shortage
from diagnostics.maths.arrays import Array
from diagnostics.maths.links import sigmoid
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Run, remembered

MOST_CLASSES = 2_000  # each takes fits of its own, so of more, only the commonest are assessed

# The default bins, with the outer two cut up: most of a rare class's forecasts lie near 0.
_TAIL_LOGITS = np.array([3.2, 3.8, 4.5, 5.3, 6.2, 7.2, 8.5, 10, 12, 15])
_BIN_EDGES = even_edges(DEFAULT_BINS)
_EDGES = np.unique(np.concatenate([_BIN_EDGES, sigmoid(-_TAIL_LOGITS), sigmoid(_TAIL_LOGITS)]))


@dataclass(frozen=True, kw_only=True)
class ClassCalibration:
    """One row of the table of classes."""

    class_: str
    finding: str  # the direction of a fault, "too few to tell", or empty
    predicted: float  # the mean probability
    observed: float  # the class's share of the labels
    ece: float
    cost: float  # the loss that miscalibration adds
    p_value: float  # it allows for the number of classes


@dataclass(frozen=True, kw_only=True)
class _ClassSums:
    """The sums of Pools for several classes, each of shape (classes, edges)."""

    weight: Array
    predicted: Array
    observed: Array
    squared_weight: Array

    def pools(self, position: int) -> Pools:
        filled = self.weight[position] > 0
        return Pools(
            at=_EDGES[filled],
            weight=self.weight[position, filled],
            predicted=self.predicted[position, filled],
            observed=self.observed[position, filled],
            squared_weight=self.squared_weight[position, filled],
        )


@remembered
def class_table(run: Run) -> pd.DataFrame:
    """The columns of ClassCalibration, indexed by class number. `cost` is in nats."""
    commonest_first = np.argsort(-run.label_mass, kind="stable")
    chosen = np.sort(commonest_first[:MOST_CLASSES])
    sums = run.add_up(_class_sums, chosen)
    rows = []
    for position, index in enumerate(chosen):
        pools = sums.pools(position)
        assessment = assess(pools, comparisons=len(chosen))
        rows.append(
            {
                "class": run.classes[index],
                "finding": _finding_in_short(assessment),
                "predicted": assessment.predicted,
                "observed": assessment.observed,
                "ece": ece(pools.binned(_BIN_EDGES)),
                "cost": assessment.cost,
                "p_value": assessment.p_value,
                "flagged": is_flagged(assessment),
            }
        )
    table = pd.DataFrame(rows, index=chosen)
    worst_first = table.sort_values(["flagged", "cost", "ece"], ascending=False)
    return worst_first.drop(columns="flagged")


def class_entries(table: pd.DataFrame) -> list[ClassCalibration]:
    """The rows of a `class_table`."""
    entries = []
    for row in table.to_dict("records"):
        name = row.pop("class")
        figures = {str(column): value for column, value in row.items()}
        entries.append(ClassCalibration(class_=name, **figures))
    return entries


def _finding_in_short(assessment: Assessment) -> str:
    if is_flagged(assessment):
        return assessment.direction
    if shortage(assessment):
        return "too few to tell"
    return ""


def _class_sums(part: Predictions, chosen: Array) -> _ClassSums:
    return part.scores.total(lambda rows: _block_sums(part, rows, chosen))


def _block_sums(part: Predictions, rows: slice, chosen: Array) -> _ClassSums:
    p = part.scores.class_probabilities(rows)
    if len(chosen) < len(part.classes):
        p = p[:, chosen]
    outcomes = _outcomes(part.labels[rows], chosen)

    # Each class has a range of slots to itself, so that one count serves all classes.
    shape = (len(chosen), len(_EDGES))
    first_slots = np.arange(len(chosen)) * len(_EDGES)
    slots = (np.searchsorted(_EDGES, p) + first_slots).reshape(-1)
    size = len(chosen) * len(_EDGES)

    def summed(values: Array) -> Array:
        for_each_slot = np.broadcast_to(values, p.shape).reshape(-1)
        return np.bincount(slots, for_each_slot, minlength=size).reshape(shape)

    if not part.is_weighted:
        counts = np.bincount(slots, minlength=size).reshape(shape).astype(float)
        return _ClassSums(
            weight=counts, predicted=summed(p), observed=summed(outcomes), squared_weight=counts
        )
    weights = part.weights[rows, None]
    return _ClassSums(
        weight=summed(weights),
        predicted=summed(weights * p),
        observed=summed(weights * outcomes),
        squared_weight=summed(weights**2),
    )


def _outcomes(labels: Array, chosen: Array) -> Array:
    """How much of each row's label falls on each chosen class: (rows, chosen)."""
    if labels.ndim == 1:
        return np.asarray(labels[:, None] == chosen)
    return labels[:, chosen]
