"""Runs that may pair by coincidence: sorted labels line up whether or not the rows are the same."""

import numpy as np
import pandas as pd

from diagnostics.checks.compare.alignment import Alignment, have_labels
from diagnostics.checks.findings import Finding, FindingKind
from diagnostics.checks.loss import check_loss
from diagnostics.errors import Message, Option
from diagnostics.maths.arrays import Array
from diagnostics.runs.predictions import Predictions
from diagnostics.tables.keys import counts_rows
from diagnostics.tables.stages import is_irregular
from diagnostics.text import number

MAYBE_OTHER_ROWS = FindingKind("maybe-other-rows", "warn", "These may not be the same rows")

_LEAST_ROWS = 50  # in fewer, a correlation is mostly noise
_ROWS_TRIED = 5000
_RELATED = 0.2  # rank correlation: two trained models of the same rows are well above it
_HAS_LEARNED = 0.95  # of the prior's loss: an untrained network can come a little below it


def has_learned(run: Predictions) -> bool:
    """Whether it beats the class prior. Without labels, it is taken to."""
    result = check_loss(run, trained=False)
    if result.prior_loss is None:
        return True
    return (result.clipped_loss or 0.0) < _HAS_LEARNED * result.prior_loss


def coincidence(first: Predictions, second: Predictions, alignment: Alignment) -> Finding | None:
    """A warning if neither ids nor labels vouch for the pairs, and other rows are hard for each."""
    are_labelled = have_labels(first, second)
    if len(first) < _LEAST_ROWS or first.head.is_multilabel:
        return None
    if are_labelled and is_irregular(first.label_class):
        return None
    if _is_by_names(first, alignment) or not (has_learned(first) and has_learned(second)):
        return None
    tried = np.linspace(0, len(first) - 1, min(len(first), _ROWS_TRIED)).astype(int)
    losses = {"first": first.losses[tried], "second": second.losses[alignment.order[tried]]}
    correlation = _correlation_within(first.label_class[tried], pd.DataFrame(losses))
    if correlation is None or correlation >= _RELATED:
        return None
    why = "The labels are sorted or repeat a pattern" if are_labelled else "A run has no labels"
    where = "within each class, " if first.head.has_labels else ""
    return MAYBE_OTHER_ROWS.found(
        f"{why}, so other rows would line up as well. And the rows that one run finds hard are "
        f"not those of the other: {where}the rank correlation of their losses is "
        f"{number(correlation, 2)}.",
        Message(
            "If they are the same rows in another order, give both an id column. If they are "
            "separate samples, say so with ",
            Option("paired", False),
            ".",
        ),
    )


def _is_by_names(first: Predictions, alignment: Alignment) -> bool:
    """Whether ids made the pairs, and those are more than each file's own row numbers."""
    columns = first.users_columns()
    return alignment.by in columns.column_names and not counts_rows(columns[alignment.by])


def _correlation_within(classes: Array, losses: pd.DataFrame) -> float | None:
    """Of the ranks within each class. None if either run's losses are all alike there."""
    ranks = losses.groupby(classes).rank(pct=True)
    centred = ranks - ranks.groupby(classes).transform("mean")
    if np.isclose(centred, 0).all(axis=0).any():
        return None
    return float(centred["first"].corr(centred["second"]))
