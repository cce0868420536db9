"""A loss for each row, and no scores."""

from typing import Any, TypedDict

import numpy as np

from diagnostics.errors import InputError, Message
from diagnostics.maths.arrays import as_array, as_floats
from diagnostics.runs.from_arrays import (
    DEFAULT_IGNORE_LABEL,
    Interpreted,
    extra_table,
    flat_weights,
)
from diagnostics.runs.groups import grouping
from diagnostics.runs.head import Head
from diagnostics.runs.labels import IGNORED, LABELLED
from diagnostics.runs.run import Origin
from diagnostics.runs.scoring import GivenRows, no_scores
from diagnostics.runs.vocabulary import vocabulary_of


class LossOptions(TypedDict, total=False):
    """The keywords of `Predictions.from_losses`."""

    vocabulary: Any
    weights: Any
    group: Any
    ignore_label: Any
    extra: Any
    name: str


def interpret_losses(losses: Any, labels: Any, options: LossOptions) -> Interpreted:
    """Settle what the losses mean, and encode the labels if there are any."""
    values = as_floats(losses, "losses").astype(np.float64)
    rows = values.size
    head = Head("losses", "logits", ())
    indices = np.zeros(rows, np.intp)
    status = np.full(rows, LABELLED, np.int8)
    if labels is not None:
        truth = as_array(labels, "labels").reshape(-1)
        if len(truth) != rows:
            raise InputError(f"There are {len(truth):,} labels for {rows:,} losses.")
        is_ignored = truth == options.get("ignore_label", DEFAULT_IGNORE_LABEL)
        status[is_ignored] = IGNORED
        distinct, indices[~is_ignored] = np.unique(truth[~is_ignored], return_inverse=True)
        head = Head("losses", "logits", [str(label) for label in distinct])
        if "vocabulary" in options:
            vocabulary = vocabulary_of([options["vocabulary"][label] for label in distinct])
            head = Head("losses", "logits", vocabulary.names, vocabulary=vocabulary)

    extra = extra_table(options.get("extra"), rows)
    groups = grouping(options.get("group"), extra, indices, values.shape)
    notes = [groups.note] if groups.note else []
    origin = Origin(
        name=options.get("name", "predictions"),
        reading=Message.joining("; ", [f"losses from an array of shape {values.shape}", *notes]),
        shape=values.shape,
        group=groups.column,
    )
    given = GivenRows(
        labels=indices,
        status=status,
        scores=no_scores(rows),
        losses=values.reshape(-1),
        weights=flat_weights(options.get("weights"), rows),
        groups=groups.numbers,
        extra=extra,
    )
    return Interpreted(head, origin, given, notes)
