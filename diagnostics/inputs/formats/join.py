"""Labels from a second file: joined by id where both files have one, else by position."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import product

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from diagnostics.errors import AmbiguousInputError, InputError, listing, quoted
from diagnostics.inputs.formats.source import Piece, Source, column_names, require_same_axes
from diagnostics.inputs.options import Options
from diagnostics.inputs.roles.plan import select_rows
from diagnostics.maths.arrays import Array
from diagnostics.tables import cells
from diagnostics.tables import names as w
from diagnostics.tables.sample import RENAMED, Sample, resolve


class JoinedSource(Source):
    def __init__(self, scores: Source, labels: Source, options: Options) -> None:
        self.scores, self.labels, self.name = scores, labels, scores.name
        self.size, self.classes = scores.size + labels.size, scores.classes or labels.classes
        ours, theirs = scores.first_rows, labels.first_rows
        self.keys = _id_columns(ours, theirs, options.id)
        self.order = self._match(self.keys[0], self.keys[1], options) if self.keys else None
        if not self.keys:
            _require_same_rows(scores, labels)
        self.label_columns = _label_columns(ours, theirs, self.keys[1:])
        how = f"by {quoted(self.keys[0])}" if self.keys else "by position"
        self.notes = (*scores.notes, f"labels joined from {labels.name} {how}")

    def _match(self, ours: str, theirs: str, options: Options) -> Array:
        table = self.scores.table
        where = [(resolve(table.column_names, c, "where")[0], v) for c, v in options.conditions]
        chosen, positions = select_rows(table, where)
        order = np.zeros(table.num_rows, np.int64)
        order[positions] = match_ids(
            chosen[ours], self.labels.table[theirs], self.name, self.labels.name
        )
        return order

    def _beside(self, table: pa.Table, start: int) -> pa.Table:
        if self.order is None:
            labels = self.labels.slice(start, table.num_rows)
        else:
            labels = self.labels.table.take(self.order[start : start + table.num_rows])
        labels = labels.select(self.label_columns)
        ours = [name + RENAMED * (name in self.label_columns) for name in table.column_names]
        return pa.table(
            [*table.columns, *labels.columns], column_names([*ours, *self.label_columns])
        )

    def _load(self) -> pa.Table:
        return self._beside(self.scores.table, 0)

    def pieces(self, columns: Sequence[str] | None = None) -> Iterator[Piece]:
        if columns and self.order is None and set(columns) <= set(self.label_columns):
            yield from self.labels.pieces(columns)
            return
        for piece in self.scores.pieces():
            yield Piece(piece.start, partial(_joined, piece, self._beside), piece.done)

    def place(self, row: int, column: str | None = None) -> str:
        if column not in self.label_columns:
            return self.scores.place(row)
        return self.labels.place(row if self.order is None else int(self.order[row]))


def _require_same_rows(scores: Source, labels: Source) -> None:
    if scores.rows != labels.rows:
        header = " Is its first line a header, such as 0? Write label there." * (
            labels.rows == scores.rows + 1
        )
        raise InputError(
            f"It has {scores.rows:,} rows, but {labels.name} has {labels.rows:,} labels.{header} "
            "Give one label a row, or an id column in both files (--id)."
        )
    require_same_axes(scores.axes, labels.axes)


def _label_columns(ours: pa.Table, theirs: pa.Table, keys: Sequence[str]) -> tuple[str, ...]:
    """The labels file's columns, less its ids and the features that both files repeat."""
    names = [name for name in theirs.column_names if name not in keys]
    if len(names) > 1 and w.is_unnamed(names[0]) and _tells_rows_apart(names[0], theirs[names[0]]):
        names = names[1:]  # a pandas index
    scores, labels = Sample(ours, None), Sample(theirs, None)

    def repeated(name: str) -> bool:
        if name not in scores.columns or w.truth_rank(name) or w.is_unnamed(name):
            return False
        return labels.has_fractions(name) or not scores.has_fractions(name)

    return tuple([name for name in names if not repeated(name)] or names)


def _joined(piece: Piece, beside: Callable[[pa.Table, int], pa.Table]) -> Iterable[pa.Table]:
    return (beside(table, start) for start, table in piece.tables())


