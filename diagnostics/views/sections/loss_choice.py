"""The rows that were chosen on the loss charts, in words."""

import math

from diagnostics.checks.loss import LossResult
from diagnostics.checks.rows import RowFilter, WorstRows
from diagnostics.maths.information import per_nat
from diagnostics.text import counted, number, shorten, visible

_LONGEST_NAME = 200  # characters: the charts cut long names, so here is room for the whole


def describe_filter(result: LossResult, chosen: RowFilter, worst: WorstRows) -> str:
    """The caption of the worst rows: how many are shown, and what was chosen."""
    if chosen.low > chosen.high:
        return "No row has a loss in that part of the histogram."
    conditions = " and ".join(_conditions(result, chosen))
    if not worst.matched:
        return f"There is no row with {conditions}."

    caption = counted(worst.matched, "row")
    if len(worst.table) < worst.matched:
        caption = f"The worst {len(worst.table):,} of {caption}"
    if conditions:
        caption += f" with {conditions}"
    label = chosen.ranking_label(result.run)
    if label is not None:
        caption += f", ranked by the loss of the label {_name(result, label)}"
    if chosen == RowFilter():
        return f"{caption}. To narrow them, click a bar above or drag across the histogram."
    return f"{caption}."


def _conditions(result: LossResult, chosen: RowFilter) -> list[str]:
    conditions = []
    if not result.run.head.is_multilabel:
        conditions += [f"class {_name(result, label)}" for label in chosen.labels]
    for key in chosen.confusions:
        label, predicted = divmod(key, len(result.run.classes))
        conditions.append(f"{_name(result, label)} taken for {_name(result, predicted)}")
    if chosen.limits_loss:
        conditions.append(_losses(result, chosen))
    return conditions


def _name(result: LossResult, index: int) -> str:
    return f"'{shorten(visible(result.run.classes[index]), _LONGEST_NAME)}'"


def _losses(result: LossResult, chosen: RowFilter) -> str:
    if chosen.low == math.inf:
        return "an infinite loss"
    if chosen.low <= 0 and result.grid.is_zero_below(chosen.high):
        return "a loss of 0"
    low = max(chosen.low, 0) * per_nat(result.unit)
    high = chosen.high * per_nat(result.unit)
    return f"a loss from {number(low, 3)} to {number(high, 3)} {result.unit}"
