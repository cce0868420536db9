"""Find the role of each column, from the options and then from names and values."""

import re

from diagnostics.errors import AmbiguousInputError, InputError, Option
from diagnostics.inputs.roles.label_columns import choose_label, possible_labels
from diagnostics.inputs.roles.predicted import predicted_columns
from diagnostics.inputs.roles.score_columns import score_candidates
from diagnostics.inputs.roles.score_kind import as_probabilities
from diagnostics.inputs.roles.survey import Columns, Roles, Survey
from diagnostics.maths.arrays import Array
from diagnostics.runs.classes import match_names
from diagnostics.tables import names
from diagnostics.tables.sample import Sample
from diagnostics.tables.selection import COLUMNS_LISTED, as_option_value
from diagnostics.text import listing

_WEIGHT_NAMES = ({"sample", "weight"}, {"sample", "weights"})  # `weight` alone may be in kilograms


def find_roles(survey: Survey) -> Roles:
    """The roles, or a question where the table leaves one open."""
    sample = survey.sample
    options = survey.options
    labels = tuple(sample.resolve(options.label, "label"))
    groups = score_groups(survey)
    scores = tuple(sample.resolve(options.scores, "scores")) or _the_one(groups, sample)
    _require_usable(sample, scores, labels)

    p = as_probabilities(sample, scores, options.kind)
    labels = labels or _find_labels(survey, scores, p)
    if not options.scores and _is_a_guess(sample, scores, labels):
        question = "No column is named like a score. Is this one the model's probability?"
        raise AmbiguousInputError(question, "scores", scores)
    width = p.shape[1]
    return Roles(
        labels=labels,
        scores=scores,
        width=width,
        predicted=_find_predicted(survey, labels) if width == 1 else None,
        weight=find_weight(survey),
        id=find_id(survey),
        outputs=tuple(name for group in groups for name in group),
    )


def score_groups(survey: Survey) -> list[Columns]:
    """The equally likely sets of score columns: one for each model."""
    sample = survey.sample
    options = survey.options
    given_labels = sample.resolve(options.label, "label")
    taken = {*given_labels, *survey.from_labels_file, find_weight(survey)}
    free = [name for name in sample.columns if name not in taken]
    labels = given_labels[:1] or possible_labels(sample, survey.from_labels_file or free)
    found = score_candidates(sample, free, labels, options.normalize)
    if found:
        return found

    if options.kind and labels:  # the user says that there are scores
        rest = tuple(name for name in free if name not in labels and sample.has_fractions(name))
        if len(rest) == len(sample.labels(labels[0])):
            return [rest]
    if options.scores:
        return []
    raise InputError(
        "No column looks like probabilities or logits (predicted labels alone give no loss). "
        "Name the scores with ",
        Option("scores"),
        " or, for a table of features, use ",
        Option("model"),
        " or ",
        Option("fit"),
        f". The columns are {listing(sample.columns, COLUMNS_LISTED)}.",
    )


def find_weight(survey: Survey) -> str | None:
    """The column of sample weights, if there is one."""
    sample = survey.sample
    if survey.options.weight == "":
        return None
    if survey.options.weight is not None:
        return sample.resolve(survey.options.weight, "weight")[0]
    return next((name for name in sample.columns if names.words(name) in _WEIGHT_NAMES), None)


def find_id(survey: Survey) -> str | None:
    """The column that tells rows apart: of several, the one with the plainest name."""
    sample = survey.sample
    if survey.options.id == "none":
        return None
    if survey.options.id is not None:
        return sample.resolve(survey.options.id, "id")[0]
    named = filter(names.is_id, sample.columns)
    ids = [name for name in named if len(set(sample.texts(name))) == sample.rows]
    return min(ids, key=lambda name: (names.is_unnamed(name), len(names.words(name))), default=None)


def _the_one(groups: list[Columns], sample: Sample) -> Columns:
    if len(groups) == 1:
        return groups[0]
    choices = [as_option_value(group, list(sample.columns)) for group in groups]
    raise AmbiguousInputError("Which columns hold the scores?", "scores", choices)


def _require_usable(sample: Sample, scores: Columns, labels: Columns) -> None:
    both = sorted(set(labels) & set(scores))
    if both:
        raise InputError(
            f"{listing(both)} cannot be both ", Option("label"), " and ", Option("scores"), "."
        )
    if len(scores) > 1 and any(map(sample.is_list, scores)):
        raise InputError(Option("scores"), " takes one column of lists, or several of numbers.")
    first_cell = str(sample.columns[scores[0]][0])
    if re.match(r"\{.*:", first_cell):
        raise InputError(f"{listing(scores)} holds dicts. Save a column a class, or JSON Lines.")


def _find_labels(survey: Survey, scores: Columns, p: Array) -> Columns:
    sample = survey.sample
    taken = {find_weight(survey), *(condition.column for condition in survey.where)}
    predicted = sample.resolve(survey.options.predicted, "predicted")
    named_like_truth = [name for name in sample.columns if names.truth_rank(name)]
    if predicted != named_like_truth:  # otherwise the score is that of the true class
        taken.update(predicted)
    among = [name for name in survey.label_candidates if name not in taken]
    return choose_label(sample, scores, p, among, in_labels_file=bool(survey.from_labels_file))


def _find_predicted(survey: Survey, labels: Columns) -> str | None:
    sample = survey.sample
    given = sample.resolve(survey.options.predicted, "predicted")
    if given:
        return given[0]
    classes = sample.labels(labels[0])
    for name in predicted_columns(sample, labels):
        if match_names(sample.labels(name), classes):
            return name
    return None


def _is_a_guess(sample: Sample, scores: Columns, labels: Columns) -> bool:
    """Whether one column was taken just for lying between 0 and 1, among other features."""
    score = scores[0]
    if len(scores) > 1 or sample.is_list(score):
        return False
    if names.is_unnamed(score) or names.has_word(score, names.OUTPUT):
        return False
    for name in sample.columns:
        has_a_role = name in (score, *labels) or names.is_id(name) or names.is_unnamed(name)
        could_rival = sample.is_scalar(name) or names.has_word(name, names.PREDICTED)
        if could_rival and not has_a_role:
            return True
    return False
