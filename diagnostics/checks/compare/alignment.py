"""Align the rows of two runs, and refuse runs that are not on the same rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from diagnostics.errors import AmbiguousInputError, InputError
from diagnostics.maths.arrays import Array, first
from diagnostics.runs.classes import match_names
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Run
from diagnostics.tables.ids import as_ids, match_ids
from diagnostics.tables.keys import find_keys, require_same_order
from diagnostics.text import counted, listing, told_apart

# Two exports of the same numbers may differ this much by rounding.
_LABEL_TOLERANCE = 1e-6
_RELATIVE_WEIGHT_TOLERANCE = 1e-4
BY_DOCUMENT = "document and position"
_NO_SUCH_CLASS = -1
_LONGEST_NAME = 48  # characters: a cell in a terminal has room for 50


class UnequalWeightsError(InputError):
    """Two runs have the same rows, but weigh them differently."""


@dataclass(frozen=True)
class Alignment:
    """`order` has the other run's index for each row of the first. `by` says how it is known."""

    order: Array
    by: str


def in_memory(run: Run) -> Predictions:
    """All of a run's rows, or a refusal."""
    return run.whole("A comparison")


def comparable(run: Run) -> Predictions:
    """As `in_memory`, and a run that has no loss is refused too."""
    run.require_losses("A comparison of losses")
    return in_memory(run)


def distinct_names(runs: Sequence[Run]) -> list[str]:
    """The runs' names. Equal ones are told apart by their place, counted from 1."""
    given = [run.origin.name for run in runs]
    names = []
    for place, name in enumerate(given, start=1):
        is_shared = given.count(name) > 1
        names.append(f"{name} ({place})" if is_shared else name)
    return names


def short_names(names: Sequence[str]) -> list[str]:
    """Names that still differ when a sentence or a table has cut them short."""
    return told_apart(names, _LONGEST_NAME)


def align(run: Predictions, other: Predictions) -> Alignment:
    """By document, by id, or else by position. Labels and weights must then agree."""
    alignment = _by_document(run, other) or _by_id(run, other) or _by_position(run, other)
    if have_labels(run, other):
        _require_same_labels(run, other, alignment)
    _require_same_weights(run, other, alignment)
    return alignment


def have_labels(*runs: Run) -> bool:
    """Whether the labels of all these runs are given."""
    return all(run.head.has_labels for run in runs)


def have_scores(*runs: Run) -> bool:
    """Whether all these runs have scores, and not just losses."""
    return all(run.head.has_scores for run in runs)


def require_one_task(run: Run, other: Run) -> Array:
    """For each of the other run's classes, its first place among the classes of both runs.

    Both must have the same ones. A run without scores knows only those that occur, so there one
    class in common is enough.
    """
    our_class = _our_classes(run, other)
    is_new = our_class == _NO_SUCH_CLASS
    if have_scores(run, other):
        is_one_task = np.array_equal(np.sort(our_class), np.arange(len(run.classes)))
    else:
        is_one_task = not is_new.all()
    if not is_one_task or run.head.is_multilabel != other.head.is_multilabel:
        raise _other_task(run, other)
    return np.where(is_new, len(run.classes) + np.arange(len(our_class)), our_class)


def _our_classes(run: Run, other: Run) -> Array:
    knows_tokens = [own.head.vocabulary is not None for own in (run, other)]
    if all(knows_tokens):  # tokens are exact text
        matched = {name: index for index, name in enumerate(run.classes)}
    elif any(knows_tokens) and run.head.width == other.head.width > 0:  # one has just their ids
        return np.arange(run.head.width)
    else:
        matched = match_names(other.classes, run.classes)
    return np.array([matched.get(name, _NO_SUCH_CLASS) for name in other.classes])


def _other_task(run: Run, other: Run) -> InputError:
    return InputError(
        f"{_both(run, other)} have different labels: {listing(run.classes)} ({run.head.task}) "
        f"against {listing(other.classes)} ({other.head.task}). Compare runs of one task."
    )


