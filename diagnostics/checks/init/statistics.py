"""The statistics by which an untrained softmax is judged. docs/methods.md defines them."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from diagnostics.checks.init.totals import HeadTotals
from diagnostics.maths.arrays import Array, dot
from diagnostics.maths.information import surprise, weigh
from diagnostics.maths.scores import log_sum_exp


@dataclass(frozen=True)
class HeadStatistics:
    """In nats. loss = prior + mismatch + spread + alignment, with infinite losses clipped."""

    rows: float
    shares: Array
    mean_logits: Array
    loss: float
    prior: float
    mismatch: float
    spread: float
    alignment: float
    sigma: float
    sigma_rows: float
    z_row: float
    z_class: float
    real_mismatch: float  # beyond what labels drawn from the mean output would show
    excess: float
    imbalanced: bool

    @property
    def classes(self) -> int:
        return len(self.shares)


def head_statistics(totals: HeadTotals) -> HeadStatistics:
    scatter, loss, rows = totals.scatter, totals.loss.value, totals.loss.effective_rows
    shares, mean, count = totals.label_mass / scatter.weight, scatter.mean, len(scatter.mean)
    normaliser = float(log_sum_exp(mean[None])[0])
    prior = float(weigh(shares, surprise(shares)).sum())
    mismatch = normaliser - dot(shares, mean) - prior
    own = totals.own_logit / scatter.weight
    spread = loss + own - normaliser
    real_mismatch = max(0, mismatch - chance_kl(np.exp(mean - normaliser), rows))
    above_uniform = loss + own - float(mean.mean()) - math.log(count)
    across_rows = scatter.squares / scatter.weight
    return HeadStatistics(
        rows,
        shares,
        mean,
        loss,
        prior,
        mismatch,
        spread,
        dot(shares, mean) - own,
        math.sqrt(across_rows + mean.var()),
        math.sqrt(across_rows),
        *_link_to_labels(totals, rows),
        real_mismatch,
        min(above_uniform, real_mismatch + spread),
        math.log(count) - prior > chance_kl(np.array([1 / count]), rows, count),
    )


def _link_to_labels(totals: HeadTotals, rows: float) -> tuple[float, float]:
    """How far the true class's logit stands out: against shuffled rows, and shuffled classes."""
    paired, sums, mass = totals.paired, totals.class_sums, totals.paired_mass
    if paired is None or sums is None or mass is None or paired.squares < 1e-14 * paired.weight:
        return 0.0, 0.0
    link = (sums - np.outer(mass, paired.mean)) / paired.weight
    degrees = max(rows * paired.weight / totals.scatter.weight - 1, 0)
    z_row = float(link.trace()) * math.sqrt(degrees * paired.weight / paired.squares)
    link -= link.mean(axis=1, keepdims=True)
    norm = math.sqrt((link**2).sum() / (len(link) - 1))
    return z_row, float(link.trace()) / norm if norm else 0.0


def chance_kl(p: Array, rows: float, copies: int = 1) -> float:
    """About the 99th percentile of KL(frequencies ‖ p), for that many labels drawn from p.

    Counts are taken as Poisson given their sum, and their summed deviance as gamma.
    """
    grid, moments = _poisson_deviance()
    steps = (np.log(np.maximum(rows * p, 1e-300)) - grid[0]) / (grid[1] - grid[0])
    classes = copies * np.bincount(
        np.clip(steps.round(), 0, len(grid) - 1).astype(int), None, len(grid)
    )
    mean, variance, with_count = (dot(classes, moment) for moment in moments)
    # The sum is fixed, which takes away one degree of freedom.
    mean, variance = max(mean - 0.5, 1e-3), max(variance - with_count**2 / rows - 0.5, 0.25)
    skew = variance / (9 * mean**2)
    return mean * (1 - skew + 2.326 * math.sqrt(skew)) ** 3 / rows if skew < 0.5 else 4.6 / rows


@cache
def _poisson_deviance() -> tuple[Array, Array]:
    """By log rate: a count's deviance's mean, variance, and covariance with the count."""
    grid = np.linspace(-20, 3, 1151)
    rates, counts = np.exp(grid)[:, None], np.arange(64.0)
    log_factorials = np.cumsum(np.log(np.maximum(counts, 1)))
    chances = np.exp(counts * grid[:, None] - rates - log_factorials)
    deviances = counts * (np.log(np.maximum(counts, 1)) - grid[:, None]) - counts + rates
    mean = (chances * deviances).sum(axis=1)
    gaps = deviances - mean[:, None]
    return grid, np.stack(
        [mean, (chances * gaps**2).sum(axis=1), (chances * gaps * counts).sum(axis=1)]
    )
