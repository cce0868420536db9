"""Labels from a second file: joined by id where both files have one, else by position."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from diagnostics.errors import AmbiguousInputError, InputError, Option, Place
from diagnostics.inputs.formats.source import Piece, Source, require_same_axes
from diagnostics.inputs.layouts.naming import column_names
from diagnostics.inputs.options import Options
from diagnostics.maths.arrays import Array
from diagnostics.tables import cells, names
from diagnostics.tables.ids import as_ids, match_ids, overlap
from diagnostics.tables.sample import Sample
from diagnostics.tables.selection import RENAMED, resolve
from diagnostics.tables.spelling import NUMBER
from diagnostics.tables.where import Where, parse_conditions, select_rows
from diagnostics.text import quoted

# An id stands near the left, and shows its nature in its first cells.
_COLUMNS_TRIED_BY_NAME = 200
_COLUMNS_TRIED_BY_VALUE = 20
_CELLS_LOOKED_AT = 100
_MOSTLY_DISTINCT = 0.9  # an id with a few repeats is still the id, and is refused for them
_MOSTLY_SHARED = 0.5


class _Keys(NamedTuple):
    """The id column of the scores, and that of the labels."""

    ours: str
    theirs: str


class JoinedSource(Source):
    """The scores' columns, and beside them the labels'."""

    def __init__(self, scores: Source, labels: Source, options: Options) -> None:
        self.scores = scores
        self.labels = labels
        self.name = scores.name
        self.size = scores.size + labels.size
        self.shape = scores.shape
        self.classes = scores.classes or labels.classes

        ours = scores.first_rows
        theirs = labels.first_rows
        keys = _id_columns(ours, theirs, options.id)
        self.order: Array | None = None  # the labels' row for each row of scores
        if keys is None:
            _require_same_rows(scores, labels)
            how = "by position"
        else:
            self.order = self._match(keys, options.where)
            how = f"by {quoted(keys.ours)}"
        self.label_columns = _label_columns(ours, theirs, keys)
        self.notes = (*scores.notes, f"labels joined from {labels.name} {how}")

    def pieces(self, columns: Sequence[str] | None = None) -> Iterator[Piece]:
        """The scores' pieces with their labels, or just the labels if nothing else is wanted."""
        only_labels = columns and set(columns) <= set(self.label_columns)
        if only_labels and self.order is None:
            yield from self.labels.pieces(columns)
            return
        for piece in self.scores.pieces():
            yield Piece(piece.start, partial(_joined, piece, self._beside), piece.done)

    def place(self, row: int, column: str | None = None) -> Place:
        """In whichever file the column came from."""
        if column not in self.label_columns:
            return self.scores.place(row)
        if self.order is None:
            return self.labels.place(row)
        return self.labels.place(int(self.order[row]))

    def _load(self) -> pa.Table:
        return self._beside(self.scores.table, 0)

    def _match(self, keys: _Keys, where: Where) -> Array:
        """Just the chosen rows need a label. The others get the first, and are never read."""
        table = self.scores.table
        chosen = select_rows(table, parse_conditions(where, table.column_names))
        theirs = self.labels.table[keys.theirs]
        order = np.zeros(table.num_rows, np.int64)
        order[chosen.positions] = match_ids(
            chosen.table[keys.ours], theirs, self.name, self.labels.name
        )
        return order

    def _beside(self, table: pa.Table, start: int) -> pa.Table:
        if self.order is None:
            labels = self.labels.slice(start, table.num_rows)
        else:
            labels = self.labels.table.take(self.order[start : start + table.num_rows])
        labels = labels.select(self.label_columns)
        clashing = set(self.label_columns)
        ours = [name + RENAMED if name in clashing else name for name in table.column_names]
        header = column_names([*ours, *self.label_columns])
        return pa.table([*table.columns, *labels.columns], header)


def _joined(piece: Piece, beside: Callable[[pa.Table, int], pa.Table]) -> Iterable[pa.Table]:
    return (beside(table, start) for start, table in piece.tables())


def _require_same_rows(scores: Source, labels: Source) -> None:
    if scores.rows == labels.rows:
        require_same_axes(scores.shape, labels.shape)
        return
    hint = ""
    if labels.rows == scores.rows + 1:
        hint = " Is its first line a header, such as 0? Write label there."
    raise InputError(
        f"It has {scores.rows:,} rows, but {labels.name} has {labels.rows:,} labels.{hint} "
        "Give one label a row, or an id column in both files (",
        Option("id"),
        ").",
    )


