"""Whether score columns hold logits, probabilities or percentages."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from diagnostics.errors import AmbiguousInputError, Option, RowError
from diagnostics.inputs.options import StatedKind
from diagnostics.maths.arrays import Array
from diagnostics.maths.links import sigmoid, softmax
from diagnostics.maths.probabilities import ROUNDING
from diagnostics.maths.scores import Kind
from diagnostics.runs.score_layout import Scale
from diagnostics.tables import names
from diagnostics.tables.sample import Sample
from diagnostics.text import quoted

_NEGATIVE = -0.01  # below what rounding explains

# Rows "sum to 1" here if most do so roughly. Scoring is strict about each of them later.
_SUM_SLACK = 0.002
_SLACK_PER_COLUMN = 0.005  # two printed decimals
_MOST_SLACK = 0.05
_SUMMING_ROWS = 0.6
_MOST_NEGATIVE_ROWS = 0.3

_NEGATIVE_ROWS_OF_LOGITS = 0.05
# A regression on 0 and 1 strays a little beyond both ends, and gives neither kind.
_STRAY = 0.2
_MOST_STRAYS_BELOW = 0.25

# Logits that are spread out, and come this close to 0 so often, would also pass it.
_FAR_BELOW_ZERO = -1.0
_NEAR_ZERO = -0.1
_ROWS_NEAR_ZERO = 8
_LOG_OF_A_HALF = -0.7  # with rounding: the least that the likelier of two classes can have

_LEAST_TOP_PERCENTAGE = 1.5  # a probability does not stray this far
_MOST_PERCENTAGE = 100.01
_UNLIKE_A_LOGIT = 20  # an unmarked column must reach this to be in percent
_LARGEST_LOG = 10  # it keeps exp finite; anything above 0 is refused anyway
_RANGES = {"log": "log-probability, which is at most 0", "percent": "percentage from 0 to 100"}


class ScoreKind(NamedTuple):
    """The kind of score, and how it is written."""

    kind: Kind
    scale: Scale = "plain"


def sums_to(values: Array, total: float = 1.0) -> bool:
    """Whether most rows of (rows, columns) sum to about the total, out of parts not negative."""
    sums = values[np.isfinite(values).all(axis=1)].sum(axis=1)
    if not sums.size:
        return False
    slack = min(_SUM_SLACK + _SLACK_PER_COLUMN * values.shape[1], _MOST_SLACK)
    close = abs(sums / total - 1) <= slack
    return bool(close.mean() > _SUMMING_ROWS and _negative_rows(values) < _MOST_NEGATIVE_ROWS)


def kind_of(sample: Sample, columns: Sequence[str], stated: StatedKind | None = None) -> ScoreKind:
    """From the user's word, the names and the values. A wrong value fails later, with its line."""
    if stated == "percentages":
        is_divided_already = sample.has_percent_signs(columns)
        return ScoreKind("probabilities", "plain" if is_divided_already else "percent")
    values = sample.matrix(columns)
    if stated == "log-probabilities":  # of all classes, they are logits too
        return ScoreKind("probabilities", "log") if values.shape[1] == 1 else ScoreKind("logits")
    kind = stated or names.named_kind(columns)
    if np.isnan(values).all():
        return ScoreKind(kind or "probabilities")
    is_log_probability = bool(names.shared_words(columns) & names.LOG_PROBABILITY)
    if values.shape[1] == 1 and is_log_probability and not stated:
        return ScoreKind("probabilities", "log")  # no logit, without the other class's
    if kind == "logits" or (kind is None and _look_like_logits(values)):
        return ScoreKind("logits")
    if _are_percentages(values, names.shared_words(columns), kind is not None):
        return ScoreKind("probabilities", "percent")
    return ScoreKind("probabilities")


