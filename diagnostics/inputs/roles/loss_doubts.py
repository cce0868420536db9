"""Why a column that is named like a loss may be none: money, sums over a text, or a log."""

import numpy as np

from diagnostics.errors import Message
from diagnostics.inputs.roles.evidence import is_unlike_a_loss
from diagnostics.inputs.roles.survey import Survey
from diagnostics.maths.arrays import Array, has_fractions
from diagnostics.tables import names, token_names
from diagnostics.tables.ids import are_shuffled_ids
from diagnostics.tables.sample import Sample
from diagnostics.text import quoted

_MOST_USUAL_LOSS = 20.0  # nats: guessing among a million classes costs 14
_OF_MONEY = names.word_set("claim claims premium policy insured profit revenue amount paid")
_OF_A_SAMPLE = names.word_set("text sentence prompt image sample example")
_OF_A_LOG = names.word_set("step steps epoch epochs iter iteration batch lr time timestamp")
# Rows' losses differ widely, and each has nothing to do with the last. Neither holds in a log.
_LEAST_SPREAD = 0.5  # of the mean
_LEAST_JUMP = 1.2  # standard deviations, from one row to the next: chance gives 1.41
_SMOOTH = 0.5  # below this, even ids do not rule out a log
_LEAST_ROWS_TO_TELL = 30


def may_be_losses(survey: Survey, name: str) -> bool:
    """Neither the name nor the values of `capital_loss` speak for it."""
    if token_names.is_plain_loss(name) or not token_names.is_everyday_loss(name):
        return True
    values = _finite(survey.sample, name)
    return not (_are_whole(values) or np.median(np.append(values, 0)) > _MOST_USUAL_LOSS)


def doubt_of_column(survey: Survey, name: str) -> str:
    """Why the name alone does not settle that these are losses. Empty, if it does."""
    is_a_models = survey.has_tokens and not token_names.is_summed(name)  # gpt2_logprob
    if not (token_names.is_plain_loss(name) or is_a_models):
        return "Its name says more than that."
    return doubt_of_values(survey, name)


def doubt_of_values(survey: Survey, name: str) -> str:
    """As `doubt_of_column`, for all but the name's other words."""
    sample = survey.sample
    header = list(sample.columns)
    values = _finite(sample, name)
    usual = float(np.median(values)) if values.size else 0.0
    has_tokens = survey.has_tokens or len(survey.shape) > 1
    is_a_log_probability = token_names.is_log_probability(name)
    lengths = [own for own in header if token_names.is_length(own) and sample.is_scalar(own)]

    if is_a_log_probability and usual > 0:
        return "It is named like log-probabilities, but those are never above 0."
    if abs(usual) > _MOST_USUAL_LOSS and token_names.other_unit(name) is None:
        return f"At about {usual:.3g}, its values may be sums over a text, or no entropy at all."
    if lengths and not has_tokens and survey.options.weight is None:
        return Message(
            f"Beside {quoted(lengths[0])}, it may be a sum or a mean over a text. For the loss per "
            "token, give means and weight them by that column."
        )
    if has_tokens:
        return ""
    if token_names.is_everyday_loss(name) and _may_be_a_feature(survey, name, values):
        return "It may as well be another kind of loss, such as one of money."
    if not is_a_log_probability and _may_be_a_log(survey, values):
        return "It may as well be a training log, with a loss for each step."
    return ""


def _finite(sample: Sample, name: str) -> Array:
    values = sample.matrix([name])[:, 0]
    return np.asarray(values[np.isfinite(values)])


def _are_whole(values: Array) -> bool:
    return values.size > 0 and not has_fractions(values)


def _may_be_a_feature(survey: Survey, name: str, values: Array) -> bool:
    sample = survey.sample
    speaks_of_money = any(names.has_word(other, _OF_MONEY) for other in sample.columns)
    if _are_whole(values) or speaks_of_money or np.median(np.append(values, 0)) < 0:
        return True
    if values.size and values.mean() > _MOST_USUAL_LOSS:  # most customers may have lost nothing
        return True
    others = [other for other in sample.columns if not token_names.is_loss(other)]
    features = [other for other in others if sample.is_scalar(other) and not _is_bookkeeping(other)]
    truths = survey.truth_columns
    label = max(truths, key=names.truth_rank, default="")
    if names.truth_rank(label) < names.TruthRank.EXACT:
        return bool(features)
    features = [other for other in features if other not in truths]
    return not sample.is_list(label) and is_unlike_a_loss(sample, label, name, features)


def _is_bookkeeping(name: str) -> bool:
    """Whether a column of numbers only tells the rows apart, or weighs them."""
    tests = (names.is_id, names.is_unnamed, names.is_weight, names.is_group)
    if any(test(name) for test in tests) or names.has_word(name, _OF_A_LOG | {"weight", "fold"}):
        return True
    return token_names.is_document(name) or token_names.is_position(name)


def _may_be_a_log(survey: Survey, values: Array) -> bool:
    sample = survey.sample
    if survey.truth_columns:
        return False
    has_steps = any(names.has_word(name, _OF_A_LOG) for name in sample.columns)
    has_subjects = any(_names_a_sample(name, or_any_row=not has_steps) for name in sample.columns)
    has_subjects = has_subjects or _has_shuffled_index(sample)
    if len(values) < _LEAST_ROWS_TO_TELL:
        return not has_subjects
    jumps = np.diff(values)
    if has_subjects:
        is_sorted = not has_steps and ((jumps <= 0).all() or (jumps >= 0).all())
        return bool(jumps.std() < _SMOOTH * values.std()) and not is_sorted
    is_wide = values.std() > _LEAST_SPREAD * abs(values.mean())
    return not (is_wide and jumps.std() > _LEAST_JUMP * values.std())


def _has_shuffled_index(sample: Sample) -> bool:
    """Sorting rows by their loss leaves pandas' index so."""
    unnamed = filter(names.is_unnamed, sample.columns)
    return any(are_shuffled_ids(sample.matrix([name])[:, 0]) for name in unnamed)


def _names_a_sample(name: str, *, or_any_row: bool) -> bool:
    """A bare `id` may be that of a log's row too."""
    if names.has_word(name, _OF_A_SAMPLE) or names.is_individual(name):
        return True
    is_an_id = names.is_id(name) and name != "index" and not names.has_word(name, {"run"})
    return or_any_row and is_an_id
