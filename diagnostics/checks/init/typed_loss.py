"""The findings about a first loss that someone typed in."""

import math
from collections.abc import Container

import numpy as np

from diagnostics.checks.findings import Finding, FindingKind, Severity
from diagnostics.checks.init.batch_band import OUTSIDE_BAND
from diagnostics.checks.init.candidates import ranked_candidates
from diagnostics.checks.init.loss_setup import Setup
from diagnostics.checks.init.misfit import Candidate, TypedLoss
from diagnostics.checks.variants import CHECK_THE_LOGS, NEGATIVE_LOSS, NOT_FINITE
from diagnostics.maths.information import Unit, entropy, per_nat
from diagnostics.text import lower_first, number

PRIOR_BIAS = FindingKind("prior-bias", "note", "It fits a prior bias", cannot_tell=True)
_LIKELY_BATCH = 0.005  # the chance that the healthy band leaves out at either end
_PRIOR_SLACK = 0.9  # a batch's classes may be a little commoner than usual

_NEAR_MISS = 1.25  # a loss that misses the band by less than this factor only gets a warning
_EXACT_MISFIT = 0.03  # luck seldom comes this close to what a cause would give


def typed_loss_findings(
    typed: TypedLoss, unit: Unit, ruled_out: Container[FindingKind]
) -> tuple[Finding, ...]:
    """For a loss that is off, the likeliest cause and then the others. A healthy one has none."""
    if typed.band.holds(typed.loss):
        return ()
    single = _impossible(typed.loss) or _prior_bias(typed, unit)
    if single:
        return (single,)
    candidates = ranked_candidates(typed, unit)
    likeliest, *others = [each for each in candidates if each.kind not in ruled_out]
    alternatives = [_as_finding(other, "Or", "note") for other in others]
    if typed.lucky_band.holds(typed.loss) and likeliest.misfit > _EXACT_MISFIT:
        return (_luck(), _as_finding(likeliest, "Or", "note"), *alternatives)
    return (_as_finding(likeliest, "Likeliest", _severity(typed)), *alternatives)


def _severity(typed: TypedLoss) -> Severity:
    is_far_below = typed.loss <= typed.band.low / _NEAR_MISS
    is_far_above = typed.loss >= typed.band.high * _NEAR_MISS
    return "fail" if is_far_below or is_far_above else "warn"


def _luck() -> Finding:
    return OUTSIDE_BAND.found(
        "A sound network starts here now and then, above all a shallow one with Keras's default "
        "weights.",
        "Try a few other seeds: luck moves the loss about, and a fault holds it here. One batch's "
        "logits would settle it.",
        title="It may be the luck of the first weights",
    )


def _as_finding(candidate: Candidate, rank: str, severity: Severity) -> Finding:
    title = f"{rank}: {lower_first(candidate.title)}"
    return candidate.kind.found(
        candidate.evidence, candidate.experiment, severity=severity, title=title
    )


def _impossible(loss: float) -> Finding | None:
    if loss < 0:
        return NEGATIVE_LOSS.found("Cross entropy is never negative.", CHECK_THE_LOGS)
    if not math.isfinite(loss):
        return NOT_FINITE.found(
            "That takes NaN in the inputs, log(0) or an overflow.",
            "Check the batch for NaN, and pass raw logits to the loss.",
        )
    return None


def _prior_bias(typed: TypedLoss, unit: Unit) -> Finding | None:
    """A rough bias lands above the prior, and a batch that lacks the rare classes below it."""
    setup = typed.setup
    if setup.shares is None:
        return None
    least = setup.prior_loss * _PRIOR_SLACK * _easiest_batch_share(setup)
    fits = typed.loss >= least and typed.loss < typed.band.low
    if not fits:
        return None
    return PRIOR_BIAS.found(
        f"The class frequencies alone score {number(setup.prior_loss * per_nat(unit))}.",
        "If you set the output bias from them, this start is sound. If not, the model has been "
        "trained or the labels leak.",
    )


def _easiest_batch_share(setup: Setup) -> float:
    """The prior's loss on a batch of the commonest class alone, as a share of its usual loss.

    It is 1 if such a batch is unlikely, or is the only kind that there is.
    """
    commonest = setup.distributions.max(axis=1)
    is_likely = commonest.min() ** setup.batch_rows > _LIKELY_BATCH
    if not is_likely or commonest.min() == 1:
        return 1.0
    usual = sum(map(entropy, setup.distributions))
    return float(-np.log(commonest).sum() / usual)
