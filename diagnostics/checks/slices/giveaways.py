"""Columns that hold the outcome or the model's own output.

A column that gives the label away would make a slice of "the rows that are positive", in which any
model is far off. A feature in whose slice the model is very wrong looks much the same, so the rules
here ask for what a feature seldom has: outcomes with next to no exception.
"""

import math

import numpy as np
import pandas as pd

from diagnostics.checks.slices.features import Feature
from diagnostics.checks.slices.rates import independent_rows
from diagnostics.maths.arrays import Array, largest, some_indices
from diagnostics.runs.details import THRESHOLD
from diagnostics.runs.predictions import Predictions

GIVES_LABEL_AWAY = "gives the label away"
RESTATES_ERROR = "restates the model's error"
RESTATES_OUTPUT = "restates a model's output"
GIVEAWAYS = (GIVES_LABEL_AWAY, RESTATES_ERROR, RESTATES_OUTPUT)

_ROWS_COMPARED = 3000
_ROWS_OF_A_CLASS = 1000  # a rare class gets rows of its own, or a sample might hold none
_CLASSES_COMPARED = 10  # the commonest ones, to bound the work

# These are shares of the errors of a blind guess.
_ERRORS_LEFT_BY_A_COPY = 0.03  # a copy may have a few stray cells
_ERRORS_LEFT_BY_A_COPY_OF_HITS = 0.003  # a good model that is broken at one site leaves more
_ERRORS_LEFT_BY_A_LEAK = 0.1  # a bin's edge need not fall where the label changes
_SHARE_OF_MODELS_ERRORS = 0.25  # a feature that tells the label is no leak if the model can too
_ROWS_FOR_EACH_VALUE = 10  # with fewer, a column's values determine anything

# A cell that is filled, or blank, for one class alone.
_LEAST_EXPECTED_EXCEPTIONS = 10  # with fewer, there may be none by chance
_MOST_EXCEPTIONS = 0.02  # of the expected ones
_LEAST_SHARE_OF_CLASS = 0.15  # fewer rows may well be a slice in which the model is very wrong

_CORRELATION_OF_A_COPY = 0.97  # by rank; a copy may be rescaled and rounded
_LEAST_ROWS_TO_CORRELATE = 20  # fewer may be in the same order by chance


class LossGiveaways:
    """Compares features with some of a run's losses, and with their labels if there are any."""

    def __init__(self, run: Predictions) -> None:
        self._run = run
        self._indices = some_indices(len(run), _ROWS_COMPARED)
        self._labels = run.label_class[self._indices]
        self._loss_ranks = _ranks(run.losses[self._indices, None])

    def reason(self, feature: Feature) -> str | None:
        """One of `GIVEAWAYS`, if the feature is one."""
        codes = feature.codes[self._indices].astype(np.intp)
        if _errors_left(self._labels, codes) <= _ERRORS_LEFT_BY_A_COPY:
            return GIVES_LABEL_AWAY
        if self._correlates(feature, self._loss_ranks):
            return RESTATES_ERROR
        return None

    def _correlates(self, feature: Feature, ranks: Array) -> bool:
        """Whether the feature orders the rows as one of these columns does, or in reverse."""
        if feature.is_category:
            return False
        values = feature.values[self._indices]
        is_filled = ~np.isnan(values)
        if is_filled.sum() < _LEAST_ROWS_TO_CORRELATE:
            return False
        own = _standardised(_ranks(values[is_filled, None]))
        correlations = (own * _standardised(ranks[is_filled])).mean(axis=0)
        return bool(np.abs(correlations).max() > _CORRELATION_OF_A_COPY)