def _label_columns(ours: pa.Table, theirs: pa.Table, keys: _Keys | None) -> tuple[str, ...]:
    """The labels file's columns, less its ids and the features that both files repeat."""
    columns = list(theirs.column_names)
    if keys is not None:
        columns.remove(keys.theirs)
    if len(columns) > 1 and _is_pandas_index(theirs, columns[0]):
        columns = columns[1:]
    scores = Sample(ours, None)
    labels = Sample(theirs, None)

    def is_repeated(name: str) -> bool:
        if name not in scores.columns or names.truth_rank(name) or names.is_unnamed(name):
            return False
        is_score_beside_flag = scores.has_fractions(name) and not labels.has_fractions(name)
        return not is_score_beside_flag

    return tuple([name for name in columns if not is_repeated(name)] or columns)


def _id_columns(ours: pa.Table, theirs: pa.Table, given: str | None) -> _Keys | None:
    if given == "none":
        return None
    if given is not None:
        return _Keys(*(resolve(table.column_names, given, "id")[0] for table in (ours, theirs)))

    def distinctness(keys: _Keys) -> tuple[int, bool]:
        return len(as_ids(ours[keys.ours]).unique()), names.is_id(keys.ours)

    def share_values(keys: _Keys) -> bool:
        return overlap(ours[keys.ours], theirs[keys.theirs]) > _MOSTLY_SHARED

    possible = _possible_keys(ours, theirs)
    alike = [keys for keys in possible if names.words(keys.ours) == names.words(keys.theirs)]
    found = alike or list(filter(share_values, possible))
    if found:
        return max(found, key=distinctness)
    _ask_if_indexed(ours, theirs)
    return None


def _possible_keys(ours: pa.Table, theirs: pa.Table) -> list[_Keys]:
    our_names = _named_columns(ours)
    their_names = _named_columns(theirs)
    possible = []
    for one, other in product(our_names, their_names):
        both_named_id = names.is_id(one) and names.is_id(other)
        same_name = one.lower() == other.lower()
        if both_named_id or (same_name and _tells_rows_apart(ours, one)):
            possible.append(_Keys(one, other))
    # Under any names, two columns of the same file names or the like are ids.
    our_texts = _text_ids(ours, our_names[:_COLUMNS_TRIED_BY_VALUE])
    their_texts = _text_ids(theirs, their_names[:_COLUMNS_TRIED_BY_VALUE])
    return possible + [_Keys(*both) for both in product(our_texts, their_texts)]


def _named_columns(table: pa.Table) -> list[str]:
    columns = table.column_names[:_COLUMNS_TRIED_BY_NAME]
    return [name for name in columns if not names.is_unnamed(name)]


def _ask_if_indexed(ours: pa.Table, theirs: pa.Table) -> None:
    """pandas' indices may be ids, or each file's own row numbers."""
    one = ours.column_names[0]
    other = theirs.column_names[0]
    if min(ours.num_columns, theirs.num_columns) < 2:
        return
    if not (_is_pandas_index(ours, one) and names.is_unnamed(other)):
        return
    same_rows = overlap(ours[one], theirs[other]) == 1
    if same_rows and not as_ids(ours[one]).equals(as_ids(theirs[other])):
        question = "Both files have an unnamed index, in different orders. Join on it, or on none?"
        raise AmbiguousInputError(question, "id", [one, "none"])


def _is_pandas_index(table: pa.Table, name: str) -> bool:
    return names.is_unnamed(name) and _tells_rows_apart(table, name)


def _tells_rows_apart(table: pa.Table, name: str) -> bool:
    column = table[name]
    if names.truth_rank(name):
        return False
    if cells.is_text(column):
        some = column.slice(0, _CELLS_LOOKED_AT)
        are_fractions = _are_numbers(some) & cells.matches(some, r"[.,]\d")
        if are_fractions.any():
            return False
    elif not pa.types.is_integer(column.type):
        return False
    return bool(pc.count_distinct(column).as_py() > max(_MOSTLY_DISTINCT * len(column), 2))


def _text_ids(table: pa.Table, columns: Sequence[str]) -> list[str]:
    found = []
    for name in columns:
        column = table[name]
        if names.truth_rank(name) or not cells.is_text(column):
            continue
        some = column.slice(0, _CELLS_LOOKED_AT)
        has_letters = cells.matches(some, r"\pL") & ~_are_numbers(some)
        if has_letters.all() and len(column.unique()) == len(column):
            found.append(name)
    return found


def _are_numbers(texts: cells.Column) -> Array:
    return cells.matches(texts, rf"^\s*{NUMBER}\s*$")
