"""Names, records, and tables that are parts of one."""

import pyarrow as pa
import pytest

from diagnostics.inputs.layouts.naming import column_names
from diagnostics.inputs.layouts.stacking import concatenate
from diagnostics.inputs.layouts.tidy import tidy_table


def tidied(**columns):
    return tidy_table(pa.table(columns)).to_pydict()


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        (["p", "p.1", "p", " p "], ["p", "p.1", "p.2", "p.3"]),
        (["", "label"], ["#1", "label"]),
        (["", "0", "1"], ["#index", "#0", "#1"]),
    ],
)
def test_each_column_gets_a_name_of_its_own(header, expected):
    assert column_names(header) == expected


def test_records_are_spread_at_any_depth():
    assert tidied(a=[{"b": {"c": 1}, "d": 2}]) == {"a.b.c": [1], "a.d": [2]}


def test_a_spark_vector_is_its_values():
    vector = {"type": 1, "size": None, "indices": None, "values": [0.2, 0.8]}
    assert tidied(probability=[vector]) == {"probability": [[0.2, 0.8]]}


def test_only_columns_of_clashing_types_become_text():
    parts = [pa.table({"label": [1], "p": [1]}), pa.table({"label": ["a"], "p": [0.5], "x": [2]})]
    assert concatenate(parts).to_pydict() == {"label": ["1", "a"], "p": [1, 0.5], "x": [None, 2]}
