"""A run's rows after recalibration: pooled for a diagram, or as tables to save."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from diagnostics.checks.calibration.calibrators import Calibrator
from diagnostics.checks.calibration.folds import rows_in_fold
from diagnostics.checks.calibration.forecasts import Target, pool_on_grid
from diagnostics.checks.calibration.pools import DEFAULT_BINS, Pools
from diagnostics.checks.calibration.recalibration import recalibrate
from diagnostics.checks.rows import class_names, with_users_columns
from diagnostics.maths.arrays import Array
from diagnostics.maths.sums import merged
from diagnostics.runs.labels import LABELLED
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import remembered
from diagnostics.runs.scoring import GivenRows

_PART_CELLS = 2**22  # 32 MB of probabilities at a time


@remembered
def out_of_fold_pools(run: Predictions, target: Target, method: str) -> Pools:
    """The target's forecasts on the grid, as recalibrated by fits that never saw their rows."""
    parts = _out_of_fold_parts(run, method)
    return merged(pool_on_grid(part, target, DEFAULT_BINS).pools for part in parts)


def _out_of_fold_parts(run: Predictions, method: str) -> Iterator[Predictions]:
    head = replace(run.head, kind="probabilities")
    for fold, calibrator in enumerate(recalibrate(run).trial(method).held_out):
        for positions in _in_parts(run, rows_in_fold(run, fold)):
            given = GivenRows(
                labels=run.labels[positions],
                status=np.full(len(positions), LABELLED, np.int8),
                scores=calibrator.apply(run.scores.take(positions)),
                weights=run.weights[positions] if run.is_weighted else None,
                top_class=None if run.top_class is None else run.top_class[positions],
            )
            yield Predictions.score(head, run.origin, given)


def recalibrated_tables(run: Predictions, calibrator: Calibrator) -> Iterator[pa.Table]:
    """The recalibrated predictions, a part at a time, in a layout that `read` takes back."""
    for positions in _in_parts(run, np.arange(len(run))):
        p = calibrator.apply(run.scores.take(positions))
        ours = {"row": run.rows[positions]}
        ours |= _label_columns(run, positions)
        ours |= _score_columns(run, positions, p)
        table = with_users_columns(run, positions, ours)
        # The model's other outputs were not recalibrated, so they would contradict ours.
        theirs = set(table.column_names) - set(ours)
        stale = [name for name in run.origin.other_outputs if name in theirs]
        yield table.drop_columns(stale)


def _in_parts(run: Predictions, positions: Array) -> Iterator[Array]:
    step = max(_PART_CELLS // run.scores.width, 1)
    for start in range(0, len(positions), step):
        yield positions[start : start + step]


def _label_columns(run: Predictions, positions: Array) -> dict[str, Array]:
    labels = run.labels[positions]
    if labels.ndim == 1:
        return {"label": class_names(run, labels)}
    return _column_for_each_class(run, "label_", labels)


def _score_columns(run: Predictions, positions: Array, p: Array) -> dict[str, Array]:
    if run.top_class is not None:
        return {"predicted": class_names(run, run.top_class[positions]), "confidence": p[:, 0]}
    if run.head.one_column:
        p = np.hstack([1 - p, p])
    return _column_for_each_class(run, "p_", p)


def _column_for_each_class(run: Predictions, prefix: str, values: Array) -> dict[str, Array]:
    return {f"{prefix}{name}": values[:, index] for index, name in enumerate(run.classes)}
