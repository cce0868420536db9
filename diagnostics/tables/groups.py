"""Rows that belong together: the column that seems to say so, and a number for each group."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from diagnostics.maths.arrays import Array, has_fractions, some_indices
from diagnostics.tables import cells, names
from diagnostics.tables.ids import as_ids

# A column with fewer values is a category, such as a region, whatever its name.
_LEAST_GROUPS = 10
LEAST_INDIVIDUALS = 5  # a study may have that few, and each fold of a fit needs one
_ENOUGH_GROUPS = 30  # from here on, tests lose little by having to judge whole groups
# So many rows at random hold a repeated id, even if each of ten million rows has just one twin.
_SAMPLED_ROWS = 20_000


def group_numbers(column: cells.Column) -> Array:
    """For each row, a small number that it shares with the rows of the same value.

    A row with an empty cell is a group of its own.
    """
    slots, ids = _distinct_ids(column)
    numbers = cells.to_numpy(ids.dictionary_encode().indices).astype(np.int64)[slots]
    is_alone = _are_empty(ids)[slots]
    numbers[is_alone] = len(ids) + np.arange(np.count_nonzero(is_alone))
    return np.asarray(numbers)


def group_hashes(column: cells.Column, row_numbers: Array) -> Array:
    """As `group_numbers`, for a piece of a table: a value has one number in every piece."""
    slots, ids = _distinct_ids(column)
    hashes = pd.util.hash_array(cells.to_numpy(ids), categorize=False)[slots]
    is_alone = _are_empty(ids)[slots]
    hashes[is_alone] = pd.util.hash_array(row_numbers[is_alone])
    return np.asarray(hashes >> 1).astype(np.int64)


def empty_cells(column: cells.Column) -> Array:
    """For each row, whether it has no id."""
    slots, ids = _distinct_ids(column)
    return np.asarray(_are_empty(ids)[slots])


def _distinct_ids(column: cells.Column) -> tuple[Array, pa.Array]:
    """Each row's place among the column's values, and those as text. The last is the empty one."""
    encoded = cells.dictionary_encoded(column)
    values = encoded.dictionary
    if pa.types.is_floating(values.type):
        values = pc.if_else(pc.is_nan(values), None, values)
    ids = pa.concat_arrays([as_ids(values), pa.array([""], pa.large_string())])
    slots = encoded.indices.cast(pa.int64()).fill_null(len(values))
    return cells.to_numpy(slots), ids


def _are_empty(ids: pa.Array) -> Array:
    return cells.to_numpy(pc.equal(ids, ""))


def likely_groups(table: pa.Table, labels: cells.Column | None) -> list[str]:
    """The columns that are named like ids and whose values repeat, the likeliest first.

    Larger groups come before smaller ones, such as patients before their visits, because they hold
    those. But a column of very few values, such as hospitals, comes last.
    """
    named = list(filter(names.is_group, table.column_names))
    if not named:
        return []
    counts = {}
    for name in named:
        least = LEAST_INDIVIDUALS if names.is_individual(name) else _LEAST_GROUPS
        ids = _some_cells(table[name])
        count = _count_groups(ids)
        if count >= least and not _names_the_class(ids, labels):
            counts[name] = count
    enough = [name for name in counts if counts[name] >= _ENOUGH_GROUPS]
    few = [name for name in counts if name not in enough]
    return sorted(enough, key=counts.__getitem__) + sorted(few, key=lambda name: -counts[name])


def _some_cells(column: cells.Column) -> cells.Column:
    """The same rows of any column of this length."""
    indices = some_indices(len(column), _SAMPLED_ROWS)
    return cells.take_rows(pa.table([column], ["cells"]), indices)[0]


def _names_the_class(ids: cells.Column, labels: cells.Column | None) -> bool:
    """Whether the ids are the labels under other names, as a speaker's are in telling speakers."""
    if labels is None or pa.types.is_nested(labels.type):
        return False
    ours = _distinct_ids(ids)[0]
    theirs = _distinct_ids(_some_cells(labels))[0]
    pairs = ours * (theirs.max() + 1) + theirs
    return len(pd.unique(pairs)) == len(pd.unique(theirs))


def _count_groups(column: cells.Column) -> int:
    """How many values the column has, or 0 if they are no ids or none repeats."""
    if pa.types.is_nested(column.type) or _has_fractions(column):
        return 0
    slots, ids = _distinct_ids(column)
    rows = np.bincount(slots, minlength=len(ids))[~_are_empty(ids)]
    if rows.max(initial=0) <= 1:
        return 0
    return int(np.count_nonzero(rows))


def _has_fractions(column: cells.Column) -> bool:
    return pa.types.is_floating(column.type) and has_fractions(cells.to_numpy(column))
