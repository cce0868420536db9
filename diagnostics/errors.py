"""What bad input raises, and how users' text is put into a message."""

import re
from collections.abc import Iterable, Sequence

_UNSAFE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


class InputError(ValueError):
    """The input cannot be used. The message names the cause and the remedy."""


class RowError(InputError):
    """A fault in one row. A reader turns `row` and `column` into a line and a header.

    `column` is a column's name, a role ("labels", "weights", "scores") or a score's position.
    """

    def __init__(self, row: int, column: str | int, problem: str) -> None:
        super().__init__(row, column, problem)
        self.row, self.column, self.problem = row, column, problem

    def __str__(self) -> str:
        column = self.column if isinstance(self.column, str) else f"score column {self.column}"
        return f"row {self.row}, {column}: {self.problem}"


class AmbiguousInputError(InputError):
    """Several readings are plausible. Setting `option` to one of `choices` settles it."""

    def __init__(self, question: str, option: str, choices: Sequence[str]) -> None:
        super().__init__(question, option, choices)
        self.question, self.option, self.choices = question, option, tuple(choices)

    def __str__(self) -> str:
        candidates = f" Candidates: {listing(self.choices, 12)}." if self.choices else ""
        return f"{self.question}{candidates} Choose with --{self.option.replace('_', '-')}."


def printable(text: str) -> str:
    """Users' text with its control characters spelled out, so that it cannot drive a terminal."""
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def shorten(text: str, most: int = 60) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def quoted(value: object) -> str:
    return f"'{shorten(str(value))}'"


def listing(values: Iterable[object], most: int = 6) -> str:
    """The first few values, quoted, and a count of the rest."""
    items = list(values)
    shown = ", ".join(quoted(item) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
