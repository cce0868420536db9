"""The columns of a delimited file that hold tokens, whose cells are exact text."""

import csv
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from diagnostics.inputs.formats.text_records import Dialect
from diagnostics.inputs.formats.text_rows import has_numbers
from diagnostics.tables import token_names
from diagnostics.tables.spelling import loose

_MOST_NAMES = 100  # searched for a column of tokens


def token_columns(lines: Sequence[str], dialect: Dialect, stated: str | None) -> list[str]:
    """The columns of exact text. They change how a row is read, so are found before any is."""
    for row in _leniently(lines, dialect):
        header = [cell.strip() for cell in row[:_MOST_NAMES]]
        tokens = [name for name in header if _holds_tokens(name, stated)]
        if tokens and len(header) > 1:
            return [*tokens, *filter(token_names.is_guess, header)]
        if has_numbers(row):
            break
    return []


def _holds_tokens(name: str, stated: str | None) -> bool:
    if stated and loose(name) == loose(stated):
        return True
    return token_names.is_token(name)


def for_tokens(dialect: Dialect, lines: Sequence[str], tokens: Sequence[str]) -> Dialect:
    """The dialect that keeps the spaces with which these columns' cells start."""
    if dialect.separator == " ":
        return dialect
    return replace(dialect, keeps_spaces=True, is_padded=_is_padded(lines, dialect, tokens))


def _is_padded(lines: Sequence[str], dialect: Dialect, tokens: Sequence[str]) -> bool:
    """Whether a space follows each separator, so that it is no part of a token."""
    rows = list(_leniently(lines, replace(dialect, keeps_spaces=True)))
    header = next((row for row in rows if any(cell.strip(' "') in tokens for cell in row)), [])
    others = [place for place, name in enumerate(header) if place and name not in tokens]
    if not others:
        return any(name.startswith(" ") for name in header[1:])
    whole = [row for row in rows if len(row) == len(header) and row is not header]
    padded = [row for row in whole if all(row[at].startswith(" ") for at in others)]
    return 2 * len(padded) > len(whole)


def _leniently(lines: Sequence[str], dialect: Dialect) -> Iterator[list[str]]:
    """The rows up to the first fault, which is reported when they are read in earnest."""
    with suppress(csv.Error):
        yield from dialect.reader(line.removeprefix("\ufeff") for line in lines)
