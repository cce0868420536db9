"""Find the role of each column, from the options and then from names and values."""

from diagnostics.errors import AmbiguousInputError, InputError, Message, Option
from diagnostics.inputs.roles.evidence import agree
from diagnostics.inputs.roles.label_columns import choose_label, possible_labels
from diagnostics.inputs.roles.predicted import (
    LEAST_ROWS_TO_SPLIT,
    echoes,
    is_named_as_prediction,
    predicted_columns,
)
from diagnostics.inputs.roles.score_columns import Candidates, contesting, score_candidates
from diagnostics.inputs.roles.score_kind import as_probabilities, require_clear_scale
from diagnostics.inputs.roles.survey import Columns, Roles, Survey
from diagnostics.maths.arrays import Array
from diagnostics.runs.classes import match_names, mostly_among
from diagnostics.tables import names
from diagnostics.tables.names import TruthRank
from diagnostics.tables.sample import Sample
from diagnostics.tables.selection import COLUMNS_LISTED, as_option_value, resolve_one, split
from diagnostics.text import listing

_IF_FEATURES = Message(
    " For a table of features, use ", Option("model"), " or ", Option("fit"), "."
)


def find_roles(survey: Survey) -> Roles:
    """The roles, or a question where the table leaves one open."""
    sample = survey.sample
    options = survey.options
    labels = given_labels(survey)
    candidates = _score_candidates(survey)
    scores = tuple(sample.resolve(options.scores, "scores"))
    if not scores and len(candidates.best) > 1:
        raise _which_scores(sample, candidates.best)
    scores = scores or candidates.best[0]
    _require_usable(sample, scores, labels)

    p = as_probabilities(sample, scores, options.kind)
    width = p.shape[1]
    labels = labels or _find_labels(survey, scores, p)
    predicted = _find_predicted(survey, labels, scores, p) if width == 1 else None
    if not options.scores:
        _require_uncontested(survey, scores, labels, predicted, candidates)
    if width == 1 and options.kind is None:
        require_clear_scale(sample, scores[0], predicted)
    return Roles(
        labels=labels,
        scores=scores,
        width=width,
        predicted=predicted,
        weight=find_weight(survey),
        outputs=tuple(name for group in candidates.best for name in group),
    )


def given_labels(survey: Survey) -> Columns:
    """The columns that the option `label` names."""
    labels = tuple(survey.sample.resolve(survey.options.label, "label"))
    outside = [name for name in labels if name not in survey.label_candidates]
    if outside:
        raise InputError(
            f"The truth comes from the labels file, which has no column {listing(outside)}. "
            f"Correct ",
            Option("label"),
            f" to one of {listing(survey.label_candidates, COLUMNS_LISTED)}.",
        )
    return labels


def _score_candidates(survey: Survey) -> Candidates:
    sample = survey.sample
    options = survey.options
    given_labels = sample.resolve(options.label, "label")
    taken = {*given_labels, *survey.from_labels_file, find_weight(survey)}
    free = [name for name in sample.columns if name not in taken]
    labels = given_labels[:1] or possible_labels(sample, survey.from_labels_file or free)
    found = score_candidates(sample, free, labels, options.normalize)
    if found.best:
        return found

    if options.kind and labels:  # the user says that there are scores
        rest = tuple(name for name in free if name not in labels and sample.has_fractions(name))
        if len(rest) == len(sample.labels(labels[0])):
            return Candidates([rest], [])
    if options.scores:
        return found
    raise InputError(
        "No column looks like probabilities or logits (predicted labels alone give no loss). "
        "Name the scores with ",
        Option("scores"),
        ", or a column of each row's loss with ",
        Option("losses"),
        ".",
        _IF_FEATURES,
        f" The columns are {listing(sample.columns, COLUMNS_LISTED)}.",
    )


def find_weight(survey: Survey) -> str | None:
    """The column of sample weights, if there is one."""
    sample = survey.sample
    if survey.options.weight is not None:
        return sample.one_column(survey.options.weight, "weight")
    return next(filter(names.is_weight, sample.columns), None)


