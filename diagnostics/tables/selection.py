"""The columns that an option names, and the option's value that names some columns."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any

from diagnostics.errors import InputError, Option
from diagnostics.tables.names import UNNAMED
from diagnostics.tables.spelling import loose
from diagnostics.text import listing, quoted

Names = str | Sequence[Any] | None  # "a,b" or ["a", "b"]

NO_COLUMN = ("", "none")  # what an option says to do without one
RENAMED = " (predicted)"  # marks a column whose name the labels file uses too
COLUMNS_LISTED = 20  # in a message
_LONGEST_LIST = 4  # more neighbours than this are written as a range


def split(names: Names) -> list[str]:
    """The names one by one, as text."""
    if names is None:
        return []
    if isinstance(names, str):
        names = names.split(",")
    return [str(name).strip() for name in names]


def resolve(columns: Sequence[str], given: Names, option: str) -> list[str]:
    """The columns that an option names: by name in any case, as FIRST..LAST, or by a * pattern."""
    known = {loose(name): name for name in columns}
    known |= {name: name for name in columns}

    def find(name: str) -> str | None:
        spellings = [name, UNNAMED + name]
        if option == "scores":
            spellings.insert(0, name + RENAMED)
        for spelling in spellings:
            if column := known.get(spelling) or known.get(loose(spelling)):
                return column
        return None

    def expand(part: str) -> list[str]:
        if column := find(part):
            return [column]
        start, _, end = part.partition("..")
        first = find(start)
        last = find(end)
        if first and last:
            return list(columns[columns.index(first) : columns.index(last) + 1])
        if "*" in part:
            return [name for name in columns if fnmatchcase(name, part)]
        return []

    if isinstance(given, str) and find(given):  # a name may hold a comma
        given = [given]
    found: list[str] = []
    for part in split(given):
        named = expand(part)
        if not named:
            raise InputError(
                f"There is no column {quoted(part)}. Correct ",
                Option(option),
                f" to one of {listing(columns, COLUMNS_LISTED)}.",
            )
        found += named
    return list(dict.fromkeys(found))


def resolve_one(columns: Sequence[str], given: str, option: str) -> str:
    """As `resolve`, for an option that takes a single column."""
    named = resolve(columns, given, option)
    if len(named) > 1:
        raise InputError(Option(option), f" takes one column, not {listing(named)}.")
    return named[0]


def as_option_value(columns: Sequence[str], among: Sequence[str]) -> str:
    """The shortest text that `resolve` turns into these columns."""
    start = among.index(columns[0])
    are_neighbours = list(columns) == list(among[start : start + len(columns)])
    if are_neighbours and len(columns) > _LONGEST_LIST:
        return f"{columns[0]}..{columns[-1]}"
    return ",".join(columns)
