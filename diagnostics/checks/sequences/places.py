"""Where rows stand in their documents."""

import numpy as np
import pandas as pd
import pyarrow as pa

from diagnostics.errors import InputError
from diagnostics.maths.arrays import Array
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Run, remembered
from diagnostics.tables.ids import as_ids

THE_TEXT = "the text"  # the name of a table's one document


@remembered
def place_of_row(run: Run, row: int) -> tuple[int, int]:
    """The key of the document that holds the row with this number, and its position there."""
    for part in run.parts_holding([range(row, row + 1)]):
        if (at := part.index_of(row)) is not None:
            return int(part.places.documents[at]), int(part.places.positions[at])
    raise InputError(f"Row {row:,} does not count in {run.origin.name}.")


def document_names(part: Predictions, ascending: Array) -> pa.Array:
    """The name of the document that each of these rows is in, as text."""
    columns = part.origin.sequences
    if columns is None:
        return as_ids(pa.array(part.places.documents[ascending]))
    if columns.document is None:
        return as_ids(pa.repeat(THE_TEXT, len(ascending)))
    return as_ids(part.users_columns(ascending)[columns.document])


def reading_order(run: Predictions) -> Array:
    """The rows' positions by document, as each first comes, and then by their place in it."""
    documents, _ = pd.factorize(run.places.documents)
    positions = run.places.positions
    return np.argsort(documents * (positions.max() + 1) + positions, kind="stable")
