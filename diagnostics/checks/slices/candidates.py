"""Which of the user's columns are worth searching for slices."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from diagnostics.checks.slices.dates import looks_like_dates
from diagnostics.checks.slices.features import Feature, build_feature
from diagnostics.errors import InputError
from diagnostics.maths.arrays import Array
from diagnostics.maths.blocks import in_threads
from diagnostics.runs.predictions import Predictions
from diagnostics.tables import names
from diagnostics.tables.sample import Sample

# Ids and free text: most rows have a value of their own, so they form no groups.
_MOSTLY_DISTINCT = 0.7  # distinct values for each row
_FEW_VALUES = 8  # this many may be a category, however small the table is
_WIDEST_SERIAL_RANGE = 10  # times the rows, as the run may be a sample of the numbered ones
_LONGEST_CATEGORY = 80  # characters, on average

# A column that restates the outcome would make a slice of "the rows that are wrong".
_ROWS_COMPARED = 4000
_LABELS_COMPARED = 50  # of a multilabel run, to bound the work
_MOSTLY = 0.5  # from here on, a soft label or a hit counts as a yes
_ERRORS_LEFT_BY_A_COPY = 0.03  # of those of a blind guess; a copy may have a few stray cells
_CORRELATION_OF_A_COPY = 0.97  # by rank; a copy may be rescaled and rounded
_LEAST_ROWS_TO_CORRELATE = 20  # fewer may be in the same order by chance


@dataclass(frozen=True)
class Candidates:
    """The features worth searching, and why each other column is not one."""

    features: list[Feature]
    passed_over: dict[str, str]


def find_candidates(run: Predictions) -> Candidates:
    """Sort the user's columns into features and others, keeping their order."""
    table = run.users_columns()
    if not table.num_columns:
        return Candidates([], {})
    sample = Sample(table, None)
    step = max(len(run) // _ROWS_COMPARED, 1)
    positions = np.arange(0, len(run), step)

    def feature_or_reason(name: str) -> Feature | str:
        if reason := _why_unfit(run, sample, name):
            return reason
        try:
            feature = build_feature(name, table[name], sample)
        except InputError:
            return "ambiguous dates"
        if _restates_outcome(run, feature, positions) or _restates_score(run, feature, positions):
            return "restates the label or the prediction"
        return feature

    features = []
    passed_over = {}
    outcomes = in_threads(feature_or_reason, table.column_names)
    for name, outcome in zip(table.column_names, outcomes, strict=True):
        if isinstance(outcome, Feature):
            features.append(outcome)
        else:
            passed_over[name] = outcome
    return Candidates(features, passed_over)


def _why_unfit(run: Predictions, sample: Sample, name: str) -> str | None:
    """What the column's name and its sampled cells have against it, if anything."""
    column = sample.columns[name]
    texts = sample.texts(name)
    distinct = len(set(texts))
    if name in run.origin.other_outputs or _is_named_as_output(name):
        return "a model's output"
    if sample.is_list(name) or pa.types.is_nested(column.type):
        return "lists"
    if distinct < 2 and sample.rows == len(run):  # a mere sample may have missed a rare value
        return "one value"

    is_mostly_distinct = distinct > max(_MOSTLY_DISTINCT * sample.rows, _FEW_VALUES)
    if sample.numbers(name) is not None:
        is_id = names.is_id(name) or (distinct == sample.rows and _is_serial(run, sample, name))
        return "an id" if is_mostly_distinct and is_id else None
    if looks_like_dates(column):
        return None
    mean_length = np.mean([len(text) for text in texts])
    if is_mostly_distinct or mean_length > _LONGEST_CATEGORY:
        return "an id" if names.is_id(name) else "free text or an id"
    return None


def _is_named_as_output(name: str) -> bool:
    words = names.words(name)
    if words == {"loss"}:
        return True
    if words == {"score"}:  # which may as well be a rating
        return False
    return names.has_word(name, names.OUTPUT) and names.is_plain(name)


def _is_serial(run: Predictions, sample: Sample, name: str) -> bool:
    """Whether the column's numbers could count rows."""
    if sample.has_fractions(name):
        return False
    is_dense = np.ptp(sample.matrix([name])) < _WIDEST_SERIAL_RANGE * len(run)
    return bool(is_dense) or names.is_unnamed(name)


def _restates_outcome(run: Predictions, feature: Feature, positions: Array) -> bool:
    """Whether the feature follows from the label, the prediction, or whether they agree."""
    hits = run.hits[positions]
    if run.head.is_multilabel:
        applies = run.labels[positions, :_LABELS_COMPARED] > _MOSTLY
        outcomes = [hits == 1, *applies.T]
    else:
        outcomes = [run.label_class[positions], run.details.predicted[positions], hits > _MOSTLY]
    codes = feature.codes[positions].astype(np.intp)
    return any(_determines(outcome.astype(np.intp), codes) for outcome in outcomes)


def _determines(cause: Array, effect: Array) -> bool:
    """Whether knowing `cause` leaves almost none of the errors made by guessing `effect` blind."""
    effects = effect.max() + 1
    together = pd.Series(cause * effects + effect).value_counts()
    right_by_cause = together.groupby(together.index // effects).max()
    errors = len(effect) - right_by_cause.sum()
    blind_errors = len(effect) - np.bincount(effect).max()

    causes_repeat = 2 * len(right_by_cause) < len(cause)  # one row each would determine anything
    if not causes_repeat or blind_errors == 0:
        return False
    return bool(errors <= _ERRORS_LEFT_BY_A_COPY * blind_errors)


def _restates_score(run: Predictions, feature: Feature, positions: Array) -> bool:
    """Whether the feature orders the rows as the loss does, or as a probability does."""
    if feature.is_category or len(positions) < _LEAST_ROWS_TO_CORRELATE:
        return False
    confidence = run.details.confidence[positions]
    says_class_1 = run.details.predicted[positions] == 1
    columns = {
        "feature": feature.values[positions],
        "loss": run.losses[positions],
        "confidence": confidence,
        "p": np.where(says_class_1, confidence, 1 - confidence),
    }
    correlations = pd.DataFrame(columns).rank().corr()["feature"].drop("feature")
    return bool(correlations.abs().max() > _CORRELATION_OF_A_COPY)
