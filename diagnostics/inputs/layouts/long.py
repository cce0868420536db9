"""A table with a row for each sample and class, as one with a row for each sample."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from diagnostics.errors import RowError
from diagnostics.inputs.layouts.listed import Listed
from diagnostics.maths.arrays import Array, first
from diagnostics.tables import cells, names
from diagnostics.tables.numbers import numbers, parse_numbers
from diagnostics.tables.spelling import loose
from diagnostics.text import listing, quoted

BLOCK = "block of rows"
_TRUTH_FROM_FLAGS = "true class"
_NOT_LISTED = "(not listed)"


@dataclass(frozen=True, kw_only=True)
class LongColumns:
    """The roles in a long table."""

    keys: tuple[str, ...]  # together, they tell the samples apart
    classes: str
    scores: tuple[str, ...]
    flag: str | None = None  # 1 in the row of the true class
    truths: tuple[str, ...] = ()  # that must be the same in all rows of a sample
    block: int = 0  # where there is no id: so many neighbouring rows are one sample


class LongTable:
    """A long table's rows, grouped into samples in the order of their first rows."""

    def __init__(self, table: pa.Table, columns: LongColumns) -> None:
        if columns.block:
            table = with_block_numbers(table, columns.block)
        self.table = table
        self.columns = columns
        self.samples = _group_numbers(table, columns.keys)  # of each row
        self.first_rows: Array = np.unique(self.samples, return_index=True)[1]

    def listed(self, name: str) -> Listed:
        """The scores in this column. A fault names its row in the long table."""
        rows = np.arange(self.table.num_rows)
        scores = numbers(self.table[name], name)
        named = self.table[self.columns.classes]
        entries = Listed.of(name, len(self.first_rows), rows, named, scores)
        listed = replace(entries, rows=self.samples[entries.rows])
        repeats = listed.repeats()
        if repeats.any():
            row = int(entries.rows[first(repeats)])
            problem = (
                f"its sample, told by {listing(self.columns.keys)}, has the class "
                f"{quoted(named[row].as_py())} for the second time. Keep one of these rows."
            )
            raise RowError(row, self.columns.classes, problem)
        return listed

    def row_of(self, sample: int, column: str | None) -> int:
        """The row that gave a sample its cell in this column of the wide table."""
        rows = np.flatnonzero(self.samples == sample)
        classes = cells.as_text(self.table[self.columns.classes].take(rows)).to_pylist()
        for row, own in zip(rows.tolist(), classes, strict=True):
            if any(column == f"{name}.{own}" for name in self.columns.scores):
                return int(row)
        return int(rows[0])

    def varies(self, name: str) -> Array:
        """For each row, whether its cell differs from that in its sample's first row."""
        slots, values = cells.factorize(self.table[name])
        if name in self.columns.truths:  # as labels, Cat and cat are the same
            slots = np.unique(list(map(loose, values)), return_inverse=True)[1][slots]
        return np.asarray(slots != slots[self.first_rows][self.samples])

    @cached_property
    def left_out(self) -> list[str]:
        """The columns without a role that have no single value for a sample."""
        roles = self.columns
        used = {*roles.keys, roles.classes, *roles.scores, roles.flag}
        others = [name for name in self.table.column_names if name not in used]
        return [name for name in others if self.varies(name).any()]

    def riding_along(self, *, is_complete: bool) -> pa.Table:
        """A row for each sample, with all that is known of it but its scores."""
        roles = self.columns
        for name in set(roles.truths) & set(self.left_out):
            problem = "it differs from the first row of the same sample. Give a sample one value."
            raise RowError(first(self.varies(name)), name, problem)
        dropped = filter(None, [roles.classes, *roles.scores, roles.flag, *self.left_out])
        table = cells.take_rows(self.table.drop_columns(list(dropped)), self.first_rows)
        if roles.flag is None:
            return table
        truth = self._flagged_classes(roles.flag)
        if not is_complete:
            truth = truth.fill_null(_NOT_LISTED)
        keeps_its_name = names.truth_rank(roles.flag) >= names.TruthRank.EXACT
        return table.append_column(roles.flag if keeps_its_name else _TRUTH_FROM_FLAGS, truth)

    def _flagged_classes(self, flag: str) -> cells.Column:
        values, unreadable = parse_numbers(self.table[flag])
        is_odd = unreadable | ~(np.isin(values, (0, 1)) | np.isnan(values))
        if is_odd.any():
            row = first(is_odd)
            value = quoted(self.table[flag][row].as_py())
            raise RowError(row, flag, f"{value} is neither 0 nor 1. Correct it.")
        flagged = np.flatnonzero(values == 1)
        rows = np.full(len(self.first_rows), -1)
        rows[self.samples[flagged]] = flagged
        is_rivalled = rows[self.samples[flagged]] != flagged
        if is_rivalled.any():
            problem = "its sample has another true class in a later row. Mark one."
            raise RowError(int(flagged[first(is_rivalled)]), flag, problem)
        classes = cells.as_text(self.table[self.columns.classes])
        return classes.take(pa.array(rows, mask=rows < 0))


def with_block_numbers(table: pa.Table, block: int) -> pa.Table:
    """The table with a column that counts its blocks of so many rows."""
    return table.append_column(BLOCK, pa.array(np.arange(table.num_rows) // block))


def _group_numbers(table: pa.Table, keys: tuple[str, ...]) -> Array:
    """The same number for rows that agree in these columns, counted in order of appearance."""
    groups = np.zeros(table.num_rows, np.int64)
    for key in keys:
        slots, values = cells.factorize(table[key])
        combined = pa.array(groups * len(values) + slots)
        groups = cells.to_numpy(combined.dictionary_encode().indices).astype(np.int64)
    return groups
