"""A column of a rare type is read as a plain one, or is refused only where it is needed."""

import json
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from pyarrow import feather
from sklearn.metrics import log_loss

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


@pytest.mark.parametrize("types", ["eef", "efq", "bdB", "Qqi", "bbb"])
def test_score_columns_may_each_have_their_own_type(types):
    logits = np.array([[1, 0, 0], [2, 3, 0], [0, 0, 1], [2, 1, 1]])
    table = pd.DataFrame({f"logit_{k}": logits[:, k].astype(own) for k, own in enumerate(types)})
    run = dx.read(table.assign(label=[0, 1, 2, 0]))
    by_hand = np.log(np.exp(logits).sum(axis=1)) - [1, 3, 1, 2]
    assert run.losses == pytest.approx(by_hand, rel=1e-12)


def test_a_tensor_with_one_axis_holds_scores():
    probs = pa.FixedShapeTensorArray.from_numpy_ndarray(np.array([[0.8, 0.2], [0.4, 0.6]]))
    run = dx.read(pa.table({"label": [0, 1], "probs": probs}))
    assert run.losses == pytest.approx(-np.log([0.8, 0.6]))


def nested(depth):
    return pa.array([json.loads("[" * depth + "1" + "]" * depth)] * 2)


FAR_DATES = pa.array([2**30, 0], pa.date32())
UNUSABLE = {
    "tensor with two axes": pa.FixedShapeTensorArray.from_numpy_ndarray(np.ones((2, 2, 2))),
    "months and days": pa.array([pa.MonthDayNano([1, 2, 3]), None]),
    "year 2941775": FAR_DATES,
    "such years in lists": pa.ListArray.from_arrays([0, 1, 2], FAR_DATES),
    "unknown time zone": pa.array([1, 2], pa.timestamp("s", "Mars/Base")),
    "endless duration": pa.array([2**62, 1], pa.duration("s")),
    "union": pa.UnionArray.from_sparse(
        pa.array([0, 1], pa.int8()), [pa.array([1, 2]), pa.array(["a", "b"])]
    ),
    "runs": pc.run_end_encode(pa.array(["a", "b"])),
    "hour 277": pa.array([10**6, 1], pa.time32("s")),
    "deep lists": nested(40),
}
USABLE = {
    "uuid": UUIDS,
    "map": pa.array([[("a", "b")], None], pa.map_(pa.string(), pa.string())),
    "duration": pa.array([1, 2], pa.duration("ms")),
    "time": pa.array([1, 2], pa.time64("ns")),
    "decimal": pa.array([Decimal("10.5"), None], pa.decimal256(50, 2)),
    "bytes": pa.array([b"\xff\x00", b"a"]),
    "bytes as categories": pa.array([b"\xff", b"a"]).dictionary_encode(),
    "halves": pa.array(np.array([3, 4], np.float16)),
    "nulls": pa.nulls(2),
    "empty records": pa.array([{}, {}]),
    "lists of records": pa.array([[{"a": b"\xff"}], []]),
    "lists of lists": nested(3),
    "list views": pa.array([[3], [4]], pa.list_view(pa.int8())),
}


@pytest.mark.parametrize("name", [*UNUSABLE, *USABLE])
def test_every_command_works_beside_an_unused_column(cli, random, name):
    p = random.uniform(0.05, 0.95, 200)
    labels = (random.random(200) < p).astype(int)
    odd = pa.chunked_array([(UNUSABLE | USABLE)[name]] * 100)
    feather.write_feather(pa.table({"label": labels, "prob": p, "x": odd}), "a.feather")
    assert cli("loss", "a.feather", "--json")[1]["loss"] == pytest.approx(log_loss(labels, p))
    for command in (
        "loss --rows rows.csv",
        "loss --rows rows.parquet",
        "slices",
        "labels",
        "report -o report.html",
    ):
        verb, *options = command.split()
        status, output = cli(verb, "a.feather", *options)
        assert status == 0, output
    run = dx.Predictions.from_probabilities(labels, p, extra=pa.table({"x": odd}))
    assert len(dx.check_loss(run).worst_rows())


@pytest.mark.parametrize("name", UNUSABLE)
def test_a_column_that_cannot_be_used_is_noted_or_refused_by_name(name):
    table = pa.table({**LABELS_AND_SCORES, "x": UNUSABLE[name]})
    assert "'x' could not be read" in dx.read(table).origin.reading
    for option in ("label", "scores", "weight", "predicted", "runs"):
        with pytest.raises(dx.InputError, match=r"^table, column 'x': .* Save it"):
            dx.read(table, **{option: "x"})


def test_no_lesser_column_takes_the_role_of_one_that_was_not_read():
    unread = UNUSABLE["union"]
    with pytest.raises(dx.InputError, match=r"column 'y_true': .* label="):
        dx.read(pa.table({**LABELS_AND_SCORES, "y_true": unread}))
    with pytest.raises(dx.InputError, match=r"column 'prob': .* scores="):
        dx.read(pa.table({"label": [1, 0], "prob": unread, "baseline_prob": [0.4, 0.2]}))


def test_a_model_is_fitted_without_a_column_that_was_not_read(random):
    table = pa.table({"label": [0, 1] * 20, "size": random.normal(size=40)})
    wider = table.append_column("x", pa.chunked_array([FAR_DATES] * 20))
    expected = dx.read(table, fit="logistic", label="label").losses
    assert dx.read(wider, fit="logistic", label="label").losses == pytest.approx(expected)


@pytest.mark.parametrize(
    "values",
    [
        [1j, 2j],
        [object(), {1, 2}],
        [np.ones((2, 2)), np.ones(3)],
        [{1: 2}, {"a": [None]}],
        [2**70, 1],
        [Decimal("Infinity"), Decimal(1)],
        pd.arrays.SparseArray([0, 3]),
        pd.Categorical([(1, 2), "a"]),
        np.array([3, 4], np.longdouble),
        np.array(["20000-01-01", "2000-01-01"], "datetime64[s]"),
    ],
)
def test_any_pandas_column_rides_along(values):
    frame = pd.DataFrame({**LABELS_AND_SCORES, "x": values})
    assert shown(frame) is not None
    run = dx.Predictions.from_probabilities(frame.label, frame.prob, extra=frame[["x"]])
    assert "x" in dx.check_loss(run).worst_rows()


def test_any_polars_column_rides_along():
    polars = pytest.importorskip("polars")
    frame = polars.DataFrame(LABELS_AND_SCORES).with_columns(
        x=polars.Series(["a", "b"], dtype=polars.Enum(["a", "b"])),
        things=polars.Series([object(), object()], dtype=polars.Object),
        wide=polars.Series([5, 2**100], dtype=polars.Int128),
        grid=polars.Series(np.full((2, 2, 2), 7)),
        nothing=None,
    )
    assert shown(frame) == "a"
    run = dx.Predictions.from_probabilities(frame["label"], frame["prob"], extra=frame)
    assert "x" in dx.check_loss(run).worst_rows()


def test_views_of_text_are_read_as_polars_hands_them_over():
    text = pa.array(["a", "b"], pa.string_view())
    lists = pa.LargeListArray.from_arrays([0, 1, 2], text)
    assert shown(pa.table({**LABELS_AND_SCORES, "x": text, "tags": lists})) == "a"
