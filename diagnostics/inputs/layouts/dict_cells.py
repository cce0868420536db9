"""Cells that name their classes: {"cat": 0.8, ...}, or [{"label": "cat", "score": 0.8}, ...]."""

import ast
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from diagnostics.errors import RowError
from diagnostics.inputs.layouts.clues import are_true_classes, named_scores
from diagnostics.inputs.layouts.listed import Layout, Listed
from diagnostics.tables import cells, names
from diagnostics.tables.frames import values_as_arrow
from diagnostics.tables.sample import Sample
from diagnostics.tables.spelling import MISSING_WORDS
from diagnostics.text import quoted

Pairs = list[tuple[str, float]]

_OPENS_PAIRS = r"""^\s*(\[*\s*\{|\[\s*[(\[]\s*['"])"""
_WRAPPED = re.compile(r"\b(?:np\.\w+|tensor|array)\(('[^']*'|[^,()]*)[^()]*\)")
_NOT_FINITE = re.compile(r"(?<=[:,] )(nan|-?inf)(?=[,})\]])")
_NO_PAIRS = (ValueError, TypeError, SyntaxError, RecursionError, MemoryError, OverflowError)
_CELLS_TRIED = 50
_MOST = 0.5  # a column holds what most of its cells hold; the others are refused when it is read


def dict_layouts(sample: Sample, chosen: Sequence[str]) -> list[Layout]:
    """The columns of dicts that are scores, and not metadata. `chosen` are the user's scores."""
    seen = {}
    for name, column in sample.columns.items():
        listed = _first_cells(name, column)
        if listed is not None:
            seen[name] = listed
    if not seen:
        return []
    scores = [name for name in seen if name in chosen] or _likely_scores(sample, seen)
    return [
        Layout(f"classes named in the cells of {quoted(name)}", (name,), (), partial(_read, name))
        for name in scores
    ]


def _likely_scores(sample: Sample, seen: dict[str, Listed]) -> list[str]:
    named = [name for name in seen if names.has_word(name, names.OUTPUT)]
    of_the_truth = [name for name in seen if are_true_classes(sample, seen[name].classes, [name])]
    if both := [name for name in named if name in of_the_truth]:
        return both
    if named_scores(sample):
        return []
    summing = [name for name in seen if seen[name].summing_share() > _MOST]
    if both := [name for name in summing if name in of_the_truth]:
        return both
    if any(map(sample.has_fractions, sample.columns)):  # one of those may be the score
        return [name for name in named if names.is_plain(name)]
    return named or summing


def _first_cells(name: str, column: cells.Column) -> Listed | None:
    """What the first cells list, if most hold classes with scores."""
    if not _could_hold_pairs(column):
        return None
    filled = [cell for cell in column.to_pylist() if not _is_empty(cell)][:_CELLS_TRIED]
    rows = []
    for cell in filled:
        with suppress(*_NO_PAIRS):
            rows.append([pair for pair in _pairs(cell) if pair[0].strip()])
    if len(rows) < _MOST * len(filled) or not any(rows):
        return None
    return _as_listed(name, rows)


def _could_hold_pairs(column: cells.Column) -> bool:
    if cells.is_text(column):
        return bool(cells.matches(column, _OPENS_PAIRS).any())
    if cells.is_list(column):
        return bool(pa.types.is_nested(column.type.value_type))
    return bool(pa.types.is_map(column.type))


def _read(name: str, table: pa.Table) -> Listed:
    rows: list[Pairs] = []
    for row, cell in enumerate(table[name].to_pylist()):
        try:
            rows.append([] if _is_empty(cell) else _pairs(cell))
        except _NO_PAIRS:
            problem = (
                f"{quoted(cell)} is cut short, or is not a number for each class. Correct it, or "
                "empty the cell to skip the row."
            )
            raise RowError(row, name, problem) from None
    return _as_listed(name, rows)


def _as_listed(name: str, rows: Sequence[Pairs]) -> Listed:
    classes = []
    scores = []
    for pairs in rows:
        for own, score in pairs:
            classes.append(own)
            scores.append(score)
    numbers = np.repeat(np.arange(len(rows)), list(map(len, rows)))
    return Listed.of(name, len(rows), numbers, values_as_arrow(classes), np.array(scores, float))


def _is_empty(cell: Any) -> bool:
    if isinstance(cell, str):
        return not cell.strip() or cell.strip().lower() in MISSING_WORDS
    return cell is None


def _pairs(cell: Any) -> Pairs:
    """Raises one of `_NO_PAIRS` if the cell holds anything else."""
    if isinstance(cell, str):
        cell = _parsed(cell.strip())
    if isinstance(cell, dict):
        members = _members_of_dict(cell)
    elif _is_a_batch_of_one(cell):
        members = cell[0]
    else:
        members = cell
    pairs = []
    for member in members:
        own, score = _class_and_score(member) if isinstance(member, dict) else member
        if isinstance(own, float | list | dict) or own is None:
            raise TypeError
        pairs.append((str(own), np.nan if score is None else float(score)))
    return pairs


def _members_of_dict(cell: dict[Any, Any]) -> list[Any]:
    if "labels" in cell and "scores" in cell:  # of a zero-shot pipeline
        return list(zip(cell["labels"], cell["scores"], strict=True))
    if cell.keys() == {"label", "score"}:
        return [cell]
    return list(cell.items())


def _is_a_batch_of_one(cell: Any) -> bool:
    return len(cell) == 1 and all(isinstance(member, dict) for member in cell[0])


def _class_and_score(record: dict[str, Any]) -> tuple[Any, Any]:
    (score,) = [key for key in record if names.has_word(key, names.OUTPUT - names.PREDICTED)]
    (own,) = record.keys() - {score}
    return record[own], record[score]


def _parsed(text: str) -> Any:
    """JSON, or what Python prints. The JSON parser is the faster by far, so it goes first."""
    if "(" in text:
        text = _WRAPPED.sub(r"\1", text)
    as_json = text if '"' in text else text.replace("'", '"')
    try:
        return json.loads(as_json)
    except json.JSONDecodeError:
        return ast.literal_eval(_NOT_FINITE.sub(r"'\1'", text))
