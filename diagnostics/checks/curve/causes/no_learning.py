"""A loss that never beats a guess: it stays where it began, or falls only to the prior."""

import math

import numpy as np

from diagnostics.checks.curve.baselines import Baselines
from diagnostics.checks.curve.causes.floors import fits_second_softmax
from diagnostics.checks.curve.evidence import ENOUGH_POINTS, Evidence, Sighting, sighted
from diagnostics.checks.curve.trace import CLEAR_ERRORS, Height, Trace
from diagnostics.checks.findings import Finding, FindingKind
from diagnostics.errors import Message, Option

NOT_LEARNING = FindingKind("not-learning", "fail", "The model is not learning")
STUCK_AT_PRIOR = FindingKind("stuck-at-prior", "fail", "The loss is stuck at the class prior")
FLAT = FindingKind("flat-curve", "note", "The loss does not move in this log", cannot_tell=True)
NEAR_GUESS = FindingKind("near-guess", "note", "The loss is close to a guess", cannot_tell=True)
_LEAST_GAIN = 0.005  # of a guess's loss: rounded counts and a dropped last batch explain less
_GAIN_ERRORS = 2.0  # standard errors by which the loss must be below a guess
_VALIDATION_GAIN = 0.35  # other rows have other class frequencies, so it takes this much
_HINT_OF_GAIN = 0.01  # a smaller gain in validation is not even a reason for doubt
_STRONG_HINT_OF_GAIN = 0.2  # where the validation rows may have other class frequencies
_LARGE_GAIN = 0.15  # in training: were it real, even a small validation set would show some
_ABOVE_GUESS = 0.04  # a bias that jitters with each batch costs up to this share more
_LEAST_FALL = 0.02  # of the loss: a smaller fall is no learning to speak of
_NEAR_UNIFORM = 0.02  # of ln K: a frozen network can start this far below it by luck
_LUCKY_START = 0.15  # of ln K: with uneven classes, it can start this far below
_WEIGHTED_GAIN = 0.9  # of ln K: below this, a loss with balancing weights has beaten its guess
_STEADY = 0.005  # of the loss: a validation loss that falls by more is still on its way
_LATELY = 0.3  # of the log: that fall is from one such part to the last
_UNCHANGED = 0.002  # of the loss: frozen weights give the same validation loss each time
_UNIFORM_NOISE = 0.02  # of the loss: a uniform output costs about the same on every batch
_LEAST_UNTRAINED = 0.95 * math.log(2)  # no task starts lower, with rounding and luck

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


def no_learning(evidence: Evidence, *, started_high: bool) -> Sighting | None:
    """The height at which the loss stays names the cause."""
    baselines = evidence.baselines
    moves = any(_falls(trace) for trace in evidence.traces)
    if baselines is None or _beats_guess(evidence, baselines, moves):
        gap = _only_in_training(evidence)
        if gap and gap.finding.is_problem:
            return gap
        return gap if moves else _flat(evidence)

    *_, end = evidence.main.thirds
    is_at_guess = end.loss < (1 + _ABOVE_GUESS) * baselines.guess + _GAIN_ERRORS * end.error
    is_below_uniform = end.loss < (baselines.uniform + baselines.guess) / 2
    may_be_untrained = end.loss > (1 - _LUCKY_START) * baselines.uniform
    if _is_frozen(evidence) and may_be_untrained and not moves:
        return _unmoved(evidence, baselines)
    if _may_be_learning(evidence, baselines, end):
        return _near_guess(evidence, baselines, end)
    if is_at_guess and (moves or (baselines.is_imbalanced and is_below_uniform)):
        return _at_prior(evidence, baselines, end)
    if moves and started_high and evidence.main.may_get_below(baselines.guess):
        return None  # it is still working off its start
    if moves or not may_be_untrained:
        return _above_guess(evidence, baselines)
    return _unmoved(evidence, baselines)


