"""Find the columns that put a table's rows in sequences, and check the order that they give."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import pyarrow as pa

from diagnostics.errors import Message, Option, RowError
from diagnostics.maths.arrays import Array
from diagnostics.runs.groups import GroupColumn
from diagnostics.runs.sequences.places import SequenceColumns, are_sequences
from diagnostics.runs.sequences.segments import Segments
from diagnostics.tables import cells, token_names
from diagnostics.tables.groups import LEAST_INDIVIDUALS
from diagnostics.tables.sample import Sample
from diagnostics.tables.selection import NO_COLUMN
from diagnostics.text import quoted

_BY_DOCUMENT = Message("rows grouped by document")


class Stated(NamedTuple):
    """The options of these names: a column, "none", or None to find it by name."""

    document: str | None = None
    position: str | None = None
    token: str | None = None

    @property
    def names_a_column(self) -> bool:
        """Whether the user has said that the rows stand in sequences."""
        return any(given is not None and given not in NO_COLUMN for given in self)


class Known(NamedTuple):
    """What is settled about some rows before their order is looked for."""

    stated: Stated
    row_shape: tuple[int, ...]  # empty for a table
    has_scores: bool
    has_tokens: bool  # as their labels
    taken: Collection[str | None] = ()  # the columns that have other roles


class Sequencing(NamedTuple):
    """Checked sequences. Where the table has no positions, `counted` gives them."""

    columns: SequenceColumns
    first_rows: Array  # the number of each document's first row
    counted: Segments | None

    def with_positions(self, table: pa.Table, rows: Array) -> pa.Table:
        """The table, whose rows have these numbers, with a column of positions if it had none."""
        if self.counted is None:
            return table
        return table.append_column(self.columns.position, [self.counted.positions_of(rows)])

    @property
    def groups(self) -> GroupColumn:
        """The documents as the default groups, however few. But one alone gives no interval."""
        if self.columns.document is None or len(self.first_rows) < 2:
            return GroupColumn()
        return GroupColumn(self.columns.document, _BY_DOCUMENT)

    @property
    def note(self) -> Message:
        """For the line that says how the table was read."""
        columns = self.columns
        order = "in the rows' order"
        if self.counted is None:
            order = f"in the order of {quoted(columns.position)}"
        if columns.token is not None:
            order += f", with the text of {quoted(columns.token)}"
        if columns.document is None:
            return Message(f"one document, {order} (to part it, set ", Option("document"), ")")
        return Message(f"documents from {quoted(columns.document)}, {order}")


def token_column(sample: Sample, stated: Stated, taken: Collection[str | None]) -> str | None:
    """The column of tokens as text, or else of their ids."""
    if stated.token is not None:
        return sample.one_column(stated.token, "token")
    free = _free(sample, taken)
    named = [*filter(token_names.is_token, free), *filter(token_names.is_token_id, free)]
    named = [name for name in named if not (_is_a_count(sample, name) or _is_empty(sample, name))]
    spelled = list(filter(token_names.is_token, named))
    return max(spelled or named, key=token_names.is_of_the_truth, default=None)


def _is_empty(sample: Sample, name: str) -> bool:
    return not any(cells.factorize(sample.columns[name]).values)


def _is_a_count(sample: Sample, name: str) -> bool:
    """A row for each text may say how many `words` or `tokens` it has."""
    if name.casefold() not in ("tokens", "words") or not sample.is_scalar(name):
        return False
    return _are_numbers(sample, name) and not any(map(token_names.is_position, sample.columns))


def _are_numbers(sample: Sample, name: str) -> bool:
    return cells.is_numeric(sample.columns[name]) or all(map(str.isdecimal, sample.texts(name)))


def find_candidates(sample: Sample, known: Known) -> list[SequenceColumns]:
    """The ways in which the options and names let the rows stand in sequences, likeliest first."""
    stated = known.stated
    if are_sequences(known.row_shape) and not stated.names_a_column:  # the shape says it all
        return []
    text = None if known.has_tokens else _text_column(sample, known)
    documents, position = place_columns(sample, stated, {*known.taken, text})
    candidates = [SequenceColumns(document, position, text) for document in documents]
    if known.has_tokens and not known.has_scores:
        return [_with_guesses(own, sample, known.taken) for own in candidates]
    if stated.names_a_column:
        return candidates

    # A word may be what is classified, and a position a rank. It takes two signs to make a text.
    has_text = text is not None or known.has_tokens
    if known.has_scores and not has_text:
        return []
    has_text = has_text or any(map(token_names.is_token_id, sample.columns))
    return [own for own in candidates if has_text + bool(position) + _is_plain(own.document) > 1]


def _is_plain(document: str | None) -> bool:
    return document is not None and token_names.is_document(document)


def _text_column(sample: Sample, known: Known) -> str | None:
    """The tokens beside other labels, as in tagging. Their ids are no text."""
    token = token_column(sample, known.stated, known.taken)
    is_of_ids = known.stated.token is None and token_names.is_token_id(token or "")
    return None if is_of_ids or token in known.taken else token


def place_columns(
    sample: Sample, stated: Stated, taken: Collection[str | None]
) -> tuple[Sequence[str | None], str | None]:
    """The columns that may hold the documents, the likeliest first, and that of the positions."""
    free = _free(sample, taken)
    positions = [name for name in free if token_names.is_position(name) and sample.is_scalar(name)]
    position = min(positions, key=lambda name: "position" not in name.casefold(), default=None)
    if stated.position is not None:
        position = sample.one_column(stated.position, "position")
    if stated.document is not None:
        return [sample.one_column(stated.document, "document")], position
    return _documents(sample, [name for name in free if name != position]) or [None], position


def _documents(sample: Sample, free: Sequence[str]) -> list[str]:
    """Whole documents come before their sentences. Positions tell if they count in the latter."""
    named = [name for name in free if token_names.is_document(name)]
    others = [name for name in free if name not in named and token_names.may_be_document(name)]
    repeating = [name for name in others if sample.count_distinct(name) < sample.rows]
    return sorted(named, key=sample.count_distinct) + repeating


def _with_guesses(
    columns: SequenceColumns, sample: Sample, taken: Collection[str | None]
) -> SequenceColumns:
    """With the column of the model's best guess at each token, if there is one."""
    free = _free(sample, {*taken, columns.document, columns.position, columns.token})
    named = filter(token_names.is_guess, free)
    texts = [name for name in named if not _are_numbers(sample, name)]  # ids are no text
    return replace(columns, expected=next(iter(texts), None))


