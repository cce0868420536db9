"""How much of the gap between two samples comes from their having other shares of each class."""

from dataclasses import dataclass

import numpy as np

from diagnostics.checks.compare.agreement import label_codes
from diagnostics.checks.compare.alignment import have_labels
from diagnostics.maths.arrays import Array, ratio
from diagnostics.maths.inference import Difference, Mean
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import remembered
from diagnostics.text import counted, quoted

_LEAST_COVERED = 0.9  # of the smaller run: the rest is in classes that the larger one lacks
_LARGE_PART = 1 / 3  # of the gap: less does not change what one makes of it


@dataclass(frozen=True)
class ClassMix:
    """The gap in nats at one mix of classes, and the class whose share accounts for most."""

    gap: Difference
    matters: bool  # the mixes differ beyond chance, and that moves the gap by much
    leading: str  # such as "Rows of class 'cat'"
    shares: tuple[float, float]  # of that class, in each run


@remembered
def at_one_mix(second: Predictions, first: Predictions) -> ClassMix | None:
    """The larger run is reweighted to the smaller one's mix, if it has nearly all its classes."""
    if not have_labels(first, second):
        return None
    runs = (first, second)
    classes = _strata(first, second)
    size = max(own.max() for own in classes) + 1
    masses = [np.bincount(own, run.weights, size) for own, run in zip(classes, runs, strict=True)]
    shares = [mass / mass.sum() for mass in masses]
    larger = int(len(second) > len(first))
    target = shares[1 - larger] * (shares[larger] > 0)
    if target.sum() < _LEAST_COVERED:
        return None

    summed = np.bincount(
        classes[larger], runs[larger].weights * runs[larger].bounded_losses(), size
    )
    class_losses = np.nan_to_num(
        ratio(summed, masses[larger]), nan=summed.sum() / masses[larger].sum()
    )
    as_they_are = []
    reweighted = []
    of_mix_alone = []
    for run, own, share in zip(runs, classes, shares, strict=True):
        losses = run.bounded_losses()
        factors = np.nan_to_num(ratio(target, share))
        as_they_are.append(run.mean_of(losses))
        reweighted.append(Mean.of(losses, run.weights * factors[own], run.groups))
        of_mix_alone.append(run.mean_of(class_losses[own]))

    whole = Difference(*as_they_are).value
    gap = Difference(*reweighted)
    is_large = abs(whole - gap.value) > _LARGE_PART * max(abs(whole), abs(gap.value))
    parts = (shares[1] - shares[0]) * class_losses
    leading = int(np.argmax(parts * np.sign(whole - gap.value)))
    return ClassMix(
        gap=gap,
        matters=is_large and Difference(*of_mix_alone).is_clear,
        leading=_stratum_name(first, second, leading),
        shares=(float(shares[0][leading]), float(shares[1][leading])),
    )


def _strata(first: Predictions, second: Predictions) -> tuple[Array, Array]:
    """Each row's class. A multilabel row has none, so there its number of labels stands in."""
    if not first.head.is_multilabel:
        return label_codes(first, second)
    return _number_of_labels(first), _number_of_labels(second)


def _number_of_labels(run: Predictions) -> Array:
    return np.asarray(run.labels.sum(axis=1, dtype=float).round().astype(np.intp))


def _stratum_name(first: Predictions, second: Predictions, stratum: int) -> str:
    if first.head.is_multilabel:
        return f"Rows with {counted(stratum, 'label')}"
    classes = [*first.classes, *second.classes]
    return f"Rows of class {quoted(classes[stratum])}"
