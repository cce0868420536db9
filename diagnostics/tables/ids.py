"""Line up two tables by their ids."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from diagnostics.errors import InputError, Option
from diagnostics.maths.arrays import Array
from diagnostics.tables import cells
from diagnostics.text import listing

_IDS_LISTED = 5
_IDS_SAMPLED = 2_000
_LEAST_FALLS = 1 / 3  # of the steps from one id to the next: in a shuffle, half go down
_FOLDER_OR_ENDING = r"^.*[/\\]|\.[A-Za-z]\w{1,3}$"


def as_ids(column: cells.Column) -> cells.Column:
    """The column as trimmed text, so that ids of any type can be compared."""
    text = cells.as_text(column).cast(pa.large_string())
    return pc.utf8_trim_whitespace(text).fill_null("")


def are_shuffled_ids(values: Array) -> bool:
    """Whether these are distinct whole numbers in no order."""
    are_ids = len(np.unique(values)) == len(values) and np.array_equal(values, np.round(values))
    falls = np.count_nonzero(np.diff(values) < 0)
    return are_ids and bool(falls > _LEAST_FALLS * len(values))


def overlap(ours: cells.Column, theirs: cells.Column) -> float:
    """The share of our ids that are among theirs."""
    some = ours.take(np.linspace(0, len(ours) - 1, min(len(ours), _IDS_SAMPLED)).astype(np.int64))
    return float(np.mean(find_ids(some, theirs) >= 0))


def find_ids(ours: cells.Column, theirs: cells.Column) -> Array:
    """For each of our ids, its first index among theirs, or -1."""
    ours = as_ids(ours)
    theirs = as_ids(theirs)
    exactly = np.asarray(pc.index_in(ours, theirs).fill_null(-1))
    if (exactly >= 0).all():
        return exactly
    our_bare = _bare(ours)
    their_bare = _bare(theirs)
    loosely = np.asarray(pc.index_in(our_bare, their_bare).fill_null(-1))
    finds_more = np.count_nonzero(loosely >= 0) > np.count_nonzero(exactly >= 0)
    if finds_more and _stay_distinct(ours, our_bare) and _stay_distinct(theirs, their_bare):
        return loosely
    return exactly


def _stay_distinct(ids: cells.Column, bare: cells.Column) -> bool:
    return len(bare.unique()) == len(ids.unique())


def match_ids(ours: cells.Column, theirs: cells.Column, our_name: str, their_name: str) -> Array:
    """For each of our ids, its index among theirs. Both must hold the same ids, once each."""
    order = find_ids(ours, theirs)
    if len(ours) == len(theirs) and order.min() >= 0 and np.bincount(order).max() == 1:
        return order
    require_distinct(ours, our_name)
    require_distinct(theirs, their_name)
    require_found(ours, order, their_name)
    require_found(theirs, find_ids(theirs, ours), our_name)
    raise InputError(f"Some ids of {our_name} differ only in their spelling. Write each once.")


def require_found(ids: cells.Column, indices: Array, where: str) -> None:
    """Refuse ids that `find_ids` did not find in the table of this name."""
    if (indices < 0).any():
        lacking = as_ids(ids).filter(indices < 0)
        raise InputError(
            f"Ids are missing from {where}: {_some(lacking)}. Give both the same rows, or choose "
            "some with ",
            Option("where"),
            ".",
        )


def _bare(ids: cells.Column) -> cells.Column:
    """A spreadsheet turns 007 into 7 and pandas 7 into 7.0, and an image may lose its folder."""
    ids = pc.replace_substring_regex(ids, pattern=_FOLDER_OR_ENDING, replacement="")
    return pc.replace_substring_regex(ids, pattern=r"^0*(\d+?)(\.0)?$", replacement=r"\1")


def require_distinct(ids: cells.Column, name: str) -> None:
    """Refuse ids that stand more than once in the table of this name."""
    counts = pc.value_counts(as_ids(ids))
    repeated = counts.field("values").filter(pc.greater(counts.field("counts"), 1))
    if len(repeated):
        raise InputError(
            f"Ids are repeated in {name}: {_some(repeated)}. Keep one row for each id (see ",
            Option("where"),
            " and ",
            Option("runs"),
            "), choose another column with ",
            Option("id"),
            ", or pair the rows by position with ",
            Option("id", "none"),
            ".",
        )


def _some(ids: cells.Column) -> str:
    shown = listing(ids.slice(0, _IDS_LISTED).to_pylist())
    if len(ids) <= _IDS_LISTED:
        return shown
    return f"{shown} and {len(ids) - _IDS_LISTED:,} more"
