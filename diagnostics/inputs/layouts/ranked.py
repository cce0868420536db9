"""Ranked classes: each row lists labels with their scores, in an order of its own.

Hugging Face pipelines write this. A score's position in such a list says nothing about its class.
"""

from typing import Any

import pyarrow as pa

from diagnostics.errors import InputError, Place
from diagnostics.tables import cells
from diagnostics.text import counted


def with_lists_paired(table: pa.Table) -> pa.Table:
    """Lists of class names in `labels` and of `scores`, as one ranked column named `output`."""
    if not _has_labels_beside_scores(table):
        return table
    rows = zip(table["labels"].to_pylist(), table["scores"].to_pylist(), strict=True)
    ranked = []
    for labels, scores in rows:
        ranked.append(_paired(labels or [], scores or []))
    return table.drop_columns(["labels", "scores"]).append_column("output", pa.array(ranked))


def _has_labels_beside_scores(table: pa.Table) -> bool:
    for name in ("labels", "scores"):
        if table.column_names.count(name) != 1 or not cells.is_list(table[name]):
            return False
    return table["labels"].type.value_type in (pa.string(), pa.large_string())


def _paired(labels: list[str], scores: list[Any]) -> list[dict[str, Any]]:
    if len(labels) != len(scores):
        raise InputError(
            f"a row lists {counted(len(labels), 'label')} and {counted(len(scores), 'score')}. "
            "Give a score for each label or, if these are the true labels, rename their column.",
            place=Place(columns=("labels",)),
        )
    return [{"label": label, "score": score} for label, score in zip(labels, scores, strict=True)]


def is_ranked(column: cells.Column) -> bool:
    """Whether each cell is a list of records with a `label` and a `score`."""
    if not cells.is_list(column):
        return False
    member = column.type.value_type
    if not pa.types.is_struct(member):
        return False
    if sorted(field.name for field in member) != ["label", "score"]:
        return False
    return not pa.types.is_nested(member.field("label").type)


def ranked_as_columns(column: cells.Column) -> list[tuple[str, pa.Array]]:
    """A named column of scores for each class or, if rows list just one, that and its score."""
    rows = [_score_by_label(pairs) for pairs in column.to_pylist()]
    if all(len(row) <= 1 for row in rows):
        predicted = [next(iter(row), None) for row in rows]
        confidence = [next(iter(row.values()), None) for row in rows]
        return [("predicted", pa.array(predicted)), ("confidence", pa.array(confidence))]

    columns = []
    for label in sorted(set().union(*rows), key=str):
        scores = [row.get(label) for row in rows]
        columns.append((f"score.{label}", pa.array(scores)))
    return columns


def _score_by_label(pairs: list[dict[str, Any]] | None) -> dict[Any, Any]:
    return {pair["label"]: pair["score"] for pair in pairs or () if pair is not None}
