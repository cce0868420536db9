"""Settle what labels and scores mean when they come as arrays."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, TypedDict

import numpy as np
import pandas as pd
import pyarrow as pa

from diagnostics.errors import InputError, RowError
from diagnostics.limits import MAX_CLASSES, require_at_most
from diagnostics.maths.arrays import Array, as_array, as_floats, first
from diagnostics.maths.scores import Kind
from diagnostics.runs import classes as names
from diagnostics.runs.head import (
    Head,
    ignored_number,
    is_multilabel,
    matrix_labels,
    require_distinct,
    soft_binary,
    softmax_task,
)
from diagnostics.runs.run import Origin

_ROLE_PREFIX = re.compile(r"(?i)^(p|proba?|probability|logit|score|pred|label)[_.](?=.)")


class ArrayOptions(TypedDict, total=False):
    classes: Any
    positive: Any
    weights: Any
    ignore_label: Any
    normalize: bool
    task: str | None
    extra: Any
    name: str


@dataclass(frozen=True)
class Rows:
    """Rows as given. `status` is 0 where a row has a label, else IGNORED or UNLABELLED."""

    labels: Array
    status: Array
    scores: Array
    weights: Array | None = None
    extra: pa.Table | None = None
    numbers: Array | None = None
    top_class: Array | None = None
    shape: tuple[int, ...] = (-1,)  # of the rows, as the user had them


def interpret(
    labels: Any, scores: Any, kind: Kind, options: ArrayOptions
) -> tuple[Head, Origin, Rows]:
    if unknown := options.keys() - ArrayOptions.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    array = as_floats(scores, kind)
    truth, values = _shaped(as_array(labels, "labels"), array)
    given = options.get("classes")
    classes = None
    if given is not None:
        classes = require_distinct([names.tidy(c) for c in given], max(values.shape[-1], 2))
    elif values.shape[-1] > 1:
        classes = _column_names(labels) or _column_names(scores)
    if options.get("normalize"):
        values = normalized(values, kind)
    ignore, positive = text_or_none(options.get("ignore_label", -100)), options.get("positive")
    if truth.ndim == 2:
        truth = _in_column_order(truth, _column_names(labels), _column_names(scores))
        classes = classes if given is not None else _column_names(scores) or classes
        head, truth, status = _matrix(truth, values, kind, classes, options.get("task"), ignore)
    else:
        head, truth, status = _column(truth, values, kind, classes, text_or_none(positive), ignore)
    if values.shape[-1] == 1 and head.positive == 0:  # a single score speaks for class 1
        head = replace(head, classes=head.classes[::-1], positive=1)
        truth = 1 - truth
    weights = _beside(options.get("weights"), len(status))
    reading = f"{kind} from an array of shape {array.shape}"
    origin = Origin(options.get("name", "predictions"), reading, ignore_label=ignore)
    extra = _table(options.get("extra"), len(status))
    return (
        head,
        origin,
        Rows(truth, status, values, weights, extra, shape=array.shape[:-1] or (-1,)),
    )


def text_or_none(value: object) -> str | None:
    return None if value is None else str(value)


def normalized(scores: Array, kind: Kind) -> Array:
    if kind == "logits" or scores.shape[-1] == 1:
        raise InputError("--normalize applies to probabilities with a column for each class.")
    sums = scores.sum(axis=-1, keepdims=True, dtype=np.float64)
    # A row that cannot be rescaled stays as it is, so that scoring refuses it by its own values.
    usable = (sums > 0) & np.isfinite(sums) & (scores.min(axis=-1, keepdims=True) >= 0)
    return np.asarray(scores / np.where(usable, sums, 1))


def _shaped(labels: Array, scores: Array) -> tuple[Array, Array]:
    """Labels as (N,) or (N, K), and scores as (..., columns) with N rows."""
    if scores.ndim == 0 or scores.size == 0:
        raise InputError("The scores are empty. Pass an array with a row for each sample.")
    if scores.ndim == 1:
        scores = scores[:, None]
    width, leading = scores.shape[-1], scores.shape[:-1]
    require_at_most(width, MAX_CLASSES, "classes", "The classes must be the last axis.")
    if labels.shape == scores.shape and width > 1:
        labels = as_floats(labels, "labels") if labels.dtype.kind not in "iub" else labels
        labels = labels.reshape(-1, width)
    elif labels.shape in (leading, (*leading, 1), (scores.size // width,)):
        labels = labels.reshape(-1)
    else:
        raise InputError(
            f"The labels have shape {labels.shape} and the scores {scores.shape}. Give one label "
            "for each row of scores, with the classes on the scores' last axis."
        )
    return labels, scores.reshape(-1, width) if scores.flags.c_contiguous else scores


def _column_names(values: Any) -> tuple[str, ...] | None:
    if not isinstance(values, pd.DataFrame) or values.columns.equals(
        pd.RangeIndex(values.shape[1])
    ):
        return None
    headers = [names.tidy(name) for name in values.columns]
    if all(map(_ROLE_PREFIX.match, headers)):
        headers = [_ROLE_PREFIX.sub("", header) for header in headers]
    return require_distinct(headers, values.shape[1])


def _in_column_order(
    labels: Array, own: Sequence[str] | None, classes: Sequence[str] | None
) -> Array:
    if own is None or classes is None:
        return labels
    found = names.match_names(classes, own)
    return labels[:, [found[name] for name in classes]] if len(found) == len(own) else labels


_numbered = lru_cache(maxsize=4)(names.numbered)


def _matrix(
    labels: Array,
    scores: Array,
    kind: Kind,
    classes: Sequence[str] | None,
    task: str | None,
    ignore: str | None,
) -> tuple[Head, Array, Array]:
    width = scores.shape[-1]
    classes = classes or _numbered(width)
    sample = np.unique(np.linspace(0, len(labels) - 1, max(2**17 // width, 16)).astype(int))
    some_scores = scores[np.unravel_index(sample, scores.shape[:-1])]
    multilabel = is_multilabel(labels[sample], some_scores, kind, task)
    head = Head("multilabel" if multilabel else softmax_task(classes), kind, classes)
    return head, *matrix_labels(labels, multilabel, ignored_number(ignore))


def _column(
    labels: Array,
    scores: Array,
    kind: Kind,
    classes: Sequence[str] | None,
    positive: str | None,
    ignore: str | None,
) -> tuple[Head, Array, Array]:
    width = scores.shape[-1]
    count = max(width, 2)
    soft = labels.dtype.kind == "f" and count == 2 and ((labels > 0) & (labels < 1)).any()
    indices = labels.dtype.kind in "iu" and classes is None and _are_indices(labels, count, ignore)
    if soft or indices:
        classes = classes or _numbered(count)
        if soft:
            codes, status = soft_binary(labels, ignored_number(ignore))
        else:
            codes, status = labels.astype(np.intp, copy=False), np.zeros(len(labels), np.int8)
    else:
        slots, distinct = pd.factorize(labels)
        values = [str(value) for value in distinct] + [""]  # factorize gives NaN the slot -1
        if classes is None and width == 1:
            order = np.argsort(-np.bincount(slots[slots >= 0]), kind="stable")
            classes = names.classes_of_one_column([values[i] for i in order], positive, ignore)
        elif classes is None:
            classes = names.classes_of_unnamed_columns(names.real_labels(values, ignore), width)
        code_of = names.encode(values, classes, ignore)
        codes = np.array([code_of[value] for value in values])[slots]
        if (unknown := codes == names.UNKNOWN).any():
            row = first(unknown)
            raise RowError(row, "labels", names.unknown_label(values[slots[row]], classes))
        status = np.minimum(codes, 0).astype(np.int8)
    chosen = names.positive_index(classes, positive) if count == 2 else 1
    chosen = 1 if width == 1 and positive is None else chosen
    return Head(softmax_task(classes), kind, classes, chosen, width == 1), codes, status


def _are_indices(labels: Array, count: int, ignore: str | None) -> bool:
    return bool(
        labels.min() >= 0 and labels.max() < count and not 0 <= ignored_number(ignore) < count
    )


def _beside(weights: Any, rows: int) -> Array | None:
    if weights is None:
        return None
    flat = as_floats(weights, "weights").reshape(-1)
    if len(flat) != rows:
        raise InputError(f"There are {len(flat):,} weights for {rows:,} rows.")
    return flat


def _table(extra: Any, rows: int) -> pa.Table | None:
    if extra is None:
        return None
    table = frame_as_table(pd.DataFrame(extra))
    if table.num_columns and table.num_rows != rows:
        raise InputError(f"`extra` has {table.num_rows:,} rows, and the scores {rows:,}.")
    return table


def frame_as_table(frame: pd.DataFrame) -> pa.Table:
    """A DataFrame as an Arrow table. A named index becomes a column."""
    if any(name is not None and name not in frame for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    columns = [values_as_arrow(frame.iloc[:, i]) for i in range(frame.shape[1])]
    return pa.table(columns, names=[str(name) for name in frame.columns])


def values_as_arrow(values: Any) -> pa.Array:
    """Values of one type keep it, and a mixture becomes text."""
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError, UnicodeError):
        texts = [None if v is None or v is pd.NA else str(v) for v in values]
        return pa.array([t and t.encode(errors="replace").decode() for t in texts], pa.string())
