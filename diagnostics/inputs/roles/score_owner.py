"""Whose probability a single score is: one fixed class's, or each row's predicted label's."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from diagnostics.errors import AmbiguousInputError, Message, Option
from diagnostics.inputs.roles.evidence import goes_against
from diagnostics.inputs.roles.predicted import (
    LEAST_ROWS_TO_ECHO,
    LEAST_ROWS_TO_SPLIT,
    is_named_as_prediction,
)
from diagnostics.inputs.roles.score_kind import as_probabilities
from diagnostics.inputs.roles.survey import Roles, Survey
from diagnostics.maths.arrays import Array
from diagnostics.maths.sums import Extent
from diagnostics.runs.binary import class_in_name
from diagnostics.runs.choices import ScoreColumns
from diagnostics.runs.classes import all_among, match_names
from diagnostics.runs.details import THRESHOLD
from diagnostics.tables import names
from diagnostics.tables.spelling import (
    MISSING_WORDS,
    loose,
    truth_value,
)
from diagnostics.text import quoted

_ROUNDING = 1e-3
_TOP_WORDS = names.CONFIDENCE | {"max", "top"}
_BEYOND_A_SECOND_SIGMOID = 0.74  # which gives 0.731 at most
_TRUE_CLASS = re.compile(r"true[\W_]*(class|label)", re.IGNORECASE)  # not the class named True


class Owner(NamedTuple):
    """Whose score it is. With neither, it is the usual positive class's."""

    predicted: str | None = None
    positive: str | None = None


@dataclass(frozen=True)
class Score:
    """A single score, with the classes that the true labels have."""

    survey: Survey
    roles: Roles
    columns: ScoreColumns
    classes: list[str]

    @property
    def name(self) -> str:
        """Of its column."""
        return self.roles.scores[0]

    @cached_property
    def p(self) -> Array:
        """The sampled scores as probabilities, of shape (rows,)."""
        sample = self.survey.sample
        return as_probabilities(sample, self.roles.scores, self.survey.options.kind)[:, 0]

    @property
    def is_never_low(self) -> bool:
        """As the probability of the likelier of two classes."""
        return not (self.p < THRESHOLD - _ROUNDING).any()

    @property
    def is_called_confidence(self) -> bool:
        """Whether its name suits the score of the top class."""
        return names.has_word(self.name, _TOP_WORDS)

    def labels_in(self, column: str) -> Array:
        """The sampled cells of a column of true or predicted labels, loosely spelled."""
        return np.array([loose(text) for text in self.survey.sample.texts(column)], object)

    def _predicted_classes(self, column: str) -> list[str]:
        gaps = [name for name in self.classes if loose(name) in MISSING_WORDS]
        return self.survey.sample.labels(column) + gaps

    def extent_by_prediction(self, column: str) -> dict[str, Extent]:
        """The least and the greatest score beside each label in this column."""
        predictions = self.labels_in(column)
        extents = {}
        for name in map(loose, self._predicted_classes(column)):
            own = self.p[(predictions == name) & ~np.isnan(self.p)]
            if own.size:
                extents[name] = Extent.of(own)
        return extents

    def fits_once_flipped(self, column: str) -> bool:
        """Whether one threshold gives the predictions, if each score belongs to its own."""
        predictions = self.labels_in(column)
        is_first = predictions == predictions[0]
        lowest_of_first = np.nanmin(self.p[is_first], initial=1)
        lowest_of_other = np.nanmin(self.p[~is_first], initial=1)
        return bool(lowest_of_first + lowest_of_other >= 1 - _ROUNDING)


def find_owner(score: Score) -> Owner:
    """By the options, the score's name and the predicted labels. It may ask."""
    if score.survey.options.predicted:
        return Owner(predicted=score.roles.predicted)
    if score.survey.choices.positive is not None:
        return Owner(positive=score.survey.choices.positive)
    named = class_in_name(score.name, score.roles.labels[0], score.classes)
    if named is None or _TRUE_CLASS.search(score.name) or _is_high_for_any_truth(score):
        _ask_if_of_the_truth(score)
    if named is not None:
        _ask_if_only_a_number(score, named)
        return Owner(positive=named)
    if score.roles.predicted is not None:
        return _confirmed(score, _owner_beside(score, score.roles.predicted))
    _ask_if_of_unnamed_predictions(score)
    return Owner()


def _ask(score: Score, *question: str | Option) -> AmbiguousInputError:
    return AmbiguousInputError(Message(*question), "positive", sorted(score.classes))


