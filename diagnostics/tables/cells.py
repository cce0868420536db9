"""Arrow columns as numbers, lists of numbers or labels, however their cells are spelled."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from diagnostics.errors import RowError, quoted
from diagnostics.maths.arrays import Array, first
from diagnostics.maths.scores import in_threads
from diagnostics.runs.classes import MISSING_WORDS

Column: TypeAlias = pa.Array | pa.ChunkedArray

NUMBER = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
LIST = (
    r"(?s)^\s*([\w.]*\()?\s*[\[({]|^c\(.*,|^\s*([+-]?\d*\.?\d+([eE][+-]?\d+)?[ ;|]+)+\S*\.\d\S*\s*$"
)
_WRAPPER = r"^(?:tensor|array|np\.\w+)\(([^,()]*)(?:,.*)?\)$"
_GROUPED = r"^[1-9]\d{0,2}(,\d{3})+(\.\d+)?$"
_MISSING = sorted(MISSING_WORDS | {"", "-nan", "."})


def is_text(column: Column) -> bool:
    kind = column.type
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def is_list(column: Column) -> bool:
    kind = column.type
    checks = (pa.types.is_list, pa.types.is_large_list, pa.types.is_fixed_size_list)
    return any(check(kind) for check in checks)


def is_numeric(column: Column) -> bool:
    checks = (pa.types.is_floating, pa.types.is_integer, pa.types.is_boolean, pa.types.is_decimal)
    return any(check(column.type) for check in checks)


def as_text(column: Column) -> Column:
    if is_text(column):
        return column
    try:
        return column.cast(pa.string())
    except pa.ArrowException:
        return pa.array([None if v is None else str(v) for v in column.to_pylist()], pa.string())


def matches(column: Column, pattern: str) -> Array:
    return _to_numpy(pc.match_substring_regex(column, pattern).fill_null(False))


def _to_numpy(column: Column) -> Array:
    if isinstance(column, pa.ChunkedArray) and column.num_chunks == 1:
        column = column.chunk(0)
    return np.asarray(column.to_numpy(zero_copy_only=False))


def parse_numbers(column: Column) -> tuple[Array, Array]:
    """Floats, with NaN for an empty or unreadable cell, and a mask of the unreadable ones."""
    sound = np.zeros(len(column), bool)
    if pa.types.is_floating(column.type):
        return _to_numpy(column), sound
    column = column if is_numeric(column) else as_text(column)
    try:
        return _to_numpy(column.cast(pa.float64(), safe=False)), sound
    except pa.ArrowInvalid:
        pass
    text = pc.utf8_lower(pc.utf8_trim_whitespace(column))
    text = pc.utf8_trim(pc.replace_substring_regex(text, _WRAPPER, r"\1"), "[] ")
    for word, digit in (("true", "1"), ("false", "0"), ("yes", "1"), ("no", "0")):
        text = pc.if_else(pc.equal(text, word), digit, text)
    empty = _to_numpy(pc.is_in(text, pa.array(_MISSING, text.type))) | _to_numpy(text.is_null())
    percent = matches(text, "%$")
    text = pc.replace_substring(pc.utf8_rtrim(text, "% \u00a0\u202f"), "\N{MINUS SIGN}", "-")
    text = _without_commas(text)
    readable = matches(text, NUMBER)
    values = _to_numpy(pc.if_else(readable, text, None).cast(pa.float64()))
    return np.where(percent, values / 100, values), ~(readable | empty)


def _without_commas(text: Column) -> Column:
    """Commas are decimal points, unless each one could be setting off thousands."""
    commas = matches(text, ",")
    if not commas.any():
        return text
    if not matches(text, _GROUPED)[commas].all():
        return pc.replace_substring(text, ",", ".")
    # With no point and no second comma in sight, 1,234 stays unreadable: it could be either.
    return pc.replace_substring(text, ",", "") if matches(text, r"\.|,.*,").any() else text


def numbers(column: Column, name: str) -> Array:
    values, unreadable = parse_numbers(column)
    if unreadable.any():
        row = first(unreadable)
        raise RowError(row, name, _not_a_number(str(column[row].as_py())))
    return values


def _not_a_number(value: str) -> str:
    if value.strip() == "...":
        return "the list was printed in short, with '...'. Save it with .tolist()."
    if matches(pa.array([value.strip()]), _GROUPED)[0]:
        return f"the comma in {quoted(value)} could mark decimals or thousands. Save it without."
    return f"{quoted(value)} is not a number. Correct it, or empty the cell to skip the row."


def as_lists(column: Column) -> pa.Array:
    """A column of lists, from lists or from their text as Python, NumPy, R or PyTorch prints it."""
    if not is_list(column):
        text = pc.replace_substring_regex(
            as_text(column), r"\b(?:np\.\w+|tensor)\(([^,()\[]*)\)", r"\1"
        )
        for pattern in (r"(?s)^[^\[]*\[+(.*?)\]+[^\]]*$", r"(?s)^\s*\w*[({](.*)[)}]\s*$"):
            text = pc.replace_substring_regex(text, pattern, r"\1")
        text = pc.utf8_trim(text, " ,\t\r\n")
        text = pc.if_else(pc.is_in(pc.utf8_lower(text), pa.array(_MISSING, text.type)), None, text)
        column = pc.split_pattern_regex(text, r"[,;|\s]+")
    return _one_array(column)


def list_members(column: Column) -> tuple[Array, Array, list[str]]:
    """For a column of lists of labels: each member's row, and the members as `factorize` gives."""
    if is_text(column):
        column = pc.split_pattern_regex(pc.utf8_trim(column, "[] "), r"""\s*,\s*|['"]\s+['"]""")
    lists = _one_array(column)
    slots, values = factorize(lists.flatten())
    return _to_numpy(pc.list_parent_indices(lists)), slots, [v.strip("'\"") for v in values]


