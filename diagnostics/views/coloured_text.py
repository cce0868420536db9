"""Text with a colour on each token, in terms that the report and the dashboard can both render."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from diagnostics.checks.sequences import Token

_LONGEST_CHARACTER = 4  # bytes in UTF-8, and so tokens
_CONTINUING_BYTES = range(0x80, 0xC0)  # in UTF-8, these begin no character


class Mark(NamedTuple):
    """A piece of text. `shade` names its colour in style.css, and `hover` has a line for each fact.

    A piece that `is_aside` is no part of the text, as the name of a special token is not.
    """

    text: str
    shade: str = ""
    hover: Sequence[str] = ()
    is_aside: bool = False


@dataclass(frozen=True)
class Paragraph:
    """A document, or a part of one, under its name."""

    name: str
    detail: str
    marks: Sequence[Mark]


@dataclass(frozen=True)
class ColouredText:
    """The `legend` is itself a line of marks."""

    legend: Sequence[Mark]
    paragraphs: Sequence[Paragraph]


def whole_characters(tokens: Sequence[Token]) -> Iterator[list[Token]]:
    """Each token by itself, or with those that finish its last character."""
    together: list[Token] = []
    for token in tokens:
        if together and not _finishes(token, together):
            yield together
            together = []
        together.append(token)
    if together:
        yield together


def _finishes(token: Token, before: Sequence[Token]) -> bool:
    is_next = token.position == before[-1].position + 1
    continues = bool(token.piece) and token.piece[0] in _CONTINUING_BYTES
    return is_next and continues and len(before) < 2 * _LONGEST_CHARACTER
