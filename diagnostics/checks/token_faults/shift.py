"""Labels that stand a position or two away from the scores that predict them."""

from typing import NamedTuple

from diagnostics.checks.findings import Finding, FindingKind, Remedy, amount
from diagnostics.checks.token_faults.order import count_repeats
from diagnostics.checks.token_faults.pairing import (
    Shifted,
    fits,
    has_every_position,
    shifted,
    steadiness,
)
from diagnostics.maths.arrays import dot
from diagnostics.maths.inference import Mean
from diagnostics.maths.information import Unit
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import LEAST_TOKENS, Run
from diagnostics.text import lower_first

LABELS_SHIFTED = FindingKind(
    "labels-shifted", "fail", "The labels are shifted against the scores", breaks_pipeline=True
)


class _Slip(NamedTuple):
    """Which label the scores fit, and what does that to a language model."""

    label: str
    cause: str


_SLIPS = {
    1: _Slip("the next label", "the labels are its input ids, and were never shifted"),
    2: _Slip("the label after the next", "the labels were shifted the wrong way"),
    -1: _Slip("the label before", "the labels were shifted twice, as by your code and the model's"),
}
_CLEAR_ERRORS = 3  # chance passes it, at any offset, for one model in 250 that knows nothing
# Of the loss that the model does not expect. A few documents in step among shuffled ones mend less.
_LEAST_MENDED = 0.2
# A sound model may fit a neighbour best, if that is its input or if labels last. But it then keeps
# much of that fit on its own row.
_MOST_FIT_KEPT = 0.4
_LASTING = 0.45  # of the labels' persistence

# A sound model may lean to the label before, which it has seen: a forecast does, and so does a
# young model with tied embeddings. But it has about the loss that it expects, and a shifted one
# has that only once it is mended.
_LEAST_UNEXPECTED = 0.45  # of the loss that the shift would remove
_LEAST_UNEXPECTED_IF_TIMID = 0.15
_LEAST_STEADIER = 1.2  # times as often, one label must go with the same top class as the other
_ECHO = 0.9  # the share of rows on which a copy of the input has it as the top class
_ALWAYS = 0.98  # the share of rows on which a forecast bets on the last state
_WORTH_A_BET = 0.1  # of the labels' persistence
_FAR_BELOW_EXPECTED = 0.5  # of the own entropy: a model that is merely shifted has about all of it


def labels_shifted(run: Run, unit: Unit, looks_back: bool) -> Finding | None:
    """Scores that fit a neighbour's label better than their own.

    The label before is only tried if it `looks_back`, since a fresh model may well repeat that.
    """
    offsets = tuple(offset for offset in _SLIPS if looks_back or offset > 0)
    offset = _best_offset(run, offsets)
    if offset is None:
        return None
    mended = run.total(shifted, offset)
    now = run.total(_losses_now)
    if mended is None:
        return None
    removed = now.loss.value - mended.loss.value
    unexpected = now.loss.value - now.own_entropy.value
    if not removed > max(_LEAST_MENDED * unexpected, 0):
        return None
    if offset < 0 and not _is_surprised(run, unexpected / removed):
        return None
    if offset < 0 and _is_a_forecast(run, mended, now.own_entropy.value):
        return None
    return _finding(run, offset, mended, unit)


def _best_offset(run: Run, offsets: tuple[int, ...]) -> int | None:
    found = {}
    for offset, fit in zip(offsets, run.total(fits, offsets), strict=True):
        if fit is None or not all(mean.is_clearly_above(0, _CLEAR_ERRORS) for mean in fit):
            continue
        kept = 1 - fit.gain.value / fit.shifted.value
        if kept < _MOST_FIT_KEPT or not _may_fit_a_neighbour(run, offset):
            found[offset] = fit.shifted.value
    return max(found, key=found.__getitem__, default=None)


def _may_fit_a_neighbour(run: Run, offset: int) -> bool:
    """Whether a sound model could: if labels last, or if that neighbour is its input."""
    return _persistence(run) > _LASTING or (offset < 0 and not _reads_two_back(run))


