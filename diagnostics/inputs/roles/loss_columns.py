"""Whether a table gives each row's loss in place of scores, and in which column."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from diagnostics.errors import AmbiguousInputError, InputError, Message, Option
from diagnostics.inputs.roles.evidence import support
from diagnostics.inputs.roles.find import find_roles
from diagnostics.inputs.roles.score_columns import score_candidates
from diagnostics.inputs.roles.score_kind import as_probabilities
from diagnostics.inputs.roles.survey import Survey
from diagnostics.maths.arrays import Array
from diagnostics.runs.sequence_columns import token_column
from diagnostics.tables import names, token_names
from diagnostics.tables.ids import are_shuffled_ids
from diagnostics.tables.sample import Sample
from diagnostics.tables.selection import NO_COLUMN, Names
from diagnostics.tables.spelling import truth_value
from diagnostics.text import listing, quoted

_MOST_USUAL_LOSS = 20.0  # nats: guessing among a million classes costs 14
_MOST_COMPARED = 20  # columns
_SAME_LOSS = 1e-3  # three printed decimals
_OF_MONEY = names.word_set("claim claims premium policy insured profit revenue amount paid")
_OF_A_SAMPLE = names.word_set("text sentence prompt image sample example")
_OF_A_LOG = names.word_set("step steps epoch epochs iter iteration batch lr time timestamp")
# Rows' losses differ widely, and each has nothing to do with the last. Neither holds in a log.
_LEAST_SPREAD = 0.5  # of the mean
_LEAST_JUMP = 1.2  # standard deviations, from one row to the next: chance gives 1.41
_SMOOTH = 0.5  # below this, even ids do not rule out a log
_LEAST_ROWS_TO_TELL = 30


def find_losses(survey: Survey) -> str | None:
    """The column of losses, or None if the table is to be read for its scores. It may ask."""
    options = survey.options
    sample = survey.sample
    if options.losses:
        return _given(survey, options.losses)
    if options.speaks_of_scores:
        return None
    named: list[str] = list(filter(token_names.is_loss, sample.columns))
    named = [name for name in named if _holds_numbers(sample, name) and _may_be(survey, name)]
    if not named or _has_scores(survey, named):
        return None

    # A perplexity, a count of bits or a text's mean beside a loss only says it again.
    named = [name for name in named if not token_names.is_summed(name)] or named
    named = [name for name in named if token_names.other_unit(name) is None] or named
    named = _each_once(sample, named)
    if len(named) > 1 and _may_be_runs(survey, named):
        raise AmbiguousInputError("Which column holds each row's loss?", "losses", named)
    doubts = [_doubt(survey, name) for name in named]
    if doubts.count("") == 1:
        return named[doubts.index("")]
    question = f"It has no scores. Does {listing(named)} hold each row's cross entropy?"
    raise LossInDoubtError(f"{question} {doubts[0]}".strip(), "losses", named, _if_not())


def losses_instead(survey: Survey) -> Message:
    """For scores that cannot be used or give no loss: the column that would do, if there is one."""
    named = list(filter(token_names.is_plain_loss, survey.sample.columns))
    if not named or not survey.sample.is_scalar(named[0]):
        return Message()
    return Message(" For each row's loss alone, set ", Option("losses", named[0]), ".")


class LossInDoubtError(AmbiguousInputError):
    """A column may hold no losses at all, so taking every candidate is no answer."""

    is_about_models = False


def _if_not() -> Message:
    return Message(
        " If not, name the scores with ",
        Option("scores"),
        " or, for a table of features, use ",
        Option("model"),
        " or ",
        Option("fit"),
        ".",
    )


def _given(survey: Survey, given: Names) -> str | None:
    options = survey.options
    if given in NO_COLUMN:
        return None
    if options.speaks_of_scores:
        raise InputError(
            Option("losses"),
            " takes the place of scores, so leave out ",
            Option(options.speaks_of_scores),
            ".",
        )
    named = survey.sample.resolve(given, "losses")
    if len(named) > 1:
        raise AmbiguousInputError("Each of these is a run. Which is to be read?", "losses", named)
    return named[0]


def _holds_numbers(sample: Sample, name: str) -> bool:
    """An empty column counts: it is what a model that diverged leaves."""
    return sample.is_scalar(name) or not sample.labels(name)


def _may_be(survey: Survey, name: str) -> bool:
    """Neither the name nor the values of `capital_loss` speak for it."""
    if token_names.is_plain_loss(name) or not token_names.is_everyday_loss(name):
        return True
    values = _finite(survey.sample, name)
    return not (_are_whole(values) or np.median(np.append(values, 0)) > _MOST_USUAL_LOSS)


def _finite(sample: Sample, name: str) -> Array:
    values = sample.matrix([name])[:, 0]
    return np.asarray(values[np.isfinite(values)])


def _are_whole(values: Array) -> bool:
    return values.size > 0 and np.array_equal(values, np.round(values))


def _each_once(sample: Sample, named: Sequence[str]) -> list[str]:
    """Without those that repeat another, as `nll` does `logprob`. A plain name comes first."""
    sizes = {name: abs(sample.matrix([name])) for name in named[:_MOST_COMPARED]}
    kept: list[str] = []
    for name in sorted(sizes, key=token_names.is_plain_loss, reverse=True):
        are_alike = partial(np.allclose, sizes[name], rtol=0, atol=_SAME_LOSS, equal_nan=True)
        is_said_again = token_names.is_plain_loss(name) and any(are_alike(sizes[n]) for n in kept)
        if not is_said_again:
            kept.append(name)
    return [name for name in named if name in kept or name not in sizes]


def truth_columns(survey: Survey) -> list[str]:
    """The columns that are given as the labels, or else those that are named so."""
    if survey.has_no_labels:
        return []
    given = survey.sample.resolve(survey.options.label, "label")
    named = [n for n in survey.label_candidates if names.truth_rank(n) >= names.TruthRank.EVERYDAY]
    return given or named or list(survey.from_labels_file)


def _has_scores(survey: Survey, named: Sequence[str]) -> bool:
    """Scores come first, and so does a question about them: they tell more than their losses."""
    sample = survey.sample
    truths = truth_columns(survey)
    is_of_tokens = not truths and _token(survey) is not None
    try:
        roles = find_roles(survey)
    except InputError as error:
        has_labels = bool(truths) or isinstance(error, AmbiguousInputError)
        return has_labels and not is_of_tokens and _may_have_scores(survey, named, truths)

    classes = sample.labels(roles.labels[0])
    if roles.width > 1:
        are_models = len(roles.scores) > 1 and not truths and set(roles.scores) <= set(named)
        return not are_models and (not is_of_tokens or roles.width >= len(classes))
    if is_of_tokens:
        return False
    score = roles.scores[0]
    if score.casefold() in map(str.casefold, classes):  # as in win or loss
        return True
    # Any column of two values passes for labels, such as the source of a text.
    has_labels = bool(truths) or all(truth_value(name) is not None for name in classes)
    is_of_no_class = len(classes) > 2 and roles.predicted is None and names.is_plain(score)
    if is_of_no_class and survey.options.positive is None:
        return False
    if score not in named:
        return has_labels or names.is_plain(score) or names.named_kind([score]) is not None
    is_of_one_class = (has_labels and len(classes) <= 2) or roles.predicted is not None
    names_a_class = not token_names.is_plain_loss(score)
    return token_names.is_log_probability(score) and (is_of_one_class or names_a_class)


def _may_have_scores(survey: Survey, named: Sequence[str], truths: Sequence[str]) -> bool:
    sample = survey.sample
    free = [name for name in sample.columns if name not in truths]
    for group in score_candidates(sample, free, truths, survey.options.normalize).best:
        if len(group) > 1 and (truths or not set(group) <= set(named)):
            return True
        if group[0] in named:
            continue
        p = as_probabilities(sample, group)
        goes_with_truth = any(support(sample, truth, p).related for truth in truths[:1])
        if goes_with_truth or names.has_word(group[0], names.OUTPUT):  # a model may be named xgb
            return True
    return False


def _token(survey: Survey) -> str | None:
    return token_column(survey.sample, survey.options.sequences, ())


def _may_be_runs(survey: Survey, named: Sequence[str]) -> bool:
    """Whether each could be one model's losses. `loss` beside `hearing_loss` is none of two."""
    return all(not _doubt_of_values(survey, name) for name in named)


