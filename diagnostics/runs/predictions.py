"""Predictions: a run held in memory, valid once built."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeVar, Unpack

import numpy as np
import pyarrow as pa

from diagnostics.maths.arrays import Array, renumbering
from diagnostics.maths.inference import Mean
from diagnostics.maths.losses import class_mass, row_losses
from diagnostics.maths.scores import CLIPPED_LOSS, Scores
from diagnostics.maths.sums import Tally
from diagnostics.runs.details import (
    Details,
    clipped_share_losses,
    row_details,
    share_of_labels_right,
)
from diagnostics.runs.from_arrays import ArrayOptions, Interpreted, detached, interpret
from diagnostics.runs.from_losses import LossOptions, interpret_losses
from diagnostics.runs.head import Head
from diagnostics.runs.labels import IGNORED, UNLABELLED
from diagnostics.runs.run import Census, Examples, Origin, Run
from diagnostics.runs.scoring import GivenRows, checked_weights, rows_of, score_labelled_rows
from diagnostics.runs.sequences.places import Places, places_in_array, places_in_table
from diagnostics.tables.cells import take_rows

T = TypeVar("T")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Predictions(Run):
    """A run in memory: labels with a model's scores. Make one with `read` or a `from_` method.

    Its arrays, such as `labels` and `losses`, hold the N rows that count, and no others.
    An *index* points into those arrays. `rows[index]` is that row's *number* in the source.

    >>> run = Predictions.from_probabilities([1, -100, 0], [0.9, 0.3, 0.5])
    >>> run.losses.round(3).tolist(), run.rows.tolist()
    ([0.105, 0.693], [0, 2])
    """

    scores: Scores
    labels: Array  # class indices (N,), or shares (N, K) for soft labels and multilabel
    weights: Array  # (N,): all 1 unless `is_weighted`
    is_weighted: bool
    losses: Array  # (N,), in nats
    rows: Array  # (N,), ascending
    counts: Census
    skipped_rows: Array  # the numbers of the rows that do not count, ascending
    skipped_status: Array  # of their labels: one that is LABELLED lacks a score
    groups: Array | None = None  # (N,): a number that a group's rows share, in any part of the run
    extra: pa.Table | None = None  # with skipped rows; `users_columns` leaves them out
    top_class: Array | None = None  # (N,), where the scores are its confidence

    @classmethod
    def from_logits(cls, labels: Any, logits: Any, **options: Unpack[ArrayOptions]) -> Self:
        """A run from logits or log-probabilities. Each may be a list, array, frame or tensor.

        `logits` has shape (N,) for one neuron, (N, K), (batch, time, K), or PyTorch's (N, K, ...).
        It may be a Hugging Face output, or a list of batches. `labels` has a class for each row,
        or the shape of `logits` for one-hot, soft or multilabel truth.

        Scores of over 16 MB are not copied. If you then write to that array, the run refuses to
        go on, so pass a copy of a buffer that you reuse.

        Keywords:
            classes: the class of each score column, as a list or an id2label dict. Text labels
                need it, unless the scores are a frame with the classes in its headers.
            vocabulary: a language model's tokens, whose ids the labels are: a list, a dict, a
                tokenizer, or the path of a tokenizer.json, vocab.json or vocab.txt.
            class_axis: the axis of the scores that holds the classes, where shapes leave it open.
            positive: the class that a single score speaks for, or the positive one of two.
            weights: one for each row, none negative.
            group: rows that belong together, such as one patient's: a column of `extra`, a value
                for each row or each sequence, or "none". By default it is a column of ids that
                repeat, or else the sequence.
            document, position, token: the columns of `extra` that put the rows in sequences, or
                "none". By default they are found by name.
            ignore_label: rows with this label are left out. The default is -100.
            normalize: divide each row of probabilities by its sum.
            task: "multiclass" or "multilabel", for labels in the shape of the scores.
            extra: a frame of columns to slice by and to show, with a row for each row.
            name: what results call the run.
        """
        return cls.of(interpret(labels, logits, "logits", options))

    @classmethod
    def from_probabilities(
        cls, labels: Any, probabilities: Any, **options: Unpack[ArrayOptions]
    ) -> Self:
        """A run from probabilities. The shapes and keywords are those of `from_logits`."""
        return cls.of(interpret(labels, probabilities, "probabilities", options))

    @classmethod
    def from_losses(cls, losses: Any, labels: Any = None, **options: Unpack[LossOptions]) -> Self:
        """A run from each row's loss, or the log-probability of its truth, without scores.

        `losses` has shape (N,) or (batch, time), or is a list of documents or of batches that may
        differ in length. `labels` are optional, and have the same shape. Where each of their
        sequences is one longer, as a language model's `input_ids` are, its first has no loss.

        Keywords:
            tokens: each row's token as exact text, in place of `labels` or beside them.
            loss_unit: "nats", "bits", "log10", "probability" (of the truth) or "perplexity".

        `classes`, `vocabulary`, `weights`, `group`, `document`, `position`, `token`,
        `ignore_label`, `extra` and `name` are as in `from_logits`.

        >>> run = Predictions.from_losses([[None, -2.0], [-0.5]], tokens=[["A", " a"], ["a"]])
        >>> run.losses.tolist(), run.places.positions.tolist()
        ([2.0, 0.5], [1, 0])
        """
        return cls.of(interpret_losses(losses, labels, options))

    @classmethod
    def from_estimator(
        cls,
        model: Any,
        X: Any,  # noqa: N803 (scikit-learn's name)
        y: Any,
        *,
        cv: Any = None,
        groups: Any = None,
        **options: Unpack[ArrayOptions],
    ) -> Self:
        """A run from a fitted classifier, on features of shape (N, features) and labels (N,).

        A model without `predict_proba` gives its `decision_function`, read as logits.

        With `cv`, copies of the model are fitted, with the `weights` if they take any, and scored
        out of fold. It is a number of folds, a splitter, or a list of (train, test) indices. A
        row is scored by the first split that holds it out, and left out if none does. The run's
        groups go to the splitter, and a number of folds keeps each of them whole. `groups` is
        scikit-learn's name for them: of shape (N,), it goes to the splitter, and `group` defaults
        to it.

        The other keywords are those of `from_logits`.
        """
        from diagnostics.runs.from_estimator import interpret_fitted, interpret_out_of_fold

        if groups is not None:
            options.setdefault("group", groups)
        if cv is not None:
            return cls.of(interpret_out_of_fold(model, X, y, options, cv=cv, groups=groups))
        return cls.of(interpret_fitted(model, X, y, options))

    @classmethod
    def of(cls, interpreted: Interpreted) -> Self:
        """A run from arrays whose meaning is settled."""
        head, origin, given, _ = interpreted
        run = cls.score(head, origin, detached(given))
        run.census.require_rows(origin.ignore_label)
        return run

    @classmethod
    def score(cls, head: Head, origin: Origin, given: GivenRows) -> Self:
        """A run, or a part of one, from rows whose meaning is settled. None of them may be left."""
        numbers = np.arange(len(given.status)) if given.numbers is None else given.numbers
        with renumbering(numbers):
            scores, losses = score_labelled_rows(head, given)
            missing = np.isnan(losses)
            unscored = rows_of(numbers, scores.kept)[missing]
            if unscored.size:
                scores = scores.take(np.flatnonzero(~missing))
                losses = losses[~missing]
            if given.weights is None:
                weights = np.broadcast_to(1.0, len(losses))
            else:
                weights = checked_weights(given.weights, scores.kept)

        groups = None if given.groups is None else rows_of(given.groups, scores.kept)
        is_skipped = np.ones(len(numbers), bool)
        is_skipped[slice(None) if scores.kept is None else scores.kept] = False
        counts = Census(
            rows=len(losses),
            ignored=int(np.count_nonzero(given.status == IGNORED)),
            unlabelled=int(np.count_nonzero(given.status == UNLABELLED)),
            missing_scores=len(unscored),
            first_missing=Examples.of(unscored),
            weight=float(weights.sum()),
            by_group=None if groups is None else Tally.of(groups, None),
        )
        return cls(
            head=head,
            origin=origin,
            scores=scores,
            labels=rows_of(given.labels, scores.kept),
            weights=weights,
            is_weighted=given.weights is not None,
            losses=losses,
            rows=rows_of(numbers, scores.kept),
            counts=counts,
            skipped_rows=numbers[is_skipped],
            skipped_status=given.status[is_skipped],
            groups=groups,
            extra=given.extra,
            top_class=None if given.top_class is None else rows_of(given.top_class, scores.kept),
        )

    def __len__(self) -> int:
        return len(self.losses)

    @property
    def census(self) -> Census:
        """How many rows count."""
        return self.counts

    def parts(self) -> Iterator[Self]:
        """The run itself, as its one part."""
        yield self

    def whole(self, purpose: str) -> Self:
        """The run itself."""
        self.require_scored_rows()
        return self

    def add_up(self, summarise: Callable[..., T], *arguments: Any) -> T:
        """`summarise` on the one part that there is."""
        self.require_scored_rows()
        return summarise(self, *arguments)

    # Rows

    def index_of(self, row: int) -> int | None:
        """The index of the row with this number, if that row counts."""
        index = int(np.searchsorted(self.rows, row))
        if index < len(self) and self.rows[index] == row:
            return index
        return None

    def users_columns(self, ascending: Array | None = None) -> pa.Table:
        """The columns beside the labels and scores, for the rows at these indices or for all."""
        if self.extra is None:
            return pa.table({})
        offsets = self.scores.kept if ascending is None else self.scores.offsets(ascending)
        if offsets is None:
            return self.extra
        return take_rows(self.extra, offsets)

    @cached_property
    def places(self) -> Places:
        """Each row's document and its position there, in a run that `has_sequences`."""
        if self.origin.sequences is None:
            return places_in_array(self.rows, self.origin.shape)
        return places_in_table(self.users_columns(), self.rows, self.origin.sequences)

    def skips_same_rows_as(self, other: "Predictions") -> bool:
        """Whether both have as many rows, with their gaps in the same places."""
        ours, theirs = (run.scores.offsets(np.arange(len(run))) for run in (self, other))
        return bool(np.array_equal(ours, theirs))

    def weighing_only(self, is_kept: Array) -> Self:
        """The same run, with no weight on the rows outside this mask. Nothing is scored again."""
        weights = self.weights * is_kept
        counts = replace(self.counts, weight=float(weights.sum()))
        return replace(self, weights=weights, is_weighted=True, counts=counts)

    def ignoring(self, is_ignored: Array) -> Self:
        """The same run, as if the rows in this mask had the ignored label."""
        kept = np.flatnonzero(~is_ignored)
        weights = self.weights[kept]
        groups = None if self.groups is None else self.groups[kept]
        skipped_rows = np.concatenate([self.skipped_rows, self.rows[is_ignored]])
        status = np.full(len(skipped_rows), IGNORED, np.int8)
        status[: len(self.skipped_rows)] = self.skipped_status
        order = np.argsort(skipped_rows, kind="stable")
        counts = replace(
            self.counts,
            rows=len(kept),
            ignored=self.counts.ignored + len(self) - len(kept),
            weight=float(weights.sum()),
            by_group=None if groups is None else Tally.of(groups, None),
        )
        return replace(
            self,
            scores=self.scores.take(kept),
            labels=self.labels[kept],
            weights=weights,
            losses=self.losses[kept],
            rows=self.rows[kept],
            counts=counts,
            skipped_rows=skipped_rows[order],
            skipped_status=status[order],
            groups=groups,
            top_class=None if self.top_class is None else self.top_class[kept],
        )

    def mean_of(self, values: Array, among: Array | slice = slice(None)) -> Mean:
        """The mean of a value for each row, with its sampling error, over all rows or some.

        Checks take every mean here, so that none can overlook the weights or the groups.
        """
        groups = None if self.groups is None else self.groups[among]
        weights = self.weights[among] if self.is_weighted else None
        return Mean.of(values[among], weights, groups)

    # Labels

    @property
    def has_soft_labels(self) -> bool:
        """Whether some labels are shares, neither 0 nor 1."""
        return bool(self.labels.dtype.kind == "f")

    @cached_property
    def label_class(self) -> Array:
        """Each row's class: for soft labels, the likeliest one."""
        if self.labels.ndim == 1:
            return self.labels
        return np.asarray(self.labels.argmax(axis=1))

    @cached_property
    def label_mass(self) -> Array:
        """The weight that the labels put on each class, of shape (classes,)."""
        if not self.head.has_labels:
            return np.empty(0)
        return class_mass(self.labels, self.weights, len(self.classes))

    def label_share(self, column: int | Array) -> Array:
        """How much of each row's label falls on a class, or on the row's own entry of `column`."""
        if self.labels.ndim == 1:
            return np.asarray(self.labels == column)
        if np.ndim(column) == 0:
            return self.labels[:, column].copy()
        return np.asarray(self.labels[np.arange(len(self)), column])

    def label_shares(self, rows: slice, classes: Array) -> Array:
        """How much of these rows' labels falls on each of these classes: (rows, classes)."""
        labels = self.labels[rows]
        if labels.ndim == 1:
            return np.asarray(labels[:, None] == classes, float)
        return np.asarray(labels[:, classes], float)

    def one_label(self, column: int) -> "Predictions":
        """One label of a multilabel run, as a binary run."""
        name = self.classes[column]
        head = Head("binary", self.head.kind, (f"not {name}", name), one_column=True)
        labels = np.ascontiguousarray(self.labels[:, column])
        if self.has_soft_labels:
            labels = np.stack([1 - labels, labels], axis=1)
        scores = self.scores.one_sigmoid(column)
        losses = row_losses(scores, labels)
        return replace(self, head=head, scores=scores, labels=labels, losses=losses)

    def softmaxes(self) -> Iterator["Predictions"]:
        """The run itself or, for multilabel, each label as a binary run."""
        if not self.head.is_multilabel:
            return iter([self])
        return map(self.one_label, range(len(self.classes)))

    # Scores

    @cached_property
    def details(self) -> Details:
        """Each row's top class, its probability, its Brier score and its own entropy."""
        self.require_scores("What the model predicts")
        if self.top_class is None:
            return row_details(self.head, self.scores, self.labels)
        confidence = self.scores.probabilities(slice(None))[:, 0]
        unknown = np.full(len(self), np.nan)
        return Details(self.top_class, confidence, brier=unknown, entropy=unknown)

    @cached_property
    def hits(self) -> Array:
        """How right each row is, from 0 to 1: by top class, or by the labels on the right side."""
        if self.head.is_multilabel:
            return share_of_labels_right(self.scores, self.labels)
        return self.label_share(self.details.predicted)

    def clipped_losses(self) -> Array:
        """Each row's loss in nats with no probability below 2.2e-16, as scikit-learn clips."""
        if self.labels.ndim == 1:
            return np.asarray(np.minimum(self.losses, CLIPPED_LOSS))
        return clipped_share_losses(self.scores, self.labels)

    def bounded_losses(self) -> Array:
        """Each row's loss in nats, clipped only where it is infinite."""
        infinite = np.isinf(self.losses)
        if not infinite.any():
            return self.losses
        return np.where(infinite, self.clipped_losses(), self.losses)
