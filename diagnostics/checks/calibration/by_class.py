"""Calibration of each class against the rest, in one pass, worst first."""

import numpy as np
import pandas as pd

from diagnostics.checks.calibration.forecasts import DEFAULT_BINS, Cells, even_edges
from diagnostics.checks.calibration.measures import ece
from diagnostics.checks.calibration.verdict import assess
from diagnostics.maths.arrays import Array
from diagnostics.maths.links import sigmoid
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Run

MOST_CLASSES = 2_000
_TAILS = np.array([3.2, 3.8, 4.5, 5.3, 6.2, 7.2, 8.5, 10, 12, 15])
_EDGES = np.unique(np.concatenate([even_edges(DEFAULT_BINS), sigmoid(-_TAILS), sigmoid(_TAILS)]))


def class_table(run: Run) -> pd.DataFrame:
    """Indexed by class number. `cost` is in nats. `p_value` allows for their number."""
    mass = run.label_mass
    chosen = np.sort(np.argsort(-mass, kind="stable")[:MOST_CLASSES])
    sums = run.add_up(_class_cells, chosen)
    records = []
    for slot, index in enumerate(chosen):
        filled = sums[0, slot] > 0
        cells = Cells(_EDGES[filled], *sums[:, slot, filled])
        found = assess(cells, comparisons=len(chosen))
        records.append(
            {
                "class": run.classes[index],
                "finding": found.direction
                if found.flagged
                else "too few to tell"
                if found.few
                else "",
                "predicted": found.predicted,
                "observed": found.observed,
                "ece": ece(cells.pooled(even_edges(DEFAULT_BINS))),
                "cost": found.cost,
                "p_value": found.p_value,
                "flagged": found.flagged,
            }
        )
    table = pd.DataFrame(records, index=chosen)
    return table.sort_values(["flagged", "cost", "ece"], ascending=False).drop(columns="flagged")


def _class_cells(part: Predictions, chosen: Array) -> Array:
    """The sums of Cells, with shape (4, classes, edges)."""
    size, offsets = len(chosen) * len(_EDGES), np.arange(len(chosen)) * len(_EDGES)
    narrowed = len(chosen) < len(part.classes)

    def block(rows: slice) -> Array:
        p, truth, weights = (
            part.scores.class_probabilities(rows),
            part.labels[rows],
            part.weights[rows, None],
        )
        p = p[:, chosen] if narrowed else p
        outcomes = truth[:, None] == chosen if truth.ndim == 1 else truth[:, chosen]
        slots = (np.searchsorted(_EDGES, p) + offsets).reshape(-1)

        def summed(values: Array) -> Array:
            return np.bincount(slots, np.broadcast_to(values, p.shape).reshape(-1), size)

        if not part.is_weighted:
            counts = np.bincount(slots, minlength=size)
            return np.array([counts, summed(p), summed(outcomes), counts])
        return np.array([summed(v) for v in (weights, weights * p, weights * outcomes, weights**2)])

    return part.scores.total(block).reshape(4, len(chosen), len(_EDGES))
