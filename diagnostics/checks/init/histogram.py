"""A histogram of all the logits of a run."""

import numpy as np
import pandas as pd

from diagnostics.maths.arrays import Array
from diagnostics.maths.sums import Extent
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Run

_BARS = 60
_MARGIN_SHARE = 1e-3
_LEAST_MARGIN = 0.01  # so that the bars have a width even if all logits are equal


def logit_histogram(run: Run) -> pd.DataFrame:
    """A row for each bar, with its ends `low` and `high` and its count of `logits`."""
    extent = run.total(_logit_extent)
    margin = max((extent.high - extent.low) * _MARGIN_SHARE, _LEAST_MARGIN)
    low = extent.low - margin
    high = extent.high + margin
    edges = np.linspace(low, high, _BARS + 1)
    counts = run.total(_logit_counts, low, high)
    return pd.DataFrame({"low": edges[:-1], "high": edges[1:], "logits": counts})


def _logit_extent(part: Predictions) -> Extent:
    return part.scores.total(lambda rows: Extent.of(part.scores.logits(rows)))


def _logit_counts(part: Predictions, low: float, high: float) -> Array:
    bars_per_logit = _BARS / (high - low)

    def count(rows: slice) -> Array:
        places = (part.scores.logits(rows) - low) * bars_per_logit
        bars = places.clip(0, _BARS - 1).astype(np.intp)
        return np.bincount(bars.reshape(-1), minlength=_BARS)

    return part.scores.total(count)
