"""Labels and scores that come as arrays, frames or tensors."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from diagnostics import limits
from diagnostics.errors import InputError, Message, Option
from diagnostics.maths.arrays import Array, as_array, as_floats
from diagnostics.maths.probabilities import normalized
from diagnostics.maths.scores import Kind, Scores, Seal
from diagnostics.runs import meaning
from diagnostics.runs.axes import LAST, class_axis, classes_last
from diagnostics.runs.beside import RowOptions, read_beside, require_known, stated_in, with_places
from diagnostics.runs.choices import Choices, ScoreColumns
from diagnostics.runs.containers import (
    are_batches_of_sequences,
    are_uneven_batches,
    headers_of,
    joined_batches,
    joined_values,
    require_one_order,
    scores_inside,
)
from diagnostics.runs.guesses import confirm
from diagnostics.runs.head import Head
from diagnostics.runs.labels import LABELLED, Encoded, ignored_number
from diagnostics.runs.meaning import Meaning
from diagnostics.runs.run import Origin
from diagnostics.runs.score_layout import ScoreLayout
from diagnostics.runs.scoring import GivenRows
from diagnostics.runs.sequences.columns import Known
from diagnostics.runs.sequences.documents import groups_by_row, lengths_in_scores
from diagnostics.runs.tokens.tokenizers import as_vocabulary
from diagnostics.tables.cells import Distinct
from diagnostics.tables.frames import as_table
from diagnostics.tables.plain_types import with_plain_type

DEFAULT_IGNORE_LABEL = -100  # as in PyTorch
_SAMPLED_CELLS = 2**17  # to tell the task, or to confirm a guess
_LEAST_SAMPLED_ROWS = 64
_SAMPLED_SHARES = 200


class ArrayOptions(RowOptions, total=False):
    """The keywords of the constructors with scores. `Predictions.from_logits` describes each."""

    class_axis: int | None
    positive: Any
    normalize: bool
    task: str | None


class Interpreted(NamedTuple):
    """All that it takes to build a run."""

    head: Head
    origin: Origin
    given: GivenRows
    notes: list[str]  # what the reading says was assumed


def interpret(labels: Any, scores: Any, kind: Kind, options: ArrayOptions) -> Interpreted:
    """Settle what the arrays mean, and encode the labels. The result may share their memory."""
    require_known(options, ArrayOptions)
    scores = scores_inside(scores)
    weights = joined_values(options.get("weights"), "weights")
    extra = options.get("extra")
    group = options.get("group")
    require_one_order(
        {"labels": labels, "scores": scores, "weights": weights, "features": extra, "groups": group}
    )
    axis = options.get("class_axis")
    has_tokens = options.get("vocabulary") is not None  # so three axes are no image
    lengths = None
    if are_uneven_batches(scores) or (has_tokens and are_batches_of_sequences(scores)):
        labels, scores, row_shapes = joined_batches(labels, scores, axis)
        lengths = lengths_in_scores(row_shapes, has_tokens)
        axis = None

    array = as_floats(scores, kind)
    values, truth, axis = _by_row(array, as_array(joined_values(labels, "labels"), "labels"), axis)
    row_shape = values.shape[:-1]
    if options.get("normalize"):
        values = normalized(values, kind)
    if values.flags.c_contiguous:  # any other array would be copied
        values = values.reshape(-1, values.shape[-1])

    columns = ScoreColumns(kind, values.shape[-1], headers_of(scores))
    choices = choices_in(options)
    if truth.ndim == 2:
        settled, encoded = _encode_matrix(headers_of(labels), truth, values, columns, choices)
    else:
        name = next(iter(headers_of(labels)), "")
        settled, encoded = _encode_column(name, truth, columns, choices)
        if settled.is_a_guess:
            _confirm(settled, encoded.labels, values, kind)
    if settled.score_order is not None:
        values = values[..., settled.score_order]

    extra = extra_table(extra, len(truth))
    stated = stated_in(options)
    if lengths is not None:
        extra, stated = with_places(extra, stated, lengths)
        group = groups_by_row(group, lengths)
    known = Known(stated, row_shape, has_scores=True, has_tokens=has_tokens)
    beside = read_beside(extra, encoded.labels, group, known)
    notes = beside.notes
    origin = Origin(
        name=options.get("name", "predictions"),
        reading=Message.joining("; ", [f"{kind} from an array of shape {array.shape}", *notes]),
        ignore_label=choices.ignore_label,
        shape=row_shape,
        layout=ScoreLayout(
            columns=columns.headers,
            order=tuple(settled.score_order or ()),
            normalize=options.get("normalize", False),
            class_axis=LAST if axis == array.ndim - 1 else axis,
        ),
        sequences=beside.sequences,
        group=beside.groups.column,
    )
    given = GivenRows(
        labels=encoded.labels,
        status=encoded.status,
        scores=values,
        weights=flat_weights(weights, len(truth)),
        groups=beside.groups.numbers,
        extra=beside.extra,
    )
    return Interpreted(settled.encoder.head, origin, given, notes)


def detached(given: GivenRows) -> GivenRows:
    """Rows that stay as they are when the caller reuses its arrays, or that notice it."""
    weights = None if given.weights is None else given.weights.copy()
    given = replace(given, labels=given.labels.copy(), weights=weights)
    if given.scores.nbytes <= limits.MAX_COPIED_BYTES:
        return replace(given, scores=given.scores.copy())
    return replace(given, seal=Seal(given.scores))


def choices_in(options: Mapping[str, Any]) -> Choices:
    """What the keywords say that the labels and scores mean."""
    choices = Choices.of(
        classes=options.get("classes"),
        positive=options.get("positive"),
        task=options.get("task"),
        normalize=options.get("normalize", False),
        ignore_label=options.get("ignore_label", DEFAULT_IGNORE_LABEL),
    )
    if options.get("vocabulary") is None:
        return choices
    return replace(choices, vocabulary=as_vocabulary(options["vocabulary"]))


def _by_row(scores: Array, labels: Array, axis: int | None) -> tuple[Array, Array, int]:
    """The scores as (..., classes), the labels with an entry a row, and where the classes were."""
    if scores.ndim == 0 or scores.size == 0:
        raise InputError("The scores are empty. Pass an array with a row for each sample.")
    if scores.ndim == 1:
        scores = scores[:, None]
        axis = LAST
    else:
        axis = class_axis(scores, labels, axis)
        scores, labels = classes_last(scores, labels, axis)
    remedy = "Check the scores' shape."
    limits.require_at_most(scores.shape[-1], limits.MAX_CLASSES, "classes", remedy)
    return scores, _flat_labels(labels, scores), axis


def _flat_labels(labels: Array, scores: Array) -> Array:
    """The labels as (rows,), or as (rows, classes) if they have a value for each score."""
    width = scores.shape[-1]
    row_shape = scores.shape[:-1]
    if labels.shape == scores.shape and width > 1:
        if labels.dtype.kind not in "iub":
            labels = as_floats(labels, "labels")
        return labels.reshape(-1, width)
    if labels.shape in (row_shape, (*row_shape, 1), (scores.size // width,)):
        return labels.reshape(-1)
    shapes = f"The labels have shape {labels.shape} and the scores {scores.shape}. "
    if labels.ndim == len(row_shape) == 2 and len(labels) == len(scores):
        is_off_by_one = abs(labels.shape[1] - row_shape[1]) == 1
        if is_off_by_one:
            shift = "For a model of the next token, give both labels[:, 1:] and logits[:, :-1]."
            raise InputError(shapes, "Just one of them seems to be shifted. ", shift)
    raise InputError(
        shapes,
        "Give one label for each row of scores, and say where the classes are with ",
        Option("class_axis"),
        ".",
    )


def _spread_out(indices: Array, width: int) -> Array:
    """A few of these indices, from the first to the last."""
    wanted = max(_SAMPLED_CELLS // width, _LEAST_SAMPLED_ROWS)
    chosen = np.unique(np.linspace(0, len(indices) - 1, wanted).astype(int))
    return np.asarray(indices[chosen])


def _confirm(settled: Meaning, labels: Array, scores: Array, kind: Kind) -> None:
    some = _spread_out(np.flatnonzero(labels >= 0), scores.shape[-1])
    with np.errstate(all="ignore"):
        p = Scores(scores, kind, sigmoids=False, kept=some).probabilities(slice(None))
    confirm(settled, labels[some], p)


def _encode_matrix(
    headers: tuple[str, ...], labels: Array, scores: Array, columns: ScoreColumns, choices: Choices
) -> tuple[Meaning, Encoded]:
    some = _spread_out(np.arange(len(labels)), columns.width)
    some_scores = scores[np.unravel_index(some, scores.shape[:-1])]
    settled = meaning.of_label_matrix(headers, labels[some], some_scores, columns, choices)
    if settled.label_order is not None:
        labels = labels[:, settled.label_order]
    return settled, settled.encoder.from_numbers(labels)


def _encode_column(
    name: str, labels: Array, columns: ScoreColumns, choices: Choices
) -> tuple[Meaning, Encoded]:
    if _are_encoded_already(labels, columns, choices):
        settled = meaning.of_label_column(name, [], columns, choices)
        status = np.full(len(labels), LABELLED, np.int8)
        return settled, Encoded(labels.astype(np.intp, copy=False), status)

    values = _some_fractions(labels)
    if not meaning.are_soft(values, columns, choices):
        distinct = _factorize(labels)
        values = distinct.commonest_first()
    settled = meaning.of_label_column(name, values, columns, choices)
    if settled.encoder.form == "share":
        return settled, settled.encoder.from_numbers(as_floats(labels, "labels")[:, None])
    return settled, settled.encoder.from_classes(distinct, "labels")


def _are_encoded_already(labels: Array, columns: ScoreColumns, choices: Choices) -> bool:
    """Whether the labels index classes that have no names. Encoding would take most of the time."""
    is_named = (
        choices.classes or choices.vocabulary or columns.headers or choices.positive is not None
    )
    if is_named or labels.dtype.kind not in "iu":
        return False
    count = max(columns.width, 2)
    ignored = ignored_number(choices.ignore_label)
    if ignored >= 0 and ignored < count:
        return False
    return bool(labels.min() >= 0 and labels.max() < count)


def _some_fractions(labels: Array) -> list[str]:
    """A few labels between 0 and 1. Soft labels are too many to spell them all out."""
    if labels.dtype.kind != "f":
        return []
    fractions = labels[(labels > 0) & (labels < 1)]
    return [str(value) for value in np.unique(fractions[:_SAMPLED_SHARES])]


def _factorize(labels: Array) -> Distinct:
    slots, distinct = pd.factorize(labels)
    values = [str(value) for value in distinct]
    slots[slots < 0] = len(values)  # NaN and None
    return Distinct(slots, [*values, ""])


def flat_weights(weights: Any, rows: int) -> Array | None:
    """The keyword `weights`, of shape (rows,)."""
    if weights is None:
        return None
    flat = as_floats(weights, "weights").reshape(-1)
    if len(flat) != rows:
        raise InputError(f"There are {len(flat):,} weights for {rows:,} rows.")
    return flat


def extra_table(extra: Any, rows: int) -> pa.Table | None:
    """The keyword `extra` as a table, which must have so many rows."""
    if extra is None:
        return None
    table = as_table(extra)
    if table.num_columns and table.num_rows != rows:
        raise InputError(f"`extra` has {table.num_rows:,} rows, and the scores {rows:,}.")
    columns = list(map(with_plain_type, table.columns))
    return pa.table(columns, table.column_names)


def one_kind(logits: Any, probabilities: Any) -> tuple[Any, Kind]:
    """Whichever of the two keywords was given, and its name."""
    if (logits is None) == (probabilities is None):
        raise InputError("Pass either logits= or probabilities=.")
    if logits is not None:
        return logits, "logits"
    return probabilities, "probabilities"
