"""What the labels mean beside a single score column, once it is known whose score that is."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from diagnostics.errors import InputError, Option
from diagnostics.inputs.roles.score_owner import Score, find_owner
from diagnostics.inputs.roles.survey import Counted, Roles, Survey
from diagnostics.runs import meaning
from diagnostics.runs.choices import ScoreColumns
from diagnostics.runs.classes import all_among, distinct_classes, match_names
from diagnostics.runs.head import Head
from diagnostics.runs.labels import LabelEncoder, class_codes
from diagnostics.runs.meaning import Meaning
from diagnostics.tables.spelling import (
    MISSING_WORDS,
    loose,
    real_labels,
    truth_value,
    with_class_none,
)
from diagnostics.text import listing, quoted

# The top class of K has at least 1/K. A score that is often clearly below that is something else.
_CLEARLY_BELOW = 0.9
_OFTEN = 0.1
_ROWS_TO_SEE_A_CLASS = 10


class OneScore(NamedTuple):
    """What the labels mean, and the column whose label the score belongs to, if there is one."""

    meaning: Meaning
    predicted: str | None


def settle_one_score(
    survey: Survey, roles: Roles, scores: ScoreColumns, labels: Sequence[str], all_values: Counted
) -> OneScore:
    """`labels` are the label column's values, commonest first."""
    classes = distinct_classes(real_labels(labels, survey.sample.ignore_label))
    if roles.predicted is not None:
        classes += _classes_named_like_gaps(survey, roles, labels, classes)
    score = Score(survey, roles, scores, classes)
    owner = find_owner(score)
    if owner.predicted is not None:
        encoder = _encoder_with_predictions(score, labels, all_values[owner.predicted])
        return OneScore(Meaning(encoder), owner.predicted)
    if len(classes) > 2 and owner.positive is None:
        _require_two_classes(score)
    choices = replace(survey.choices, positive=owner.positive)
    return OneScore(meaning.of_label_column(roles.labels[0], labels, scores, choices), None)


def _classes_named_like_gaps(
    survey: Survey, roles: Roles, labels: Sequence[str], others: list[str]
) -> list[str]:
    """None beside classes that are words, and any word such as NA that the model predicts."""
    sample = survey.sample
    is_scored = ~np.isnan(sample.matrix(roles.scores)[:, 0])
    predictions = compress(sample.texts(roles.predicted or ""), is_scored)
    found = [name for name in dict.fromkeys(predictions) if loose(name) in MISSING_WORDS]
    found += with_class_none(others, labels)[len(others) :]
    ignored = loose(sample.ignore_label or "")
    return [name for name in distinct_classes(found) if loose(name) != ignored]


def _require_two_classes(score: Score) -> None:
    """Words for yes and no, beside one for a missing label, still are two."""
    if sum(truth_value(name) is not None for name in score.classes) >= 2:
        return
    raise InputError(
        f"There is one score column, but the labels have more than two classes: "
        f"{listing(score.classes)}. Give a score for each class with ",
        Option("scores"),
        ", name the predicted label with ",
        Option("predicted"),
        " or, if some labels are no class, leave them out with ",
        Option("ignore_label"),
        ".",
    )


def _encoder_with_predictions(
    score: Score, labels: Sequence[str], predictions: Sequence[str]
) -> LabelEncoder:
    """For a score of the predicted label. Of two classes, that gives both probabilities."""
    ignore_label = score.survey.sample.ignore_label
    classes = _classes_with(score, real_labels(predictions, ignore_label))
    is_binary = len(classes) == 2 and _tells_both_classes(score)
    _require_no_top_logit(score, is_binary)
    if is_binary:
        head = Head("binary", score.columns.kind, classes, one_column=True)
    else:
        _require_top_probability(score, len(classes))
        head = Head("top-label", score.columns.kind, classes, one_column=True)
    codes = class_codes(labels, classes, ignore_label)
    codes |= class_codes(predictions, classes, ignore_label)
    return LabelEncoder(head, "class", ignore_label, codes)


def _classes_with(score: Score, predictions: Sequence[str]) -> tuple[str, ...]:
    given = score.survey.choices.classes
    if len(given) > 2 and all_among(predictions, given):  # the labels may count these
        return tuple(given)
    matched = match_names(predictions, score.classes)
    if not matched and len(score.classes) > 1:
        raise InputError(
            f"The predicted labels ({listing(predictions)}) are spelled unlike the true ones "
            f"({listing(score.classes)}). Write both the same way."
        )
    never_true = [name for name in predictions if name not in matched]
    return tuple(distinct_classes(score.classes + never_true))


def _tells_both_classes(score: Score) -> bool:
    """False where low scores show that the model has classes that never occur here."""
    predicted = score.roles.predicted or ""
    is_of_the_truth = predicted in score.roles.labels
    return is_of_the_truth or score.is_never_low or score.fits_once_flipped(predicted)


def _require_no_top_logit(score: Score, is_binary: bool) -> None:
    """The sigmoid of a softmax's largest logit is not the probability of its class."""
    if score.columns.kind != "logits":
        return
    is_stated = score.survey.options.kind == "logits"
    if is_binary and (is_stated or not score.is_called_confidence):  # the odds of one neuron
        return
    other_kind = "logits" if is_binary else "log-probabilities"
    holds = "the log-odds of one output" if is_binary else "logarithms of probabilities"
    raise InputError(
        f"{quoted(score.name)} has the logit of just the predicted class, which gives no "
        f"probability. Save a score for every class or, if it holds {holds}, set ",
        Option("kind", other_kind),
        ".",
    )


def _require_top_probability(score: Score, classes: int) -> None:
    is_often_low = np.mean(score.p < _CLEARLY_BELOW / classes) > _OFTEN
    all_classes_were_seen = score.survey.sample.rows > _ROWS_TO_SEE_A_CLASS * classes
    if is_often_low and all_classes_were_seen:
        raise InputError(
            f"{quoted(score.name)} is often below 1/{classes}, so it is not the top class's "
            "probability. Save one row for each sample, with a score column for each class."
        )
