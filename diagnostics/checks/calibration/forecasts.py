"""Every task as forecasts, so that calibration is written once.

A forecast is a probability together with its outcome: whether the thing happened.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from diagnostics.checks.calibration.pools import GRID, Pools, even_edges
from diagnostics.maths.arrays import Array, dot
from diagnostics.maths.information import weigh
from diagnostics.maths.noise import outcome_variance
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import remembered

_NEARLY_0 = 1e-300
_NEARLY_1 = 1 - 2**-53  # the last float64 below 1


@dataclass(frozen=True)
class Target:
    """Whose probability is judged: the top label's, or that of the class or label at `index`."""

    kind: Literal["top label", "positive class", "class", "label"]
    index: int = 0
    name: str = ""

    @property
    def is_top_label(self) -> bool:
        """Whether each row's likeliest class is judged, whichever that is."""
        return self.kind == "top label"

    def __str__(self) -> str:
        if not self.name:
            return self.kind
        return f"{self.kind} '{self.name}'"


class Forecasts(NamedTuple):
    """Each row's probability and outcome, of shape (rows,). Soft labels give float outcomes."""

    p: Array
    outcomes: Array


@dataclass(frozen=True, kw_only=True)
class ForecastSums:
    """Weighted sums over the forecasts themselves, which pooling would blur."""

    log_loss: float  # in nats
    brier: float
    squared_outcomes: float
    spiegelhalter: float  # of (outcome - p) * (1 - 2p)
    spiegelhalter_variance: float
    soft_rows: int


class Pooled(NamedTuple):
    """All that is kept of some forecasts. That of two parts of a run can be merged."""

    pools: Pools
    sums: ForecastSums


def short_of_sure(p: Array) -> Array:
    """Probabilities of finite logits, which are never quite sure, even where they round to it."""
    return np.asarray(p.clip(_NEARLY_0, _NEARLY_1))


@remembered
def pool_exactly(part: Predictions, target: Target) -> Pooled:
    """The target's forecasts, with a pool for each distinct probability."""
    p, outcomes = forecasts_of(part, target)
    pools = Pools.of(p, outcomes, part.weights if part.is_weighted else None)
    return Pooled(pools, _sums(part, target, pools, outcomes))


def pool_on_grid(part: Predictions, target: Target, bins: int) -> Pooled:
    """The same on a fine grid that has an edge at every bin's, so that parts merge."""
    pools, sums = pool_exactly(part, target)
    edges = np.union1d(GRID, even_edges(bins))
    return Pooled(pools.binned(edges), sums)


def forecasts_of(part: Predictions, target: Target) -> Forecasts:
    """Each row's probability for the target, and whether that came true."""
    if target.kind == "label":
        return forecasts_of(part.one_label(target.index), Target("class", 1))
    if target.is_top_label:
        p = part.details.confidence
        outcomes = part.hits
    else:
        p = part.scores.probabilities_of(target.index)
        outcomes = part.label_share(target.index)
    if part.scores.kind == "logits":
        p = short_of_sure(p)
    return Forecasts(p, outcomes)


def _sums(part: Predictions, target: Target, exact: Pools, outcomes: Array) -> ForecastSums:
    p = exact.at
    if outcomes.dtype.kind == "f":
        soft_rows = len(part)
        squared_outcomes = dot(part.weights, outcomes * outcomes)
    else:
        soft_rows = 0
        squared_outcomes = float(exact.observed.sum())

    if part.head.is_binary and not target.is_top_label:
        # The run's own losses keep the digits that a probability near 1 has lost.
        log_loss = float(weigh(part.weights, part.losses).sum())
    else:
        log_loss = exact.log_loss(p)

    lean = 1 - 2 * p
    return ForecastSums(
        log_loss=log_loss,
        brier=dot(exact.predicted, p) - 2 * dot(exact.observed, p) + squared_outcomes,
        squared_outcomes=squared_outcomes,
        spiegelhalter=dot(exact.gaps, lean),
        spiegelhalter_variance=dot(lean * lean, outcome_variance(p, exact.squared_weight)),
        soft_rows=soft_rows,
    )