class Giveaways(LossGiveaways):
    """Compares features with some of a run's labels and outputs."""

    def __init__(self, run: Predictions) -> None:
        super().__init__(run)
        columns = [1]
        if not run.head.is_binary:
            columns = largest(run.label_mass, _CLASSES_COMPARED).tolist()
        self._independent_rows = independent_rows(run)

        indices = self._indices
        of_classes = [_balanced_indices(run, column) for column in columns]
        needed = np.unique(np.concatenate([indices, *of_classes]))
        p_needed = run.scores.take(needed).probabilities_of(columns)
        self._classes = []
        for column, own, p_class in zip(columns, of_classes, p_needed.T, strict=True):
            self._classes.append(_OneClass(run, column, own, p_class[np.searchsorted(needed, own)]))

        p = p_needed[np.searchsorted(needed, indices)]
        truth = np.stack([run.label_share(column)[indices] for column in columns], axis=1)
        confidence = run.details.confidence[indices]
        self._predicted = run.details.predicted[indices]
        self._is_right = run.hits[indices] > THRESHOLD
        if run.head.is_multilabel:
            self._is_right = run.hits[indices] == 1
        self._output_ranks = _ranks(np.column_stack([p, confidence]))
        self._error_ranks = _ranks(np.column_stack([truth - p, run.losses[indices]]))

        # Ties are shuffled, or a sorted table would look as if it were in the scores' order.
        shuffled = np.random.default_rng(0).permutation(len(indices))
        orders = np.argsort(self._output_ranks[shuffled], axis=0, kind="stable")
        self._output_orders = shuffled[orders].T

    def reason(self, feature: Feature) -> str | None:
        """One of `GIVEAWAYS`, if the feature is one."""
        codes = feature.codes[self._indices].astype(np.intp)
        is_copy = _errors_left(self._labels, codes) <= _ERRORS_LEFT_BY_A_COPY
        if is_copy and not self._run.head.is_multilabel:
            return GIVES_LABEL_AWAY
        if _errors_left(self._is_right.astype(np.intp), codes) <= _ERRORS_LEFT_BY_A_COPY_OF_HITS:
            return RESTATES_ERROR
        if self._correlates(feature, self._output_ranks) or self._follows_output(codes):
            return RESTATES_OUTPUT
        if self._correlates(feature, self._error_ranks):
            return RESTATES_ERROR
        # Patients may each have one outcome, and the search allows for that.
        is_group_column = feature.name == self._run.origin.group
        if not is_group_column and any(each.is_told_by(feature) for each in self._classes):
            return GIVES_LABEL_AWAY
        return None

    def _follows_output(self, codes: Array) -> bool:
        """Whether it is the predicted class, or a band of a probability such as "high risk"."""
        if _errors_left(self._predicted, codes) <= _ERRORS_LEFT_BY_A_COPY:
            return True
        counts = np.bincount(codes)
        levels = np.count_nonzero(counts)
        changes_by_chance = len(codes) - (counts**2).sum() / len(codes)
        if min(changes_by_chance, self._independent_rows) < _ROWS_FOR_EACH_VALUE * levels:
            return False
        # A feature may well have a value at which the model falls back on one fixed output.
        is_fixed = pd.Series(self._output_ranks[:, 0]).groupby(codes).nunique() == 1
        if is_fixed.any():
            return False
        changes = np.count_nonzero(np.diff(codes[self._output_orders]), axis=1).min()
        return bool(changes - (levels - 1) <= _ERRORS_LEFT_BY_A_COPY * changes_by_chance)