def _both(run: Run, other: Run) -> str:
    return " and ".join(distinct_names([run, other]))


def _by_document(run: Predictions, other: Predictions) -> Alignment | None:
    """For sequences in any order, and with any padding. Their documents must be equally long."""
    if not (run.has_sequences and other.has_sequences) or run.origin.id or other.origin.id:
        return None
    are_arrays = run.origin.sequences is None and other.origin.sequences is None
    if len(run) != len(other) or (are_arrays and run.origin.shape == other.origin.shape):
        return None
    ours = _by_document_and_position(run)
    theirs = _by_document_and_position(other)
    if not np.array_equal(run.places.documents[ours], other.places.documents[theirs]):
        return None
    order = np.empty_like(ours)
    order[ours] = theirs
    return Alignment(order, BY_DOCUMENT)


def _by_document_and_position(run: Predictions) -> Array:
    order = run.places.reading_order()
    return np.asarray(order[np.argsort(run.places.documents[order], kind="stable")])


def _by_id(run: Predictions, other: Predictions) -> Alignment | None:
    ours = run.users_columns()
    theirs = other.users_columns()
    given = run.origin.id or other.origin.id
    try:
        keys = find_keys(ours, theirs, given)
    except AmbiguousInputError:
        if len(run) == len(other):
            raise
        return None  # no answer would make them pair
    if keys is None:
        return None
    is_repeated = len(as_ids(ours[keys.ours]).unique()) < len(run)
    if is_repeated and given is None:  # it names a patient or the like, and not a row
        return None
    names = distinct_names([run, other])
    if run.census.skipped or other.census.skipped:  # an id may be in the file, yet not count
        names = [f"the scored rows of {name}" for name in names]
    return Alignment(match_ids(ours[keys.ours], theirs[keys.theirs], *names), keys.ours)


def _by_position(run: Predictions, other: Predictions) -> Alignment:
    if not run.skips_same_rows_as(other):
        raise InputError(
            f"{_both(run, other)} differ in their rows: {_row_count(run)} against "
            f"{_row_count(other)}. Score both on the same rows."
        )
    if "none" not in (run.origin.id, other.origin.id):
        names = distinct_names([run, other])
        require_same_order(run.users_columns(), other.users_columns(), *names)
    return Alignment(np.arange(len(run)), "position")


def _row_count(run: Predictions) -> str:
    return f"{len(run):,} ({run.census.skipped:,} skipped)"


def _require_same_labels(run: Predictions, other: Predictions, alignment: Alignment) -> None:
    differs = _label_differs(run, other, alignment.order)
    if differs.any():
        raise InputError(
            f"The labels of {_both(run, other)} differ in {counted(int(differs.sum()), 'row')}, "
            f"starting with row {run.rows[first(differs)]}, when paired by {alignment.by}. Score "
            "both on the same rows, with an id column if their order differs."
        )


def _label_differs(run: Predictions, other: Predictions, order: Array) -> Array:
    """For each row of the first run. Classes are matched by name, so their order may differ."""
    our_class = _our_classes(run, other)
    their_labels = other.labels[order]
    if run.labels.ndim == 1 and other.labels.ndim == 1:
        return np.asarray(run.labels != our_class[their_labels])

    if run.labels.shape != other.labels.shape or _NO_SUCH_CLASS in our_class:
        raise _other_task(run, other)
    gaps = abs(run.labels[:, our_class] - their_labels)
    return np.asarray(gaps.max(axis=1) > _LABEL_TOLERANCE)


def _require_same_weights(run: Predictions, other: Predictions, alignment: Alignment) -> None:
    """Only each row's share matters, so the weights may be on another scale."""
    ours = run.weights / run.census.weight
    theirs = other.weights[alignment.order] / other.census.weight
    if not np.allclose(ours, theirs, rtol=_RELATIVE_WEIGHT_TOLERANCE, atol=0):
        raise UnequalWeightsError(f"The weights of {_both(run, other)} differ. Give both the same.")