def find_id(survey: Survey) -> str | None:
    """The column that tells rows apart: of several, the one with the plainest name."""
    sample = survey.sample
    if survey.options.id == "none":
        return None
    if survey.options.id is not None:
        return sample.resolve(split(survey.options.id)[:1], "id")[0]
    named = filter(names.is_id, sample.columns)
    ids = [name for name in named if len(set(sample.texts(name))) == sample.rows]
    return min(ids, key=lambda name: (names.is_unnamed(name), len(names.words(name))), default=None)


def _which_scores(sample: Sample, groups: list[Columns]) -> AmbiguousInputError:
    single_logits = [g[0] for g in groups if len(g) == 1 and names.named_kind(g) == "logits"]
    if len(single_logits) == len(groups):  # or one model with a logit for each class
        groups = [*groups, tuple(single_logits)]
    choices = [as_option_value(group, list(sample.columns)) for group in groups]
    are_named_so = any(names.has_word(choice, names.OUTPUT) for choice in choices)
    otherwise = "" if are_named_so else _IF_FEATURES
    return AmbiguousInputError("Which columns hold the scores?", "scores", choices, otherwise)


def _require_uncontested(
    survey: Survey, scores: Columns, labels: Columns, predicted: str | None, candidates: Candidates
) -> None:
    sample = survey.sample
    if _is_a_guess(sample, scores, labels):
        question = "No column is named like a score. Is this one the model's probability?"
        raise AmbiguousInputError(question, "scores", scores, _IF_FEATURES)
    # The confidence in a predicted label need not go with the truth at all.
    if len(labels) > 1 or _is_confidence_in(scores[0], predicted):
        return
    truths = list(labels)
    if not survey.options.label and names.truth_rank(labels[0]) < TruthRank.EXACT:
        others = [name for name in survey.label_candidates if not names.truth_rank(name)]
        truths += possible_labels(sample, others)  # both columns may be features
    rivals = contesting(sample, scores, truths, candidates.others)
    if rivals:
        raise _which_scores(sample, [scores, *rivals])


def _is_confidence_in(score: str, predicted: str | None) -> bool:
    """By name, as `confidence` is in any prediction, and `xgb_conf` in `xgb_pred`."""
    if predicted is None or not names.has_word(score, names.CONFIDENCE):
        return False
    return names.subject(score) <= names.subject(predicted)


def _require_usable(sample: Sample, scores: Columns, labels: Columns) -> None:
    both = sorted(set(labels) & set(scores))
    if both:
        raise InputError(
            f"{listing(both)} cannot be both ", Option("label"), " and ", Option("scores"), "."
        )
    if len(scores) > 1 and any(map(sample.is_list, scores)):
        raise InputError(Option("scores"), " takes one column of lists, or several of numbers.")


def _find_labels(survey: Survey, scores: Columns, p: Array) -> Columns:
    sample = survey.sample
    picking_rows = [condition.column for condition in survey.where]
    taken = {name for name in picking_rows if names.truth_rank(name) < TruthRank.EXACT}
    taken.update(filter(None, [find_weight(survey)]))
    predicted = sample.resolve(survey.options.predicted, "predicted")
    named_like_truth = [name for name in sample.columns if names.truth_rank(name)]
    if predicted != named_like_truth:  # otherwise the score is that of the true class
        taken.update(predicted)
    among = [name for name in survey.label_candidates if name not in taken]
    return choose_label(sample, scores, p, among, in_labels_file=bool(survey.from_labels_file))


def _find_predicted(survey: Survey, labels: Columns, scores: Columns, p: Array) -> str | None:
    sample = survey.sample
    if survey.options.predicted is not None:
        return resolve_one(list(sample.columns), survey.options.predicted, "predicted")
    label = labels[0]
    classes = sample.labels(label)
    for name in predicted_columns(sample, labels):
        own = sample.labels(name)
        if not match_names(own, classes):
            continue
        is_named_so = is_named_as_prediction(name, scores[0], label)
        if len(classes) > 2 or sample.rows < LEAST_ROWS_TO_SPLIT or len(own) == 1:
            is_borne_out = is_named_so or mostly_among(own, classes)
        else:  # many a feature has 0 and 1 among its values
            goes_with_truth = agree(sample, label, name) and (is_named_so or len(own) == 2)
            is_borne_out = goes_with_truth or (len(own) == 2 and echoes(sample, name, scores, p))
        if is_borne_out:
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
