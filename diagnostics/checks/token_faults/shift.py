"""Labels that stand a position or two away from the scores that predict them."""

import math
from typing import NamedTuple

from diagnostics.checks.findings import Finding, FindingKind, Remedy
from diagnostics.checks.token_faults.pairing import (
    Shifted,
    fits,
    has_every_position,
    shifted,
)
from diagnostics.checks.token_faults.wording import amount
from diagnostics.maths.inference import Mean
from diagnostics.maths.information import Unit
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Run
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
    -2: _Slip("the label two places before", "the labels were shifted three times"),
}
_CLEAR_ERRORS = 4  # chance passes it, at any of the offsets, in one run of 8,000
# Where labels last, scores that lag or lead still fit their own row nearly as well.
_MOST_FIT_KEPT = 0.4

# A model may have seen the earlier labels, so that it fits them for other reasons than a shift.
_SURPRISED_ERRORS = 2  # a sound forecast from the last label has the loss that it expects
_NEARLY_UNIFORM = 0.97  # of ln K: a fresh model with tied embeddings leans to its input
_ECHO = 0.9  # the share of rows on which a copy of the input has it as the top class


def labels_shifted(run: Run, unit: Unit, trained: bool = True) -> Finding | None:
    """Scores that fit a neighbour's label far better than their own.

    An untrained model can only be blamed for fitting a later label.
    """
    offsets = tuple(offset for offset in _SLIPS if trained or offset > 0)
    offset = _best_offset(run, offsets)
    if offset is None:
        return None
    mended = run.total(shifted, offset)
    now = run.total(_losses_now)
    if mended is None or not mended.loss.value < now.loss.value:
        return None
    if offset < 0 and not _is_surprised(run, now):
        return None
    return _finding(run, offset, mended, unit)


def _best_offset(run: Run, offsets: tuple[int, ...]) -> int | None:
    found = {}
    for offset, fit in zip(offsets, run.total(fits, offsets), strict=True):
        if fit is None or not fit.gain.is_clearly_above(0, _CLEAR_ERRORS):
            continue
        fit_now = fit.shifted.value - fit.gain.value
        is_real = fit.shifted.is_clearly_above(0, _CLEAR_ERRORS)
        if is_real and fit_now < _MOST_FIT_KEPT * fit.shifted.value:
            found[offset] = fit.shifted.value
    return max(found, key=found.__getitem__, default=None)


class _Now(NamedTuple):
    """The loss as it is, and by how much it exceeds the model's own entropy."""

    loss: Mean
    excess: Mean


def _losses_now(part: Predictions) -> _Now:
    losses = part.bounded_losses()
    return _Now(part.mean_of(losses), Mean.of(losses - part.details.entropy, part.weights))


def _is_surprised(run: Run, now: _Now) -> bool:
    """Whether the model has an opinion, and the labels cost more than it expects."""
    own_entropy = now.loss.value - now.excess.value
    has_opinion = own_entropy < _NEARLY_UNIFORM * math.log(len(run.classes))
    return has_opinion and now.excess.is_clearly_above(0, _SURPRISED_ERRORS)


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
