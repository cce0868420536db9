"""The plan for a table that gives each row's loss, and no scores."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa

from diagnostics.errors import AmbiguousInputError, InputError, Message, Option, RowError
from diagnostics.inputs.roles.description import weights_and_rows
from diagnostics.inputs.roles.find import find_weight, given_labels
from diagnostics.inputs.roles.plan import Plan
from diagnostics.inputs.roles.survey import Columns, Survey
from diagnostics.maths.arrays import Array
from diagnostics.runs import loss_labels
from diagnostics.runs.given_losses import LossScale, without_first_tokens
from diagnostics.runs.run import Origin
from diagnostics.runs.scoring import GivenRows, no_scores
from diagnostics.runs.sequences.columns import place_columns, token_column
from diagnostics.runs.sequences.places import are_sequences
from diagnostics.tables import cells, names, token_names
from diagnostics.tables.numbers import numbers, parse_numbers
from diagnostics.tables.sample import Sample
from diagnostics.text import listing, quoted

_SUMMARY = re.compile(r"\s*(grand )?(totals?|sum|mean|average|avg|overall|all)\b", re.IGNORECASE)
_AS_PRINTED = 5e-3  # of a figure with three digits
_EXACTLY = 1e-5
_LEAST_ROWS_SUMMED = 30  # among fewer, one loss may equal the others' sum by chance


@dataclass(frozen=True, kw_only=True)
class LossPlan(Plan):
    """A plan with no `scores`, and with one column of `labels` or none."""

    losses: str
    loss_scale: LossScale

    @property
    def used(self) -> set[str | None]:
        """The columns that become the run's losses and labels."""
        return {self.losses, *self.labels}

    def with_classes(self, values: Sequence[str], survey: Survey) -> Self:
        """The plan for a run in which these labels occur."""
        choices = survey.choices
        in_sequences = self.sequencing is not None or are_sequences(survey.shape)
        if survey.options.vocabulary is None and not (in_sequences or self.labels_are_tokens):
            choices = replace(choices, vocabulary=None)  # an .npz may hold the words of its inputs
        encoder = loss_labels.encoder_for(
            values, choices, are_tokens=self.labels_are_tokens, in_sequences=in_sequences
        )
        return replace(self, encoder=encoder)

    def require_no_summary(self, table: pa.Table) -> None:
        """Refuse a last row that sums up the others, as a spreadsheet's does. It has a loss too."""
        values = parse_numbers(table[self.losses]).values.astype(np.float64)
        last = values[-1]
        others = values[:-1][np.isfinite(values[:-1])]
        if len(others) < 2 or not last or not np.isfinite(last):
            return
        beside = [name for name in table.column_names if not token_names.is_token(name)]
        is_called_so = any(_SUMMARY.match(str(table[name][-1])) for name in beside)
        is_sum = math.isclose(last, others.sum(), rel_tol=_AS_PRINTED)
        is_mean = math.isclose(last, others.mean(), rel_tol=_AS_PRINTED)
        is_beyond_chance = np.count_nonzero(others) >= _LEAST_ROWS_SUMMED
        if (is_beyond_chance and math.isclose(last, others.sum(), rel_tol=_EXACTLY)) or (
            is_called_so and (is_sum or is_mean)
        ):
            what = "sum" if is_sum else "mean"
            problem = (
                f"{last:g} is the {what} of the rows above, and no row's loss. Remove that row."
            )
            raise RowError(len(values) - 1, self.losses, problem)

    def columns_at_fault(self, error: RowError) -> Columns:
        """The columns that an error means by a role."""
        if error.column == "losses":
            return (self.losses,)
        return super().columns_at_fault(error)

    def _given(self, table: pa.Table, row_numbers: Array) -> GivenRows:
        labels, status = loss_labels.without_labels(table.num_rows)
        if self.labels:
            labels, status = self._classes(table, self.labels[0])
        status = self._masked(status, table)
        losses = self.loss_scale.in_nats(numbers(table[self.losses], self.losses), status >= 0)
        first_rows = None if self.sequencing is None else self.sequencing.first_rows
        status = without_first_tokens(status, losses, row_numbers, first_rows, self.origin.shape)
        weights, extra = self._beside(table)
        scores = no_scores(table.num_rows)
        return GivenRows(labels, status, scores, losses, weights=weights, extra=extra)


