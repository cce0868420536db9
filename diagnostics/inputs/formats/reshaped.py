"""A source in another layout, as the usual table: a row a sample, a column a class."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from diagnostics import limits
from diagnostics.errors import Place, RowError
from diagnostics.inputs.formats.source import Piece, Source
from diagnostics.inputs.layouts.dict_cells import dict_layouts
from diagnostics.inputs.layouts.label_sets import as_label_lists, find_label_sets
from diagnostics.inputs.layouts.listed import Layout, Listed, NewColumns
from diagnostics.inputs.layouts.long import LongColumns, LongTable
from diagnostics.inputs.layouts.long_search import find_long, may_go_on_later, require_not_long
from diagnostics.inputs.layouts.naming import column_names
from diagnostics.inputs.layouts.ranked import has_sorted_record, ranked_layouts
from diagnostics.inputs.options import Options
from diagnostics.maths.arrays import first, renumbering
from diagnostics.runs.classes import class_list
from diagnostics.tables import names, token_names
from diagnostics.tables.sample import Sample
from diagnostics.tables.selection import split
from diagnostics.tables.spelling import text_or_none
from diagnostics.text import listing, quoted


class ReshapedSource(Source):
    """A table made of another source's rows. `row_of` gives the row that a cell came from."""

    is_large = False

    def __init__(
        self,
        original: Source,
        table: pa.Table,
        row_of: Callable[[int, str | None], int] | None = None,
    ) -> None:
        self._take_over(original)
        self.size = table.nbytes
        self.notes = original.notes
        self.label_columns = original.label_columns
        self._original = original
        self._table = table
        self._row_of = row_of

    def pieces(self, columns: Sequence[str] | None = None) -> Iterator[Piece]:
        """The whole table, as one piece."""
        yield Piece.holding(self._table)

    def place(self, row: int, column: str | None = None) -> Place:
        """Where the cell stood before."""
        if self._row_of is not None:
            row = self._row_of(row, column)
        return self._original.place(row, column)

    def add_scores(self, listed: Listed, given_as: Sequence[str], options: Options) -> None:
        """Add a column for each class or, until the truth is known to be listed, the top class."""
        kind = options.kind
        sample = self._original.sample
        if sample.has_percent_signs([name for name in given_as if name in sample.columns]):
            kind = "probabilities"  # such cells were divided when they were parsed
            self.holds_probabilities = True
        is_one_class = listed.lengths.max() <= 1
        if listed.is_complete and not is_one_class:
            columns = listed.spread()
            scores = tuple(columns)
        else:
            if not is_one_class:
                listed = listed.as_probabilities(kind)
                self.shortlists = (*self.shortlists, listed)
                self.holds_probabilities = True
            columns = listed.top()
            scores = listed.top_names[1:]
        self.append(columns)
        self.new_names = {**self.new_names, **dict.fromkeys(given_as, scores)}

    def append(self, columns: NewColumns) -> None:
        """Add these columns after the others."""
        header = column_names([*self._table.column_names, *columns])
        self._table = pa.table([*self._table.columns, *columns.values()], header)
        self.size = self._table.nbytes


def with_a_column_a_class(source: Source, options: Options) -> Source:
    """The source itself, unless its scores stand beside the names of their classes."""
    if options.uses_a_model or source.shape:
        return source
    first_rows = source.first_rows
    sample = source.sample
    chosen = split(options.scores)
    layouts = dict_layouts(sample, chosen) + ranked_layouts(sample, chosen)
    layouts = [layout for layout in layouts if not _is_overruled(layout, sample, options)]
    if layouts:
        return _with_cells_spread(source, layouts, options)

    source.scores_are_ordered = not has_sorted_record(sample)
    if options.predicted or (source.is_large and not may_go_on_later(sample, first_rows)):
        return source
    tables = source.tables if source.is_large else lambda: [first_rows]
    columns = find_long(sample, tables, options)
    if columns is not None and not all(map(_is_a_loss, columns.scores)):
        return _widened(source, columns, options)
    if not source.is_large and not _has_just_losses(first_rows.column_names):
        require_not_long(sample, first_rows, options)
    return source


def _is_a_loss(name: str) -> bool:
    """A log-probability may be that of any class, but a loss is a whole sample's."""
    return token_names.is_loss(name) and not token_names.is_log_probability(name)


def _has_just_losses(header: Sequence[str]) -> bool:
    has_scores = any(names.has_word(name, names.OUTPUT) for name in header)
    return any(map(_is_a_loss, header)) and not has_scores


def _is_overruled(layout: Layout, sample: Sample, options: Options) -> bool:
    """Whether the user gave its columns other roles, or chose other scores."""
    given = {*split(options.label), options.predicted}
    if not given.isdisjoint([*layout.class_columns, *layout.score_columns]):
        return True
    chosen = {name for name in split(options.scores) if name in sample.columns}
    return bool(chosen) and chosen != set(layout.score_columns)


def held_at_once(source: Source, description: str) -> pa.Table:
    """All rows of a source that has what `description` says, if they are within the limit."""
    what = f"It has {description}, so it must be held at once, and then it"
    remedy = "Pass a part of it, or save a row for each sample with a column for each class."
    if source.is_large:
        limits.require_size(source.size, limits.MAX_BYTES_AT_ONCE, what, remedy)
    return source.table


