"""Where rows stand in their documents."""

import pyarrow as pa

from diagnostics.checks.rows import find_row
from diagnostics.maths.arrays import Array
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Run, remembered
from diagnostics.tables.ids import as_ids

THE_TEXT = "the text"  # the name of a table's one document


@remembered
def place_of_row(run: Run, row: int) -> tuple[int, int]:
    """The key of the document that holds the row with this number, and its position there."""
    part, index = find_row(run, row)
    return int(part.places.documents[index]), int(part.places.positions[index])


def document_names(part: Predictions, ascending: Array) -> pa.Array:
    """The name of the document that each of these rows is in, as text."""
    columns = part.origin.sequences
    if columns is None:
        return as_ids(pa.array(part.places.documents[ascending]))
    if columns.document is None:
        return as_ids(pa.repeat(THE_TEXT, len(ascending)))
    return as_ids(part.users_columns(ascending)[columns.document])
