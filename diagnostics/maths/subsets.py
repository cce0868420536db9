"""How large the sum of a subset of the rows could be by chance."""

import math

import numpy as np

from diagnostics.maths.arrays import Array
from diagnostics.maths.fits import maximise_logistic


class SubsetBound:
    """A Chernoff bound on the sum of a random subset of some values from 0 to 1.

    It rests on the values' own distribution, so heavy tails are allowed for.
    """

    _LEVELS = 255  # the values are pooled, more finely near 0

    def __init__(self, values: Array) -> None:
        levels = (np.sqrt(values) * self._LEVELS).astype(np.intp)
        counts = np.bincount(levels)
        used = counts > 0
        self._rows = len(values)
        self._level_rows = counts[used].astype(float)
        means = np.bincount(levels, values)[used] / self._level_rows
        self._design = np.stack([means, np.ones(len(means))])

    def surprise(self, rows: float, total: float) -> float:
        """Minus the log of the bound on the chance that so many rows sum to this or more."""
        share = rows / self._rows
        start = (0.0, math.log(share / (1 - share)))
        fit = maximise_logistic(self._design, self._level_rows, np.array([total, rows]), start)
        blind_loss = -rows * math.log(share) - (self._rows - rows) * math.log1p(-share)
        return blind_loss - max(fit.loss, 0)
