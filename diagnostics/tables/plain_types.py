"""Columns of Arrow's rarer types, which most of its functions refuse, as columns of plain ones."""

import math
import uuid
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from diagnostics.tables import cells
from diagnostics.tables.lists import list_lengths
from diagnostics.tables.placeholders import of_unusable_type, unread_column

_DEEPEST_NESTING = 32  # far beyond any predictions, and far short of Python's recursion limit
_USUAL_DECIMAL_BITS = 128  # Arrow cannot hash shorter ones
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


def with_plain_type(column: cells.Column) -> cells.Column:
    """The column as numbers, text, dates, or lists or records of those, or else as placeholders."""
    types = _types_within(column.type)
    if types is None:
        why = f"its values are nested more than {_DEEPEST_NESTING} levels deep. Save it flat."
        return unread_column(why, len(column))
    plain = column
    if any(map(_is_rare, types)) or _has_null_category(column):
        plain = _converted(cells.one_array(column))
        types = _types_within(plain.type) or []
    if any(map(_is_rare, types)):
        return of_unusable_type(_type_name(column.type), len(column))
    if any(map(pa.types.is_temporal, types)) and not _has_real_times(cells.one_array(plain)):
        why = "it has a date or time out of range, or an unknown time zone. Save it as text."
        return unread_column(why, len(column))
    return plain


def _type_name(kind: pa.DataType) -> str:
    if isinstance(kind, pa.FixedShapeTensorType):
        return f"a tensor of shape {tuple(kind.shape)}"
    return str(kind)


def _has_real_times(values: pa.Array) -> bool:
    """Arrow stores years and time zones that Python, and so any table on screen, cannot show."""
    kind = values.type
    if pa.types.is_dictionary(kind):
        return _has_real_times(values.dictionary)
    if pa.types.is_struct(kind):
        return all(map(_has_real_times, values.flatten()))
    if pa.types.is_nested(kind):
        return _has_real_times(values.values)
    if not pa.types.is_temporal(kind):
        return True
    as_integers = values.view(f"int{kind.bit_width}")  # not every type of time has a maximum
    extremes = pa.array(pc.min_max(as_integers).as_py().values(), as_integers.type).view(kind)
    try:
        extremes.validate(full=True)
        extremes.to_pylist()
        extremes.to_pandas()
    except (OverflowError, ValueError, KeyError):
        return False
    return True


def _types_within(kind: pa.DataType) -> list[pa.DataType] | None:
    """The type, and those of its members and fields at any depth. None if that is too deep."""
    found = []
    level = [kind]
    for _ in range(_DEEPEST_NESTING):
        found += level
        level = list(chain.from_iterable(map(_inner_types, level)))
        if not level:
            return found
    return None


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
    if isinstance(kind, pa.BaseExtensionType) or _is_short_decimal(kind):
        return True
    return any(check(kind) for check in _RARE_TYPE_CHECKS)


def _is_short_decimal(kind: pa.DataType) -> bool:
    return bool(pa.types.is_decimal(kind) and kind.bit_width < _USUAL_DECIMAL_BITS)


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
    if _is_short_decimal(kind):
        return values.cast(pa.decimal128(kind.precision, kind.scale))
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