def _persistence(run: Run) -> float:
    """The repeats between neighbours, as a share of what chance leaves room for."""
    pairs, repeats = run.total(count_repeats)
    shares = run.label_mass / run.census.weight
    by_chance = dot(shares, shares) * pairs
    room = pairs - by_chance
    return float((repeats - by_chance) / room) if room > 0 else 0.0


class _Now(NamedTuple):
    """The loss as it is, and the one that the model expects."""

    loss: Mean
    own_entropy: Mean


def _losses_now(part: Predictions) -> _Now:
    return _Now(part.mean_of(part.bounded_losses()), part.mean_of(part.details.entropy))


def _is_surprised(run: Run, unexpected: float) -> bool:
    """`unexpected` is a share of the loss that the shift removes. A timid model expects more."""
    if unexpected >= _LEAST_UNEXPECTED:
        return True
    return unexpected > _LEAST_UNEXPECTED_IF_TIMID and _reads_two_back(run)


def _is_a_forecast(run: Run, mended: Shifted, own_entropy: float) -> bool:
    """Whether a model of a few states bets on the last one, which it knows, and yet has doubts."""
    has_states = run.head.vocabulary is None and len(run.classes) < LEAST_TOKENS
    has_doubts = mended.loss.value < _FAR_BELOW_EXPECTED * own_entropy
    bets_on_the_last = mended.accuracy.value > _ALWAYS and _persistence(run) > _WORTH_A_BET
    return has_states and has_doubts and bets_on_the_last


def _reads_two_back(run: Run) -> bool:
    """Whether the top class goes with the label two back, which a double shift makes the input."""
    return run.total(steadiness, -2).value > _LEAST_STEADIER * run.total(steadiness, -1).value


def _finding(run: Run, offset: int, mended: Shifted, unit: Unit) -> Finding:
    slip = _SLIPS[offset]
    loss = amount(mended.loss.value, unit)
    is_array = isinstance(run, Predictions) and has_every_position(run)
    is_exact = is_array or (isinstance(run, Predictions) and not run.census.skipped)
    promise = loss if is_exact else f"about {loss}"
    message = (
        f"Each position's scores fit {slip.label}, and not their own. Paired so, the loss is "
        f"{promise}."
    )
    fix = _code(run, offset) if is_array else _in_words(run, offset)
    advice = f"{fix} In a language model this means that {slip.cause}."
    if offset > 0 or mended.accuracy.value < _ECHO:
        remedy = Remedy("With the labels in step", mended.loss.value)
        return LABELS_SHIFTED.found(message, advice, remedy=remedy)
    advice = (
        "If that label is the model's input, the model only copies it: it is untrained, or was "
        "trained on unshifted labels. If the task is so easy, the labels were shifted once too "
        f"often: {lower_first(fix)}"
    )
    remedy = Remedy("If the labels are moved", mended.loss.value)
    title = "The scores repeat an earlier label"
    return LABELS_SHIFTED.found(message, advice, title=title, remedy=remedy)


def _code(run: Run, offset: int) -> str:
    """Slices that work in NumPy and PyTorch alike."""
    early = f":{-abs(offset)}"
    late = f"{abs(offset)}:"
    of_scores, of_labels = (early, late) if offset > 0 else (late, early)
    scores = run.head.kind
    if not run.has_sequences:
        return (
            f"Score {scores}[{of_scores}] against labels[{of_labels}]. If the rows are sequences, "
            "it is better still to shift each one before you flatten them."
        )
    before_time = ":, :, " if run.origin.layout.class_axis == 1 else ":, "
    return f"Score {scores}[{before_time}{of_scores}] against labels[:, {of_labels}]."


def _in_words(run: Run, offset: int) -> str:
    rows = "each document's rows" if run.has_sequences else "the rows"
    return f"With {rows} in order, replace the labels by their shift({-offset}), as pandas has it."
