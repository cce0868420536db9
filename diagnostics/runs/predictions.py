"""Predictions: a run held in memory, valid once built."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeVar, Unpack

import numpy as np
import pyarrow as pa

from diagnostics.errors import InputError, RowError
from diagnostics.maths.arrays import Array, first, row_dots
from diagnostics.maths.information import Unit, per_nat
from diagnostics.maths.losses import row_losses
from diagnostics.maths.scores import BLOCK_CELLS, Kind, Scores
from diagnostics.runs.classes import IGNORED, UNLABELLED
from diagnostics.runs.from_arrays import ArrayOptions, Rows, interpret
from diagnostics.runs.from_estimator import estimator_probabilities
from diagnostics.runs.head import Head
from diagnostics.runs.run import Census, Examples, Origin, Run

T = TypeVar("T")


@dataclass(frozen=True)
class Details:
    """For each row: the top class, its probability, and the Brier score."""

    predicted: Array
    confidence: Array
    brier: Array


@dataclass(frozen=True, eq=False, repr=False)
class Predictions(Run):
    """Labels with a model's scores. The arrays hold the rows that count, and no others.

    `labels` holds class indices, or has a column a class for soft labels and multilabel.
    `losses` is in nats. `rows` numbers the rows as the source does, from 0.
    Scores are not copied, so leave the array unchanged while the run is in use.

    >>> run = Predictions.from_probabilities([1, 0], [0.9, 0.5])
    >>> run.losses.round(3).tolist()
    [0.105, 0.693]
    """

    scores: Scores
    labels: Array
    weights: Array
    losses: Array
    rows: Array
    counts: Census
    extra: pa.Table | None = None  # the user's other columns, skipped rows included
    top_class: Array | None = None  # given only where the scores are its confidence

    @classmethod
    def from_logits(cls, labels: Any, logits: Any, **options: Unpack[ArrayOptions]) -> Self:
        """A run from logits or log-probabilities of shape (N,), (N, K) or (batch, time, K)."""
        return cls._from_arrays(labels, logits, "logits", options)

    @classmethod
    def from_probabilities(
        cls, labels: Any, probabilities: Any, **options: Unpack[ArrayOptions]
    ) -> Self:
        """A run from probabilities of shape (N,), (N, K) or (batch, time, K)."""
        return cls._from_arrays(labels, probabilities, "probabilities", options)

    @classmethod
    def from_estimator(
        cls,
        model: Any,
        X: Any,  # noqa: N803 (scikit-learn's name)
        y: Any,
        *,
        cv: Any = None,
        **options: Unpack[ArrayOptions],
    ) -> Self:
        """A run from a fitted classifier or, with `cv`, from out-of-fold fits of a copy of it."""
        probabilities, classes = estimator_probabilities(model, X, y, cv)
        defaults: ArrayOptions = {"name": type(model).__name__, "classes": classes}
        if classes is None:
            defaults["task"] = "multilabel"
        if hasattr(X, "columns"):
            defaults["extra"] = X
        return cls.from_probabilities(y, probabilities, **(defaults | options))

    @classmethod
    def _from_arrays(cls, labels: Any, scores: Any, kind: Kind, options: ArrayOptions) -> Self:
        run = cls.score(*interpret(labels, scores, kind, options))
        run.census.require_rows(run.origin.ignore_label)
        return run

    @classmethod
    def score(cls, head: Head, origin: Origin, given: Rows) -> Self:
        """Check and score rows whose meaning is settled. None may be left."""
        numbers = np.arange(len(given.status)) if given.numbers is None else given.numbers
        try:
            scores, losses = _score_labelled_rows(head, given)
            missing = np.isnan(losses)
            unscored = (numbers if scores.kept is None else numbers[scores.kept])[missing]
            if unscored.size:
                kept = np.flatnonzero(given.status >= 0)[~missing]
                scores, losses = replace(scores, kept=kept), losses[~missing]
            weights = _checked_weights(given.weights, scores.kept, len(losses))
        except RowError as error:
            raise RowError(int(numbers[error.row]), error.column, error.problem) from None
        counts = Census(
            len(losses),
            int(np.count_nonzero(given.status == IGNORED)),
            int(np.count_nonzero(given.status == UNLABELLED)),
            len(unscored),
            Examples(tuple(unscored[:5].tolist())),
            float(weights.sum()),
        )
        pick = slice(None) if scores.kept is None else scores.kept
        top_class = None if given.top_class is None else given.top_class[pick]
        labels, rows = given.labels[pick], numbers[pick]
        return cls(
            head, origin, scores, labels, weights, losses, rows, counts, given.extra, top_class
        )

    def __len__(self) -> int:
        return len(self.losses)

    @property
    def census(self) -> Census:
        return self.counts

    def parts(self) -> Iterator[Self]:
        yield self

    def whole(self, purpose: str) -> Self:
        return self

    def add_up(self, summarise: Callable[..., T], *arguments: Any) -> T:
        return summarise(self, *arguments)

    def in_source(self, positions: Array) -> Array:
        """Where these rows stand in `extra` and in the given scores."""
        return positions if self.scores.kept is None else np.asarray(self.scores.kept[positions])

    @cached_property
    def label_class(self) -> Array:
        """Each row's class: for soft labels, the likeliest one."""
        return self.labels if self.labels.ndim == 1 else np.asarray(self.labels.argmax(axis=1))

    def label_share(self, column: int | Array) -> Array:
        """How much of each row's label falls on a class, or on the row's own entry of `column`."""
        if self.labels.ndim == 1:
            return np.asarray(self.labels == column)
        return np.asarray(self.labels[np.arange(len(self)), column])

    @cached_property
    def details(self) -> Details:
        if self.top_class is not None:
            confidence = self.scores.probabilities(slice(None))[:, 0]
            return Details(self.top_class, confidence, np.full(len(self), np.nan))
        details = Details(np.empty(len(self), np.intp), np.empty(len(self)), np.empty(len(self)))

        def describe(rows: slice) -> None:
            p, truth = self.scores.class_probabilities(rows), self.labels[rows]
            starts = np.arange(0, p.size, p.shape[1])
            details.predicted[rows] = top = p.argmax(axis=1)
            details.confidence[rows] = p.reshape(-1)[starts + top]
            if truth.ndim == 1:
                p.reshape(-1)[starts + truth] -= 1
            else:
                p -= truth
            per_row = {"binary": 2, "multilabel": p.shape[1]}.get(self.head.task, 1)
            details.brier[rows] = row_dots(p, p) / per_row

        list(self.scores.map(describe, BLOCK_CELLS // 2))
        return details

    @cached_property
    def hits(self) -> Array:
        """How right each row is, from 0 to 1: by top class, or by the labels on the right side."""
        if self.head.task != "multilabel":
            return self.label_share(self.details.predicted)

        def agreeing(rows: slice) -> Array:
            said = self.scores.probabilities(rows) > 0.5
            return np.asarray(1 - np.abs(said - self.labels[rows]).mean(axis=1))

        return np.concatenate(list(self.scores.map(agreeing)))

    @cached_property
    def label_mass(self) -> Array:
        """The weight that the labels put on each class."""
        if self.labels.ndim == 2:
            return np.asarray(np.einsum("i,ij->j", self.weights, self.labels))
        return np.bincount(self.labels, self.weights, len(self.classes))

    @property
    def is_weighted(self) -> bool:
        return self.weights.strides != (0,)

    def one_label(self, column: int) -> "Predictions":
        """One label of a multilabel run, as a binary run."""
        name, truth = self.classes[column], self.labels[:, column]
        labels = np.stack([1 - truth, truth], axis=1) if truth.dtype.kind == "f" else truth
        scores = replace(self.scores, values=self.scores.values[..., column : column + 1])
        head = Head("binary", self.head.kind, (f"not {name}", name), one_column=True)
        return replace(
            self, head=head, scores=scores, labels=labels, losses=row_losses(scores, labels)
        )


def _score_labelled_rows(head: Head, given: Rows) -> tuple[Scores, Array]:
    kept = np.flatnonzero(given.status >= 0) if given.status.any() else None
    sigmoids = head.task == "multilabel" or given.scores.shape[-1] == 1
    scores = Scores(given.scores, head.kind, sigmoids, kept)
    labels = given.labels if given.top_class is None else given.labels == given.top_class
    try:
        return scores, row_losses(scores, labels if kept is None else labels[kept])
    except RowError as error:
        row = error.row if kept is None else int(kept[error.row])
        raise RowError(row, error.column, error.problem) from None


def _checked_weights(given: Array | None, kept: Array | None, count: int) -> Array:
    if given is None:
        return np.broadcast_to(1.0, count)
    weights = (given if kept is None else given[kept]).astype(np.float64, copy=False)
    if count and not (weights.min() >= 0 and weights.max() < 1e100):
        at = first(~((weights >= 0) & (weights < 1e100)))
        problem = f"the weight {weights[at]:g} is not a number of at least 0. Correct it."
        raise RowError(at if kept is None else int(kept[at]), "weights", problem)
    return weights


def sample_losses(
    labels: Any,
    *,
    logits: Any = None,
    probabilities: Any = None,
    unit: Unit = "nats",
    **options: Unpack[ArrayOptions],
) -> Array:
    """The cross entropy of each row, as float64. A row that is ignored or incomplete gets NaN.

    Scores of shape (batch, time, K) give losses of shape (batch, time).

    >>> sample_losses([1], logits=[[3.1, 2.2, 1.0, -1.5]]).round(4).tolist()
    [1.3312]
    """
    head, _, given = interpret(labels, *one_kind(logits, probabilities), options)
    scores, losses = _score_labelled_rows(head, given)
    if scores.kept is not None:
        scored, losses = losses, np.full(len(given.status), np.nan)
        losses[scores.kept] = scored
    if unit != "nats":
        losses *= per_nat(unit)
    return losses.reshape(given.shape)


def one_kind(logits: Any, probabilities: Any) -> tuple[Any, Kind]:
    if (logits is None) == (probabilities is None):
        raise InputError("Pass either logits= or probabilities=.")
    return (logits, "logits") if probabilities is None else (probabilities, "probabilities")