def checked_sequencing(
    candidates: Sequence[SequenceColumns],
    segments_of: Callable[[SequenceColumns], Segments],
    header: Collection[str],
    known: Known,
) -> Sequencing | None:
    """The first candidate in which no position is at fault. If none, the first one's error."""
    errors = []
    for columns in candidates:
        try:
            segments = segments_of(columns)
            if not _is_a_feature(columns, segments, known):
                return _checked(columns, segments, header)
        except RowError as error:
            errors.append(error)
    # Scores can be judged without an order, so names that misled stop nothing.
    if errors and (known.stated.names_a_column or not known.has_scores):
        raise errors[0]
    return None


def _is_a_feature(columns: SequenceColumns, segments: Segments, known: Known) -> bool:
    """Whether `document` holds a few kinds, such as invoice and receipt, or names single rows.

    As groups, a few kinds would leave no test the power to find a fault.
    """
    if known.stated.names_a_column or known.has_tokens or columns.position is not None:
        return False
    documents = len(segments.first_rows())
    return 1 < documents < LEAST_INDIVIDUALS or documents == segments.lengths.sum()


def _checked(columns: SequenceColumns, segments: Segments, header: Collection[str]) -> Sequencing:
    if columns.position is not None:
        segments.require_each_position_once(columns)
        return Sequencing(columns, segments.first_rows(), None)
    name = "position (counted)" if "position" in header else "position"
    return Sequencing(replace(columns, position=name), segments.first_rows(), segments.counted())


def _free(sample: Sample, taken: Collection[str | None]) -> list[str]:
    flat = [name for name, column in sample.columns.items() if not pa.types.is_nested(column.type)]
    return [name for name in flat if name not in taken]
