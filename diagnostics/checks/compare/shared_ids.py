"""The rows that two runs have in common by an id, or by a value that serves as one."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from diagnostics.errors import AmbiguousInputError
from diagnostics.maths.arrays import Array
from diagnostics.runs.predictions import Predictions
from diagnostics.tables import cells
from diagnostics.tables.ids import as_ids, find_ids
from diagnostics.tables.keys import counts_rows, find_keys
from diagnostics.text import quoted

_COLUMNS_TRIED = 20  # each takes a pass over both runs
_MOSTLY_DISTINCT = 0.9  # values that seldom repeat within a run seldom recur in another by chance
_MOSTLY_SHARED = 0.5  # of the smaller run
_LEAST_ROWS = 20  # fewer values may be distinct, and recur, by chance

BY_LOSS = "their loss"


@dataclass(frozen=True)
class SharedIds:
    """The `indices` in each run of the rows that match, and what they match `by`."""

    by: str
    indices: tuple[Array, Array]
    share: float  # of the smaller run
    are_names: bool  # False for numbers that each file may have given to its own rows

    @property
    def count(self) -> int:
        """The number of rows that match."""
        return len(self.indices[0])

    @property
    def are_mostly_apart(self) -> bool:
        """Whether the ids say that these are not one set of rows."""
        return not self.count or (self.are_names and self.share <= _MOSTLY_SHARED)


def shared_ids(first: Predictions, second: Predictions) -> SharedIds | None:
    """By the id column or, unless that names the rows, by any distinct values that recur."""
    given = first.origin.id or second.origin.id
    if given == "none":
        return None
    by_id = _by_id(first.users_columns(), second.users_columns(), given)
    if by_id is not None and by_id.are_names and by_id.count:
        return by_id
    return _by_values(first, second) or by_id


def _by_id(ours: pa.Table, theirs: pa.Table, given: str | None) -> SharedIds | None:
    try:
        keys = find_keys(ours, theirs, given)
    except AmbiguousInputError as question:  # the labels will show whether its best guess holds
        keys = find_keys(ours, theirs, question.choices[0])
    if keys is None:
        return None
    our_ids = as_ids(ours[keys.ours])
    their_ids = as_ids(theirs[keys.theirs])
    if not (_are_distinct(our_ids) and _are_distinct(their_ids)):
        return None
    # Only its folder may tell train/1.png from test/1.png, and `find_ids` overlooks folders.
    found = find_ids(our_ids, their_ids)
    are_spelled_alike = our_ids.filter(found >= 0).equals(their_ids.take(found[found >= 0]))
    are_counters = counts_rows(our_ids) or counts_rows(their_ids)
    are_names = are_spelled_alike and not are_counters
    return _matched(quoted(keys.ours), found, len(their_ids), are_names=are_names)


def _by_values(first: Predictions, second: Predictions) -> SharedIds | None:
    """A feature with many digits tells rows apart, and so does one model's loss."""
    if min(len(first), len(second)) < _LEAST_ROWS:
        return None
    ours = first.users_columns()
    theirs = second.users_columns()
    in_both = [name for name in ours.column_names if name in theirs.column_names]
    floats = [name for name in in_both if _are_floats(ours[name], theirs[name])]
    candidates = {quoted(name): (ours[name], theirs[name]) for name in floats[:_COLUMNS_TRIED]}
    candidates[BY_LOSS] = (pa.array(first.losses), pa.array(second.losses))

    for by, (our_values, their_values) in candidates.items():
        if _are_distinct(our_values) and _are_distinct(their_values):
            found = np.asarray(pc.index_in(our_values, their_values).fill_null(-1))
            matched = _matched(by, found, len(second), are_names=False)
            if matched.share > _MOSTLY_SHARED:
                return matched
    return None


def _are_floats(ours: cells.Column, theirs: cells.Column) -> bool:
    return bool(pa.types.is_floating(ours.type) and ours.type == theirs.type)


def _are_distinct(values: cells.Column) -> bool:
    return len(values.unique()) > _MOSTLY_DISTINCT * len(values)


def _matched(by: str, found: Array, their_rows: int, *, are_names: bool) -> SharedIds:
    """`found` has the other run's index for each row, or -1. Of repeats, the first counts."""
    ours = np.flatnonzero((found >= 0) & ~pd.Index(found).duplicated())
    share = len(ours) / min(len(found), their_rows)
    return SharedIds(by, (ours, found[ours]), share, are_names)
