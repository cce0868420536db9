"""What went wrong in training. Each module holds one cause: its thresholds, rule and sentences."""

from diagnostics.checks.curve.causes.diverged import diverged
from diagnostics.checks.curve.causes.floors import floor
from diagnostics.checks.curve.causes.high_start import high_start
from diagnostics.checks.curve.causes.negative import negative_loss
from diagnostics.checks.curve.causes.no_learning import no_learning
from diagnostics.checks.curve.causes.not_finite import ends_not_finite, some_not_finite
from diagnostics.checks.curve.causes.overfitting import overfitting
from diagnostics.checks.curve.causes.shared_spike import shared_spike
from diagnostics.checks.curve.causes.sorted_rows import sorted_rows
from diagnostics.checks.curve.causes.spike import spikes
from diagnostics.checks.curve.causes.too_easy import too_easy
from diagnostics.checks.curve.causes.unlike_scales import unlike_scales
from diagnostics.checks.curve.causes.unshuffled import unshuffled
from diagnostics.checks.curve.evidence import ENOUGH_POINTS, Evidence, Sighting


def causes(evidence: Evidence) -> list[Sighting | None]:
    """What the curve shows. A cause leaves out the findings that would be its symptoms."""
    lost = ends_not_finite(evidence)
    if not evidence.traces:
        return [lost]
    gaps = lost or some_not_finite(evidence)
    negative = negative_loss(evidence)
    if negative:
        return [gaps, negative]

    is_cross_entropy = not evidence.curve.other_loss  # of another loss, no height is telling
    start = high_start(evidence) if is_cross_entropy else None
    if lost:
        return [lost, start]
    unlike = unlike_scales(evidence)
    if unlike:  # no height can be trusted then
        return [unlike, start, overfitting(evidence), gaps]
    order = unshuffled(evidence) or sorted_rows(evidence)
    divergence = diverged(evidence)
    if divergence:
        return [divergence, start, order, gaps]
    turn = overfitting(evidence)
    if len(evidence.main) < ENOUGH_POINTS:
        return [start, turn, gaps]

    # A validation loss that turns and rises has no plateau to judge.
    has_plateau = evidence.train is not None or not (turn and turn.finding.is_problem)
    plateaus = _plateaus(evidence, started_high=start is not None) if has_plateau else []
    # Sorted rows jump at each change of class.
    jumps = None if order else spikes(evidence) or shared_spike(evidence)
    return [*plateaus, start, too_easy(evidence), order, turn, jumps, gaps]


def _plateaus(evidence: Evidence, *, started_high: bool) -> list[Sighting | None]:
    resting = floor(evidence)
    if resting and resting.finding.is_problem:
        return [resting]
    stalled = no_learning(evidence, started_high=started_high)
    if stalled and stalled.finding.is_problem:
        return [stalled]
    return [stalled, resting]
