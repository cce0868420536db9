"""From the roles to a plan: what the labels and the scores mean."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from diagnostics.errors import InputError, Option
from diagnostics.inputs.roles.description import describe
from diagnostics.inputs.roles.layout import score_layout
from diagnostics.inputs.roles.one_score import settle_one_score
from diagnostics.inputs.roles.plan import Plan
from diagnostics.inputs.roles.score_kind import as_probabilities, kind_of, sums_to, unscaled
from diagnostics.inputs.roles.survey import Columns, Counted, Roles, Survey
from diagnostics.runs import meaning
from diagnostics.runs.choices import ScoreColumns
from diagnostics.runs.guesses import confirm
from diagnostics.runs.labels import UNLABELLED
from diagnostics.runs.meaning import Meaning
from diagnostics.runs.run import Origin
from diagnostics.runs.tokens.ids import fits, misfit
from diagnostics.tables import cells
from diagnostics.tables.lists import list_members
from diagnostics.text import counted, listing, quoted

_STRAYS = 0.02  # of the rows: in a multilabel task, more have several labels or none
_HOPELESS_CLASSES = 100  # beside one score, so many are refused; counting them all would be slow


def columns_to_count(survey: Survey, roles: Roles) -> list[str]:
    """The columns whose values over all rows `settle` needs."""
    label = roles.labels[0]
    if _lists_labels(survey, roles) or _is_matrix(survey, roles):
        return []
    some = survey.sample.labels(label)
    if meaning.are_soft(some, _score_columns(survey, roles), survey.choices):
        return []
    if roles.predicted is not None:
        return list(dict.fromkeys([label, roles.predicted]))
    if roles.width == 1 and len(some) > _HOPELESS_CLASSES:
        return []
    return [label]


def settle(survey: Survey, roles: Roles, all_values: Counted) -> Plan:
    """The plan for a table with these roles. `all_values` holds the `columns_to_count`."""
    as_surveyed = survey
    survey = _without_stray_vocabulary(survey, roles)
    scores = _score_columns(survey, roles)
    label = roles.labels[0]
    values = all_values.get(label) or survey.sample.labels(label)
    predicted = None
    if _lists_labels(survey, roles):
        _require_multilabel(survey, roles)
        settled = meaning.of_label_lists(scores, survey.choices)
    elif _is_matrix(survey, roles):
        settled = _of_label_matrix(survey, roles, scores)
    elif roles.width == 1 and not meaning.are_soft(values, scores, survey.choices):
        settled, predicted = settle_one_score(survey, roles, scores, values, all_values)
    else:
        settled = meaning.of_label_column(label, values, scores, survey.choices)
        if settled.is_a_guess:
            _confirm(survey, roles, settled)

    plan = Plan(
        encoder=settled.encoder,
        labels=_in_order(roles.labels, settled.label_order),
        scores=_in_order(roles.scores, settled.score_order),
        predicted=predicted,
        weight=roles.weight,
        where=survey.where,
        scale=kind_of(survey.sample, roles.scores, survey.options.kind).scale,
        normalize=survey.options.normalize,
    )
    origin = Origin(
        reading=describe(plan, as_surveyed),
        id=survey.options.id,
        other_outputs=roles.outputs,
        layout=score_layout(survey.sample, plan),
        ignore_label=survey.sample.ignore_label,
    )
    return replace(plan, origin=origin)


def _without_stray_vocabulary(survey: Survey, roles: Roles) -> Survey:
    """The .npz of a text classifier may hold the words of its inputs, which are no classes."""
    if survey.vocabulary is None or fits(survey.vocabulary, roles.width):
        return survey
    if survey.options.vocabulary is None:
        return replace(survey, vocabulary=None)
    raise misfit(survey.vocabulary, roles.width)


def _require_multilabel(survey: Survey, roles: Roles) -> None:
    """A stray cell such as cat|dog must not turn one softmax into many sigmoids."""
    sample = survey.sample
    label = roles.labels[0]
    task = survey.choices.task
    if task == "multilabel":
        return
    counts = np.bincount(list_members(sample.columns[label]).rows, minlength=sample.rows)
    are_strays = np.mean(counts != 1) < _STRAYS
    if task == "multiclass" or are_strays or sums_to(sample.matrix(roles.scores)):
        raise InputError(
            f"Some cells of {quoted(label)} hold several labels, but the scores seem to be for one "
            "class a row. Give each row one label or, if several can apply, set ",
            Option("task", "multilabel"),
            ".",
        )


def _confirm(survey: Survey, roles: Roles, settled: Meaning) -> None:
    sample = survey.sample
    slots, values = cells.factorize(sample.columns[roles.labels[0]])
    indices = np.array([settled.encoder.codes.get(value, UNLABELLED) for value in values])[slots]
    scores = _in_order(roles.scores, settled.score_order)
    confirm(settled, indices, as_probabilities(sample, scores, survey.options.kind))


def _score_columns(survey: Survey, roles: Roles) -> ScoreColumns:
    kind = kind_of(survey.sample, roles.scores, survey.options.kind).kind
    return ScoreColumns(kind, roles.width, roles.scores, survey.scores_are_ordered)


def _lists_labels(survey: Survey, roles: Roles) -> bool:
    if roles.width == 1 or len(roles.labels) > 1:
        return False
    return survey.sample.lists_labels(roles.labels[0], roles.width)


def _is_matrix(survey: Survey, roles: Roles) -> bool:
    return len(roles.labels) > 1 or survey.sample.is_list(roles.labels[0])


def _of_label_matrix(survey: Survey, roles: Roles, scores: ScoreColumns) -> Meaning:
    sample = survey.sample
    some_labels = sample.matrix(roles.labels)
    if some_labels.shape[1] != roles.width:
        raise InputError(
            f"There are {counted(some_labels.shape[1], 'label')} a row ({listing(roles.labels)}) "
            f"but {counted(roles.width, 'score')}. Choose them with ",
            Option("label"),
            " and ",
            Option("scores"),
            ".",
        )
    scale = kind_of(sample, roles.scores, survey.options.kind).scale
    some_scores = unscaled(sample.matrix(roles.scores), scale)
    return meaning.of_label_matrix(roles.labels, some_labels, some_scores, scores, survey.choices)


def _in_order(columns: Columns, order: Sequence[int] | None) -> Columns:
    if order is None:
        return columns
    return tuple(columns[place] for place in order)
