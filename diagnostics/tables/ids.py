"""Line up two tables by their ids."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from diagnostics.errors import InputError, Option
from diagnostics.maths.arrays import Array
from diagnostics.tables import cells
from diagnostics.text import listing

_IDS_LISTED = 5


def as_ids(column: cells.Column) -> cells.Column:
    """The column as trimmed text, so that ids of any type can be compared."""
    text = cells.as_text(column).cast(pa.large_string())
    return pc.utf8_trim_whitespace(text).fill_null("")


def overlap(ours: cells.Column, theirs: cells.Column) -> float:
    """The share of our ids that are among theirs."""
    return float(np.mean(np.asarray(pc.is_in(as_ids(ours), as_ids(theirs)))))


def match_ids(ours: cells.Column, theirs: cells.Column, our_name: str, their_name: str) -> Array:
    """For each of our ids, its position among theirs. Both must hold the same ids, once each."""
    ours = as_ids(ours)
    theirs = as_ids(theirs)
    order = _one_to_one(ours, theirs)
    if order is None:
        order = _one_to_one(_bare_numbers(ours), _bare_numbers(theirs))
    if order is not None:
        return order

    _require_distinct(ours, our_name)
    _require_distinct(theirs, their_name)
    lacking = _without(ours, theirs)
    name = their_name
    if not len(lacking):
        lacking = _without(theirs, ours)
        name = our_name
    raise InputError(f"Ids are missing from {name}: {_some(lacking)}. Give both the same rows.")


def _one_to_one(ours: cells.Column, theirs: cells.Column) -> Array | None:
    if len(ours) != len(theirs):
        return None
    order = np.asarray(pc.index_in(ours, theirs).fill_null(-1))
    if order.min() < 0 or np.bincount(order).max() > 1:
        return None
    return order


def _bare_numbers(ids: cells.Column) -> cells.Column:
    """A spreadsheet turns 007 into 7, and pandas 7 into 7.0."""
    return pc.replace_substring_regex(ids, pattern=r"^0*(\d+?)(\.0)?$", replacement=r"\1")


def _require_distinct(ids: cells.Column, name: str) -> None:
    counts = pc.value_counts(ids)
    repeated = counts.field("values").filter(pc.greater(counts.field("counts"), 1))
    if len(repeated):
        raise InputError(
            f"Ids are repeated in {name}: {_some(repeated)}. Keep one row for each id, choose "
            "another column with ",
            Option("id"),
            ", or pair the rows by position with ",
            Option("id", "none"),
            ".",
        )


def _without(ids: cells.Column, others: cells.Column) -> cells.Column:
    return ids.filter(pc.invert(pc.is_in(ids, others)))


def _some(ids: cells.Column) -> str:
    shown = listing(ids.slice(0, _IDS_LISTED).to_pylist())
    if len(ids) <= _IDS_LISTED:
        return shown
    return f"{shown} and {len(ids) - _IDS_LISTED:,} more"
