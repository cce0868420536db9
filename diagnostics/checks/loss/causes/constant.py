"""Scores that are the same for every row."""

import numpy as np

from diagnostics.checks.findings import CONSTANT_OUTPUT, Finding
from diagnostics.checks.loss.evidence import Evidence
from diagnostics.checks.loss.totals import LossTotals

_LEAST_ROWS = 5  # fewer may share their scores by chance
_ROUNDING = 1e-6  # float32 keeps about seven digits


def constant_output(evidence: Evidence) -> Finding | None:
    """A model that ignores its input."""
    rows = evidence.run.census.rows
    if rows < _LEAST_ROWS or not _is_constant(evidence.totals):
        return None
    return CONSTANT_OUTPUT.found(
        f"All {rows:,} rows get the same probabilities.",
        "Unless this is a baseline, look for dead units, constant inputs or a diverged training "
        "run.",
    )


def _is_constant(totals: LossTotals) -> bool:
    ranges = totals.column_ranges
    if ranges is not None:
        return np.allclose(ranges.low, ranges.high, rtol=_ROUNDING, atol=0)
    # A wider softmax is judged by its top class alone, which spares a pass over the scores.
    confidence = totals.rows.confidence_range
    predicted = totals.confusions.predicted
    one_confidence = confidence.high - confidence.low <= _ROUNDING * confidence.high
    one_class = predicted.min() == predicted.max()
    return bool(one_confidence and one_class)
