"""A second sigmoid or softmax. Their narrow range suggests it, and undoing it decides."""

import math
from dataclasses import replace

import numpy as np

from diagnostics.checks.activations import SOFTMAX_TWICE, softmax_on_logits
from diagnostics.checks.findings import Finding, FindingKind, Remedy
from diagnostics.checks.loss.causes.undoing import Undone, undo
from diagnostics.checks.loss.evidence import ENOUGH_ROWS, Evidence
from diagnostics.checks.loss.second_softmax import below_cap, softmax_cap
from diagnostics.errors import Message, Option
from diagnostics.maths.arrays import Array
from diagnostics.maths.links import log_odds
from diagnostics.maths.scores import CLIP
from diagnostics.runs.run import Run
from diagnostics.runs.sample import sample_of
from diagnostics.text import number, percent

SIGMOID_TWICE = FindingKind(
    "sigmoid-twice", "fail", "Sigmoid is applied twice", breaks_pipeline=True
)
# A second sigmoid turns 0 into 0.5 and 1 into 0.731.
_SIGMOID_FLOOR = 0.5
_SIGMOID_CAP = softmax_cap(2)
_SIGMOID_ROUNDING = 5e-4  # probabilities that were saved with three decimals
# The range counts as filled if the first sigmoid went below about 0.08 and above about 0.8.
_NEAR_SIGMOID_FLOOR = 0.52
_NEAR_SIGMOID_CAP = 0.69

_PERHAPS_SOFTMAX_TWICE = FindingKind(SOFTMAX_TWICE.code, "warn", "Softmax may be applied twice")
# Rounding to two decimals may pass a softmax's cap. With many classes the cap is tiny, so the
# allowance is also held to a share of it.
_CAP_ROUNDING = 5e-3
_MOST_ROUNDING_SHARE = 0.02
# A second softmax puts every row of which the model was sure at the cap.
_PILE_SHARE = 0.25
_LEAST_PILE_ROWS = 10
_TOUCHES_CAP = 0.99  # the highest probability, as a share of the cap
# A weaker model makes no pile, but its surest row comes within this share of the cap's range.
_APPROACHES_CAP = 0.2
_MOST_WAY = 2.0  # labels this far beyond the remedy show a timid model, which it would not mend
_NEGATIVE_BY_ROUNDING = 0.02  # what three decimals leave below 0 in a row, once it is undone


def sigmoid_twice(evidence: Evidence) -> Finding | None:
    """Probabilities that never leave the range from 0.5 to 0.731, and are better as logits."""
    ranges = evidence.totals.column_ranges
    if ranges is None or evidence.run.census.rows < ENOUGH_ROWS:
        return None
    low = ranges.low.min()
    high = ranges.high.max()
    keeps_above_floor = low >= _SIGMOID_FLOOR - _SIGMOID_ROUNDING
    keeps_below_cap = high <= _SIGMOID_CAP + _SIGMOID_ROUNDING
    if not (keeps_above_floor and keeps_below_cap):
        return None

    undone = undo(evidence, lambda p: _without_sigmoid(evidence, p))
    fills_range = low < _NEAR_SIGMOID_FLOOR and high > _NEAR_SIGMOID_CAP
    # An untrained network may also stay just above 0.5, where a rare class would have it lower.
    is_a_model = undone.recovers and evidence.ranks_above_chance
    if not (undone.is_borne_out and (fills_range or is_a_model)):
        return None
    return SIGMOID_TWICE.found(
        f"The probabilities run from {low:.3f} to {high:.3f}, inside the range from 0.5 to 0.731 "
        f"to which a second sigmoid confines them. {_what_undoing_gives(evidence, undone)}",
        Message(
            "Remove one sigmoid. If the column holds probabilities under a logit's name, pass ",
            Option("kind", "probabilities"),
            ".",
        ),
        remedy=Remedy("With one sigmoid", undone.loss),
    )


def _without_sigmoid(evidence: Evidence, p: Array) -> Array:
    head = evidence.run.head
    once = log_odds(p).clip(0, 1)
    if head.is_binary:
        once[:, 1 - head.positive] = 1 - once[:, head.positive]
    return np.asarray(once)


def probabilities_as_logits(evidence: Evidence) -> Finding | None:
    """Logits that have been through a softmax already, with the loss that they have as they are."""
    finding = softmax_on_logits(evidence.totals.signs)
    if finding is None:
        return None
    undone = undo(evidence, _without_softmax)
    return replace(finding, remedy=Remedy("With one softmax", undone.loss))


def softmax_twice(evidence: Evidence) -> Finding | None:
    """Probabilities that stop at a second softmax's cap. Without a pile there, it only warns."""
    run = evidence.run
    if run.head.is_multilabel or run.census.rows < _LEAST_PILE_ROWS:
        return None
    cap = softmax_cap(len(run.classes))
    highest = evidence.totals.rows.confidence_range.high
    if highest > cap + min(_CAP_ROUNDING, _MOST_ROUNDING_SHARE * cap):
        return None
    undone = undo(evidence, _without_softmax)
    if not undone.is_borne_out:
        return None

    stated = (
        f"No probability exceeds {number(cap, 3)}, the most that a second softmax can give. Under "
        f"that cap, no loss can fall below {evidence.amount(-math.log(cap))}."
    )
    advice = "Remove the softmax after the last layer, or the one in the export."
    outcome = _what_undoing_gives(evidence, undone)
    remedy = Remedy("With one softmax", undone.loss)
    rows_at_cap = evidence.totals.rows.at_softmax_cap
    share_at_cap = rows_at_cap / run.census.rows
    has_pile = share_at_cap > _PILE_SHARE and rows_at_cap >= _LEAST_PILE_ROWS
    if has_pile and highest > _TOUCHES_CAP * cap:
        pile = f"{percent(share_at_cap)} of the rows sit at the cap."
        return SOFTMAX_TWICE.found(f"{stated} {pile} {outcome}", advice, remedy=remedy)

    approaches_cap = highest > below_cap(len(run.classes), _APPROACHES_CAP)
    is_mended = undone.recovers and undone.way < _MOST_WAY and evidence.ranks_above_chance
    if not (approaches_cap or (is_mended and _had_no_negative_inputs(run))):
        return None
    return _PERHAPS_SOFTMAX_TWICE.found(
        f"{stated} {outcome} A timid model would look the same.",
        "See whether the inputs of the last softmax sum to 1. If they do, remove it. If not, "
        "recalibrate.",
        remedy=remedy,
    )


def _softmax_inputs(p: Array) -> Array:
    """A softmax keeps its inputs but for a constant, which their sum of 1 settles."""
    logs = np.log(np.maximum(p, CLIP))
    return np.asarray(logs - logs.mean(axis=1, keepdims=True) + 1 / p.shape[1])


def _without_softmax(p: Array) -> Array:
    once = _softmax_inputs(p).clip(0)
    return np.asarray(once / once.sum(axis=1, keepdims=True))


def _had_no_negative_inputs(run: Run) -> bool:
    """Probabilities have none, where the small logits of a timid model have many."""
    scores = sample_of(run).scores

    def negative_sum(rows: slice) -> float:
        return float(np.maximum(-_softmax_inputs(scores.class_probabilities(rows)), 0).sum())

    return scores.total(negative_sum) / len(scores) < _NEGATIVE_BY_ROUNDING


def _what_undoing_gives(evidence: Evidence, undone: Undone) -> str:
    if undone.loss < evidence.loss:
        return f"Undoing one gives a loss of {undone.promise(evidence)}."
    return "The labels bear out the scores from before it, though those are too sure or rounded."
