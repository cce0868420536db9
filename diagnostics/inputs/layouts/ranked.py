"""Ranked classes: each row lists labels with their scores, in an order of its own.

Hugging Face pipelines write this. A score's position in such a list says nothing about its class.
"""

from typing import Any

import pyarrow as pa

from diagnostics.tables import cells


def with_lists_paired(table: pa.Table) -> pa.Table:
    """Lists of class names in `labels` and of `scores`, as one ranked column named `output`."""
    if not _has_labels_beside_scores(table):
        return table
    rows = zip(table["labels"].to_pylist(), table["scores"].to_pylist(), strict=True)
    ranked = []
    for labels, scores in rows:
        pairs = zip(labels or (), scores or (), strict=True)
        ranked.append([{"label": label, "score": score} for label, score in pairs])
    return table.drop_columns(["labels", "scores"]).append_column("output", pa.array(ranked))


def _has_labels_beside_scores(table: pa.Table) -> bool:
    member_types = {field.name: getattr(field.type, "value_type", None) for field in table.schema}
    labels_are_text = member_types.get("labels") in (pa.string(), pa.large_string())
    return labels_are_text and member_types.get("scores") is not None


def is_ranked(column: cells.Column) -> bool:
    """Whether each cell is a list of records with a `label` and a `score`."""
    if not pa.types.is_list(column.type):
        return False
    member = column.type.value_type
    if not pa.types.is_struct(member):
        return False
    return {field.name for field in member} == {"label", "score"}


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
    return {pair["label"]: pair["score"] for pair in pairs or ()}
