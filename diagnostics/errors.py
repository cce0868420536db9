"""Errors as data: what was seen, where, and the options that settle it.

No message names a flag. It holds an `Option`, which each front end spells in its own way.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Self

from diagnostics.text import listing, quoted

_MOST_CANDIDATES_SHOWN = 12


@dataclass(frozen=True)
class Option:
    """A setting, by its Python keyword. `value` is the one to give it: a bool for a switch."""

    name: str
    value: str | bool | None = None


@dataclass(frozen=True)
class Command(Option):
    """Another way in, by its name on the command line: "curve" or "loss"."""


_FUNCTIONS = {"curve": "dx.read_curve", "loss": "dx.read"}  # that read what each command does

Spelling = Callable[[Option], str]


def as_keyword(option: Option) -> str:
    """An option as Python users write it."""
    if isinstance(option, Command):
        return _FUNCTIONS[option.name]
    if option.value is None:
        return f"{option.name}="
    keyword = f"{option.name}={option.value!r}"
    if option.name == "kind":  # arrays have a constructor for each kind
        return f"{keyword} (for arrays, use from_{option.value})"
    return keyword


class Message(str):
    """Text that mentions options. As a plain string, it spells them as keywords.

    >>> advice = Message("To rescale the rows, set ", Option("normalize", True), ".")
    >>> advice
    'To rescale the rows, set normalize=True.'
    >>> spelled(advice, lambda option: option.name.upper())
    'To rescale the rows, set NORMALIZE.'
    """

    parts: tuple[str | Option, ...]

    def __new__(cls, *parts: str | Option) -> Self:
        flat: list[str | Option] = []
        for part in parts:
            if isinstance(part, Message):
                flat.extend(part.parts)
            else:
                flat.append(part)
        message = super().__new__(cls, _joined(flat, as_keyword))
        message.parts = tuple(flat)
        return message

    @classmethod
    def joining(cls, separator: str, texts: Sequence[str]) -> Self:
        """As `separator.join(texts)`, which would lose the options."""
        parts: list[str] = []
        for text in texts:
            parts += [separator, text]
        return cls(*parts[1:])


def spelled(text: str, spelling: Spelling) -> str:
    """The text with its options, if it is a `Message`, in a front end's spelling."""
    if isinstance(text, Message):
        return _joined(text.parts, spelling)
    return text


def _joined(parts: Sequence[str | Option], spelling: Spelling) -> str:
    return "".join(spelling(part) if isinstance(part, Option) else part for part in parts)


@dataclass(frozen=True)
class Place:
    """Where a fault is. A `line` counts from 1. Sources without lines give a `row`, from 0."""

    file: str = ""
    line: int | None = None
    row: int | None = None
    columns: tuple[str, ...] = ()

    def __str__(self) -> str:
        parts = [self.file]
        if self.line is not None:
            parts.append(f"line {self.line}")
        if self.row is not None:
            parts.append(f"row {self.row} (counting from 0)")
        if len(self.columns) == 1:
            parts.append(f"column {quoted(self.columns[0])}")
        if len(self.columns) > 1:
            parts.append(f"columns {quoted(self.columns[0])} to {quoted(self.columns[-1])}")
        return ", ".join(part for part in parts if part)


class InputError(ValueError):
    """The input cannot be used.

    `message` names the cause and the remedy, `place` says where the cause is, and `options` are
    the settings that may settle it.
    """

    def __init__(self, *parts: str | Option, place: Place | None = None) -> None:
        self.message = Message(*parts)
        self.place = place or Place()

    @property
    def options(self) -> tuple[Option, ...]:
        """The options that the message mentions."""
        return tuple(part for part in self.message.parts if isinstance(part, Option))

    def mentions(self, name: str) -> bool:
        """Whether the option of this name is among the remedies."""
        return any(option.name == name for option in self.options)

    def placed(self, text: str) -> Message:
        """The text, after the place if one is known."""
        if self.place == Place():
            return Message(text)
        return Message(f"{self.place}: ", text)

    def spelled(self, spelling: Spelling) -> str:
        """The place and the message, as a front end shows them."""
        return spelled(self.placed(self.message), spelling)

    def __str__(self) -> str:
        return self.spelled(as_keyword)


class RowError(InputError):
    """A fault in one row. A reader turns `row` and `column` into the `place` in its file.

    `column` is a column's name, a role ("labels", "weights", "scores") or a score's position.
    """

    def __init__(self, row: int, column: str | int, *parts: str | Option) -> None:
        super().__init__(*parts)
        self.row = row
        self.column = column

    def placed(self, text: str) -> Message:
        """The text, after the place in the file or else the row in the arrays."""
        if self.place != Place():
            return super().placed(text)
        if isinstance(self.column, int):
            return Message(f"row {self.row}, score column {self.column}: ", text)
        return Message(f"row {self.row}, {self.column}: ", text)


class UnfittedError(InputError):
    """A saved model was asked for predictions, but has only a start."""


class AmbiguousInputError(InputError):
    """Several readings are plausible. Setting `option` to one of `choices` settles it.

    `otherwise` is the way on if none of them is right.
    """

    def __init__(
        self, question: str, option: str, choices: Sequence[str], otherwise: str = ""
    ) -> None:
        candidates = ""
        if choices:
            candidates = f" Candidates: {listing(choices, _MOST_CANDIDATES_SHOWN)}."
        super().__init__(question, candidates, " Choose with ", Option(option), ".", otherwise)
        self.question = question
        self.option = option
        self.choices = tuple(choices)

    @property
    def is_about_models(self) -> bool:
        """Whether each choice is one model's output, so that all can be taken as runs."""
        return self.option in ("scores", "losses")


class NotPredictionsError(InputError):
    """What was given as predictions is a training log."""

    def __init__(self, place: Place | None = None, otherwise: str = "") -> None:
        problem = "It is a training log, and holds no predictions. Open it with "
        super().__init__(problem, Command("curve"), ".", otherwise, place=place)


@contextmanager
def in_file(name: str) -> Iterator[None]:
    """Names this file in any error that does not name one yet."""
    try:
        yield
    except InputError as error:
        if not error.place.file:
            error.place = replace(error.place, file=name)
        raise
