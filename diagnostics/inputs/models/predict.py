"""A table of features and labels, with the scores of a saved or a stock model beside them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from diagnostics.errors import AmbiguousInputError, InputError, Message, Option, UnfittedError
from diagnostics.inputs.formats.opening import source_name
from diagnostics.inputs.models.features import ModelOutput
from diagnostics.inputs.models.labels import Truth
from diagnostics.inputs.models.saved import saved_scores
from diagnostics.inputs.models.stock import stock_probabilities, stock_start
from diagnostics.inputs.roles.description import weights_and_rows
from diagnostics.inputs.roles.find import find_id, find_weight
from diagnostics.inputs.roles.plan import Plan
from diagnostics.inputs.roles.survey import Columns, Survey
from diagnostics.maths.arrays import renumbering
from diagnostics.runs import meaning
from diagnostics.runs.choices import Choices, ScoreColumns
from diagnostics.runs.classes import mostly_among
from diagnostics.runs.groups import group_column
from diagnostics.runs.head import Head
from diagnostics.runs.labels import LabelEncoder
from diagnostics.runs.run import Origin
from diagnostics.tables import cells, names
from diagnostics.tables.names import TruthRank
from diagnostics.tables.where import select_rows
from diagnostics.text import listing

_SCORES = "\0scores"  # no column of a user's has this name
_FEATURES_LISTED = 4
_PROBED_ROWS = 1_000  # enough for each column to be read as it would be whole


class _Scored(NamedTuple):
    output: ModelOutput
    labels: Columns
    description: str


def predict(table: pa.Table, survey: Survey) -> tuple[pa.Table, Plan]:
    """The table with a column of scores added, and the plan that reads it."""
    options = survey.options
    if options.model is not None and options.fit is not None:
        raise InputError("Use either ", Option("model"), " or ", Option("fit"), ", not both.")
    chosen = select_rows(table, survey.where)
    labels = tuple(survey.sample.resolve(options.label, "label"))
    weight = find_weight(survey)
    taken = {*labels, weight, find_id(survey), *(condition.column for condition in survey.where)}
    free = [name for name in table.column_names if name not in taken]
    with renumbering(chosen.indices):
        if options.fit is not None:
            scored = _by_stock_model(options.fit, chosen.table, free, labels, survey)
        elif options.at_start:
            scored = _by_fresh_copy(chosen.table, free, labels, survey)
        else:
            scored = _by_saved_model(chosen.table, free, labels, survey)

    estimated = scored.output.estimated
    start = scored.output.start
    has_margins = estimated.are_margins and start is None
    reading = [f"labels from {listing(scored.labels)}", scored.description]
    reading += [*(estimated.notes if has_margins else ()), *scored.output.notes]
    origin = Origin(
        reading=Message.joining("; ", reading + weights_and_rows(weight, survey)),
        id=options.id,
        has_margins=has_margins,
        start=start,
        ignore_label=survey.sample.ignore_label,
    )
    rows = scored.output.rows
    positions = chosen.indices if rows is None else chosen.indices[rows]
    plan = Plan(
        encoder=_encoder(chosen.table, scored, survey),
        labels=scored.labels,
        scores=(_SCORES,),
        weight=weight,
        where=survey.where,
        sampled=None if rows is None else positions,
        origin=origin,
    )
    width = plan.head.width
    scores = np.full((table.num_rows, width), np.nan)
    scores[positions] = estimated.scores
    column = pa.FixedSizeListArray.from_arrays(scores.reshape(-1), width)
    return table.append_column(_SCORES, column), plan


def _by_stock_model(
    choice: str, table: pa.Table, free: Sequence[str], labels: Columns, survey: Survey
) -> _Scored:
    labels = labels or _label_column(survey, _unused_columns(survey, ()), ())
    group = group_column(survey.options.group, table.drop_columns(labels), table[labels[0]]).name
    features = [name for name in free if name not in (*labels, group) and not names.is_id(name)]
    truth = _truth(labels, survey)
    if survey.options.at_start:
        output = stock_start(choice, table, features, truth)
        # A healthy start says nothing for a model that lacks these steps.
        description = "the start of {}, which it scales and encodes first"
    else:
        output = stock_probabilities(choice, table, features, truth, group)
        description = "out-of-fold probabilities of {}"
    model = f"a stock {choice} model on {listing(output.features)}"
    return _Scored(output, labels, description.format(model))


def _truth(labels: Columns, survey: Survey) -> Truth:
    return Truth(labels, find_weight(survey), survey.sample.ignore_label)


def _by_fresh_copy(
    table: pa.Table, free: Sequence[str], labels: Columns, survey: Survey
) -> _Scored:
    labels = labels or _labels_of_saved_model(table, free, survey)
    free = [name for name in free if name not in (*labels, survey.options.group)]
    output = saved_scores(table, free, survey.options, start_on=_truth(labels, survey))
    description = f"the start of {source_name(survey.options.model)}"
    if output.features:
        description += f", fed {listing(output.features, _FEATURES_LISTED)}"
    return _Scored(output, labels, description)


def _labels_of_saved_model(table: pa.Table, free: Sequence[str], survey: Survey) -> Columns:
    """A fitted model tells which columns are its features, and which classes it knows."""
    try:
        return _by_saved_model(table.slice(0, _PROBED_ROWS), free, (), survey).labels
    except UnfittedError:
        return _label_column(survey, _unused_columns(survey, ()), ())


def _by_saved_model(
    table: pa.Table, free: Sequence[str], labels: Columns, survey: Survey
) -> _Scored:
    if not labels:
        likely = set(filter(_is_likely_the_truth, survey.label_candidates))
        free = [name for name in free if name not in likely]
    output = saved_scores(table, free, survey.options)
    if not labels:
        unused = _unused_columns(survey, output.features)
        one_for_each_label = output.classes is None and len(unused) == output.width
        labels = unused if one_for_each_label else _label_column(survey, unused, output.classes)
    fed = listing(output.features, _FEATURES_LISTED)
    description = f"{output.estimated.noun} from {source_name(survey.options.model)}, fed {fed}"
    return _Scored(output, labels, description)


def _is_likely_the_truth(name: str) -> bool:
    return names.truth_rank(name) >= TruthRank.EVERYDAY


def _unused_columns(survey: Survey, features: Sequence[str]) -> Columns:
    """The columns beside these features that could hold class labels."""
    unused = []
    for name in survey.label_candidates:
        has_a_role = name in features or names.is_id(name) or names.has_word(name, names.OUTPUT)
        if not has_a_role and not survey.sample.has_fractions(name):
            unused.append(name)
    return tuple(unused)


def _label_column(survey: Survey, unused: Columns, classes: Sequence[str] | None) -> Columns:
    """The one that holds the model's classes, or else the one that is named like a truth."""
    if not unused:
        raise InputError(
            "No column beside the features holds class labels (fractions are none). Add one, or "
            "a second file with ",
            Option("labels_file"),
            ".",
        )
    fitting = [name for name in unused if mostly_among(survey.sample.labels(name), classes or ())]
    candidates = sorted(fitting or unused, key=names.truth_rank, reverse=True)
    top = names.truth_rank(candidates[0])
    best = tuple(name for name in candidates if names.truth_rank(name) == top)
    is_confirmed = fitting or len(unused) == 1 or top >= TruthRank.EVERYDAY
    if len(best) == 1 and is_confirmed:
        return best
    raise AmbiguousInputError("Which column holds the true labels?", "label", candidates)


def _encoder(table: pa.Table, scored: _Scored, survey: Survey) -> LabelEncoder:
    output, labels, _ = scored
    columns_needed = output.width if output.classes is None else 1
    if len(labels) != columns_needed or output.width < 2:
        raise InputError(
            f"The model gives {output.width} scores a row, which do not fit the labels in "
            f"{listing(labels)}. Name one column, or one for each label, with ",
            Option("label"),
            ".",
        )
    ignore_label = survey.sample.ignore_label
    kind = output.estimated.kind
    if output.classes is None:
        return LabelEncoder(Head("multilabel", kind, labels), "matrix", ignore_label)
    values = cells.factorize(table[labels[0]]).values
    scores = ScoreColumns(kind, output.width)
    choices = Choices(output.classes, survey.choices.positive, ignore_label=ignore_label)
    return meaning.of_label_column(labels[0], values, scores, choices).encoder