def loss_plan(survey: Survey, column: str) -> LossPlan:
    """The plan, but for its classes: those are the labels of each run that the table holds."""
    sample = survey.sample
    weight = find_weight(survey)
    token = _find_token(survey, {column, weight})
    label = _find_label(survey, column, token)
    if column in (label, weight):
        raise InputError(
            f"{quoted(column)} cannot be both ",
            Option("losses"),
            " and ",
            Option("label" if column == label else "weight"),
            ".",
        )
    if label is None and (survey.options.vocabulary is not None or survey.options.classes):
        loss_labels.require_none_named(survey.choices)
    has_ids = survey.vocabulary is not None and (survey.options.vocabulary or token) is not None
    are_tokens = label is not None and (label == token or has_ids)
    scale = _scale(survey, column, label)

    parts = [f"{scale} from {quoted(column)}", *weights_and_rows(weight, survey)]
    if token is not None and np.isnan(sample.matrix([column])).any():
        parts.append("a first token needs no loss")
    if label is not None:
        parts.insert(0, f"{'tokens' if are_tokens else 'labels'} from {quoted(label)}")
    origin = Origin(
        reading=Message.joining("; ", parts),
        id=survey.options.id,
        other_outputs=tuple(filter(_is_an_output, sample.columns)),
        ignore_label=sample.ignore_label,
    )
    return LossPlan(
        encoder=loss_labels.NO_LABELS,
        labels=() if label is None else (label,),
        scores=(),
        losses=column,
        loss_scale=scale,
        labels_are_tokens=are_tokens,
        weight=weight,
        where=survey.where,
        origin=origin,
    )


def _find_token(survey: Survey, taken: set[str | None]) -> str | None:
    """Beside a vocabulary, ids come before text: they tell the parts of characters apart."""
    stated = survey.options.sequences
    ids: list[str] = list(filter(token_names.is_token_id, survey.sample.columns))
    if survey.vocabulary is not None and stated.token is None and ids:
        return max(ids, key=token_names.is_of_the_truth)
    return token_column(survey.sample, stated, taken)


def _is_an_output(name: str) -> bool:
    """Slices by another loss or by a probability would only find that hard rows are hard."""
    is_a_score = names.has_word(name, names.PROBABILITY | names.LOGIT) and names.is_plain(name)
    is_a_loss = token_names.is_loss(name) or names.has_word(name, names.LOG_PROBABILITY)
    return is_a_loss or is_a_score


def _find_label(survey: Survey, losses: str, token: str | None) -> str | None:
    sample = survey.sample
    if survey.has_no_labels:
        return None
    given = given_labels(survey)
    if len(given) > 1 or any(cells.is_list(sample.columns[name]) for name in given):
        raise InputError(
            "Beside losses, ", Option("label"), f" takes one class a row, not {listing(given)}."
        )
    if given:
        return given[0]

    named = [name for name in survey.truth_columns if name != losses]
    named = [name for name in named if _holds_classes(sample, name)]
    if token is not None and not token_names.is_token_id(token):
        named = [name for name in named if _tags_tokens(survey, name, token)]
    best = max(map(names.truth_rank, named), default=None)
    plainest = [name for name in named if names.truth_rank(name) == best]
    if len(plainest) > 1:
        question = "Which column holds the true labels? The losses need none."
        raise AmbiguousInputError(question, "label", [*plainest, "none"])
    return plainest[0] if plainest else token


def _holds_classes(sample: Sample, name: str) -> bool:
    is_one_value = not (sample.is_list(name) or cells.is_list(sample.columns[name]))
    return is_one_value and any(sample.texts(name)) and not sample.has_fractions(name)


def _tags_tokens(survey: Survey, name: str, token: str) -> bool:
    """Whether this is the truth about each token, and not something about its whole document."""
    sample = survey.sample
    if names.truth_rank(name) < names.TruthRank.EXACT:
        return False
    document = place_columns(sample, survey.options.sequences, {name, token})[0][0]
    if document is None:
        return True
    documents = sample.texts(document)
    pairs = set(zip(documents, sample.texts(name), strict=True))
    return len(pairs) > len(set(documents)) or len(set(documents)) == sample.rows


def _scale(survey: Survey, column: str, label: str | None) -> LossScale:
    sample = survey.sample
    if sample.is_list(column):
        raise InputError(f"{quoted(column)} holds lists that are not of losses. Give one a row.")
    unit = survey.options.loss_unit
    suggested = token_names.other_unit(column)
    if unit is None and suggested is not None:
        question = f"{quoted(column)} is not named like a loss in nats. What does it hold?"
        raise AmbiguousInputError(question, "loss_unit", [suggested, "nats"])
    values = sample.matrix([column])[:, 0]
    if label is not None:  # a row that does not count may hold anything
        values = values[np.array(sample.texts(label)) != sample.ignore_label]
    return LossScale.of(values, unit, if_all_zero=token_names.is_log_probability(column))
