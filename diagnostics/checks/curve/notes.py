"""What is worth knowing of a curve, though it is no fault."""

from dataclasses import replace

from diagnostics.checks.activations import SOFTMAX_TWICE
from diagnostics.checks.curve.causes.floors import (
    fits_second_softmax,
    gap_to_softmax_floor,
    softmax_floor,
)
from diagnostics.checks.curve.causes.high_start import HIGH_START
from diagnostics.checks.curve.causes.no_learning import NOT_LEARNING, STUCK_AT_PRIOR
from diagnostics.checks.curve.causes.not_finite import lost_from
from diagnostics.checks.curve.causes.too_easy import TOO_EASY
from diagnostics.checks.curve.evidence import (
    ENOUGH_POINTS,
    Evidence,
    Sighting,
    sighted,
)
from diagnostics.checks.curve.result import Mark
from diagnostics.checks.curve.trace import CLEAR_ERRORS
from diagnostics.checks.findings import FindingKind
from diagnostics.checks.loss import SIGMOID_TWICE
from diagnostics.errors import Message, Option
from diagnostics.text import counted

TOO_FEW_POINTS = FindingKind("too-few-points", "note", "Too few points to tell", cannot_tell=True)
CLASSES_UNKNOWN = FindingKind(
    "classes-unknown", "note", "The number of classes is not known", cannot_tell=True
)
OTHER_LOSS = FindingKind(
    "other-loss", "note", "The loss is not taken for a cross entropy", cannot_tell=True
)
PRIOR_UNKNOWN = FindingKind(
    "prior-unknown", "note", "This plateau may be the class prior", cannot_tell=True
)
_LEAST_PRIOR = 0.02  # nats: that of three positives in a thousand rows
_LEVEL = 0.01  # of the loss: a model that has only its bias to learn gains less after a while
NEAR_FLOOR = FindingKind(
    "near-softmax-floor", "note", "A second softmax cannot be ruled out", cannot_tell=True
)
_NEAR_FLOOR = 0.3  # of the way from that floor to ln K: a model with one error in five ends below
RESTARTED = FindingKind("restarted", "note", "Training was restarted")
STILL_FALLING = FindingKind("still-falling", "note", "The loss is still falling")
_LEAST_LATE_FALL = 0.02  # of the loss, from the fifth before the last to the last
_TRIFLE = 0.002  # of a guess's loss: a smaller fall is not worth more training

# These rest on the height of a cross entropy. The other causes show in any loss's shape.
_OF_HEIGHT = (HIGH_START, NOT_LEARNING, STUCK_AT_PRIOR, SOFTMAX_TWICE, SIGMOID_TWICE, TOO_EASY)


def with_assumption(evidence: Evidence, sighting: Sighting) -> Sighting:
    """A squared error is often called just "loss" too, so a finding says what it rests on."""
    finding = sighting.finding
    if finding.kind not in _OF_HEIGHT or evidence.curve.other_loss:
        return sighting
    message = f"{finding.message} This assumes that the loss is a mean cross entropy."
    return sighting._replace(finding=replace(finding, message=message))


def too_few_points(evidence: Evidence) -> Sighting | None:
    """Only the start and a clear rise can be seen in a very short log."""
    points = len(evidence.main)
    if points >= ENOUGH_POINTS:
        return None
    finding = TOO_FEW_POINTS.found(
        f"The {evidence.main.name} has {counted(points, 'point')}. It takes {ENOUGH_POINTS} to "
        "judge more than its start and a clear rise.",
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
        "So only the curve's shape was judged: not whether it starts near ln K, stops at the class "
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


def prior_unknown(evidence: Evidence) -> Sighting | None:
    """Any plateau below ln K is the prior of some class frequencies."""
    baselines = evidence.baselines
    trace = evidence.traces[-1]
    if baselines is None or baselines.prior is not None or len(trace) < ENOUGH_POINTS:
        return None
    middle = trace.part(0.3, 0.6)
    end = trace.part(0.6, 1)
    moves = abs(middle.loss - end.loss) > _LEVEL * end.loss
    is_clear = trace.role == "validation" or middle.errors_above(end) > CLEAR_ERRORS
    has_levelled = not (moves and is_clear) and trace.late_fall < _LEVEL * end.loss
    if not has_levelled or evidence.main.end.loss < _LEAST_PRIOR:
        return None
    finding = PRIOR_UNKNOWN.found(
        f"The {trace.name} levels off early, at {evidence.amount(end.loss)}. A model that has "
        "converged does that. With uneven classes, so does one that has learned only their "
        "frequencies.",
        Message("To tell which, give the rows of each class (", Option("class_counts"), ")."),
    )
    step = trace.step_reaching((1 + _LEVEL) * end.loss)
    return sighted(finding, trace.role, step, trace.steps[-1])


def near_softmax_floor(evidence: Evidence) -> Sighting | None:
    """Each error lifts the loss of a model with a second softmax off its floor."""
    baselines = evidence.baselines
    trace = evidence.main
    if baselines is None or len(trace) < ENOUGH_POINTS:
        return None
    height = softmax_floor(baselines.n_classes)
    is_near = gap_to_softmax_floor(evidence, baselines) < _NEAR_FLOOR * (baselines.uniform - height)
    if not (is_near and fits_second_softmax(evidence, baselines)):
        return None
    finding = NEAR_FLOOR.found(
        f"The {trace.name} ends near {evidence.amount(trace.end.loss)} and never goes below "
        f"{evidence.figure(height)}. A hard task fits this, and so does a more accurate model "
        "whose probabilities go through a second softmax.",
        "Print a row of what the loss function gets. If it sums to 1, and the function expects "
        "logits, remove the model's softmax.",
    )
    level = evidence.level("softmax twice", height)
    return sighted(finding, trace.role, trace.steps[-1], level=level)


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
    marks = [Mark(RESTARTED.code, curve.lead_role, float(step)) for step in curve.restarts]
    return Sighting(RESTARTED.found(message, advice), tuple(marks))


def still_falling(evidence: Evidence) -> Sighting | None:
    """The validation loss, or else the training loss, has not levelled off."""
    trace = evidence.traces[-1]
    if len(trace) < ENOUGH_POINTS:
        return None
    before, last = trace.last_fifths
    if trace.late_fall < max(_LEAST_LATE_FALL * before.loss, _TRIFLE * evidence.guess):
        return None
    finding = STILL_FALLING.found(
        f"The {trace.name} averages {evidence.amount(last.loss)} over the last fifth of the log, "
        f"and {evidence.figure(before.loss)} over the fifth before.",
        "More training may lower it further.",
    )
    return sighted(finding, trace.role, trace.steps[-1])