class _OneClass:
    """Some rows that have a class and some that lack it, each weighted to stand for its side."""

    def __init__(self, run: Predictions, column: int, indices: Array, p: Array) -> None:
        has_class = run.label_share(column) > THRESHOLD
        self._indices = indices
        self._has_class = has_class[self._indices]
        rows_for_each = np.maximum(np.bincount(has_class, minlength=2) / _ROWS_OF_A_CLASS, 1)
        self._weights = np.take(rows_for_each, self._has_class.astype(np.intp))
        self._p = p
        self._independent_rows = independent_rows(run)
        self._least_expected = _LEAST_EXPECTED_EXCEPTIONS * len(run) / self._independent_rows
        self._is_a_side_of_two = not run.head.is_multiclass

    def is_told_by(self, feature: Feature) -> bool:
        """Whether the feature gives away which rows have the class."""
        codes = feature.codes[self._indices].astype(np.intp)
        if self._is_a_side_of_two:
            is_copy = _errors_left(self._has_class.astype(np.intp), codes) <= _ERRORS_LEFT_BY_A_COPY
            if is_copy:
                return True
        if not feature.is_category:
            codes = self._bins(feature.values[self._indices])
        is_blank = feature.is_blank(self._indices)
        return self._is_determined(codes) or self._is_pure(is_blank) or self._is_pure(~is_blank)

    def _bins(self, values: Array) -> Array:
        """Equal bins of these rows, which are finer than the feature's where a rare class lies."""
        rows = min(len(values), self._independent_rows)
        step = math.ceil(len(values) * 2 * _ROWS_FOR_EACH_VALUE / rows)
        return np.searchsorted(np.sort(values)[step::step], values, side="right")

    def _is_determined(self, codes: Array) -> bool:
        """Whether the codes tell the class nearly always, and far better than the model does."""
        with_class = np.bincount(codes, self._weights * self._has_class)
        without = np.bincount(codes, self._weights * ~self._has_class)
        rows = min(len(codes), self._independent_rows)
        if rows < _ROWS_FOR_EACH_VALUE * np.count_nonzero(with_class + without):
            return False
        errors = np.minimum(with_class, without).sum()
        blind_errors = min(with_class.sum(), without.sum())
        models_errors = self._weights[(self._p > THRESHOLD) != self._has_class].sum()
        is_nearly_right = errors < _ERRORS_LEFT_BY_A_LEAK * blind_errors
        beats_model = errors < _SHARE_OF_MODELS_ERRORS * models_errors
        return bool(is_nearly_right and beats_model and models_errors >= self._least_expected)

    def _is_pure(self, among: Array) -> bool:
        """Whether these rows all have the class or all lack it, against the odds."""
        for on_side, p in ((self._has_class, self._p), (~self._has_class, 1 - self._p)):
            exceptions = self._weights[among & ~on_side].sum()
            by_model = (self._weights * (1 - p))[among].sum()
            by_prior = self._weights[among].sum() * np.average(~on_side, weights=self._weights)
            expected = min(by_model, by_prior)
            is_surprising = expected >= self._least_expected
            is_common = (among & on_side).sum() >= _LEAST_SHARE_OF_CLASS * on_side.sum()
            if is_surprising and is_common and exceptions <= _MOST_EXCEPTIONS * expected:
                return True
        return False


def _balanced_indices(run: Predictions, column: int) -> Array:
    """Of as many rows with the class as without, as far as there are so many."""
    has_class = run.label_share(column) > THRESHOLD
    sides = [np.flatnonzero(~has_class), np.flatnonzero(has_class)]
    return np.concatenate([side[some_indices(len(side), _ROWS_OF_A_CLASS)] for side in sides])


def _ranks(columns: Array) -> Array:
    return np.asarray(pd.DataFrame(columns).rank())


def _standardised(columns: Array) -> Array:
    """A constant column becomes 0."""
    spreads = columns.std(axis=0)
    return np.asarray((columns - columns.mean(axis=0)) / np.where(spreads > 0, spreads, 1))


def _errors_left(cause: Array, effect: Array) -> float:
    """The share of the errors made by guessing `effect` blind that knowing `cause` leaves."""
    effects = effect.max() + 1
    pairs, counts = np.unique(cause * effects + effect, return_counts=True)
    _, starts = np.unique(pairs // effects, return_index=True)
    errors = len(effect) - np.maximum.reduceat(counts, starts).sum()
    blind_errors = len(effect) - np.bincount(effect).max()

    causes_repeat = 2 * len(starts) < len(cause)  # one row each would determine anything
    if not causes_repeat or blind_errors == 0:
        return 1.0
    return float(errors / blind_errors)
