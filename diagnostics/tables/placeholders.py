"""Text that stands in for cells that cannot be read, and says why.

A column with such cells rides along like any other, and is refused only where it is needed. It is
dictionary-encoded, so that finding it takes no pass over the rows.
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from diagnostics.tables import cells

_START = "<not read: "
_END = ">"


def placeholder(why: str) -> str:
    """The text for one cell. `why` gives the cause and the remedy."""
    return f"{_START}{why}{_END}"


def is_placeholder(text: str) -> bool:
    """Whether this text stands in for a cell."""
    return text.startswith(_START)


def unread_column(why: str, rows: int) -> pa.Array:
    """A column of which no cell could be read."""
    return pa.DictionaryArray.from_arrays(np.zeros(rows, np.int32), [placeholder(why)])


def of_unusable_type(type_name: str, rows: int) -> pa.Array:
    """A column whose type has no plain counterpart."""
    why = f"its type, {type_name}, cannot be used. Save it as numbers or text."
    return unread_column(why, rows)


def why_unread(column: cells.Column) -> str | None:
    """What the column's first placeholder says, if it has any."""
    for values in _text_dictionaries(column):
        found = values.filter(pc.starts_with(values, _START))
        if len(found):
            return str(found[0].as_py()).removeprefix(_START).removesuffix(_END)
    return None


def _text_dictionaries(column: cells.Column) -> Iterator[pa.Array]:
    if not pa.types.is_dictionary(column.type):
        return
    for chunk in getattr(column, "chunks", [column]):
        if cells.is_text(chunk.dictionary):
            yield chunk.dictionary
