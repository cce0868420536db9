"""Losses below 0, which no cross entropy has."""

from diagnostics.checks.curve.evidence import Evidence, Sighting, sighted
from diagnostics.checks.findings import FindingKind
from diagnostics.maths.arrays import first

NEGATIVE_LOSS = FindingKind("negative-loss", "note", "This is no cross entropy", cannot_tell=True)
_ROUNDING = 1e-4  # a loss of 0 may come out this far below it in half precision


def negative_loss(evidence: Evidence) -> Sighting | None:
    """It is a fault if the classes were given, since a cross entropy was then expected."""
    for trace in evidence.traces:
        if trace.least >= -_ROUNDING:
            continue
        step = trace.steps[first(trace.losses < -_ROUNDING)]
        finding = NEGATIVE_LOSS.found(
            f"The {trace.name} is below 0 at {evidence.at(step)}, which a cross entropy never is. "
            "So the curve was only searched for NaN.",
            "If it should be one, check that the loss function gets what it expects, such as log "
            "probabilities for NLLLoss, and targets from 0 to 1.",
            severity="warn" if evidence.baselines else "note",
        )
        return sighted(finding, trace.role, step)
    return None
