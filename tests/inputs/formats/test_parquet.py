"""Parquet files and folders."""

import pickle
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import diagnostics as dx
from diagnostics import limits
from diagnostics.checks.row_tables import all_rows
from diagnostics.inputs.formats import source
from diagnostics.inputs.formats.parquet import ParquetSource
from tests.inputs.formats.samples import TWO_LOSSES, TWO_ROWS


def column_of(run, name):
    return [cell for table in all_rows(run, "nats") for cell in table[name].to_pylist()]


def save(table, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    table.to_parquet(path)


def test_files_are_read_in_natural_order_and_others_ignored(tmp_path, either_way):
    for name in ("part.10.parquet", "part.2.pq", "_temporary/a.parquet", ".b.parquet", "c.crc"):
        save(TWO_ROWS.assign(origin=name), tmp_path / name)
    assert column_of(dx.read(tmp_path), "origin")[::2] == ["part.2.pq", "part.10.parquet"]


def test_files_may_differ_in_their_columns(tmp_path, either_way):
    save(TWO_ROWS, tmp_path / "1.parquet")
    save(TWO_ROWS.assign(note="x")[["note", "prob", "label"]], tmp_path / "2.parquet")
    save(TWO_ROWS.astype({"label": str}), tmp_path / "3.parquet")
    save(TWO_ROWS.drop(columns="prob"), tmp_path / "4.parquet")
    run = dx.read(tmp_path)
    assert column_of(run, "loss")[:6] == pytest.approx(np.tile(TWO_LOSSES, 3))
    assert column_of(run, "note") == [None, None, "x", "x", None, None, None, None]
    assert run.census.missing_scores == 2


def test_columns_may_share_a_name(tmp_path, either_way):
    table = pa.table([[1, 0], [0.8, 0.4], ["a", "b"], [1, 2]], ["label", "prob", "x", "x"])
    pq.write_table(table, tmp_path / "a.parquet")
    assert column_of(dx.read(tmp_path / "a.parquet"), "x.1") == [1, 2]


def test_a_streamed_row_group_of_lists_is_loaded_in_bounded_parts(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "PIECE_BYTES", 100_000)
    monkeypatch.setattr(limits, "STREAM_ABOVE_BYTES", 0)
    save(pd.DataFrame({"logits": list(np.zeros((100, 1000)))}), tmp_path / "a.parquet")
    (piece,) = ParquetSource(tmp_path, "folder").pieces()
    tables = list(pickle.loads(pickle.dumps(piece)).load())
    assert sum(map(len, tables)) == 100
    assert max(table.nbytes for table in tables) <= 100_000


def test_partition_values_are_decoded_text(tmp_path, either_way):
    table = pd.concat([TWO_ROWS, TWO_ROWS], ignore_index=True)
    table["place"] = ["a/b", "São Paulo", "x=1%", None]
    table["zip"] = "007"
    table.assign(number=range(4)).to_parquet(tmp_path / "out=1", partition_cols=["place", "zip"])
    run = dx.read(tmp_path / "out=1")
    place_by_number = dict(zip(column_of(run, "number"), column_of(run, "place"), strict=True))
    assert place_by_number == {0: "a/b", 1: "São Paulo", 2: "x=1%", 3: None}
    assert column_of(run, "zip") == ["007"] * 4
    assert next(all_rows(run, "nats")).column_names[-3:] == ["number", "place", "zip"]
    assert dx.read(tmp_path / "out=1", where="place=São Paulo").census.rows == 1


def test_rows_in_the_null_partition_have_no_label(tmp_path, either_way):
    table = pd.DataFrame({"label": ["1", "0", None], "prob": [0.8, 0.4, 0.5]})
    table.to_parquet(tmp_path, partition_cols=["label"])
    run = dx.read(tmp_path)
    assert run.census.unlabelled == 1
    assert sorted(filter(None, column_of(run, "loss"))) == pytest.approx(TWO_LOSSES)


def test_a_stored_column_outranks_a_partition(tmp_path, either_way):
    save(TWO_ROWS.assign(fold=7), tmp_path / "fold=2" / "a.parquet")
    assert column_of(dx.read(tmp_path), "fold") == [7, 7]


def test_a_single_file_needs_no_dataset_module(tmp_path, monkeypatch):
    save(TWO_ROWS, tmp_path / "a.parquet")
    monkeypatch.setitem(sys.modules, "pyarrow.dataset", None)
    assert dx.read(tmp_path / "a.parquet").losses == pytest.approx(TWO_LOSSES)
