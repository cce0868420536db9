"""A second sigmoid or softmax, which shows in the narrow range that it leaves the probabilities."""

import math

from diagnostics.checks.activations import SOFTMAX_TWICE
from diagnostics.checks.findings import Finding, FindingKind
from diagnostics.checks.loss.evidence import ENOUGH_ROWS, Evidence
from diagnostics.checks.loss.second_softmax import below_cap, softmax_cap
from diagnostics.errors import Message, Option
from diagnostics.maths.inference import share_error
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

# Rounding to three decimals may pass a softmax's cap. With many classes the cap is tiny, so the
# allowance is also held to a share of it.
_CAP_ROUNDING = 6e-4
_MOST_ROUNDING_SHARE = 0.02
# A second softmax puts every row of which the model was sure at the cap.
_PILE_SHARE = 0.25
_LEAST_PILE_ROWS = 10
_TOUCHES_CAP = 0.99  # the highest probability, as a share of the cap
# A weaker model makes no pile, but its surest row comes within this share of the cap's range.
_APPROACHES_CAP = 0.2
_ACCURACY_ERRORS = 4  # how far the accuracy must then exceed the cap, in standard errors
_NOISIEST_ACCURACY = 0.5  # the accuracy whose standard error is the largest


def sigmoid_twice(evidence: Evidence) -> Finding | None:
    """Probabilities that fill the range from 0.5 to 0.731, and never leave it."""
    ranges = evidence.totals.column_ranges
    if ranges is None or evidence.run.census.rows < ENOUGH_ROWS:
        return None
    low = ranges.low.min()
    high = ranges.high.max()
    keeps_above_floor = low >= _SIGMOID_FLOOR - _SIGMOID_ROUNDING
    keeps_below_cap = high <= _SIGMOID_CAP + _SIGMOID_ROUNDING
    fills_range = low < _NEAR_SIGMOID_FLOOR and high > _NEAR_SIGMOID_CAP
    if not (keeps_above_floor and keeps_below_cap and fills_range):
        return None
    return SIGMOID_TWICE.found(
        f"The probabilities run from {low:.3f} to {high:.3f}. They fill, and never leave, the "
        "range from 0.5 to 0.731 to which a second sigmoid confines them.",
        Message(
            "Remove one sigmoid. If the column holds probabilities under a logit's name, pass ",
            Option("kind", "probabilities"),
            ".",
        ),
    )


def softmax_twice(evidence: Evidence) -> Finding | None:
    """Probabilities that stop at a second softmax's cap. Without a pile there, it only warns."""
    if evidence.run.head.is_multilabel:
        return None
    cap = softmax_cap(len(evidence.run.classes))
    highest = evidence.totals.rows.confidence_range.high
    rounding = min(_CAP_ROUNDING, _MOST_ROUNDING_SHARE * cap)
    if highest > cap + rounding:
        return None

    advice = "Remove the softmax after the last layer, or the one in the export."
    rows_at_cap = evidence.totals.rows.at_softmax_cap
    share_at_cap = rows_at_cap / evidence.run.census.rows
    has_pile = share_at_cap > _PILE_SHARE and rows_at_cap >= _LEAST_PILE_ROWS
    if has_pile and highest > _TOUCHES_CAP * cap:
        sign = f"{percent(share_at_cap)} of the rows sit at that cap"
        return SOFTMAX_TWICE.found(_cap_message(evidence, cap, sign), advice)
    if _is_held_back(evidence, cap):
        sign = f"yet {percent(evidence.accuracy)} are right. A very timid model would look the same"
        return SOFTMAX_TWICE.found(
            _cap_message(evidence, cap, sign),
            advice,
            severity="warn",
            title="Softmax may be applied twice",
        )
    return None


def _is_held_back(evidence: Evidence, cap: float) -> bool:
    """Whether the model is right more often than the cap lets it say."""
    run = evidence.run
    if run.head.kind != "probabilities":  # logits would show a softmax by their sums
        return False
    highest = evidence.totals.rows.confidence_range.high
    approaches_cap = highest > below_cap(len(run.classes), _APPROACHES_CAP)
    noise = _ACCURACY_ERRORS * share_error(_NOISIEST_ACCURACY, run.census.rows)
    return approaches_cap and evidence.accuracy > cap + noise


def _cap_message(evidence: Evidence, cap: float, sign: str) -> str:
    return (
        f"No probability exceeds {number(cap, 3)}, the most that a second softmax can give, and "
        f"{sign}. Under that cap, no loss can fall below {evidence.amount(-math.log(cap))}."
    )