def require_clear_scale(sample: Sample, column: str, predicted: str | None) -> None:
    """Ask about a single score whose values fit two scales. `predicted` is a column of labels."""
    values = sample.matrix([column])
    seen = values[~np.isnan(values)]
    predicts_both = predicted is not None and len(sample.labels(predicted)) == 2
    may_be_logarithms = _end_at_zero(seen) or (predicts_both and _are_logs_of_the_likelier(seen))
    says_kind = names.named_kind([column]) or names.has_word(column, names.LOG_PROBABILITY)
    if not says_kind and may_be_logarithms:
        question = f"{quoted(column)} comes close to 0, but never passes it."
        question += " Does it hold logits, or the logarithms of probabilities?"
        raise AmbiguousInputError(question, "kind", ["log-probabilities", "logits"])

    # Small percentages look like probabilities, and people name both `prob_pct`.
    has_signs = sample.has_percent_signs([column])
    is_named_percent = names.has_word(column, names.PERCENT) and not has_signs
    if is_named_percent and not (values > _LEAST_TOP_PERCENTAGE).any():
        question = f"{quoted(column)} is named like percentages, but all are small."
        question += " Does 1 stand for a certainty, or for 1%?"
        raise AmbiguousInputError(question, "kind", ["probabilities", "percentages"])


def _end_at_zero(values: Array) -> bool:
    if not values.size or values.max() > 0 or values.min() > _FAR_BELOW_ZERO:
        return False
    return bool(np.count_nonzero(values > _NEAR_ZERO) >= _ROWS_NEAR_ZERO)


def _are_logs_of_the_likelier(values: Array) -> bool:
    return bool(values.size and _LOG_OF_A_HALF <= values.min() < 0 and values.max() <= 0)


def unscaled(values: Array, scale: Scale) -> Array:
    """Percentages and log-probabilities as probabilities."""
    if scale == "log":
        return np.asarray(np.exp(np.minimum(values, _LARGEST_LOG)))
    if scale == "percent":
        return values / 100
    return values


def require_within_scale(values: Array, scale: Scale, is_scored: Array) -> None:
    """Refuse a value as it is written. Once it is unscaled, nobody would find it in the file."""
    if scale == "plain":
        return
    p = unscaled(values, scale)
    outside = ((p < -ROUNDING) | (p > 1 + ROUNDING)) & is_scored[:, None]
    if not outside.any():
        return
    row, column = np.argwhere(outside)[0].tolist()
    problem = f"{values[row, column]:.6g} is not a {_RANGES[scale]}. Correct it, or "
    raise RowError(row, column, problem, "if these are logits, set ", Option("kind", "logits"), ".")


def as_probabilities(
    sample: Sample, columns: Sequence[str], stated: StatedKind | None = None
) -> Array:
    """The sampled scores of these columns as probabilities, of shape (rows, width)."""
    kind, scale = kind_of(sample, columns, stated)
    values = sample.matrix(columns)
    if kind == "probabilities":
        return unscaled(values, scale)
    if values.shape[1] == 1:
        return sigmoid(values)
    with np.errstate(all="ignore"):
        return softmax(values)


def _negative_rows(values: Array) -> float:
    return float((values < _NEGATIVE).any(axis=1).mean())


def _look_like_logits(values: Array) -> bool:
    if _negative_rows(values) <= _NEGATIVE_ROWS_OF_LOGITS:
        return False
    seen = values[~np.isnan(values)]
    hardly_below = seen.min() > -_STRAY and np.mean(seen < 0) < _MOST_STRAYS_BELOW
    ends_near_one = seen.max() > 0.5 and seen.max() < 1 + _STRAY
    return not (hardly_below and ends_near_one)


def _are_percentages(values: Array, words: frozenset[str], said_probabilities: bool) -> bool:
    seen = values[~np.isnan(values)]
    if seen.max() <= _LEAST_TOP_PERCENTAGE or seen.max() > _MOST_PERCENTAGE:
        return False
    if words & names.PERCENT:
        return True
    if values.shape[1] > 1:
        return sums_to(values, 100)
    is_named = said_probabilities or "confidence" in words
    mostly_above_one = np.median(seen) > 1
    return bool(is_named and mostly_above_one and seen.max() > _UNLIKE_A_LOGIT)
