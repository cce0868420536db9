"""Whether a table gives each row's loss in place of scores, and in which column."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from diagnostics.errors import AmbiguousInputError, InputError, Message, Option
from diagnostics.inputs.roles.evidence import support
from diagnostics.inputs.roles.find import find_roles
from diagnostics.inputs.roles.loss_doubts import doubt_of_column, doubt_of_values, may_be_losses
from diagnostics.inputs.roles.score_columns import score_candidates
from diagnostics.inputs.roles.score_kind import as_probabilities, sums_to
from diagnostics.inputs.roles.survey import Survey
from diagnostics.tables import names, token_names
from diagnostics.tables.sample import Sample
from diagnostics.tables.selection import NO_COLUMN, Names
from diagnostics.tables.spelling import truth_value
from diagnostics.text import listing

_MOST_COMPARED = 20  # columns
_SAME_LOSS = 1e-3  # three printed decimals


def find_losses(survey: Survey) -> str | None:
    """The column of losses, or None if the table is to be read for its scores. It may ask."""
    options = survey.options
    sample = survey.sample
    if options.losses:
        return _given(survey, options.losses)
    if options.speaks_of_scores:
        return None
    named: list[str] = list(filter(token_names.is_loss, sample.columns))
    named = [name for name in named if _holds_numbers(sample, name) and may_be_losses(survey, name)]
    if not named or _has_scores(survey, named):
        return None

    # A perplexity, a count of bits or a text's mean beside a loss only says it again.
    named = [name for name in named if not token_names.is_summed(name)] or named
    named = [name for name in named if token_names.other_unit(name) is None] or named
    named = _each_once(sample, named)
    if len(named) > 1 and _may_be_runs(survey, named):
        raise AmbiguousInputError("Which column holds each row's loss?", "losses", named)
    doubts = [doubt_of_column(survey, name) for name in named]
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


def _has_scores(survey: Survey, named: Sequence[str]) -> bool:
    """Scores come first, and so does a question about them: they tell more than their losses."""
    sample = survey.sample
    truths = survey.truth_columns
    is_of_tokens = not truths and survey.has_tokens
    try:
        roles = find_roles(survey)
    except InputError as error:
        if _is_an_outcome(survey, named):
            return True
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


def _is_an_outcome(survey: Survey, named: Sequence[str]) -> bool:
    """Whether one of these sums to 1 with other columns, as `loss` does with `win` and `draw`."""
    sample = survey.sample
    groups = score_candidates(sample, list(sample.columns), [], normalize=False).best
    with_a_loss = [group for group in groups if len(group) > 1 and set(group) & set(named)]
    return any(sums_to(sample.matrix(group)) for group in with_a_loss)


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


def _may_be_runs(survey: Survey, named: Sequence[str]) -> bool:
    """Whether each could be one model's losses. `loss` beside `hearing_loss` is none of two."""
    return all(not doubt_of_values(survey, name) for name in named)
