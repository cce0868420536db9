"""A loss for each row, and no scores, from arrays, tensors or lists of documents."""

from typing import Any

import numpy as np
import pyarrow as pa

from diagnostics.errors import InputError, Message
from diagnostics.maths.arrays import Array, as_floats, first
from diagnostics.runs import loss_labels
from diagnostics.runs.beside import (
    RowOptions,
    read_beside,
    require_known,
    stated_in,
    with_column,
    with_places,
)
from diagnostics.runs.choices import Choices
from diagnostics.runs.containers import require_one_order
from diagnostics.runs.from_arrays import Interpreted, choices_in, extra_table, flat_weights
from diagnostics.runs.given_losses import LossScale, without_first_tokens
from diagnostics.runs.labels import Encoded, LabelEncoder
from diagnostics.runs.run import Origin
from diagnostics.runs.scoring import GivenRows, no_scores
from diagnostics.runs.sequences.columns import Known, token_column
from diagnostics.runs.sequences.documents import Flat, flat, groups_by_row
from diagnostics.runs.sequences.places import are_sequences
from diagnostics.tables import cells
from diagnostics.tables.frames import values_as_arrow
from diagnostics.tables.sample import Sample
from diagnostics.text import counted

_LEAST_BATCHES = 3  # of two lists, the second is the shorter one as often as not


class LossOptions(RowOptions, total=False):
    """The keywords of `Predictions.from_losses`, which describes them."""

    tokens: Any
    loss_unit: str | None


def interpret_losses(losses: Any, labels: Any, options: LossOptions) -> Interpreted:
    """Settle what the losses mean, and encode the labels if there are any."""
    require_known(options, LossOptions)
    beside = {name: options.get(name) for name in ("tokens", "weights", "extra", "group")}
    require_one_order({"losses": losses, "labels": labels, **beside})
    rows = _Rows(losses, labels, options)
    weights = flat_weights(rows.fitted(options.get("weights"), "weights"), len(rows.values))
    choices = choices_in(options)
    encoder, encoded = _encode(rows, choices)

    counts = encoded.status >= 0
    scale = LossScale.of(rows.values[counts], options.get("loss_unit"))
    nats = scale.in_nats(rows.values, counts)
    known = Known(rows.stated, rows.shape, has_scores=False, has_tokens=rows.labels_are_tokens)
    found = read_beside(rows.extra, encoded.labels, rows.groups(options.get("group")), known)
    first_rows = None if found.sequencing is None else found.sequencing.first_rows
    status = without_first_tokens(
        encoded.status, nats, np.arange(len(nats)), first_rows, rows.shape
    )

    notes = [*rows.notes, *found.notes]
    origin = Origin(
        name=options.get("name", "predictions"),
        reading=Message.joining("; ", [f"{scale} from {rows.description}", *notes]),
        ignore_label=choices.ignore_label,
        shape=rows.shape,
        sequences=found.sequences,
        group=found.groups.column,
    )
    given = GivenRows(
        labels=encoded.labels,
        status=status,
        scores=no_scores(len(nats)),
        losses=nats,
        weights=weights,
        groups=found.groups.numbers,
        extra=found.extra,
    )
    return Interpreted(encoder.head, origin, given, notes)


