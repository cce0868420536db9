"""A single score column belongs either to one fixed class or to each row's predicted label."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from diagnostics.errors import AmbiguousInputError, InputError, Message, Option
from diagnostics.inputs.roles.evidence import goes_against
from diagnostics.inputs.roles.predicted import (
    LEAST_ROWS_TO_ECHO,
    LEAST_ROWS_TO_SPLIT,
    is_named_as_prediction,
)
from diagnostics.inputs.roles.score_kind import as_probabilities
from diagnostics.inputs.roles.survey import Counted, Roles, Survey
from diagnostics.maths.arrays import Array
from diagnostics.maths.sums import Extent
from diagnostics.runs import meaning
from diagnostics.runs.binary import class_in_name
from diagnostics.runs.classes import all_among, distinct_classes, match_names
from diagnostics.runs.details import THRESHOLD
from diagnostics.runs.head import Head
from diagnostics.runs.labels import LabelEncoder, class_codes
from diagnostics.runs.meaning import Meaning, ScoreColumns
from diagnostics.tables import names
from diagnostics.tables.spelling import (
    MISSING_WORDS,
    loose,
    real_labels,
    truth_value,
    with_class_none,
)
from diagnostics.text import listing, quoted

_ROUNDING = 1e-3
_BEYOND_A_SECOND_SIGMOID = 0.74  # which gives 0.731 at most
_TRUE_CLASS = re.compile(r"true[\W_]*(class|label)", re.IGNORECASE)  # not the class named True
_TOP_WORDS = names.CONFIDENCE | {"max", "top"}
# The top class of K has at least 1/K. A score that is often clearly below that is something else.
_CLEARLY_BELOW = 0.9
_OFTEN = 0.1
_ROWS_TO_SEE_A_CLASS = 10


class OneScore(NamedTuple):
    """What the labels mean, and the column whose label the score belongs to, if there is one."""

    meaning: Meaning
    predicted: str | None


class _Owner(NamedTuple):
    """Whose score it is. With neither, it is the usual positive class's."""

    predicted: str | None = None
    positive: str | None = None


def settle_one_score(
    survey: Survey, roles: Roles, scores: ScoreColumns, labels: Sequence[str], all_values: Counted
) -> OneScore:
    """`labels` are the label column's values, commonest first."""
    classes = distinct_classes(real_labels(labels, survey.sample.ignore_label))
    if roles.predicted is not None:
        classes += _classes_named_like_gaps(survey, roles, labels, classes)
    score = _Score(survey, roles, scores, classes)
    owner = score.owner()
    if owner.predicted is not None:
        encoder = score.encoder_with_predictions(labels, all_values[owner.predicted])
        return OneScore(Meaning(encoder), owner.predicted)
    if len(classes) > 2 and owner.positive is None:
        score.require_two_classes()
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


