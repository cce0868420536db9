"""A loss that never beats a guess: it stays where it began, or falls only to the prior."""

from diagnostics.checks.curve.baselines import Baselines
from diagnostics.checks.curve.evidence import CLEAR_ERRORS, Evidence, Sighting, sighted
from diagnostics.checks.curve.trace import Height, Trace
from diagnostics.checks.findings import Finding, FindingKind
from diagnostics.errors import Message, Option

NOT_LEARNING = FindingKind("not-learning", "fail", "The model is not learning")
STUCK_AT_PRIOR = FindingKind("stuck-at-prior", "fail", "The loss is stuck at the class prior")
FLAT = FindingKind("flat-curve", "note", "The loss does not move in this log", cannot_tell=True)
_LEAST_GAIN = 0.005  # of a guess's loss: rounded counts and a dropped last batch explain less
_GAIN_ERRORS = 2.0  # standard errors by which the loss must be below a guess
_LEAST_VALIDATION_GAIN = 0.1  # other rows have other class frequencies, so it takes more
_ABOVE_GUESS = 0.04  # a bias that jitters with each batch costs up to this share more
_LEAST_FALL = 0.02  # of the loss: a smaller fall is no learning to speak of
_NEAR_UNIFORM = 0.02  # of ln K: a frozen network can start this far below it by luck

_FROZEN = (
    "Compare the weights before and after a step. If they are equal, check the learning rate, "
    "requires_grad and the optimiser's parameters. If they move, try to overfit one batch: "
    "failure points to dead units, and success to labels that do not belong to their inputs."
)
_DEAD = (
    "Try to overfit one batch. If that fails, the input does not reach the output: look for dead "
    "units, constant inputs or too high a learning rate. If it works, the labels may not belong "
    "to their inputs, or the inputs say nothing of them."
)


def no_learning(evidence: Evidence) -> Sighting | None:
    """The height at which the loss stays names the cause."""
    baselines = evidence.baselines
    moves = any(_falls(trace) for trace in evidence.traces)
    if baselines is None or _beats_guess(evidence, baselines):
        return None if moves else _flat(evidence)

    trace = evidence.main
    end = trace.part(0.5, 1) if not moves else trace.end
    is_at_guess = end.loss < (1 + _ABOVE_GUESS) * baselines.guess + CLEAR_ERRORS * end.error
    is_below_uniform = end.loss < (baselines.uniform + baselines.guess) / 2
    if is_at_guess and baselines.is_imbalanced and is_below_uniform:
        return _at_prior(evidence, baselines, end)
    if is_at_guess and moves:
        return _at_prior(evidence, baselines, end)
    if moves:
        return _above_guess(evidence, baselines)
    return _throughout(
        trace,
        NOT_LEARNING.found(
            f"The {trace.name} stays near {evidence.amount(end.loss)} from first to last, and a "
            f"uniform guess costs {evidence.figure(baselines.uniform)}. Frozen weights fit this, "
            "and so does a network that ignores its input, if the classes are balanced.",
            _FROZEN,
        ),
    )


def _falls(trace: Trace) -> bool:
    """Whether the loss ends clearly below its first point, its first stretch or its first third."""
    end = trace.part(2 / 3, 1)
    starts = [Height(trace.first, trace.noise), trace.stretches[0], trace.part(0, 1 / 3)]
    for start in starts:
        is_large = start.loss - end.loss > _LEAST_FALL * start.loss
        if is_large and start.errors_above(end) > CLEAR_ERRORS:
            return True
    return False


def _beats_guess(evidence: Evidence, baselines: Baselines) -> bool:
    for trace in evidence.traces:
        gain = _LEAST_GAIN if trace is evidence.main else _LEAST_VALIDATION_GAIN
        if not _falls(trace) and not baselines.is_imbalanced:
            gain = max(gain, _NEAR_UNIFORM)
        bar = Height((1 - gain) * baselines.guess, 0.0)
        heights = (trace.end, trace.part(0.5, 1))
        if any(bar.errors_above(height) > _GAIN_ERRORS for height in heights):
            return True
    return False


def _at_prior(evidence: Evidence, baselines: Baselines, end: Height) -> Sighting:
    trace = evidence.main
    guess = "the class frequencies" if baselines.prior else "equal class frequencies"
    finding = STUCK_AT_PRIOR.found(
        f"The {trace.name} settles at {evidence.amount(end.loss)}, and guessing from {guess} "
        f"costs {evidence.figure(baselines.guess)}. A model that learns only its output bias gets "
        "as far.",
        _DEAD,
    )
    step = trace.step_reaching((1 + _ABOVE_GUESS) * end.loss)
    return sighted(finding, trace.role, step, trace.steps[-1])


def _above_guess(evidence: Evidence, baselines: Baselines) -> Sighting:
    trace = evidence.main
    finding = NOT_LEARNING.found(
        f"The {trace.name} falls, but ends near {evidence.amount(trace.end.loss)}, and a guess "
        f"costs {evidence.figure(baselines.guess)}. Either little has been learned yet, or the "
        "log holds more than a plain mean cross entropy, such as a sum, weights or a penalty.",
        "Log the cross entropy alone. If it is as high, train longer or change the learning rate.",
        severity="warn",
        title="The loss does not get below a guess",
    )
    return _throughout(trace, finding)


def _flat(evidence: Evidence) -> Sighting:
    """A loss that does not fall, at a height that may be good or bad."""
    trace = evidence.main
    message = f"The {trace.name} stays near {evidence.amount(trace.part(0, 1).loss)}."
    baselines = evidence.baselines
    if baselines is None and not evidence.begins_late:
        finding = NOT_LEARNING.found(
            f"{message} Either nothing is learned, or all of it was before the first point.",
            Message("To tell which, give the number of classes (", Option("n_classes"), ")."),
            severity="warn",
            title="The loss does not fall",
        )
    else:
        finding = FLAT.found(
            f"{message} The model may have converged before the log begins, or be frozen or stuck.",
            "Compare the weights before and after a step, and log the first steps of a new run.",
        )
    return _throughout(trace, finding)


def _throughout(trace: Trace, finding: Finding) -> Sighting:
    return sighted(finding, trace.role, trace.steps[0], trace.steps[-1])
