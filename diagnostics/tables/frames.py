"""pandas objects and Python lists as Arrow."""

from contextlib import suppress
from typing import Any

import pandas as pd
import pyarrow as pa

_MIXED_TYPES = (
    pa.ArrowNotImplementedError,
    OverflowError,
    TypeError,
    ValueError,
)


def as_table(given: Any) -> pa.Table:
    """Any kind of frame, or a dict of columns, as an Arrow table that the caller cannot change."""
    if isinstance(given, pa.Table):
        return given
    is_pandas = isinstance(given, pd.DataFrame | pd.Series)
    if is_pandas or not hasattr(given, "__arrow_c_stream__"):
        return frame_as_table(pd.DataFrame(given, copy=True))
    if hasattr(given, "to_frame"):  # a polars Series
        given = given.to_frame()
    if hasattr(given, "iter_columns"):
        return pa.table(list(map(_polars_as_arrow, given.iter_columns())), given.columns)
    return pa.table(given)


def _polars_as_arrow(series: Any) -> pa.ChunkedArray | pa.Array:
    """polars hands over Python objects as their addresses, and has types that Arrow lacks."""
    if not series.dtype.is_object():
        with suppress(pa.ArrowInvalid):
            return pa.chunked_array(series)
    return values_as_arrow(series.to_list())


def frame_as_table(frame: pd.DataFrame) -> pa.Table:
    """A DataFrame as an Arrow table, which may share its memory.

    An index that says something becomes columns: a named one, or the keys of `pd.concat`.
    """
    index_names = [name for name in frame.index.names if name is not None]
    has_keys = frame.index.nlevels > 1 and not index_names
    if has_keys or any(name not in frame for name in index_names):
        frame = frame.reset_index(allow_duplicates=True)
    columns = [values_as_arrow(frame.iloc[:, place]) for place in range(frame.shape[1])]
    return pa.table(columns, names=[str(name) for name in frame.columns])


def table_as_frame(table: pa.Table) -> pd.DataFrame:
    """An Arrow table as a DataFrame. Whole numbers beside gaps stay whole, as a long id must."""
    frame: pd.DataFrame = table.to_pandas(integer_object_nulls=True)
    return frame


def values_as_arrow(values: Any) -> pa.Array:
    """Values of one type keep it, and a mixture becomes text."""
    try:
        array = pa.array(values, from_pandas=True)
    except _MIXED_TYPES:
        return pa.array([_as_text(value) for value in values], pa.string())
    if isinstance(array, pa.StructArray) and array.type.num_fields:
        return _in_order_of_keys(array, values)
    return array


def _in_order_of_keys(records: pa.StructArray, dicts: Any) -> pa.StructArray:
    """Older versions of Arrow sort a dict's keys, whose order may be that of the classes."""
    first = next((own for own in dicts if isinstance(own, dict)), {})
    place_of = {key: place for place, key in enumerate(first)}
    keys = [field.name for field in records.type]
    keys.sort(key=lambda key: place_of.get(key, len(place_of)))
    fields = [records.field(key) for key in keys]
    return pa.StructArray.from_arrays(fields, keys, mask=records.is_null())


def _as_text(value: object) -> str | None:
    if value is None or value is pd.NA:
        return None
    return str(value).encode(errors="replace").decode()