def _doubt(survey: Survey, name: str) -> str:
    """Why the name alone does not settle that these are losses. Empty, if it does."""
    is_a_models = _token(survey) is not None and not token_names.is_summed(name)  # gpt2_logprob
    if not (token_names.is_plain_loss(name) or is_a_models):
        return "Its name says more than that."
    return _doubt_of_values(survey, name)


def _doubt_of_values(survey: Survey, name: str) -> str:
    sample = survey.sample
    header = list(sample.columns)
    values = _finite(sample, name)
    usual = float(np.median(values)) if values.size else 0.0
    has_tokens = _token(survey) is not None or len(survey.shape) > 1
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


def _may_be_a_feature(survey: Survey, name: str, values: Array) -> bool:
    sample = survey.sample
    speaks_of_money = any(names.has_word(other, _OF_MONEY) for other in sample.columns)
    if _are_whole(values) or speaks_of_money or np.median(np.append(values, 0)) < 0:
        return True
    if any(names.truth_rank(other) >= names.TruthRank.EXACT for other in truth_columns(survey)):
        return False
    others = [other for other in sample.columns if not token_names.is_loss(other)]
    return any(sample.is_scalar(other) and not _is_bookkeeping(other) for other in others)


def _is_bookkeeping(name: str) -> bool:
    """Whether a column of numbers only tells the rows apart, or weighs them."""
    tests = (names.is_id, names.is_unnamed, names.is_weight, names.is_group)
    if any(test(name) for test in tests) or names.has_word(name, _OF_A_LOG | {"weight", "fold"}):
        return True
    return token_names.is_document(name) or token_names.is_position(name)


def _may_be_a_log(survey: Survey, values: Array) -> bool:
    sample = survey.sample
    if truth_columns(survey):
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
