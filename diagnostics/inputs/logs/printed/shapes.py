"""The numbers in a million lines, without a look at each line.

A line's shape is the line with each run of digits as one 0. A log has few shapes, so each is parsed
once, and the numbers are then cut out of all lines of that shape together.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from diagnostics import limits
from diagnostics.inputs.logs import naming
from diagnostics.inputs.logs.entries import Logged, Numbers
from diagnostics.inputs.logs.printed.fields import (
    COUNT,
    RUN_WORDS,
    Field,
    fields_in,
    heading_in,
    plain,
)
from diagnostics.maths.arrays import Array
from diagnostics.tables import cells

_BLOCK_BYTES = 4 * limits.MB
_LONGEST_SHAPE = 4_000  # a longer line is a dump of settings or of data
_LINE_END = re.compile(rb"[\r\n]")
_HEADS_THE_NEXT_LINE = re.compile(rb": *\r?\n")
_BEYOND_ASCII = re.compile(r"[^\0-\x7f]")
_IS_DIGIT = np.array([chr(byte) in "0123456789" for byte in range(256)])
_IS_IN_A_NAME = np.array([chr(byte).isascii() and chr(byte).isidentifier() for byte in range(256)])


def numbers_in_lines(text: bytes) -> Numbers:
    """The numbers under each name, in UTF-8 text. Their rows are the lines, in order."""
    parser = _Parser()
    parts = defaultdict(list)
    lines_before = 0
    for block in _blocks(_HEADS_THE_NEXT_LINE.sub(b": ", text)):
        for name, logged in _numbers_in_block(block, parser):
            parts[name].append(Logged(logged.rows + lines_before, logged.values))
        lines_before += block.count(b"\n") + block.count(b"\r")
    return {name: _joined(own) for name, own in parts.items()}


def _joined(parts: list[Logged]) -> Logged:
    rows = np.concatenate([part.rows for part in parts])
    return Logged(rows, np.concatenate([part.values for part in parts]))


def _blocks(text: bytes) -> Iterator[bytes]:
    start = 0
    while start < len(text):
        found = _LINE_END.search(text, start + _BLOCK_BYTES)
        end = found.end() if found else len(text)
        longest = limits.MAX_LINE_BYTES + _BLOCK_BYTES
        limits.require_at_most(end - start, longest, "characters in a line", "Print less.")
        yield text[start:end] + b"\n"
        start = end


class _Parser:
    """Parses each shape once, and remembers the last heading of a table."""

    def __init__(self) -> None:
        self._known: dict[bytes, list[Field]] = {}
        self._heading: list[str] = []

    def fields(self, shape: bytes) -> list[Field]:
        """The fields of a line that has a loss or a counter, by their places in bytes."""
        if shape not in self._known:
            remedy = "Keep the lines that hold a loss."
            limits.require_at_most(
                len(self._known), limits.MAX_KINDS_OF_LINE, "kinds of line", remedy
            )
            self._known[shape] = self._parse(shape) if len(shape) <= _LONGEST_SHAPE else []
        return self._known[shape]

    def _parse(self, shape: bytes) -> list[Field]:
        text = shape.decode(errors="surrogateescape").rstrip("\r\n")
        line = plain(_BEYOND_ASCII.sub(_stand_in, text))
        self._heading = heading_in(line) or self._heading
        fields = fields_in(line, self._heading)
        names = [field.name for field in fields]
        return fields if any(map(_is_of_training, names)) else []


def _stand_in(found: re.Match[str]) -> str:
    """As many characters as this one has bytes, which play its part in a line."""
    character = found[0]
    width = len(character.encode(errors="surrogateescape"))
    if character.isspace():
        return " " * width
    if character == "\N{FULLWIDTH COLON}":
        return ":".ljust(width)
    is_of_a_bar = "\u2500" <= character <= "\u259f"
    return (character if is_of_a_bar else "|") * width  # an arrow or an emoji parts two names


def _is_of_training(name: str) -> bool:
    return naming.is_loss(name) or naming.is_counter(name) or name in (COUNT, *RUN_WORDS)


def _numbers_in_block(block: bytes, parser: _Parser) -> Iterator[tuple[str, Logged]]:
    text = np.frombuffer(block, np.uint8)
    shaped, origins = _shaped(text)
    line_ends = np.flatnonzero((shaped == ord("\n")) | (shaped == ord("\r"))) + 1
    line_starts = np.append(0, line_ends)
    shapes = _cut(shaped, line_starts).dictionary_encode()
    shape_of_line = cells.to_numpy(shapes.indices)

    spans = defaultdict(list)
    for place, shape in enumerate(shapes.dictionary.to_pylist()):
        for field in parser.fields(shape):
            spans[field.name].append((place, field.start, field.end))
    limits.require_at_most(len(spans), limits.MAX_COLUMNS, "names", "Print fewer.")
    for name, own in spans.items():
        places = np.array(own)
        span_of_shape = np.zeros((len(shapes.dictionary), 2), np.int64)
        span_of_shape[places[:, 0]] = places[:, 1:]
        rows = np.flatnonzero(span_of_shape[:, 1][shape_of_line])
        edges = origins[line_starts[rows, None] + span_of_shape[shape_of_line[rows]]]
        numbers = _cut(text, edges.ravel()).take(np.arange(0, edges.size, 2))
        yield name, Logged(rows, _as_floats(numbers.cast(pa.string()), name))


def _shaped(text: Array) -> tuple[Array, Array]:
    """The shapes of all lines, and the place in the text of each of their bytes."""
    is_digit = _IS_DIGIT[text]
    origins = np.flatnonzero(~(is_digit & np.roll(is_digit, 1)))
    shaped = text[origins]
    runs = np.flatnonzero(_IS_DIGIT[shaped])
    firsts = origins[runs]
    is_of_a_name = _IS_IN_A_NAME[text[firsts - 1]] & ~is_digit[firsts + 1]  # as in valid_1
    shaped[runs[~is_of_a_name]] = ord("0")
    return shaped, origins


def _cut(text: Array, edges: Array) -> pa.Array:
    """The pieces of the text from each edge to the next."""
    buffers = [None, pa.py_buffer(edges.astype(np.int32)), pa.py_buffer(text)]
    return pa.Array.from_buffers(pa.binary(), len(edges) - 1, buffers)


def _as_floats(numbers: pa.Array, name: str) -> Array:
    comma = "" if naming.is_counter(name) or name in RUN_WORDS else "."
    numbers = pc.utf8_ltrim(pc.replace_substring(numbers, ",", comma), "+")
    return cells.to_numpy(numbers.cast(pa.float64()))