def _falls(trace: Trace) -> bool:
    """Whether the loss ends clearly below its first point, its first tenth or its first third."""
    third, _, end = trace.thirds
    later = trace.losses[2 * len(trace) // 3 :]
    # A first point may be one batch where the others are means, so it must top them all.
    first = Height(trace.first, max(later.std(), (later.max() - end.loss) / 2))
    tenth = Height(trace.part(0, 0.1).loss, end.error * math.sqrt(10 / 3))
    pairs = [(first, end), (tenth, end), (third, end), (third, trace.end)]
    return any(_is_clearly_above(start, finish) for start, finish in pairs)


def _is_clearly_above(start: Height, end: Height) -> bool:
    is_large = start.loss - end.loss > _LEAST_FALL * start.loss
    return is_large and start.errors_above(end) > CLEAR_ERRORS


def _is_frozen(evidence: Evidence) -> bool:
    """Whether the validation loss is the same each time."""
    trace = evidence.validation
    if trace is None or len(trace) == 1:
        return False
    return bool(np.ptp(trace.losses) <= _UNCHANGED * trace.first)


def _beats_guess(evidence: Evidence, baselines: Baselines, moves: bool) -> bool:
    gain = _LEAST_GAIN if moves or baselines.is_imbalanced else _NEAR_UNIFORM
    bar = Height((1 - gain) * baselines.guess - evidence.main.rounding, 0.0)
    heights = (evidence.main.end, evidence.main.part(0.5, 1))
    if any(bar.errors_above(height) > _GAIN_ERRORS for height in heights):
        return True
    validation = evidence.validation
    if validation is None or not _falls(validation):
        return False
    return validation.lowest.loss < (1 - _VALIDATION_GAIN) * baselines.guess


def _may_be_learning(evidence: Evidence, baselines: Baselines, end: Height) -> bool:
    """Whether a small gain on the guess may hide behind noise, dropout or a penalty."""
    if _is_frozen(evidence):
        return False
    trace = evidence.main
    if trace.role == "validation":
        # Its rows have other class frequencies, so only its movement speaks.
        return bool(np.ptp(trace.losses[len(trace) // 2 :]) > _STEADY * end.loss)

    gain = 1 - end.loss / baselines.guess
    error = end.error / baselines.guess
    is_precise = _GAIN_ERRORS * error < _LEAST_FALL
    _, middle, _ = trace.thirds
    is_on_its_way = middle.errors_above(end) > CLEAR_ERRORS
    if evidence.validation is None:
        may_hide_gain = gain > _LEAST_GAIN and not is_precise
        return may_hide_gain or (is_on_its_way and gain > -_ABOVE_GUESS)
    rests_on_guess = is_precise and abs(gain) < _LEAST_GAIN and not is_on_its_way
    if rests_on_guess:
        # Dropout or a penalty can lift a training loss onto the guess by chance.
        is_even = baselines.prior is not None and not baselines.is_imbalanced
        least_gain = _LEAST_FALL if is_even else _STRONG_HINT_OF_GAIN
        return evidence.validation.end.loss < (1 - least_gain) * baselines.guess
    return gain > error or _validation_hints_at_gain(evidence.validation, baselines, end)


def _validation_hints_at_gain(validation: Trace, baselines: Baselines, end: Height) -> bool:
    is_below = validation.end.loss < (1 - _HINT_OF_GAIN) * baselines.guess
    lately = validation.part(1 - _LATELY, 1)
    before = validation.part(1 - 2 * _LATELY, 1 - _LATELY)
    is_falling = before.loss > (1 + _STEADY) * lately.loss
    is_near = min(validation.end.loss, end.loss) < (1 + _LEAST_FALL) * baselines.guess
    return is_below or (is_falling and is_near)


def _only_in_training(evidence: Evidence) -> Sighting | None:
    """The training loss beats a guess and the validation loss never does, as with random labels."""
    baselines = evidence.baselines
    trace = evidence.validation
    if baselines is None or trace is None or evidence.train is None or evidence.begins_late:
        return None
    is_stale = trace.steps[-1] < evidence.train.steps[len(evidence.train) // 2]
    if is_stale or trace.least < (1 - _LEAST_GAIN) * baselines.guess:
        return None
    message = (
        f"The training loss ends at {evidence.amount(evidence.train.last_level)}, but the "
        f"validation loss is {evidence.figure(trace.least)} at best, and a guess costs "
        f"{evidence.figure(baselines.guess)}."
    )
    advice = (
        "Check that the labels belong to their inputs, and that both sets are prepared and "
        "averaged alike, with no penalty in the loss. If so, the inputs say little of the labels, "
        "or the rows are too few."
    )
    title = "The validation loss never beats a guess"
    is_at_its_best = _falls(trace) or trace.losses.argmin() == len(trace) - 1
    if is_at_its_best and (len(trace) < ENOUGH_POINTS or trace.may_get_below(baselines.guess)):
        message += " It may still be on its way down."
        return _throughout(trace, NEAR_GUESS.found(message, advice, title=title))
    # Other rows have other class frequencies, which move the prior but not ln K.
    if trace.least < (1 - _LEAST_GAIN) * baselines.uniform:
        message += " It may cost more on the validation rows, if their classes are more even."
        return _throughout(trace, NEAR_GUESS.found(message, advice, title=title))
    if evidence.train.last_level > (1 - _LARGE_GAIN) * baselines.guess:
        message += " A gain this small may hide among a few validation rows."
        return _throughout(trace, NEAR_GUESS.found(message, advice, title=title))
    message += " So nothing that was learned is seen to hold for other rows."
    return _throughout(trace, NOT_LEARNING.found(message, advice, severity="warn", title=title))


def _near_guess(evidence: Evidence, baselines: Baselines, end: Height) -> Sighting:
    trace = evidence.main
    finding = NEAR_GUESS.found(
        f"The {trace.name} ends near {evidence.amount(end.loss)}, and a guess costs "
        f"{evidence.figure(baselines.guess)}. A weak model fits this log, and so does one that "
        "has learned only the class frequencies.",
        "Save its predictions for the validation rows and check their loss: that compares the two "
        "on the same rows.",
    )
    return sighted(finding, trace.role, trace.steps[-1])


def _unmoved(evidence: Evidence, baselines: Baselines) -> Sighting:
    trace = evidence.main
    finding = NOT_LEARNING.found(
        f"The {trace.name} stays near {evidence.amount(trace.part(0, 1).loss)} from first to "
        f"last, and a uniform guess costs {evidence.figure(baselines.uniform)}. Frozen weights "
        "fit this, and so does a network that ignores its input, if the classes are balanced.",
        _FROZEN,
    )
    return _throughout(trace, finding)


def _at_prior(evidence: Evidence, baselines: Baselines, end: Height) -> Sighting:
    trace = evidence.main
    guess = "the class frequencies" if baselines.prior else "equal class frequencies"
    message = (
        f"The {trace.name} settles at {evidence.amount(end.loss)}, and guessing from {guess} "
        f"costs {evidence.figure(baselines.guess)}. A model that learns only its output bias gets "
        "as far."
    )
    if evidence.validation is None:
        finding = STUCK_AT_PRIOR.found(
            f"{message} So may a weak one under dropout or label smoothing.",
            f"Log a validation loss, which has neither. If it stays there too: {_DEAD}",
            severity="warn",
        )
    else:
        finding = STUCK_AT_PRIOR.found(message, _DEAD)
    step = trace.step_reaching((1 + _ABOVE_GUESS) * end.loss)
    return sighted(finding, trace.role, step, trace.steps[-1])


def _above_guess(evidence: Evidence, baselines: Baselines) -> Sighting:
    trace = evidence.main
    message = (
        f"The {trace.name} ends near {evidence.amount(trace.end.loss)}, and a guess costs "
        f"{evidence.figure(baselines.guess)}. Either little has been learned yet, or the log holds "
        "more than a plain mean cross entropy, such as a sum, weights, smoothing or a penalty."
    )
    advice = (
        "Log the plain cross entropy. If it is as high, train longer or tune the learning rate."
    )
    if fits_second_softmax(evidence, baselines):
        advice += " A second softmax fits too: see whether the loss gets rows that sum to 1."
    title = "The loss does not get below a guess"
    if trace.end.loss < _WEIGHTED_GAIN * baselines.uniform:
        return _throughout(trace, NEAR_GUESS.found(message, advice, title=title))
    return _throughout(trace, NOT_LEARNING.found(message, advice, severity="warn", title=title))


def _flat(evidence: Evidence) -> Sighting:
    """A loss that does not fall, at a height that may be good or bad."""
    trace = evidence.main
    message = f"The {trace.name} stays near {evidence.amount(trace.part(0, 1).loss)}."
    if evidence.baselines is None and _looks_untrained(evidence):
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


def _looks_untrained(evidence: Evidence) -> bool:
    """Whether a flat loss is too high and too even to be taken for a pretrained model's."""
    trace = evidence.main
    if evidence.begins_late or trace.end.loss < _LEAST_UNTRAINED:
        return False
    return _is_frozen(evidence) or trace.losses.std() < _UNIFORM_NOISE * trace.end.loss


def _throughout(trace: Trace, finding: Finding) -> Sighting:
    return sighted(finding, trace.role, trace.steps[0], trace.steps[-1])