def list_numbers(column: Column, name: str, width: int) -> Array:
    """A column of lists of one length as a matrix, with NaN for an empty cell."""
    lists = as_lists(column)
    lengths = _to_numpy(pc.list_value_length(lists).fill_null(0))
    if (odd := (lengths != width) & (lengths > 0)).any():
        row = first(odd)
        problem = f"the list holds {lengths[row]} values where the others hold {width}. Correct it."
        raise RowError(row, name, problem)
    filled = np.flatnonzero(lengths)
    try:
        values = numbers(lists.flatten(), name).reshape(-1, width)
    except RowError as error:
        raise RowError(int(filled[error.row // width]), name, error.problem) from None
    if len(filled) == len(lists):
        return values
    matrix = np.full((len(lists), width), np.nan, values.dtype)
    matrix[filled] = values
    return matrix


def matrix(table: pa.Table, names: Sequence[str], width: int) -> Array:
    """These columns, or the lists in one column, as rows of `width` numbers."""
    if len(names) == 1:
        column = table[names[0]]
        if width > 1 or is_list(column):
            return list_numbers(column, names[0], width)
        return numbers(column, names[0])[:, None]
    columns = [
        column if pa.types.is_floating(column.type) else numbers(column, name)
        for name, column in zip(names, table.select(list(names)).columns, strict=True)
    ]
    batches = pa.table(columns, names=list(names)).to_batches(max(2**18 // width, 256))
    narrow = all(isinstance(c, pa.ChunkedArray) and c.type == pa.float32() for c in columns)
    values = np.empty((table.num_rows, width), np.float32 if narrow else np.float64)
    starts = np.cumsum([0, *map(len, batches)])

    def fill(index: int) -> None:
        if len(batches[index]):
            tensor = batches[index].to_tensor(null_to_nan=True, row_major=False)
            values[starts[index] : starts[index + 1]] = tensor.to_numpy()

    in_threads(fill, range(len(batches)))
    return values


def dictionary_encoded(column: Column) -> pa.DictionaryArray:
    if pa.types.is_nested(column.type) or column.type in (pa.float16(), pa.null()):
        column = as_text(column)
    return _one_array(column if pa.types.is_dictionary(column.type) else column.dictionary_encode())


def _one_array(column: Column) -> pa.Array:
    if not isinstance(column, pa.ChunkedArray):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def factorize(column: Column) -> tuple[Array, list[str]]:
    """Each row's place among the distinct values, and those as text, with "" for null."""
    encoded = dictionary_encoded(column)
    values = [value or "" for value in as_text(encoded.dictionary).to_pylist()]
    slots = encoded.indices
    if slots.null_count:
        return _to_numpy(slots.cast(pa.int64()).fill_null(len(values))), [*values, ""]
    return _to_numpy(slots), values


def take_rows(table: pa.Table, ascending: Array) -> pa.Table:
    """Batch by batch, because a take on the whole table would first join all its chunks."""
    if len(ascending) == table.num_rows or not table.num_columns:
        return table
    batches = table.to_batches()
    starts = np.cumsum([0, *map(len, batches)])
    shares = np.split(ascending, np.searchsorted(ascending, starts[1:-1]))
    taken = [
        b.take(at - start) for b, at, start in zip(batches, shares, starts, strict=False) if len(at)
    ]
    return pa.Table.from_batches(taken, table.schema).combine_chunks()
