"""One row of a run as two distributions: its label, and the model's prediction."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from diagnostics.checks.findings import amount
from diagnostics.checks.rows import find_row
from diagnostics.maths.arrays import Array
from diagnostics.maths.information import Unit
from diagnostics.maths.links import sigmoid
from diagnostics.maths.losses import cell_losses
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Run
from diagnostics.text import number, quoted, visible

_MOST_OUTCOMES = 10  # few enough to edit by hand
_SUM_ROUNDING = 1e-5  # a sum this close to 1 hardly shows in the loss


class OneRow(NamedTuple):
    """A row in the columns outcome, P (its label) and Q (its prediction), and its loss in nats."""

    table: pd.DataFrame
    loss: float
    label: str | None = None  # of a multilabel row, the one that the table is about

    def caption(self, unit: Unit) -> str:
        """What the row costs in its run, and why the table's cross entropy differs if it does."""
        cost = f"In the run, this row costs {amount(self.loss, unit)}."
        if self.label is not None:
            return f"{cost} That is the mean over its labels. Below is {quoted(self.label)}."
        total = float(self.table.Q.sum())
        if abs(total - 1) > _SUM_ROUNDING:
            return f"{cost} Its probabilities sum to {number(total, 6)}, and are rescaled here."
        return cost


def row_distributions(run: Run, row: int, label: int | None = None) -> OneRow:
    """The row with this number. Of many classes, those that cannot change its loss are pooled.

    A multilabel row shows one of its labels: this one, or else its worst.
    """
    run.require_losses("A row's cross entropy")
    run.require_scores("A row's predicted distribution")
    part, index = find_row(run, row)
    part.scores.require_unchanged()
    loss = float(part.losses[index])
    if not part.head.is_multilabel:
        return OneRow(_with_rest_pooled(_every_class(part, index)), loss)
    if label is None:
        label = _worst_label(part, index)
    name = part.classes[label]
    truth = float(part.labels[index, label])
    columns = {
        "outcome": [f"not {name}", name],
        "P": [1 - truth, truth],
        "Q": _no_and_yes(part, index, label),
    }
    return OneRow(pd.DataFrame(columns), loss, name)


def _every_class(part: Predictions, index: int) -> pd.DataFrame:
    if part.head.one_column:
        predicted = _no_and_yes(part, index, 0)
    else:
        predicted = part.scores.probabilities(slice(index, index + 1))[0]
    if part.labels.ndim == 1:
        truth = np.zeros(len(predicted))
        truth[part.labels[index]] = 1
    else:
        truth = part.labels[index]
    return pd.DataFrame({"outcome": list(map(visible, part.classes)), "P": truth, "Q": predicted})


def _no_and_yes(part: Predictions, index: int, column: int) -> Array:
    """A sigmoid's two probabilities. For a large logit, 1 - p would round to 0."""
    given = float(part.scores.given(slice(index, index + 1))[0, column])
    if part.scores.kind == "logits":
        return sigmoid(np.array([-given, given]))
    return np.clip([1 - given, given], 0, 1)


def _worst_label(part: Predictions, index: int) -> int:
    scores = part.scores
    row = slice(index, index + 1)
    with np.errstate(all="ignore"):  # the log of a probability of 0 is no fault
        losses = cell_losses(scores.given(row), part.labels[row], scores.kind, sigmoids=True)
    return int(losses.argmax())


def _with_rest_pooled(table: pd.DataFrame) -> pd.DataFrame:
    """Only classes with no share of the label are pooled: any other's Q is part of the loss."""
    if len(table) <= _MOST_OUTCOMES:
        return table
    likeliest_first = table.sort_values(["P", "Q"], ascending=False, ignore_index=True)
    kept = max(_MOST_OUTCOMES - 1, np.count_nonzero(table.P))
    rest = likeliest_first.iloc[kept:]
    if len(rest) <= 1:
        return likeliest_first
    pooled = {"outcome": f"{len(rest):,} others", "P": 0.0, "Q": rest.Q.sum()}
    return pd.concat([likeliest_first.iloc[:kept], pd.DataFrame([pooled])], ignore_index=True)
