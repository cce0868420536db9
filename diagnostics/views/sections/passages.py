"""Passages as coloured text: by their loss, or by which of two runs does better."""

import math
from bisect import bisect
from collections.abc import Callable, Sequence

from diagnostics.checks.sequences import Passage, Token
from diagnostics.maths.information import LARGEST_EXPONENT, Unit, per_nat
from diagnostics.text import counted, number, percent, quoted, shorten, visible
from diagnostics.views.coloured_text import ColouredText, Mark, Paragraph, whole_characters

Shading = Callable[[Sequence[Token]], tuple[str, list[str]]]  # a shade, and the lines of a hover

# The steps are fixed, so that a colour means the same in every document and every run.
_LOSS_STEPS = tuple(-math.log(p) for p in (0.5, 0.1, 0.01, 0.001, 0.0001))
_CHANGE_STEPS = tuple(math.log(times) for times in (1.5, 3, 10, 100))
_RARE_LOSS = -math.log(0.01)  # from here on, a probability is given as odds
_GAP = Mark(" … ", is_aside=True)
_LONGEST_NAME = 30  # characters, in a hover


def document_title(name: str) -> str:
    """A bare number would not read as a name."""
    return f"Document {name}" if name.isdecimal() else name


def loss_text(
    passages: Sequence[Passage], noun: str, unit: Unit, marked_row: int | None = None
) -> ColouredText:
    """The deeper a token's colour, the higher its loss. One row's token may be marked."""
    scale = per_nat(unit)

    def shading(tokens: Sequence[Token]) -> tuple[str, list[str]]:
        loss = sum(token.loss for token in tokens)
        lines = [f"loss {number(loss * scale, 3)} {unit}, probability {_chance(loss)}"]
        is_marked = any(token.row == marked_row for token in tokens)
        return "marked" if is_marked else _loss_shade(loss), lines + _label_and_guess(tokens[0])

    legend = [Mark(f"Loss ({unit})", is_aside=True), Mark("0", _loss_shade(0))]
    legend += [Mark(f"{step * scale:.1f}+", _loss_shade(step)) for step in _LOSS_STEPS]
    if any(math.isinf(passage.loss) for passage in passages):
        legend.append(Mark("∞", _loss_shade(math.inf)))

    paragraphs = []
    for passage in passages:
        figure = f"loss {number(passage.loss * scale, 3)}"
        paragraphs.append(_paragraph(passage, figure, noun, shading))
    return ColouredText(legend, paragraphs)


def _loss_shade(loss: float) -> str:
    return "infinite" if math.isinf(loss) else f"orange{bisect(_LOSS_STEPS, loss)}"


def _chance(loss: float) -> str:
    """A costly token's would read as 0%."""
    if math.isinf(loss):
        return "0"
    if loss < _RARE_LOSS:
        return percent(math.exp(-loss))
    odds = math.exp(min(loss, LARGEST_EXPONENT))
    return f"1 in {number(float(f'{odds:.2g}'), 2)}"


def _label_and_guess(token: Token) -> list[str]:
    lines = [] if token.label is None else [f"label {_named(token.label)}"]
    if token.expected is not None:
        sureness = "" if token.confidence is None else f" ({percent(token.confidence)})"
        lines.append(f"expected {_named(token.expected)}{sureness}")
    return lines


def change_text(
    passages: Sequence[Passage],
    losses_of: Callable[[int], tuple[float, float]],
    names: Sequence[str],
    noun: str,
    unit: Unit,
) -> ColouredText:
    """For passages whose losses are changes. `losses_of` gives a row's loss in both runs."""
    scale = per_nat(unit)

    def shading(tokens: Sequence[Token]) -> tuple[str, list[str]]:
        both = map(sum, zip(*(losses_of(token.row) for token in tokens), strict=True))
        lines = []
        for which, loss in zip(("first", "second"), both, strict=True):
            lines.append(f"{which} run {number(loss * scale, 3)} {unit}")
        return _change_shade(sum(token.loss for token in tokens)), lines

    first, second = map(quoted, names)
    legend = [Mark(f"{first} is better by ({unit})", is_aside=True)]
    legend += [Mark(f"{step * scale:.1f}+", _change_shade(step)) for step in _CHANGE_STEPS]
    legend.append(Mark(f"{second} is better by", is_aside=True))
    legend += [Mark(f"{step * scale:.1f}+", _change_shade(-step)) for step in _CHANGE_STEPS]

    paragraphs = []
    for passage in passages:
        better = second if passage.loss < 0 else first
        figure = f"{better} is better by {number(abs(passage.loss) * scale, 3)}"
        paragraphs.append(_paragraph(passage, figure if passage.loss else "a tie", noun, shading))
    return ColouredText(legend, paragraphs)


def _change_shade(change: float) -> str:
    """Each run has the colour of its curve in the charts."""
    step = bisect(_CHANGE_STEPS, abs(change))
    return f"blue{step}" if change > 0 and step else f"orange{step}"


def _paragraph(passage: Passage, figure: str, noun: str, shading: Shading) -> Paragraph:
    detail = f"{figure} over {counted(passage.rows, noun)}"
    if not passage.is_whole:
        detail += f"; positions {passage.tokens[0].position:,} to {passage.tokens[-1].position:,}"

    marks = []
    following = passage.tokens[0].position
    for tokens in whole_characters(passage.tokens):
        if tokens[0].position > following:  # rows that do not count stood here
            marks.append(_GAP)
        following = tokens[-1].position + 1
        marks.append(_mark(tokens, shading))
    return Paragraph(document_title(passage.document), detail, marks)


def _mark(tokens: Sequence[Token], shading: Shading) -> Mark:
    text = b"".join(token.piece for token in tokens).decode(errors="replace")
    place = f"{_named(tokens[0].name)} at position {tokens[0].position:,}"
    if len(tokens) > 1:
        place = f"{_named(text)}, {len(tokens)} tokens from position {tokens[0].position:,}"
    shade, lines = shading(tokens)
    return Mark(text or tokens[0].name or "∅", shade, [place, *lines], is_aside=not text)


def _named(token: str) -> str:
    return f"“{shorten(visible(token), _LONGEST_NAME)}”"
