"""Which of the user's columns are worth searching for slices."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from diagnostics.checks.slices.amounts import looks_like_amounts
from diagnostics.checks.slices.dates import looks_like_dates
from diagnostics.checks.slices.features import Feature, build_feature
from diagnostics.checks.slices.giveaways import RESTATES_OUTPUT, Giveaways, LossGiveaways
from diagnostics.errors import InputError
from diagnostics.maths.blocks import in_threads
from diagnostics.runs.predictions import Predictions
from diagnostics.tables import names
from diagnostics.tables.sample import Sample

# Ids and free text: most rows have a value of their own, so they form no slices.
_MOSTLY_DISTINCT = 0.7  # distinct values for each row
_FEW_VALUES = 8  # this many may be a category, however small the table is
_WIDEST_COUNT = 1.1  # times the rows: numbers that count the rows leave few gaps
_LONGEST_CATEGORY = 80  # characters, on average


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
    giveaways = Giveaways(run) if run.head.has_scores else LossGiveaways(run)

    def feature_or_reason(name: str) -> Feature | str:
        if reason := _why_unfit(run, sample, name):
            return reason
        try:
            feature = build_feature(run, name, table[name], sample)
        except InputError:
            return "ambiguous dates"
        return giveaways.reason(feature) or feature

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
        return RESTATES_OUTPUT
    if sample.is_list(name) or pa.types.is_nested(column.type):
        return "lists"
    if distinct < 2 and sample.rows == len(run):  # a mere sample may have missed a rare value
        return "one value"

    is_mostly_distinct = distinct > max(_MOSTLY_DISTINCT * sample.rows, _FEW_VALUES)
    if looks_like_dates(column) or (looks_like_amounts(column) and not names.is_id(name)):
        return None
    if sample.numbers(name) is not None:
        return "an id" if is_mostly_distinct and _is_id(run, sample, name) else None
    mean_length = np.mean([len(text) for text in texts])
    if is_mostly_distinct or mean_length > _LONGEST_CATEGORY:
        return "an id" if names.is_id(name) else "free text or an id"
    return None


def _is_named_as_output(name: str) -> bool:
    if names.words(name) == {"score"}:  # which may as well be a rating
        return False
    return names.has_word(name, names.OUTPUT) and names.is_plain(name)


def _is_id(run: Predictions, sample: Sample, name: str) -> bool:
    """Whether a column of mostly distinct numbers tells rows apart, and measures nothing."""
    if sample.has_fractions(name):
        return False
    if names.is_id(name) or names.is_unnamed(name):
        return True
    is_distinct = sample.count_distinct(name) == sample.rows
    numbered_rows = len(run) + run.census.skipped
    return is_distinct and bool(np.ptp(sample.matrix([name])) < _WIDEST_COUNT * numbered_rows)