def _id_columns(ours: pa.Table, theirs: pa.Table, given: str | None) -> tuple[str, ...]:
    """The column of each table to join on, or none."""
    if given == "none":
        return ()
    if given is not None:
        return tuple(resolve(table.column_names, given, "id")[0] for table in (ours, theirs))
    named = [[n for n in t.column_names[:200] if not w.is_unnamed(n)] for t in (ours, theirs)]
    pairs = [
        (a, b)
        for a, b in product(*named)
        if (w.is_id(a) and w.is_id(b)) or (a.lower() == b.lower() and _tells_rows_apart(a, ours[a]))
    ]
    # Under any names, two columns of the same file names or the like are ids.
    texts = [
        [n for n in own[:20] if _is_text_id(n, t[n])]
        for own, t in zip(named, (ours, theirs), strict=True)
    ]
    pairs += product(*texts)
    alike = [(a, b) for a, b in pairs if w.words(a) == w.words(b)]
    if found := alike or [(a, b) for a, b in pairs if _overlap(ours[a], theirs[b]) > 0.5]:
        return max(found, key=lambda pair: (len(ours[pair[0]].unique()), w.is_id(pair[0])))
    a, b = ours.column_names[0], theirs.column_names[0]
    indexed = w.is_unnamed(a) and w.is_unnamed(b) and min(ours.num_columns, theirs.num_columns) > 1
    same_rows = indexed and _tells_rows_apart(a, ours[a]) and _overlap(ours[a], theirs[b]) == 1
    if same_rows and not _as_ids(ours[a]).equals(_as_ids(theirs[b])):
        question = "Both files have an unnamed index, in different orders. Join on it, or on none?"
        raise AmbiguousInputError(question, "id", [a, "none"])
    return ()


def _tells_rows_apart(name: str, column: cells.Column) -> bool:
    if w.truth_rank(name) or not (cells.is_text(column) or pa.types.is_integer(column.type)):
        return False
    if (
        cells.is_text(column)
        and cells.matches(column.slice(0, 100), r"^\s*-?\d*[.,]\d+(e-?\d+)?\s*$").any()
    ):
        return False
    return bool(pc.count_distinct(column).as_py() > max(0.9 * len(column), 2))


def _is_text_id(name: str, column: cells.Column) -> bool:
    lettered = cells.is_text(column) and cells.matches(column.slice(0, 20), r"[^-+\d.,e\s]").all()
    return bool(lettered and not w.truth_rank(name) and len(column.unique()) == len(column))


def _as_ids(column: cells.Column) -> cells.Column:
    return pc.utf8_trim_whitespace(cells.as_text(column).cast(pa.large_string())).fill_null("")


def _overlap(ours: cells.Column, theirs: cells.Column) -> float:
    return float(np.mean(np.asarray(pc.is_in(_as_ids(ours), _as_ids(theirs)))))


def match_ids(ours: cells.Column, theirs: cells.Column, our_name: str, their_name: str) -> Array:
    """For each of our ids, its position among theirs. Both must hold the same ids, once each."""
    ours, theirs = _as_ids(ours), _as_ids(theirs)
    # A spreadsheet turns 007 into 7, and pandas 7 into 7.0.
    for spell in (
        _as_ids,
        partial(pc.replace_substring_regex, pattern=r"^0*(\d+?)(\.0)?$", replacement=r"\1"),
    ):
        order = np.asarray(pc.index_in(spell(ours), spell(theirs)).fill_null(-1))
        if len(ours) == len(theirs) and order.min() >= 0 and np.bincount(order).max() == 1:
            return order
    for ids, name in ((ours, our_name), (theirs, their_name)):
        counts = pc.value_counts(ids)
        if len(repeated := counts.field("values").filter(pc.greater(counts.field("counts"), 1))):
            raise InputError(
                f"Ids are repeated in {name}: {_some(repeated)}. Keep one row for each id, choose "
                "another column with --id, or pair the rows by position with --id none."
            )
    lacking, name = ours.filter(pc.invert(pc.is_in(ours, theirs))), their_name
    if not len(lacking):
        lacking, name = theirs.filter(pc.invert(pc.is_in(theirs, ours))), our_name
    raise InputError(f"Ids are missing from {name}: {_some(lacking)}. Give both the same rows.")


def _some(ids: cells.Column) -> str:
    more = f" and {len(ids) - 5:,} more" if len(ids) > 5 else ""
    return listing(ids.slice(0, 5).to_pylist()) + more
