"""What people have in hand: model outputs, lists of batches, and frames with names and an index."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from diagnostics.errors import InputError
from diagnostics.maths.arrays import Array, as_array
from diagnostics.runs.axes import LAST, class_axis, classes_last
from diagnostics.tables.names import is_counting
from diagnostics.tables.spelling import tidy


def scores_inside(output: Any) -> Any:
    """The scores in a Hugging Face output object or in a list of those. Anything else stays."""
    if isinstance(output, Mapping) and "logits" in output:
        return output["logits"]
    if hasattr(output, "label_ids"):  # from Trainer.predict; T5 and BART add their hidden states
        predictions = output.predictions
        return predictions[0] if isinstance(predictions, tuple) else predictions
    if isinstance(output, list) and output and isinstance(output[0], Mapping):
        return [scores_inside(batch) for batch in output]
    if isinstance(output, pd.DataFrame):  # where a column named logits is an attribute too
        return output
    return getattr(output, "logits", output)


def are_uneven_batches(values: Any) -> bool:
    """Whether this is a list of arrays or tensors that differ in shape."""
    if not isinstance(values, list | tuple) or not values or not hasattr(values[0], "shape"):
        return False
    return len({tuple(np.shape(batch)) for batch in values}) > 1


def are_batches_of_sequences(values: Any) -> bool:
    """Whether this is a list of arrays or tensors of shape (batch, time, K) or (batch, K, time)."""
    if not isinstance(values, list | tuple) or not values:
        return False
    return len(getattr(values[0], "shape", ())) == 3


class Joined(NamedTuple):
    """All rows of some batches, one after the other, and the shape that each batch's rows had."""

    labels: Any
    scores: Array
    row_shapes: list[tuple[int, ...]]


def joined_batches(labels: Any, scores: Sequence[Any], axis: int | None) -> Joined:
    """The rows of batches that may be uneven. The labels may be joined already."""
    batches = [as_array(batch, "scores") for batch in scores]
    if not _come_in_batches(labels, len(batches)):
        axis = LAST if axis is None else axis
        return _joined(labels, [np.moveaxis(batch, axis, LAST) for batch in batches])
    if len(labels) != len(batches):
        raise InputError(
            f"There are {len(labels):,} batches of labels, and {len(batches):,} of scores."
        )

    truths = [as_array(batch, "labels") for batch in labels]
    # A short last batch is too small to tell the axis by itself.
    largest = int(np.argmax([batch.size for batch in batches]))
    axis = class_axis(batches[largest], truths[largest], axis)
    flat_labels = []
    moved = []
    for index, (batch, truth) in enumerate(zip(batches, truths, strict=True)):
        if not (batch.size or truth.size):  # as where a filter has emptied it
            continue
        batch, truth = classes_last(batch, truth, axis)
        rows = len(batch) if batch.ndim == 1 else batch[..., 0].size
        if truth.size not in (rows, batch.size):
            raise InputError(
                f"Batch {index} has labels of shape {truth.shape} and scores of shape "
                f"{batch.shape}. Give one label for each row of scores."
            )
        flat_labels.append(truth.reshape(rows, -1))
        moved.append(batch)
    if not moved:
        raise InputError("The scores are empty. Pass an array with a row for each sample.")
    return _joined(np.concatenate(flat_labels), moved)


def _come_in_batches(labels: Any, count: int) -> bool:
    if not isinstance(labels, list | tuple) or not labels:
        return False
    are_lists = isinstance(labels[0], list) and len(labels) == count  # as a tokenizer gives them
    return are_lists or len(getattr(labels[0], "shape", ())) > 0


def _joined(labels: Any, batches: Sequence[Array]) -> Joined:
    tables = [b[:, None] if b.ndim == 1 else b.reshape(-1, b.shape[-1]) for b in batches]
    widths = sorted({table.shape[1] for table in tables})
    if len(widths) > 1:
        raise InputError(f"The batches differ in their number of classes: {widths}.")
    row_shapes = [batch.shape[:-1] or batch.shape for batch in batches]
    return Joined(labels, np.concatenate(tables), row_shapes)


def joined_values(values: Any, name: str) -> Any:
    """Uneven batches of one value a row as one array. Anything else stays."""
    if not are_uneven_batches(values):
        return values
    return np.concatenate([as_array(batch, name).reshape(-1) for batch in values])


def headers_of(values: Any) -> tuple[str, ...]:
    """The names of a frame's columns or of a series, unless they only count the columns."""
    if hasattr(values, "column_names"):  # Arrow
        given = list(values.column_names)
    elif hasattr(values, "columns"):  # pandas and polars
        given = list(values.columns)
    elif hasattr(values, "to_frame"):
        given = [values.name]
    else:
        return ()
    headers = tuple(tidy(name).removeprefix("column_") for name in given)  # polars' own numbering
    is_a_position = len(given) == 1 and (not isinstance(given[0], str) or given[0] == "column_0")
    if is_a_position or is_counting(headers):
        return ()
    return tuple(tidy(name) for name in given)


def require_one_order(given: Mapping[str, Any]) -> None:
    """Refuse pandas objects that have the same index in different orders.

    Indices with other values go by position, as a test split's labels do beside fresh scores.
    """
    indices = {n: v.index for n, v in given.items() if isinstance(v, pd.Series | pd.DataFrame)}
    names = list(indices)
    for place, name in enumerate(names):
        for other in names[:place]:
            if _is_reordered(indices[name], indices[other]):
                raise InputError(
                    f"The {other} and the {name} have the same index in different orders. If the "
                    "index pairs the rows, call sort_index() on both. If their position does, "
                    "call reset_index(drop=True)."
                )


def _is_reordered(one: pd.Index, other: pd.Index) -> bool:
    if len(one) != len(other) or one.equals(other):
        return False
    return bool(one.isin(other).all() and other.isin(one).all())
