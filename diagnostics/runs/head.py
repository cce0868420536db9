"""What a model's outputs mean: the task, the kind of score and the classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from diagnostics.errors import AmbiguousInputError, InputError, RowError, listing
from diagnostics.limits import MAX_CLASSES, require_at_most
from diagnostics.maths.arrays import Array, row_sums
from diagnostics.maths.losses import rounding_explains
from diagnostics.maths.scores import Kind
from diagnostics.runs.classes import IGNORED, UNLABELLED, loose

Task = Literal["binary", "multiclass", "multilabel", "top-label"]


@dataclass(frozen=True)
class Head:
    task: Task
    kind: Kind
    classes: Sequence[str]
    positive: int = 1
    one_column: bool = False  # a single score, of class 1 or of the top label

    @property
    def width(self) -> int:
        return 1 if self.one_column else len(self.classes)

    def __post_init__(self) -> None:
        require_at_most(len(self.classes), MAX_CLASSES, "classes", "Check the scores' shape.")
        if self.kind not in ("logits", "probabilities"):
            raise InputError(f"The kind is 'logits' or 'probabilities', not {self.kind!r}.")


def softmax_task(classes: Sequence[str]) -> Task:
    return "binary" if len(classes) == 2 else "multiclass"


def require_distinct(classes: Sequence[str], count: int) -> tuple[str, ...]:
    if len(classes) != count:
        raise InputError(
            f"--classes names {len(classes):,} classes ({listing(classes)}), "
            f"but the scores are for {count:,}."
        )
    if len(set(classes)) != count:
        raise InputError(f"Two score columns have the same class name: {listing(classes)}.")
    return tuple(classes)


def ignored_number(ignore_label: str | None) -> float:
    try:
        return float(loose(ignore_label or "nan"))
    except ValueError:
        return np.nan


def is_multilabel(labels: Array, scores: Array, kind: Kind, task: str | None) -> bool:
    """Whether a matrix of labels flags independent labels, or shares one unit among classes."""
    if task is not None:
        if task not in ("multiclass", "multilabel"):
            raise InputError(f"The task is 'multiclass' or 'multilabel', not {task!r}.")
        return task == "multilabel"
    labels = labels[(labels >= 0).all(axis=1)].astype(np.float64)
    scores = scores[np.isfinite(scores).all(axis=1)]
    sums = labels.sum(axis=1)
    if (sums > 0).any() and (sums[sums > 0] == sums.max()).all() and sums.max() > 1 < labels.max():
        return False
    softmaxed = kind == "probabilities" and rounding_explains(scores).mean() > 0.9
    shares_one = rounding_explains(labels)
    if shares_one.mean() > 0.99 or (labels > 1).any(axis=1).mean() > 0.01:
        if kind == "probabilities" and not softmaxed and shares_one.all():
            question = (
                "Each row has one label, but its probabilities do not sum to 1. Are they "
                "independent sigmoids (multilabel), or one softmax (multiclass, with --normalize)?"
            )
            raise AmbiguousInputError(question, "task", ["multiclass", "multilabel"])
        return False
    if softmaxed:
        question = (
            "Some rows have several labels or none, yet the probabilities sum to 1. Are the "
            "labels votes for one class (multiclass), or independent (multilabel)?"
        )
        raise AmbiguousInputError(question, "task", ["multiclass", "multilabel"])
    return True


def matrix_labels(labels: Array, multilabel: bool, ignore: float) -> tuple[Array, Array]:
    """Checked labels, and for each row 0, IGNORED or UNLABELLED.

    One-hot rows become class indices, and vote counts become shares.
    """
    status = np.zeros(len(labels), np.int8)
    most = 1 if multilabel else np.finfo(np.float64).max
    if labels.size and not (labels.min() >= 0 and labels.max() <= most):
        status[np.isnan(labels).any(axis=1)] = UNLABELLED
        status[(labels == ignore).any(axis=1)] = IGNORED
        labels = np.where(status[:, None] < 0, 0, labels)
        if (outside := (labels < 0) | (labels > most)).any():
            row = int(np.argwhere(outside)[0, 0])
            allowed = "between 0 and 1" if multilabel else "a share or a count of votes"
            value = labels[row][outside[row]][0]
            raise RowError(row, "labels", f"the label {value:g} is not {allowed}. Correct it.")
    flags = labels.astype(np.int8)
    hard = labels.dtype.kind != "f" or bool((flags == labels).all())
    if multilabel:
        return (flags if hard else labels.astype(np.float64)), status
    sums = row_sums(labels.astype(np.float64, copy=False))
    status[(sums == 0) & (status == 0)] = UNLABELLED
    if hard and sums.max(initial=0) <= 1:
        return labels.argmax(axis=1), status
    return labels / np.where(sums > 0, sums, 1)[:, None], status


def soft_binary(positive_share: Array, ignore: float, positive: int = 1) -> tuple[Array, Array]:
    """A column of shares for the positive class as labels over two classes."""
    shares, status = matrix_labels(positive_share[:, None], True, ignore)
    both = np.hstack([1 - shares, shares]).astype(np.float64)
    return (both if positive else both[:, ::-1]), status
