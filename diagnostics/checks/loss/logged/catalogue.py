"""Every variant that is tried on a run. All settings are round: a free one would fit any number."""

import math
from collections.abc import Iterable
from dataclasses import replace

from diagnostics.checks.findings import FindingKind
from diagnostics.checks.loss.logged import functions
from diagnostics.checks.loss.logged.averages import averages, over_batches
from diagnostics.checks.loss.logged.figures import Figures
from diagnostics.checks.loss.logged.totals import variant_totals
from diagnostics.checks.loss.logged.weighting import weights_from_counts, weights_on_one_class
from diagnostics.checks.loss.result import LossResult
from diagnostics.checks.variants import (
    OTHER_UNIT,
    SUMMED_LOSS,
    USUAL_FACTORS,
    Variant,
    divided,
    in_other_unit,
    mean_over_classes,
    multiplied,
    to_base_ten,
)
from diagnostics.maths.information import Unit, per_nat

NEGATED_LOSS = FindingKind("negated-loss", "note", "The loss is negated")
KL_DIVERGENCE = FindingKind("kl-divergence", "note", "The loss is a KL divergence")

_USUAL_SMOOTHING = (0.01, 0.05, 0.1, 0.15, 0.2)
_USUAL_CLASS_WEIGHTS = (2, 3, 5, 10)
# These are so many that only a number with many digits can single one out.
_RARE_SMOOTHING = tuple(hundredths / 100 for hundredths in range(1, 51))
_RARE_CLASS_WEIGHTS = range(2, 101)
_RARE_FACTORS = (*range(2, 101), 128, 256, 512, 1024)
_RARE_BATCH_SIZES = (4, 10, 12, 20, 24, 25, 30, 40, 48, 50, 60, 80, 96, 192, 200, 250, 384, 500)

_SAME_VALUE = 1e-9  # relative: closer values are one formula under two names


def figures_of(result: LossResult) -> Figures:
    """The figures of a result's run. They take one pass, which the run remembers."""
    totals = result.run.total(variant_totals, result.infinite_rows > 0)
    return Figures(result.run, totals)


def usual_variants(result: LossResult) -> list[Variant]:
    """The variants that are common in training code, with values in the result's unit."""
    figures = figures_of(result)
    loss = figures.loss
    clipped = functions.clipped(figures)
    of_the_loss = [
        *averages(figures),
        *_over_classes(figures),
        *_by_factors(loss, USUAL_FACTORS),
        *weights_from_counts(figures),
        *weights_on_one_class(figures, _USUAL_CLASS_WEIGHTS),
    ]
    in_nats = [
        *_noting_zeros(of_the_loss, result),
        *functions.smoothed(figures, _USUAL_SMOOTHING),
        *functions.wrong_functions(figures),
        *functions.wrong_inputs(figures),
        *clipped,
        *_as_divergence(result),
        *_negated(figures, clipped),
    ]
    variants = [
        *_noting_zeros([in_other_unit(loss, result.unit), to_base_ten(loss)], result),
        *_in_unit(in_nats, result.unit),
        *functions.without_log(figures),
    ]
    return _distinct(variants, result)


def rare_variants(result: LossResult) -> list[Variant]:
    """The variants that have a setting, at its less usual values."""
    figures = figures_of(result)
    of_the_loss = over_batches(figures, _RARE_BATCH_SIZES)
    of_the_loss += _by_factors(figures.loss, _RARE_FACTORS)
    of_the_loss += weights_on_one_class(figures, _RARE_CLASS_WEIGHTS)
    in_nats = _noting_zeros(of_the_loss, result) + functions.smoothed(figures, _RARE_SMOOTHING)
    return _distinct(_in_unit(in_nats, result.unit), result)


def _noting_zeros(of_the_loss: list[Variant], result: LossResult) -> list[Variant]:
    """Variants of an infinite loss start from the clipped one, and must say so."""
    if not result.infinite_rows:
        return of_the_loss
    return [replace(each, name=f"{each.name}, clipped at 2.2e-16") for each in of_the_loss]


def _by_factors(loss: float, factors: Iterable[int]) -> list[Variant]:
    variants = []
    for factor in factors:
        variants += [divided(loss, factor), multiplied(loss, factor)]
    return variants


def _over_classes(figures: Figures) -> list[Variant]:
    if not figures.run.head.has_scores:  # the number of classes is unknown
        return []
    count = len(figures.run.classes)
    if not figures.run.head.is_multilabel:
        return [mean_over_classes(figures.loss, count)]
    labels = f"the loss summed over the {count:,} labels"
    experiment = "Print the reduction."
    return [
        Variant(SUMMED_LOSS, labels, figures.loss * count, experiment),
        Variant(SUMMED_LOSS, f"{labels} and all rows", figures.totals.summed * count, experiment),
    ]


def _as_divergence(result: LossResult) -> list[Variant]:
    """With soft labels, KLDivLoss leaves out their entropy."""
    if result.kl is None:
        return []
    kl = result.kl / per_nat(result.unit)
    name = "the loss less the labels' own entropy"
    experiment = "Look for KLDivLoss or KLDivergence. The gradient is that of cross entropy."
    per_class = kl / len(result.run.classes)
    return [
        Variant(KL_DIVERGENCE, name, kl, experiment),
        Variant(KL_DIVERGENCE, f"{name}, divided by the classes", per_class, experiment),
    ]


def _negated(figures: Figures, clipped: list[Variant]) -> list[Variant]:
    experiment = "Look for a score that is better when higher, such as scikit-learn's neg_log_loss."
    values = {"the loss": figures.mean("plain"), "the sum over all rows": figures.totals.summed}
    values |= {variant.name: variant.value for variant in clipped}
    return [
        Variant(NEGATED_LOSS, f"minus {name}", -value, experiment) for name, value in values.items()
    ]


def _in_unit(in_nats: list[Variant], unit: Unit) -> list[Variant]:
    """Someone who reads losses in bits may well have code that prints nats, so both are tried."""
    if unit == "nats":
        return in_nats
    converted = [replace(each, value=each.value * per_nat(unit)) for each in in_nats]
    return converted + [replace(each, name=f"{each.name}, in nats") for each in in_nats]


def _distinct(variants: list[Variant], result: LossResult) -> list[Variant]:
    """Those that are finite and differ from the loss. Of equals with one cause, the first stays."""
    assert result.loss is not None
    unchanged = (result.loss, result.loss / per_nat(result.unit))
    kept: dict[tuple[str, ...], Variant] = {}
    for variant in variants:
        is_the_loss = any(
            math.isclose(variant.value, each, rel_tol=_SAME_VALUE) for each in unchanged
        )
        is_conversion = variant.kind is OTHER_UNIT
        if math.isfinite(variant.value) and (is_conversion or not is_the_loss):
            kept.setdefault((*variant.cause, f"{variant.value:.8e}"), variant)
    return list(kept.values())
