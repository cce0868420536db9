"""The rule for a last layer that has more outputs than there are classes."""

import math

import numpy as np

from diagnostics.checks.findings import Finding, FindingKind
from diagnostics.checks.init.statistics import SoftmaxStatistics
from diagnostics.maths.arrays import Array
from diagnostics.maths.noise import absence_surprise

UNUSED_OUTPUTS = FindingKind("unused-outputs", "warn", "Some outputs are never a label")
_LEAST_SEEN_SHARE = 0.7  # if the used classes have more gaps, a gap at the end says nothing
_MASKED_ODDS = 1e-4  # against the likeliest class: outputs this unlikely cost nothing
_LEAST_SURPRISE = math.log(1000)  # the spare classes would go unseen in 1 batch of 1,000
# Spare outputs that outnumber the used ones twice over are reported whatever the counts' decline,
# given this many of them and this many rows.
_VAST_SPARE = 12
_VAST_ROWS = 30
_SMALL_BATCH = 50  # rows: fewer often miss a class that has a twentieth of the data
_FEWEST_COMPARED = 4  # classes: fewer say little of how frequencies vary
_LONG_TAIL_DISPERSION = 0.5  # frequencies that vary by over 70% of their mean


def used_outputs(softmax: SoftmaxStatistics) -> int:
    """The number of outputs up to the last one that is ever a label."""
    return int(np.flatnonzero(softmax.shares)[-1]) + 1


def unused_outputs(softmax: SoftmaxStatistics) -> Finding | None:
    """Labels that stop short of the last outputs, more abruptly than rare classes would."""
    used = used_outputs(softmax)
    spare = softmax.classes - used
    if spare == 0 or used < 2:
        return None
    counts = softmax.shares[:used] * softmax.rows
    if np.mean(counts > 0) < _LEAST_SEEN_SHARE:
        return None
    if _are_masked(softmax.mean_logits, used):
        return None
    is_vast = spare >= max(2 * used, _VAST_SPARE) and softmax.rows >= _VAST_ROWS
    surprise_of_one = _surprise_of_a_missing_class(counts)
    may_be_rare = spare * surprise_of_one < _LEAST_SURPRISE
    if not is_vast and (may_be_rare or _may_be_a_decline(counts, spare, softmax.rows)):
        return None

    seen = f"There are {softmax.classes:,} outputs, but the labels stop after the first {used:,}."
    advice = f"If the whole data set has {used:,} classes, give the last layer that many outputs."
    # Rare classes often stand together, as accented letters do at the end of an alphabet.
    is_uneven = _dispersion(counts) > _LONG_TAIL_DISPERSION
    has_long_tail = is_uneven and surprise_of_one < _LEAST_SURPRISE
    is_small_batch = softmax.rows < _SMALL_BATCH
    if spare < used and (has_long_tail or is_small_batch):
        return UNUSED_OUTPUTS.found(
            f"{seen} This batch is too small to show that the rest are not just rare.",
            advice,
            severity="note",
            title="The last outputs are rare or spare",
        )
    return UNUSED_OUTPUTS.found(f"{seen} A batch sorted by class would look the same.", advice)


def _dispersion(counts: Array) -> float:
    """The variance of the classes' true frequencies, over their squared mean."""
    mean = float(counts.mean())
    beyond_chance = float(counts.var(ddof=1)) - mean
    return max(beyond_chance, 0) / mean**2


def _surprise_of_a_missing_class(counts: Array) -> float:
    """Minus the log of the chance that one more class, like the rarer half of these, has no row.

    Its count is taken to be negative binomial.
    """
    rarer = np.sort(counts)[: max(len(counts) // 2, _FEWEST_COMPARED)]
    mean = float(rarer.mean())
    dispersion = _dispersion(rarer)
    if dispersion == 0:
        return mean
    return math.log1p(mean * dispersion) / dispersion


def _are_masked(mean_logits: Array, used: int) -> bool:
    odds = np.exp(mean_logits - mean_logits.max())
    return bool(odds[used:].mean() < _MASKED_ODDS)


def _may_be_a_decline(counts: Array, spare: int, rows: float) -> bool:
    """Whether the spare classes could go unseen, if the counts went on declining as they do."""
    used = len(counts)
    early = counts[: used // 2]
    late = counts[used // 2 :]
    decline_per_class = 1.0
    if early.any():
        decline_per_half = min(late.mean() / early.mean(), 1)
        decline_per_class = decline_per_half ** (2 / used)
    # The late half's median stands for its middle class, a quarter of the way from the end.
    classes_from_middle = np.arange(spare) + used / 4 + 1
    expected_rows = np.median(late) * (decline_per_class**classes_from_middle).sum()
    return absence_surprise(expected_rows, rows) < _LEAST_SURPRISE