class _Rows:
    """The losses as one column, with what was given beside them."""

    def __init__(self, losses: Any, labels: Any, options: LossOptions) -> None:
        self._losses = flat(losses, "losses")
        self.values = as_floats(self._losses.values, "losses")
        if not self.values.size:
            raise InputError("The losses are empty. Pass an array with one for each row.")
        self.notes: list[str] = []
        self.stated = stated_in(options)
        self.extra = extra_table(options.get("extra"), len(self.values))
        shapes = self._losses.shapes
        self.shape = shapes[0] if len(shapes) == 1 else self.values.shape
        self.description = f"an array of shape {self.shape}"

        self.labels = self._column(labels, "labels")
        tokens = self._column(options.get("tokens"), "tokens")
        is_of_text = tokens is not None or options.get("vocabulary") is not None
        if len(shapes) > 1 and not is_of_text and _are_batches_of_rows(self._losses):
            self.description = counted(len(shapes), "batch", "batches")
        elif len(shapes) > 1:
            self._number_the_documents()

        self.are_exact = False  # given as tokens, even whole numbers are text
        self.labels_are_tokens = is_of_text
        if self.labels is not None and tokens is not None:
            self._keep_as_text(tokens)
        elif tokens is not None:
            self.labels = tokens
            self.are_exact = True
        elif self.labels is None:
            self._take_tokens_of_extra()
        if self.labels_are_tokens and len(self.shape) == 1 and self.extra is None:  # one text
            positions = self._add("position", np.arange(len(self.values)))
            self.stated = self.stated._replace(position=positions)

    def fitted(self, given: Any, name: str) -> Array | None:
        """A value for each loss. Of sequences that are one longer, the first has none."""
        if given is None:
            return None
        own = flat(given, name)
        ours = self._losses.lengths
        theirs = own.lengths
        if len(ours) == len(theirs) and (theirs == ours + 1).all() and self._are_sequences:
            self.notes.append(f"the first of each sequence's {name} has no loss")
            return np.asarray(np.delete(own.values, np.cumsum(theirs) - theirs))
        if len(own.values) != len(self.values):
            raise InputError(
                f"There are {len(own.values):,} {name} for {len(self.values):,} losses. Give one "
                "for each."
            )
        both_are_cut_up = all(len(cut) not in (1, len(self.values)) for cut in (ours, theirs))
        if both_are_cut_up and not np.array_equal(ours, theirs):
            shared = min(len(ours), len(theirs))
            place = first(ours[:shared] != theirs[:shared])
            raise InputError(
                f"Sequence {place} has {theirs[place]:,} {name} and {ours[place]:,} losses. Give "
                "both in one shape."
            )
        return own.values

    def groups(self, given: Any) -> Any:
        """The keyword `group`, which may have a value for each document."""
        return groups_by_row(given, self._losses.lengths if self._are_sequences else None)

    @property
    def _are_sequences(self) -> bool:
        shapes = self._losses.shapes
        return len(shapes) > 1 or are_sequences(shapes[0])

    def _column(self, given: Any, name: str) -> pa.Array | None:
        values = self.fitted(given, name)
        return None if values is None else values_as_arrow(values)

    def _keep_as_text(self, tokens: pa.Array) -> None:
        """For tokens beside other labels, as in tagging."""
        if are_sequences(self.shape):
            self._number_the_documents()
        self.stated = self.stated._replace(token=self._add("token", tokens))
        self.labels_are_tokens = False

    def _take_tokens_of_extra(self) -> None:
        if self.extra is None:
            return
        name = token_column(Sample(self.extra, None), self.stated, ())
        if name is None:
            return
        self.labels = cells.one_array(self.extra[name])
        self.labels_are_tokens = True
        self.extra = self.extra.drop_columns([name]) if self.extra.num_columns > 1 else None
        self.stated = self.stated._replace(token="none")

    def _number_the_documents(self) -> None:
        lengths = self._losses.lengths
        self.shape = self.values.shape
        self.description = counted(len(lengths), "sequence")
        self.extra, self.stated = with_places(self.extra, self.stated, lengths)

    def _add(self, name: str, values: Any) -> str:
        """Adds a column to `extra`, and returns the name that was free for it."""
        self.extra, name = with_column(self.extra, name, values)
        return name


def _are_batches_of_rows(losses: Flat) -> bool:
    """A loader's batches have one size, but for a shorter last one. Documents hardly ever do."""
    *full, last = losses.shapes
    is_regular = len(set(full)) == 1 and len(last) == 1 and last < full[0]
    return is_regular and len(losses.shapes) >= _LEAST_BATCHES


def _encode(rows: _Rows, choices: Choices) -> tuple[LabelEncoder, Encoded]:
    if rows.labels is None:
        loss_labels.require_none_named(choices)
        return loss_labels.NO_LABELS, loss_labels.without_labels(len(rows.values))
    distinct = cells.factorize(rows.labels)
    values = list(dict.fromkeys(distinct.commonest_first()))  # a gap and "" are both ""
    if rows.are_exact and cells.is_text(rows.labels):
        encoder = loss_labels.of_tokens(values, choices.vocabulary)
    else:
        in_sequences = rows.stated.names_a_column or are_sequences(rows.shape)
        encoder = loss_labels.encoder_for(
            values, choices, are_tokens=rows.labels_are_tokens, in_sequences=in_sequences
        )
    return encoder, encoder.from_classes(distinct, "labels")
