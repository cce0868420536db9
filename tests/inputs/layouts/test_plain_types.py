"""A column of a rare type is read as a plain one, or is refused by name."""

import uuid

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import diagnostics as dx
from diagnostics.inputs.layouts.tidy import tidy_table

ID = uuid.UUID(int=7)
UUIDS = pa.ExtensionArray.from_storage(pa.uuid(), pa.array([ID.bytes, None], pa.binary(16)))
LABELS_AND_SCORES = {"label": [1, 0], "prob": [0.4, 0.2]}


def shown(source):
    """The cell of the column x in the first row, as the table of worst rows has it."""
    return dx.check_loss(dx.read(source)).worst_rows()["x"][0]


@pytest.mark.parametrize(
    ("values", "text"),
    [
        (pd.PeriodIndex(["2024-01", None], freq="M"), "2024-01"),
        (pd.interval_range(0, 2), "(0, 1]"),
        (pd.cut([1, 20], [0, 10, 30]), "(0, 10]"),
        ([ID, ID], str(ID)),
    ],
)
def test_pandas_types_become_text(values, text):
    assert shown(pd.DataFrame({**LABELS_AND_SCORES, "x": values})) == text


@pytest.mark.parametrize(
    ("values", "text"),
    [(UUIDS, str(ID)), (pa.array(pd.Series(pd.period_range("2024", periods=2, freq="Y"))), "2024")],
)
def test_extension_types_in_parquet_become_text(tmp_path, values, text):
    pq.write_table(pa.table({**LABELS_AND_SCORES, "x": values}), tmp_path / "a.parquet")
    assert shown(tmp_path / "a.parquet") == text


def test_rare_types_inside_others_are_converted():
    table = pa.table(
        {
            "list": pa.ListArray.from_arrays([0, 2, 2], UUIDS),
            "record": pa.StructArray.from_arrays([UUIDS], ["id"]),
            "category": pa.DictionaryArray.from_arrays([0, 1], ["a", None]),
        }
    )
    tidied = tidy_table(table)
    assert tidied.to_pydict() == {
        "list": [[str(ID), None], []],
        "record.id": [str(ID), None],
        "category": ["a", None],
    }
    assert tidied["category"].type == pa.string()


def test_a_tensor_with_one_axis_holds_scores():
    probs = pa.FixedShapeTensorArray.from_numpy_ndarray(np.array([[0.8, 0.2], [0.4, 0.6]]))
    run = dx.read(pa.table({"label": [0, 1], "probs": probs}))
    assert run.losses == pytest.approx(-np.log([0.8, 0.6]))


@pytest.mark.parametrize(
    "values",
    [
        pa.FixedShapeTensorArray.from_numpy_ndarray(np.ones((2, 2, 2))),
        pa.array([pa.MonthDayNano([1, 2, 3]), None]),
        pa.array([2**30, 0], pa.date32()),
        pa.array([1, 2], pa.timestamp("s", "Mars/Base")),
    ],
    ids=["tensor with two axes", "months and days", "year 2941775", "unknown time zone"],
)
def test_other_types_are_refused_by_name(values):
    with pytest.raises(dx.InputError, match=r"table, column 'x': .* Drop it"):
        dx.read(pa.table({**LABELS_AND_SCORES, "x": values}))


def test_views_of_text_are_read_as_polars_hands_them_over():
    text = pa.array(["a", "b"], pa.string_view())
    lists = pa.LargeListArray.from_arrays([0, 1, 2], text)
    assert shown(pa.table({**LABELS_AND_SCORES, "x": text, "tags": lists})) == "a"
