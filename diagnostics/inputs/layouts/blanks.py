"""A column for each class, of which a row fills just its best few."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from diagnostics.inputs.layouts.listed import Layout, Listed
from diagnostics.tables import lists
from diagnostics.tables.sample import Sample
from diagnostics.text import quoted

_MOST = 0.5  # of the rows; blanks in fewer are damage, and those rows are skipped


def may_have_blank_scores(sample: Sample) -> bool:
    """A quick look, which spares most tables the search for their scores."""
    scalars = filter(sample.is_scalar, sample.columns)
    with_blanks = [name for name in scalars if np.isnan(sample.matrix([name])).any()]
    return sum(map(sample.has_fractions, with_blanks)) > 1


def are_partly_filled(sample: Sample, columns: Sequence[str]) -> bool:
    """Whether most rows have scores for some classes, and blanks for the others."""
    values = sample.matrix(columns)
    is_blank = np.isnan(values)
    is_ever_filled = ~is_blank.all(axis=0)
    has_a_blank = is_blank[:, is_ever_filled].any(axis=1)
    # A softmax that overflows has a NaN too, but beside zeros.
    has_a_score = (np.isfinite(values) & (values != 0)).any(axis=1)
    return bool(np.mean(has_a_blank & has_a_score) > _MOST)


def layout_with_blanks(name: str, columns: Sequence[str], classes: Sequence[str]) -> Layout:
    """The layout of these columns, one for each class. Their scores get this name."""
    description = f"each row's best classes, as filled in {quoted(columns[0])} and its like"
    return Layout(description, tuple(columns), (), partial(read_filled, name, columns, classes))


def read_filled(
    name: str, columns: Sequence[str], classes: Sequence[str], table: pa.Table
) -> Listed:
    """An entry for each cell of these columns that has a score."""
    values = lists.matrix(table, columns, len(columns))
    rows, slots = np.nonzero(~np.isnan(values))
    return Listed.of(name, table.num_rows, rows, pa.array(classes).take(slots), values[rows, slots])