def _ask_if_of_the_truth(score: Score) -> None:
    words = names.words(score.name)
    says_true_class = words & {"class", "label"} and words & names.TRUTH
    may_be = says_true_class or words == {"p", "label"} or words & {"correct", "gold"}
    if (may_be or _is_high_for_any_truth(score)) and len(score.classes) == 2:
        raise _ask(
            score,
            f"Is {quoted(score.name)} the probability of each row's true class (then set ",
            Option("predicted", score.roles.labels[0]),
            "), or always that of one class?",
        )


def _is_high_for_any_truth(score: Score) -> bool:
    """Whether one such as `prob_true` is mostly high under each label, and not just under True."""
    if not names.has_word(score.name, {"true"}) or score.survey.sample.rows < LEAST_ROWS_TO_SPLIT:
        return False
    labels = score.labels_in(score.roles.labels[0])
    is_high = score.p > THRESHOLD
    under_each = [is_high[labels == loose(name)] for name in score.classes]
    return all(2 * own.sum() > len(own) for own in under_each)


def _ask_if_only_a_number(score: Score, named: str) -> None:
    """The 0 of `pred_0` may count models, and not name a class."""
    is_a_number = any(map(str.isdecimal, re.split(r"[\W_]+", score.name)))
    if not is_a_number or truth_value(named) is not False:
        return
    if goes_against(score.survey.sample, score.roles.labels[0], named, score.p):
        raise _ask(
            score,
            f"{quoted(score.name)} is named after the label {quoted(named)}, but is low where "
            "that occurs. Which label does a high score stand for?",
        )


def _ask_if_of_unnamed_predictions(score: Score) -> None:
    # Logits above 0, and a sigmoid applied twice, are faults for the checks to name.
    are_probabilities = score.columns.kind == "probabilities"
    reaches_high = (score.p > _BEYOND_A_SECOND_SIGMOID).any()
    if not (len(score.classes) == 2 and are_probabilities and reaches_high):
        return
    rows = score.survey.sample.rows
    if score.is_called_confidence:
        is_suspicious = rows >= LEAST_ROWS_TO_ECHO
    else:
        is_suspicious = rows >= LEAST_ROWS_TO_SPLIT and _another_column_has_the_classes(score)
    if score.is_never_low and is_suspicious:
        raise _ask(
            score,
            f"{quoted(score.name)} is never below 0.5, so it may belong to each row's "
            "predicted label; if so, name that column with ",
            Option("predicted"),
            " and the truth with ",
            Option("label"),
            ". Otherwise, which class does it speak for?",
        )


def _another_column_has_the_classes(score: Score) -> bool:
    sample = score.survey.sample
    for name in sample.columns:
        if name in score.roles.labels or sample.has_fractions(name):
            continue
        own = sample.labels(name)
        if len(own) == len(score.classes) and all_among(own, score.classes):
            return True
    return False


def _confirmed(score: Score, owner: Owner) -> Owner:
    """A feature with the same two classes must not turn half of the scores around."""
    column = owner.predicted
    if column is None or len(score.classes) > 2:
        return owner
    if is_named_as_prediction(column, score.name, score.roles.labels[0]):
        return owner
    raise _ask_if_of(score, column)


def _ask_if_of(score: Score, predicted: str) -> AmbiguousInputError:
    return _ask(
        score,
        f"Does {quoted(score.name)} belong to the label in {quoted(predicted)} (then set ",
        Option("predicted", predicted),
        "), or always to one class?",
    )


def _owner_beside(score: Score, predicted: str) -> Owner:
    """Told by how the scores go with the predicted labels in this column."""
    extents = score.extent_by_prediction(predicted)
    of_prediction = Owner(predicted=predicted)
    if len(extents) > 2:
        return of_prediction
    if len(score.classes) > 2:
        return of_prediction if score.is_never_low or score.is_called_confidence else Owner()
    if len(extents) < 2:
        return of_prediction if score.is_never_low else Owner()

    lower, higher = sorted(extents, key=lambda name: (extents[name].low, extents[name].high))
    are_apart = extents[lower].high <= extents[higher].low
    one_threshold_fits = are_apart and extents[lower] != extents[higher]
    if not one_threshold_fits:
        fits_once_flipped = score.is_never_low or score.fits_once_flipped(predicted)
        return of_prediction if fits_once_flipped else Owner()
    if score.is_never_low and score.is_called_confidence:
        return of_prediction
    if score.is_never_low:
        raise _ask_if_of(score, predicted)
    has_usual_positive = any(truth_value(name) is not None for name in score.classes)
    if has_usual_positive or not match_names([higher], score.classes):
        return Owner()
    return Owner(positive=higher)
