"""What is worth knowing of a curve, though it is no fault."""

from diagnostics.checks.curve.causes.not_finite import lost_from
from diagnostics.checks.curve.evidence import (
    CLEAR_ERRORS,
    ENOUGH_POINTS,
    Evidence,
    Sighting,
    sighted,
)
from diagnostics.checks.curve.result import Mark
from diagnostics.checks.findings import FindingKind
from diagnostics.errors import Message, Option
from diagnostics.text import counted

TOO_FEW_POINTS = FindingKind("too-few-points", "note", "Too few points to tell", cannot_tell=True)
CLASSES_UNKNOWN = FindingKind(
    "classes-unknown", "note", "The number of classes is not known", cannot_tell=True
)
OTHER_LOSS = FindingKind(
    "other-loss", "note", "The loss is not taken for a cross entropy", cannot_tell=True
)
RESTARTED = FindingKind("restarted", "note", "Training was restarted")
STILL_FALLING = FindingKind("still-falling", "note", "The loss is still falling")
_LEAST_LATE_FALL = 0.02  # of the loss, from the fifth before the last to the last
_TRIFLE = 0.002  # of a guess's loss: a smaller fall is not worth more training


def too_few_points(evidence: Evidence) -> Sighting | None:
    """Only the start and a divergence can be seen in a very short log."""
    points = len(evidence.main)
    if points >= ENOUGH_POINTS:
        return None
    finding = TOO_FEW_POINTS.found(
        f"The {evidence.main.name} has {counted(points, 'point')}. It takes {ENOUGH_POINTS} to "
        "judge more than its start and whether it diverges.",
        "Log more often, or train longer.",
    )
    return Sighting(finding)


def classes_unknown(evidence: Evidence) -> Sighting | None:
    """Without K there is no height to hold the curve against."""
    if evidence.baselines is not None:
        return None
    if evidence.curve.other_loss:
        finding = OTHER_LOSS.found(
            f"That is because {evidence.curve.other_loss}. So only the curve's shape was judged, "
            "and not its height against ln K or the class prior.",
            "If the model is a classifier, log its mean cross entropy and pass that alone.",
        )
        return Sighting(finding)
    finding = CLASSES_UNKNOWN.found(
        "So only the curve's shape was judged: not whether it starts too high, stops at the class "
        "prior, or rests on the floor of a softmax that is applied twice.",
        Message(
            "Give the number of classes (",
            Option("n_classes"),
            ") or the rows of each (",
            Option("class_counts"),
            ").",
        ),
    )
    return Sighting(finding)


def restarted(evidence: Evidence) -> Sighting | None:
    """Where training went back, and whether what it left behind had turned NaN."""
    curve = evidence.curve
    if not curve.restarts:
        return None
    message = (
        f"The log goes back {counted(len(curve.restarts), 'time')}, last to "
        f"{evidence.at(curve.restarts[-1])}. The points that were replaced are not judged."
    )
    advice = ""
    for series in curve.abandoned:
        start = lost_from(series)
        if start is not None:
            message += f" They turned NaN or infinite at {evidence.at(series.steps[start])}."
            advice = "Unless you changed a setting, that may happen again."
            break
    role = next(iter(curve.series))
    marks = [Mark(RESTARTED.code, role, float(step)) for step in curve.restarts]
    return Sighting(RESTARTED.found(message, advice), tuple(marks))


def still_falling(evidence: Evidence) -> Sighting | None:
    """The validation loss, or else the training loss, has not levelled off."""
    trace = evidence.traces[-1]
    if len(trace) < ENOUGH_POINTS:
        return None
    before = trace.part(0.6, 0.8)
    last = trace.part(0.8, 1)
    least = max(_LEAST_LATE_FALL * before.loss, _TRIFLE * evidence.guess)
    if before.loss - last.loss < least or before.errors_above(last) < CLEAR_ERRORS:
        return None
    finding = STILL_FALLING.found(
        f"The {trace.name} averages {evidence.amount(last.loss)} over the last fifth of the log, "
        f"and {evidence.figure(before.loss)} over the fifth before.",
        "More training may lower it further.",
    )
    return sighted(finding, trace.role, trace.steps[-1])
