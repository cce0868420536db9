"""From a row for each document, with lists of tokens and losses, to a row for each token."""

import ast
import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from diagnostics.errors import RowError
from diagnostics.inputs.layouts.naming import column_names
from diagnostics.inputs.layouts.tidy import tidy_table
from diagnostics.maths.arrays import Array, first
from diagnostics.tables import cells, lists, names, token_names
from diagnostics.tables.frames import values_as_arrow
from diagnostics.text import counted, listing, quoted

_LONGEST_REPEATED = 200  # bytes in a mean cell: a longer text is not copied to each of its tokens
_ROWS_JUDGED = 20


class TokenRows(NamedTuple):
    """The new table, and for each of its rows the one that it came from."""

    table: pa.Table
    parents: Array
    notes: tuple[str, ...]


def with_records_opened(table: pa.Table) -> pa.Table:
    """A completion API's list of records with losses, as a list for each field."""
    for name, column in zip(table.column_names, table.columns, strict=True):
        if not (cells.is_list(column) and _has_losses(column.type.value_type)):
            continue
        listed = cells.one_array(column)
        lengths = lists.list_lengths(listed)
        records = listed.flatten()
        fields = {f"{name}.{field.name}": records.field(field.name) for field in records.type}
        is_a_wrapper = not any(map(_is_a_loss, records.type))  # as `choices` is
        if is_a_wrapper and (lengths != 1).any():
            continue
        if not is_a_wrapper:
            offsets = np.concatenate([[0], np.cumsum(lengths)])
            fields = {
                key: pa.LargeListArray.from_arrays(offsets, own) for key, own in fields.items()
            }
        table = table.drop_columns([name])
        opened = pa.table([*table.columns, *fields.values()], [*table.column_names, *fields])
        return with_records_opened(tidy_table(opened))
    return table


def _is_a_loss(field: pa.Field) -> bool:
    return token_names.is_loss(field.name) and pa.types.is_floating(field.type)


def _has_losses(kind: pa.DataType) -> bool:
    """Whether these are records with a field that is named like losses."""
    return pa.types.is_struct(kind) and any(token_names.is_loss(field.name) for field in kind)


def starts_with_lists(column: cells.Column) -> bool:
    """Whether the first cells are lists or their text, in which tokens may be any character."""
    some = column.slice(0, _ROWS_JUDGED)
    if cells.is_text(some):
        return bool(cells.matches(some, r"(?s)^\s*(\w+\()?\[.*\]").mean() > 1 / 2)
    return lists.holds_lists(some)


def token_rows(table: pa.Table, losses: str, stated_token: str | None) -> TokenRows:
    """A row for each entry of the lists in `losses`. Other lists of those lengths go with them."""
    lengths = lists.list_lengths(lists.as_lists(table[losses]))
    parents = np.repeat(np.arange(table.num_rows), lengths)
    columns = {}
    notes = [f"a row for each entry of the lists in {quoted(losses)}"]
    for name, column in zip(table.column_names, table.columns, strict=True):
        is_needed = name == stated_token or token_names.is_token(name)
        if starts_with_lists(column):
            listed = _as_lists(column, name, is_needed or token_names.is_guess(name))
            extra_entries = lists.list_lengths(listed) - lengths
            if not extra_entries.any():
                columns[name] = listed.flatten()
            elif (extra_entries == 1)[lengths > 0].all():
                columns[name] = _without_first(listed, lengths)
                notes.append(f"the first entry of each list in {quoted(name)} has no loss")
            elif is_needed:
                usual = int(np.median(extra_entries) == 1)
                raise _other_length(first(extra_entries != usual), name, listed, lengths)
        elif _is_short(column) and not token_names.is_loss(name):  # a sum or a mean of the list
            columns[name] = _repeated(column, parents)
    left_out = [name for name in table.column_names if name not in columns]
    if left_out:
        notes.append(f"{listing(left_out)} left out")
    return TokenRows(pa.table(columns), parents, tuple(notes))


def with_documents(rows: TokenRows, document: str | None) -> tuple[pa.Table, str]:
    """The table and its column of documents: this one, or else the number of each row before."""
    if document is not None:
        return rows.table, document
    header = column_names([*rows.table.column_names, "document"])
    return pa.table([*rows.table.columns, rows.parents], header), header[-1]


def document_column(table: pa.Table, beside: Sequence[str]) -> str | None:
    """A column of ids that, with those `beside` it, tells the rows apart."""
    header = [name for name in table.column_names if not pa.types.is_nested(table[name].type)]
    for name in [*filter(token_names.is_document, header), *filter(names.is_id, header)]:
        keys = list(dict.fromkeys([name, *beside]))
        texts = pa.table([cells.as_text(table[key]) for key in keys], keys)
        if texts.group_by(keys, use_threads=False).aggregate([]).num_rows == table.num_rows:
            return str(name)
    return None


def _is_short(column: cells.Column) -> bool:
    if pa.types.is_nested(column.type):
        return False
    return bool(column.nbytes <= _LONGEST_REPEATED * len(column))


def _repeated(column: cells.Column, parents: Array) -> pa.Array:
    if cells.is_text(column):
        column = cells.dictionary_encoded(column)
    return cells.one_array(column).take(parents)


def _as_lists(column: cells.Column, name: str, are_tokens: bool) -> pa.Array:
    if not (are_tokens and cells.is_text(column)):
        return lists.as_lists(column)
    parsed = [_parsed(text, row, name) for row, text in enumerate(column.to_pylist())]
    offsets = np.cumsum([0, *map(len, parsed)])
    tokens = values_as_arrow([token for own in parsed for token in own])
    return pa.LargeListArray.from_arrays(offsets, tokens)


def _parsed(text: str | None, row: int, name: str) -> list[Any]:
    """A list of tokens as JSON or Python writes it. NumPy's way loses the commas between them."""
    try:
        try:
            tokens = json.loads(text or "[]")
        except ValueError:
            tokens = ast.literal_eval(text or "")
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        tokens = None
    if not isinstance(tokens, list):
        raise RowError(row, name, "it is no list of tokens. Save it with json.dumps.")
    return tokens


def _without_first(listed: pa.Array, lengths: Array) -> pa.Array:
    """A language model's losses start at the second token."""
    own = lists.list_lengths(listed)
    is_kept = np.repeat(lengths > 0, own)
    is_kept[(np.cumsum(own) - own)[own > 0]] = False
    return pc.filter(listed.flatten(), is_kept)


def _other_length(row: int, name: str, listed: pa.Array, lengths: Array) -> RowError:
    tokens = counted(int(lists.list_lengths(listed)[row]), "token")
    problem = f"the list has {tokens}, and that of the losses {lengths[row]:,}. Give each a loss."
    return RowError(row, name, problem)
