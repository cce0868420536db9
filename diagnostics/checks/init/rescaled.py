"""A first loss that is healthy but for a factor: its unit, a sum, or a whole number.

A factor is held as the variant of a loss of 1.
"""

import math
from dataclasses import replace

from diagnostics.checks.init.misfit import Candidate, TypedLoss
from diagnostics.checks.variants import (
    HALVE_THE_BATCH,
    SUMMED_LOSS,
    USUAL_BATCH_SIZES,
    USUAL_FACTORS,
    Variant,
    divided,
    in_other_unit,
    mean_over_classes,
    multiplied,
    to_base_ten,
)
from diagnostics.maths.information import Unit, per_nat
from diagnostics.text import number

_GUESSED_BATCH_MISFIT = 0.4  # added, since one of so many sizes often fits by chance
_UNUSUAL_BATCH_MISFIT = 0.75  # just behind large logits
# A guessed factor ranks by the chance that one fits any loss, times one of these.
_USUAL_FACTOR_DOUBT = 2  # most training loops divide the loss by a power of two
_RARE_FACTOR_DOUBT = 4
_MOST_FACTOR_MISFIT = 0.85  # behind a leak, and ahead of padding where there are few classes
_MOST_LARGE_START = 1.1  # times ln K: wide language models start up to a nat above it


def rescaled_candidates(typed: TypedLoss, unit: Unit) -> list[Candidate | None]:
    """The factors under which the network is healthy. One that does not fit is None."""
    found = [
        _in_other_unit(typed, unit),
        _summed_over_batch(typed),
        _by_guessed_factor(typed, unit),
    ]
    if typed.setup.sigmoids:
        found.append(_summed_over_outputs(typed))
    return found


def _in_other_unit(typed: TypedLoss, unit: Unit) -> Candidate | None:
    """Bits for nats, or nats for bits."""
    factor = in_other_unit(1 / per_nat(unit), unit)
    misfit = typed.misfit(typed.loss / factor.value)
    if misfit > 1:
        return None
    return _undone(typed, factor, misfit, unit)


def _by_guessed_factor(typed: TypedLoss, unit: Unit) -> Candidate | None:
    """The wider the band, the likelier it is that some factor fits, and the lower this ranks."""
    usual = [divided(1, steps) for steps in USUAL_FACTORS if steps.bit_count() == 1]
    rare = [divided(1, steps) for steps in USUAL_FACTORS if steps.bit_count() > 1]
    rare += [multiplied(1, steps) for steps in USUAL_FACTORS]
    rare.append(to_base_ten(1 / per_nat(unit)))
    if not typed.setup.sigmoids:
        rare.append(mean_over_classes(1, typed.setup.n_classes))
    highest = max(typed.band.high, _MOST_LARGE_START * typed.expected)
    lenient = replace(typed, band=typed.band._replace(high=highest))
    factor = _closest(lenient, usual + rare)
    if factor is None:
        return None
    chance = math.log2(typed.band.high / typed.band.low)  # that a power of two fits any loss
    doubt = _USUAL_FACTOR_DOUBT if factor in usual else _RARE_FACTOR_DOUBT
    # Random logits move a healthy loss about in the band, so its place there counts only half.
    misfit = doubt * chance + lenient.misfit(typed.loss / factor.value) / 2
    return _undone(typed, factor, min(misfit, _MOST_FACTOR_MISFIT), unit)


def _closest(typed: TypedLoss, factors: list[Variant]) -> Variant | None:
    """The factor whose undoing brings the loss nearest to the expected one, within the band."""
    fitting = [each for each in factors if typed.band.holds(typed.loss / each.value)]
    return min(fitting, key=lambda each: typed.misfit(typed.loss / each.value), default=None)


def _undone(typed: TypedLoss, factor: Variant, misfit: float, unit: Unit) -> Candidate:
    nats = typed.loss / factor.value
    loss = number(nats * per_nat(unit))
    judged = "healthy" if typed.band.holds(nats) else "a little high"
    return Candidate(
        kind=factor.kind,
        misfit=misfit,
        evidence=f"If it is {factor.name}, then the loss is {loss} {unit}, which is {judged}.",
        experiment=factor.experiment,
    )


def _summed_over_batch(typed: TypedLoss) -> Candidate | None:
    if typed.setup.reduction == "sum":
        return None
    size = typed.setup.batch_size
    if size is None:
        return _summed_over_unknown_batch(typed)
    per_row = typed.loss / size
    misfit = typed.misfit(per_row)
    if misfit > 1:
        return None
    return Candidate(
        kind=SUMMED_LOSS,
        own_title="It is summed over the batch",
        misfit=misfit,
        evidence=f"Divided by a batch of {size:,} it is {number(per_row)}, which is healthy.",
        experiment=HALVE_THE_BATCH,
    )


def _summed_over_unknown_batch(typed: TypedLoss) -> Candidate | None:
    """Some size fits any high loss, so only a close fit to a common one beats large logits."""
    if typed.loss < 2 * typed.band.low:
        return None
    size = min(USUAL_BATCH_SIZES, key=lambda rows: typed.misfit(typed.loss / rows))
    misfit = typed.misfit(typed.loss / size)
    if misfit > 1:
        size = max(round(typed.loss / typed.expected), 2)
    return Candidate(
        kind=SUMMED_LOSS,
        own_title="It may be summed over the batch",
        misfit=min(misfit + _GUESSED_BATCH_MISFIT, _UNUSUAL_BATCH_MISFIT),
        evidence=f"No batch size was given. A sum would fit if a batch has about {size:,} rows.",
        experiment=HALVE_THE_BATCH,
    )


def _summed_over_outputs(typed: TypedLoss) -> Candidate | None:
    outputs = typed.setup.n_classes
    per_output = typed.loss / outputs
    per_output_and_row = per_output / (typed.setup.batch_size or 1)
    misfit = min(typed.misfit(per_output), typed.misfit(per_output_and_row))
    if outputs == 1 or misfit > 1:
        return None
    return Candidate(
        kind=SUMMED_LOSS,
        own_title="It is summed over the outputs",
        misfit=misfit,
        evidence=f"Divided by the {outputs:,} outputs, the loss of a row is healthy.",
        experiment="Print the reduction.",
    )
