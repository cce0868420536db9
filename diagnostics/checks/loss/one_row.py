"""One row of a run as two distributions: its label, and the model's prediction."""

import numpy as np
import pandas as pd

from diagnostics.errors import InputError
from diagnostics.maths.losses import cell_losses
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Run

_MOST_OUTCOMES = 10


def row_distributions(run: Run, row: int) -> pd.DataFrame:
    """Columns: outcome, P and Q. For multilabel, the row's worst label stands for it."""
    run.require_losses("A row's cross entropy")
    for part in run.parts():
        at = int(np.searchsorted(part.rows, row))
        if at < len(part) and part.rows[at] == row:
            return _distributions(part, at)
    raise InputError(f"Row {row:,} is not among the rows that were scored.")


def _distributions(part: Predictions, at: int) -> pd.DataFrame:
    one, names, truth = slice(at, at + 1), list(part.classes), part.labels[at]
    q = part.scores.class_probabilities(one)[0]
    if part.head.task == "multilabel":
        with np.errstate(all="ignore"):
            worst = int(
                cell_losses(part.scores.given(one), part.labels[one], part.head.kind, True).argmax()
            )
        names, p, q = (
            [f"not {names[worst]}", names[worst]],
            np.array([1.0 - truth[worst], truth[worst]]),
            np.array([1 - q[worst], q[worst]]),
        )
    else:
        p = truth if truth.ndim else 1.0 * (np.arange(len(q)) == truth)
    table = pd.DataFrame({"outcome": names, "P": p, "Q": q})
    if len(table) <= _MOST_OUTCOMES:
        return table
    table = table.sort_values(["P", "Q"], ascending=False)
    rest = table.iloc[_MOST_OUTCOMES - 1 :]
    others = pd.DataFrame(
        [(f"{len(rest):,} others", rest.P.sum(), rest.Q.sum())], columns=table.columns
    )
    return pd.concat([table.head(_MOST_OUTCOMES - 1), others], ignore_index=True)
