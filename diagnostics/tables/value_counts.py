"""How many rows hold each label. It is counted in Arrow, as a text has many thousands."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from diagnostics import limits
from diagnostics.errors import Message, Option
from diagnostics.maths.arrays import Array
from diagnostics.tables import cells


@dataclass(frozen=True)
class ValueCounts:
    """Distinct `values` as text, and the `rows` of each. Those of a table's pieces add up."""

    values: pa.Array
    rows: Array

    @classmethod
    def of(cls, column: cells.Column) -> Self:
        """An empty cell has the value ""."""
        counted = pc.value_counts(cells.dictionary_encoded(column))
        values = cells.as_text(counted.field("values").dictionary_decode()).cast(pa.large_string())
        return cls._summed(values.fill_null(""), cells.to_numpy(counted.field("counts")))

    @classmethod
    def _summed(cls, values: pa.Array, rows: Array) -> Self:
        encoded = values.dictionary_encode()
        remedy = Message("Check ", Option("label"), ".")
        count = len(encoded.dictionary)
        limits.require_at_most(count, limits.MAX_CLASSES, "distinct labels", remedy)
        return cls(encoded.dictionary, np.bincount(cells.to_numpy(encoded.indices), rows))

    def __add__(self, other: "ValueCounts") -> "ValueCounts":
        values = pa.concat_arrays([self.values, other.values])
        return self._summed(values, np.concatenate([self.rows, other.rows]))

    def commonest_first(self) -> list[str]:
        """The values. Those with as many rows are in the order of their text."""
        table = pa.table({"value": self.values, "rows": self.rows})
        table = table.sort_by([("rows", "descending"), ("value", "ascending")])
        return list(table["value"].to_pylist())