@dataclass(frozen=True)
class _Score:
    """A single score, with the classes that the true labels have."""

    survey: Survey
    roles: Roles
    columns: ScoreColumns
    classes: list[str]

    @property
    def name(self) -> str:
        return self.roles.scores[0]

    @cached_property
    def p(self) -> Array:
        sample = self.survey.sample
        return as_probabilities(sample, self.roles.scores, self.survey.options.kind)[:, 0]

    @property
    def is_never_low(self) -> bool:
        """As the probability of the likelier of two classes."""
        return not (self.p < THRESHOLD - _ROUNDING).any()

    @property
    def is_called_confidence(self) -> bool:
        return names.has_word(self.name, _TOP_WORDS)

    def owner(self) -> _Owner:
        if self.survey.options.predicted:
            return _Owner(predicted=self.roles.predicted)
        if self.survey.choices.positive is not None:
            return _Owner(positive=self.survey.choices.positive)
        named = class_in_name(self.name, self.roles.labels[0], self.classes)
        if named is None or _TRUE_CLASS.search(self.name):
            self._ask_if_of_the_truth()
        if named is not None:
            self._ask_if_only_a_number(named)
            return _Owner(positive=named)
        if self.roles.predicted is not None:
            return self._confirmed(self._owner_beside(self.roles.predicted))
        self._ask_if_of_unnamed_predictions()
        return _Owner()

    def require_two_classes(self) -> None:
        """Words for yes and no, beside one for a missing label, still are two."""
        if sum(truth_value(name) is not None for name in self.classes) >= 2:
            return
        raise InputError(
            f"There is one score column, but the labels have more than two classes: "
            f"{listing(self.classes)}. Give a score for each class with ",
            Option("scores"),
            ", name the predicted label with ",
            Option("predicted"),
            " or, if some labels are no class, leave them out with ",
            Option("ignore_label"),
            ".",
        )

    def _ask(self, *question: str | Option) -> AmbiguousInputError:
        return AmbiguousInputError(Message(*question), "positive", sorted(self.classes))

    def _ask_if_of_the_truth(self) -> None:
        words = names.words(self.name)
        says_true_class = words & {"class", "label"} and words & names.TRUTH
        may_be = says_true_class or words == {"p", "label"} or words & {"correct", "gold"}
        if may_be and len(self.classes) == 2:
            raise self._ask(
                f"Is {quoted(self.name)} the probability of each row's true class (then set ",
                Option("predicted", self.roles.labels[0]),
                "), or always that of one class?",
            )

    def _ask_if_only_a_number(self, named: str) -> None:
        """The 0 of `pred_0` may count models, and not name a class."""
        is_a_number = any(map(str.isdecimal, re.split(r"[\W_]+", self.name)))
        if not is_a_number or truth_value(named) is not False:
            return
        if goes_against(self.survey.sample, self.roles.labels[0], named, self.p):
            raise self._ask(
                f"{quoted(self.name)} is named after the label {quoted(named)}, but is low where "
                "that occurs. Which label does a high score stand for?"
            )

    def _ask_if_of_unnamed_predictions(self) -> None:
        # Logits above 0, and a sigmoid applied twice, are faults for the checks to name.
        are_probabilities = self.columns.kind == "probabilities"
        reaches_high = (self.p > _BEYOND_A_SECOND_SIGMOID).any()
        if not (len(self.classes) == 2 and are_probabilities and reaches_high):
            return
        rows = self.survey.sample.rows
        if self.is_called_confidence:
            is_suspicious = rows >= LEAST_ROWS_TO_ECHO
        else:
            is_suspicious = rows >= LEAST_ROWS_TO_SPLIT and self._another_column_has_the_classes()
        if self.is_never_low and is_suspicious:
            raise self._ask(
                f"{quoted(self.name)} is never below 0.5, so it may belong to each row's "
                "predicted label; if so, name that column with ",
                Option("predicted"),
                " and the truth with ",
                Option("label"),
                ". Otherwise, which class does it speak for?",
            )

    def _another_column_has_the_classes(self) -> bool:
        sample = self.survey.sample
        for name in sample.columns:
            if name in self.roles.labels or sample.has_fractions(name):
                continue
            own = sample.labels(name)
            if len(own) == len(self.classes) and all_among(own, self.classes):
                return True
        return False

    def _confirmed(self, owner: _Owner) -> _Owner:
        """A feature with the same two classes must not turn half of the scores around."""
        column = owner.predicted
        if column is None or len(self.classes) > 2:
            return owner
        if is_named_as_prediction(column, self.name, self.roles.labels[0]):
            return owner
        raise self._ask_if_of(column)

    def _ask_if_of(self, predicted: str) -> AmbiguousInputError:
        return self._ask(
            f"Does {quoted(self.name)} belong to the label in {quoted(predicted)} (then set ",
            Option("predicted", predicted),
            "), or always to one class?",
        )

    def _owner_beside(self, predicted: str) -> _Owner:
        """Told by how the scores go with the predicted labels in this column."""
        extents = self._extent_by_prediction(predicted)
        of_prediction = _Owner(predicted=predicted)
        if len(extents) > 2:
            return of_prediction
        if len(self.classes) > 2:
            return of_prediction if self.is_never_low or self.is_called_confidence else _Owner()
        if len(extents) < 2:
            return of_prediction if self.is_never_low else _Owner()

        lower, higher = sorted(extents, key=lambda name: (extents[name].low, extents[name].high))
        are_apart = extents[lower].high <= extents[higher].low
        one_threshold_fits = are_apart and extents[lower] != extents[higher]
        if not one_threshold_fits:
            fits_once_flipped = self.is_never_low or self._fits_once_flipped(predicted)
            return of_prediction if fits_once_flipped else _Owner()
        if self.is_never_low and self.is_called_confidence:
            return of_prediction
        if self.is_never_low:
            raise self._ask_if_of(predicted)
        has_usual_positive = any(truth_value(name) is not None for name in self.classes)
        if has_usual_positive or not match_names([higher], self.classes):
            return _Owner()
        return _Owner(positive=higher)

    def _predictions(self, column: str) -> Array:
        return np.array([loose(text) for text in self.survey.sample.texts(column)], object)

    def _predicted_classes(self, column: str) -> list[str]:
        gaps = [name for name in self.classes if loose(name) in MISSING_WORDS]
        return self.survey.sample.labels(column) + gaps

    def _extent_by_prediction(self, column: str) -> dict[str, Extent]:
        predictions = self._predictions(column)
        extents = {}
        for name in map(loose, self._predicted_classes(column)):
            own = self.p[(predictions == name) & ~np.isnan(self.p)]
            if own.size:
                extents[name] = Extent.of(own)
        return extents

    def _fits_once_flipped(self, column: str) -> bool:
        """Whether one threshold gives the predictions, if each score belongs to its own."""
        predictions = self._predictions(column)
        is_first = predictions == predictions[0]
        lowest_of_first = np.nanmin(self.p[is_first], initial=1)
        lowest_of_other = np.nanmin(self.p[~is_first], initial=1)
        return bool(lowest_of_first + lowest_of_other >= 1 - _ROUNDING)

    def encoder_with_predictions(
        self, labels: Sequence[str], predictions: Sequence[str]
    ) -> LabelEncoder:
        """For a score of the predicted label. Of two classes, that gives both probabilities."""
        ignore_label = self.survey.sample.ignore_label
        classes = self._classes_with(real_labels(predictions, ignore_label))
        if len(classes) == 2 and self._tells_both_classes():
            head = Head("binary", self.columns.kind, classes, one_column=True)
        else:
            self._require_top_probability(len(classes))
            head = Head("top-label", self.columns.kind, classes, one_column=True)
        codes = class_codes(labels, classes, ignore_label)
        codes |= class_codes(predictions, classes, ignore_label)
        return LabelEncoder(head, "class", ignore_label, codes)

    def _classes_with(self, predictions: Sequence[str]) -> tuple[str, ...]:
        given = self.survey.choices.classes
        if len(given) > 2 and all_among(predictions, given):  # the labels may count these
            return tuple(given)
        matched = match_names(predictions, self.classes)
        if not matched and len(self.classes) > 1:
            raise InputError(
                f"The predicted labels ({listing(predictions)}) are spelled unlike the true ones "
                f"({listing(self.classes)}). Write both the same way."
            )
        never_true = [name for name in predictions if name not in matched]
        return tuple(distinct_classes(self.classes + never_true))

    def _tells_both_classes(self) -> bool:
        """False where low scores show that the model has classes that never occur here."""
        predicted = self.roles.predicted or ""
        is_of_the_truth = predicted in self.roles.labels
        return is_of_the_truth or self.is_never_low or self._fits_once_flipped(predicted)

    def _require_top_probability(self, classes: int) -> None:
        is_often_low = np.mean(self.p < _CLEARLY_BELOW / classes) > _OFTEN
        all_classes_were_seen = self.survey.sample.rows > _ROWS_TO_SEE_A_CLASS * classes
        if is_often_low and all_classes_were_seen:
            raise InputError(
                f"{quoted(self.name)} is often below 1/{classes}, so it is not the top class's "
                "probability. Save one row for each sample, with a score column for each class."
            )
