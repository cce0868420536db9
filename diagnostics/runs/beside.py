"""What the frame beside some arrays says of their rows: their order in texts, and their groups."""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple, TypedDict

import numpy as np
import pyarrow as pa

from diagnostics.errors import InputError
from diagnostics.maths.arrays import Array
from diagnostics.runs.groups import Grouping, grouping
from diagnostics.runs.sequences.columns import (
    Known,
    Sequencing,
    Stated,
    checked_sequencing,
    find_candidates,
)
from diagnostics.runs.sequences.documents import places_of
from diagnostics.runs.sequences.places import SequenceColumns
from diagnostics.runs.sequences.segments import Segments
from diagnostics.tables import token_names
from diagnostics.tables.groups import group_numbers
from diagnostics.tables.sample import Sample


class RowOptions(TypedDict, total=False):
    """The keywords of all constructors. `Predictions.from_logits` describes each."""

    classes: Any
    vocabulary: Any
    weights: Any
    group: Any
    document: str | None
    position: str | None
    token: str | None
    ignore_label: Any
    extra: Any
    name: str


class Beside(NamedTuple):
    """The user's columns, with positions if those were counted, and what was found in them."""

    extra: pa.Table | None
    sequencing: Sequencing | None
    groups: Grouping

    @property
    def sequences(self) -> SequenceColumns | None:
        """For the run's origin."""
        return None if self.sequencing is None else self.sequencing.columns

    @property
    def notes(self) -> list[str]:
        """For the line that says how the arrays were read."""
        notes = [self.sequencing.note if self.sequencing else "", self.groups.note]
        return list(filter(None, notes))


def require_known(options: Mapping[str, Any], known: type) -> None:
    """Refuse a keyword that this TypedDict lacks, as Python does for a plain signature."""
    unknown = options.keys() - known.__annotations__.keys()
    if unknown:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")


def stated_in(options: RowOptions) -> Stated:
    """What the keywords say about the columns that put the rows in sequences."""
    return Stated(options.get("document"), options.get("position"), options.get("token"))


def with_column(extra: pa.Table | None, name: str, values: Any) -> tuple[pa.Table, str]:
    """`extra` with one more column, and the name that was free for it."""
    if extra is None or not extra.num_columns:
        return pa.table({name: values}), name
    while name in extra.column_names:
        name += "_"
    return extra.append_column(name, [values]), name


def with_places(
    extra: pa.Table | None, stated: Stated, lengths: Array
) -> tuple[pa.Table | None, Stated]:
    """With each row's document and position in sequences of these lengths, unless it has them."""
    documents, positions = places_of(lengths)
    document, position, token = stated
    if document is None:
        extra, document = with_column(extra, "document", documents)
    if position is None:
        extra, position = with_column(extra, "position", positions)
    return extra, Stated(document, position, token)


def read_beside(extra: pa.Table | None, labels: Array, group: Any, known: Known) -> Beside:
    """`group` is the keyword, and `labels` are encoded."""
    groups = grouping(group, extra, labels, known.row_shape)
    sequencing = _sequencing(extra, known)
    if extra is None or sequencing is None:
        return Beside(extra, None, groups)
    name, note = sequencing.groups
    keeps_its_own = group is not None or (known.has_scores and groups.column is not None)
    if name is not None and not keeps_its_own:
        groups = Grouping(group_numbers(extra[name]), name, note)
    return Beside(sequencing.with_positions(extra, np.arange(extra.num_rows)), sequencing, groups)


def _sequencing(extra: pa.Table | None, known: Known) -> Sequencing | None:
    if extra is None or not extra.num_columns:
        if known.stated.names_a_column:
            raise InputError("document=, position= and token= name columns of `extra`. Pass it.")
        return None
    may_have_text = known.stated.names_a_column or known.has_tokens or not known.has_scores
    if not (may_have_text or any(map(token_names.is_token, extra.column_names))):
        return None
    candidates = find_candidates(Sample(extra, None), known)
    segments_of = partial(Segments.of, table=extra, rows=np.arange(extra.num_rows))
    return checked_sequencing(candidates, segments_of, extra.column_names, known)
