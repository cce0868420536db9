"""The loss for each value or range of one column that the user picks."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from diagnostics.checks.slices.conditions import HasCode, InRange
from diagnostics.checks.slices.features import Feature, build_feature
from diagnostics.errors import InputError, Option
from diagnostics.maths.arrays import Array, largest
from diagnostics.maths.inference import Interval
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import remembered
from diagnostics.tables.sample import Sample
from diagnostics.tables.selection import COLUMNS_LISTED, resolve
from diagnostics.text import listing, quoted

_MOST_LEVELS = 25  # as many bars as a chart can show; the other levels share one more
# The search cuts the tails finely. Without those cuts, the ranges are about equal in size.
_MOST_CUTS = 12
_CUTS_IN_A_TAIL = 3
_NO_INTERVAL = Interval(math.nan, math.nan)


@dataclass(frozen=True)
class Group:
    """The rows with one value or range: their mean loss, and its 95% interval or NaN."""

    group: str
    rows: int
    loss: float
    low: float
    high: float


@dataclass(frozen=True)
class Breakdown:
    """`table` has the fields of a `Group`, in nats. `group_of_row` holds numbers of its index."""

    table: pd.DataFrame
    group_of_row: Array


@dataclass(frozen=True)
class _Grouping:
    names: list[str]
    group_of_code: Array


@remembered
def break_down(run: Predictions, column: str) -> Breakdown:
    """The groups that have rows: levels with the highest loss first, or ranges in their order."""
    feature = _feature_named(run, column)
    losses = run.bounded_losses()
    grouping = _by_level(run, feature, losses) if feature.is_category else _by_range(feature)
    group_of_row = grouping.group_of_code.astype(np.uint8)[feature.codes]

    groups = []
    for index, name in enumerate(grouping.names):
        positions = np.flatnonzero(group_of_row == index)
        mean = run.mean_of(losses, positions)
        low, high = mean.log_interval or _NO_INTERVAL
        groups.append(Group(group=name, rows=len(positions), loss=mean.value, low=low, high=high))

    table = pd.DataFrame(groups)
    table = table[table.rows > 0]
    if feature.is_category:
        table = table.sort_values("loss", ascending=False)
    return Breakdown(table, group_of_row)


def _feature_named(run: Predictions, column: str) -> Feature:
    table = run.users_columns()
    try:
        name = resolve(table.column_names, column, "by")[0]
    except InputError:
        choices = listing(table.column_names, COLUMNS_LISTED) or "there are none"
        raise InputError(
            Option("by"),
            f" takes a column other than the labels and scores, and {quoted(column)} is none of "
            f"them: {choices}. The loss check gives the loss by class.",
        ) from None
    return build_feature(name, table[name], Sample(table.select([name]), None))


def _by_level(run: Predictions, feature: Feature, losses: Array) -> _Grouping:
    """The levels with the most excess loss, and the rest as one group."""
    row_excess = run.weights * (losses - run.mean_of(losses).value)
    excess = np.bincount(feature.codes, row_excess, feature.size)
    shown = sorted(largest(excess, _MOST_LEVELS).tolist())

    group_of_code = np.full(feature.size, len(shown))
    group_of_code[shown] = np.arange(len(shown))
    names = [str(HasCode(feature, code)) for code in shown]
    return _Grouping([*names, "all other values"], group_of_code)


def _by_range(feature: Feature) -> _Grouping:
    """Ranges of one or more bins, and then the empty cells."""
    cuts = feature.cuts
    if len(cuts) > _MOST_CUTS:
        cuts = cuts[_CUTS_IN_A_TAIL:-_CUTS_IN_A_TAIL]
    edges = [-math.inf, *cuts, math.inf]
    names = [str(InRange(feature, low, high)) for low, high in pairwise(edges)]

    bin_ends = [*feature.cuts, math.inf]
    group_of_code = np.append(np.searchsorted(cuts, bin_ends), len(names))
    names.append(str(HasCode(feature, feature.empty_code)))
    return _Grouping(names, group_of_code)