def _with_cells_spread(source: Source, layouts: Sequence[Layout], options: Options) -> Source:
    table = held_at_once(source, layouts[0].description)
    used = {name for own in layouts for name in (*own.score_columns, *own.class_columns)}
    reshaped = ReshapedSource(source, table.drop_columns(list(used)))
    for layout in layouts:
        listed = layout.read(table)
        _require_each_class_once(listed, (*layout.class_columns, *layout.score_columns)[0])
        ordered = listed.in_shared_order()
        as_range = f"{layout.score_columns[0]}..{layout.score_columns[-1]}"
        given_as = (*layout.score_columns, as_range, listed.name, f"{listed.name}.*")
        reshaped.add_scores(ordered or listed, given_as, options)
        reshaped.scores_are_ordered &= ordered is not None
        reshaped.notes += (layout.description,)
    return reshaped


def with_scores_listed(source: Source, layout: Layout, options: Options) -> Source:
    """For a layout of the very columns that hold the scores, however the user named those."""
    reshaped = _with_cells_spread(source, [layout], options)
    scores = reshaped.new_names[layout.score_columns[0]]
    reshaped.new_names = {**reshaped.new_names, **dict.fromkeys(split(options.scores), scores)}
    return reshaped


def _require_each_class_once(listed: Listed, column: str) -> None:
    repeats = listed.repeats()
    if repeats.any():
        entry = first(repeats)
        problem = f"the row lists {quoted(listed.classes[listed.slots[entry]])} twice. Correct it."
        raise RowError(int(listed.rows[entry]), column, problem)


def _widened(source: Source, columns: LongColumns, options: Options) -> Source:
    note = f"a row for each sample ({listing(columns.keys)}) and class ({quoted(columns.classes)})"
    long = LongTable(held_at_once(source, note), columns)
    all_listed = [long.listed(name) for name in columns.scores]
    table = long.riding_along(is_complete=all_listed[0].is_complete)
    reshaped = ReshapedSource(source, table, long.row_of)
    with renumbering(long.first_rows):
        for listed in all_listed:
            reshaped.add_scores(listed, [listed.name], options)
    if columns.flag is not None:
        note += f", the true one marked by {quoted(columns.flag)}"
        reshaped.new_names = {**reshaped.new_names, columns.flag: (table.column_names[-1],)}
    if long.left_out:
        note += f", less {listing(long.left_out)}, which varied within a sample"
    reshaped.notes += (note,)
    reshaped.scores_are_ordered = False  # the order of rows is often that of a sort
    return reshaped


def with_shortlist_spread(source: Source, listed: Listed, options: Options) -> Source:
    """With a column for each class in place of the top class, once all truths are listed."""
    reshaped = ReshapedSource(source, source.table.drop_columns(list(listed.top_names)))
    columns = listed.spread(class_list(options.classes))
    reshaped.append(columns)
    reshaped.shortlists = tuple(own for own in source.shortlists if own is not listed)
    reshaped.new_names = {
        name: tuple(columns) if new == listed.top_names[1:] else new
        for name, new in {**source.new_names, listed.top_names[1]: listed.top_names[1:]}.items()
    }
    reshaped.notes += (
        "every true class is listed, so the loss is exact; "
        "the classes that a row does not list share the rest of its probability evenly",
    )
    return reshaped


def with_labels_split(source: Source, options: Options) -> Source:
    """The source itself, unless its labels are written like cat|dog."""
    if options.uses_a_model or source.shape or options.task == "multiclass":
        return source
    first_rows = source.first_rows
    columns = first_rows.column_names
    among = [name for name in split(options.label) if name in columns]
    among = among or list(source.label_columns) or list(filter(names.truth_rank, columns))
    classes = class_list(options.classes) or source.classes or ()
    found = find_label_sets(first_rows, among, classes)
    if not found:
        return source
    table = held_at_once(source, "several labels in a cell")
    notes = []
    for sets in found:
        lists, note = as_label_lists(table[sets.column], sets, text_or_none(options.ignore_label))
        table = table.set_column(columns.index(sets.column), sets.column, lists)
        notes.append(note)
    reshaped = ReshapedSource(source, table)
    reshaped.notes += tuple(notes)
    return reshaped


def with_new_names(options: Options, source: Source) -> Options:
    """The options, with each column that was reshaped replaced by those that it became."""
    changes: dict[str, Any] = {}
    for option in ("scores", "label"):
        given = split(getattr(options, option))
        if any(name in source.new_names for name in given):
            changes[option] = [new for name in given for new in source.new_names.get(name, [name])]
    if source.document is not None and options.document is None:
        changes["document"] = source.document
    if len(source.shortlists) == 1 and not options.scores:
        predicted, confidence = source.shortlists[0].top_names
        changes |= {"scores": [confidence], "predicted": predicted}
    if source.holds_probabilities and options.kind is not None:
        changes["kind"] = "probabilities"  # the user spoke of the file, not of what it became
    return replace(options, **changes)
