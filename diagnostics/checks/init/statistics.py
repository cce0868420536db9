"""The statistics by which an untrained softmax is judged. docs/methods.md defines them."""

import math
from dataclasses import dataclass

import numpy as np

from diagnostics.checks.init.totals import HeadTotals
from diagnostics.maths.arrays import Array, dot
from diagnostics.maths.inference import chance_kl
from diagnostics.maths.information import surprise, weigh
from diagnostics.maths.links import log_sum_exp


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
