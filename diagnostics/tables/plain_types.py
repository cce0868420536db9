"""Columns of Arrow's rarer types, which most of its functions refuse, as columns of plain ones."""

import math
import uuid
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from diagnostics.errors import InputError, Place
from diagnostics.tables import cells
from diagnostics.tables.lists import list_lengths

_DEEPEST_NESTING = 32  # far beyond any predictions, and far short of Python's recursion limit
_PANDAS_EXTENSIONS = ("pandas.period", "pandas.interval")
_RARE_TYPE_CHECKS = (
    pa.types.is_string_view,
    pa.types.is_binary_view,
    pa.types.is_list_view,
    pa.types.is_large_list_view,
    pa.types.is_run_end_encoded,
    pa.types.is_union,
    pa.types.is_interval,
)


def with_plain_type(name: str, column: cells.Column) -> cells.Column:
    """The column as numbers, text, dates, or lists or records of those. Others are refused."""
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        _require_real_dates(name, column)
    if _is_plain(name, column) and not _has_null_category(column):
        return column
    converted = _converted(cells.one_array(column))
    if not _is_plain(name, converted):
        raise unusable_type(name, str(column.type))
    return converted


def unusable_type(name: str, type_name: str) -> InputError:
    """The error for a column whose type has no plain counterpart."""
    return InputError(
        f"its type, {type_name}, cannot be read. Drop it, or save it as numbers or text.",
        place=Place(columns=(name,)),
    )


def _require_real_dates(name: str, column: cells.Column) -> None:
    """Arrow stores years and time zones that Python, and so any table on screen, cannot show."""
    try:
        pc.min_max(column).as_py()
    except (OverflowError, ValueError, KeyError):
        raise InputError(
            "it has a date outside the years 1 to 9999, or an unknown time zone. Drop it, or save "
            "it as text.",
            place=Place(columns=(name,)),
        ) from None


def _is_plain(name: str, column: cells.Column) -> bool:
    return not any(map(_is_rare, _types_within(name, column.type)))


def _types_within(name: str, kind: pa.DataType) -> list[pa.DataType]:
    """The type, and those of its members and fields at any depth."""
    found = []
    level = [kind]
    for _ in range(_DEEPEST_NESTING):
        found += level
        level = list(chain.from_iterable(map(_inner_types, level)))
        if not level:
            return found
    raise InputError(
        f"its values are nested more than {_DEEPEST_NESTING} levels deep. Drop it.",
        place=Place(columns=(name,)),
    )


def _inner_types(kind: pa.DataType) -> list[pa.DataType]:
    if pa.types.is_dictionary(kind):
        return [kind.value_type]
    return [kind.field(index).type for index in range(kind.num_fields)]


def _has_null_category(column: cells.Column) -> bool:
    """pandas refuses those."""
    if not pa.types.is_dictionary(column.type):
        return False
    chunks = getattr(column, "chunks", [column])
    return any(chunk.dictionary.null_count for chunk in chunks)


def _is_rare(kind: pa.DataType) -> bool:
    if pa.types.is_dictionary(kind):
        return bool(pa.types.is_nested(kind.value_type))
    return isinstance(kind, pa.BaseExtensionType) or any(check(kind) for check in _RARE_TYPE_CHECKS)


def _converted(values: pa.Array) -> pa.Array:
    """The values in a plain type if there is one for them, and else as they are."""
    kind = values.type
    if isinstance(kind, pa.BaseExtensionType):
        return _without_extension(values)
    if pa.types.is_dictionary(kind):  # as pd.cut gives for its intervals
        return _converted(values.dictionary).take(values.indices)
    if pa.types.is_string_view(kind):
        return values.cast(pa.large_string())
    if pa.types.is_binary_view(kind):
        return values.cast(pa.large_binary())
    if cells.is_list(values):
        return _with_converted_members(values)
    if pa.types.is_struct(kind) and kind.num_fields:
        fields = [_converted(field) for field in values.flatten()]
        return pa.StructArray.from_arrays(fields, [field.name for field in kind])
    return values


def _with_converted_members(lists: pa.Array) -> pa.Array:
    members = _converted(lists.flatten())
    offsets = np.concatenate([[0], np.cumsum(list_lengths(lists))])
    return pa.LargeListArray.from_arrays(offsets, members, mask=lists.is_null())


def _without_extension(values: pa.ExtensionArray) -> pa.Array:
    extension = values.type.extension_name
    if extension == "arrow.uuid":
        return pa.array(map(_uuid_text, values.storage.to_pylist()), pa.string())
    if extension in _PANDAS_EXTENSIONS:
        return _as_pandas_prints(values)
    if extension == "arrow.fixed_shape_tensor":
        shape = values.type.shape
        if math.prod(shape) != max(shape, default=1):
            return values  # laid flat, its axes would all be taken for classes
    return _converted(values.storage)


def _uuid_text(stored: bytes | None) -> str | None:
    if stored is None:
        return None
    return str(uuid.UUID(bytes=stored))


def _as_pandas_prints(values: pa.ExtensionArray) -> pa.Array:
    """Periods as "2024-01", and intervals as "(0, 10]"."""
    texts = [str(value) for value in values.to_pandas()]
    return pa.array(texts, pa.string(), mask=cells.to_numpy(values.is_null()))
