"""One row of a run as two distributions: its label, and the model's prediction."""

import numpy as np
import pandas as pd

from diagnostics.errors import InputError
from diagnostics.maths.losses import cell_losses
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Run

_MOST_OUTCOMES = 10  # few enough to edit by hand


def row_distributions(run: Run, row: int) -> pd.DataFrame:
    """The row with this number, in the columns outcome, P (its label) and Q (its prediction).

    For multilabel, the row's worst label stands for it. Of many classes, the least likely are
    pooled into one outcome.
    """
    run.require_losses("A row's cross entropy")
    for part in run.parts():
        position = part.position_of(row)
        if position is not None:
            return _distributions(part, position)
    raise InputError(f"Row {row:,} is not among the rows that were scored.")


def _distributions(part: Predictions, position: int) -> pd.DataFrame:
    part.scores.require_unchanged()
    if part.head.is_multilabel:
        return _worst_label(part, position)
    return _with_rest_pooled(_every_class(part, position))


def _every_class(part: Predictions, position: int) -> pd.DataFrame:
    predicted = part.scores.class_probabilities(slice(position, position + 1))[0]
    if part.labels.ndim == 1:
        truth = np.zeros(len(predicted))
        truth[part.labels[position]] = 1
    else:
        truth = part.labels[position]
    return pd.DataFrame({"outcome": list(part.classes), "P": truth, "Q": predicted})


def _worst_label(part: Predictions, position: int) -> pd.DataFrame:
    scores = part.scores
    row = slice(position, position + 1)
    with np.errstate(all="ignore"):  # the log of a probability of 0 is no fault
        losses = cell_losses(scores.given(row), part.labels[row], scores.kind, sigmoids=True)
    worst = int(losses.argmax())
    name = part.classes[worst]
    truth = float(part.labels[position, worst])
    predicted = scores.probabilities(row)[0, worst]
    columns = {
        "outcome": [f"not {name}", name],
        "P": [1 - truth, truth],
        "Q": [1 - predicted, predicted],
    }
    return pd.DataFrame(columns)


def _with_rest_pooled(table: pd.DataFrame) -> pd.DataFrame:
    if len(table) <= _MOST_OUTCOMES:
        return table
    likeliest_first = table.sort_values(["P", "Q"], ascending=False)
    kept = likeliest_first.iloc[: _MOST_OUTCOMES - 1]
    rest = likeliest_first.iloc[_MOST_OUTCOMES - 1 :]
    pooled = {"outcome": f"{len(rest):,} others", "P": rest.P.sum(), "Q": rest.Q.sum()}
    return pd.concat([kept, pd.DataFrame([pooled])], ignore_index=True)
