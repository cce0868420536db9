"""A run that is read a piece at a time gives what one in memory gives."""

import os
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pandas as pd
import pytest

import diagnostics as dx
from benchmarks import data
from diagnostics import limits
from diagnostics.checks.row_tables import all_rows
from diagnostics.inputs.formats import source
from diagnostics.inputs.stream import Stream
from diagnostics.progress import listening
from tests.helpers import assert_same, multilabel, pets, visits

CSV_ROWS = 30_000  # a few of Arrow's blocks, which are the least that a piece of text holds
IN_MEMORY_ONLY = {
    "decomposition",
    "kuiper",
    "temperature",
    "recalibrated_loss",
    "recommended",
    "parameters",
    "from_grid",
}


def figures(run):
    """What the checks that take a run of any size say of it."""
    loss = dx.check_loss(run)
    calibration = dx.check_calibration(run, bins=7).to_dict()
    return {
        "loss": loss.to_dict(),
        "worst rows": loss.worst_rows().row.tolist(),
        "init": dx.check_init(run).to_dict(),
        "calibration": {key: calibration[key] for key in calibration.keys() - IN_MEMORY_ONLY},
    }


@pytest.fixture
def stream(monkeypatch):
    """From its call on, files are streamed in pieces of about so many bytes."""

    def stream(piece_bytes):
        monkeypatch.setattr(limits, "STREAM_ABOVE_BYTES", 0)
        monkeypatch.setattr(source, "PIECE_BYTES", piece_bytes)

    return stream


def sorted_with_gaps(rows):
    """Sorted by label, with the first tenth unlabelled, and a third of the weights 0."""
    table = pets(rows=rows, scale=1.4).sort_values("label")
    table["sample_weight"] = np.arange(rows) % 3
    table.loc[table.index[: rows // 10], "label"] = None
    return table


@pytest.mark.parametrize("piece_bytes", [30_000, 300_000])
@pytest.mark.parametrize("table", [sorted_with_gaps(3000), multilabel(rows=3000)])
def test_parquet_equals_memory(tmp_path, stream, table, piece_bytes):
    for index in range(11):  # the last file has no rows
        part = table[index * 300 : (index + 1) * 300]
        part.to_parquet(tmp_path / f"part.{index}.parquet", index=False)
    expected = figures(dx.read(tmp_path))
    assert dx.read(tmp_path).losses == pytest.approx(dx.read(table).losses)
    stream(piece_bytes)
    run = dx.read(tmp_path)
    assert isinstance(run, Stream)
    assert_same(figures(run), expected)


def test_csv_equals_memory(write, stream):
    path = write(sorted_with_gaps(CSV_ROWS).to_csv(index=False))
    whole = dx.read(path)
    stream(1)
    shares_done = set()
    with listening(lambda task, share: shares_done.add(share)):
        run = dx.read(path)
        assert_same(figures(run), figures(whole))
    assert len(shares_done) > 3
    exact = vars(dx.check_calibration(whole).decomposition.log)
    assert vars(dx.check_calibration(run).decomposition.log) == pytest.approx(exact, abs=1e-3)


@pytest.mark.parametrize("order", ["sorted", "shuffled"])
def test_groups_that_span_pieces_equal_memory(tmp_path, stream, order):
    table = visits(patients=300)
    table["patient_id"] = table.patient_id.astype(str).mask(table.patient_id < 3)
    if order == "shuffled":
        table = table.sample(frac=1, random_state=0)
    table.to_parquet(tmp_path / "in.parquet", index=False, row_group_size=700)
    expected = figures(dx.read(tmp_path / "in.parquet"))
    assert expected["loss"]["groups"] == 297 + table.patient_id.isna().sum()
    stream(20_000)
    run = dx.read(tmp_path / "in.parquet")
    assert isinstance(run, Stream)
    streamed = figures(run)
    # Its AUC is read off a grid.
    assert streamed["loss"].pop("auc") == pytest.approx(expected["loss"].pop("auc"), abs=1e-4)
    assert_same(streamed, expected)


def test_a_cause_is_confirmed_on_the_same_sample(tmp_path, stream, random):
    labels, logits = data.calibrated(random, 6000, 300, 6)
    labels = random.permutation(labels)
    expected = dx.check_loss(dx.Predictions.from_logits(labels, logits)).to_dict()
    assert expected["findings"][0]["code"] == "rows-misaligned"
    np.save(tmp_path / "y.npy", labels)
    np.save(tmp_path / "z.npy", logits)
    stream(1_000_000)
    run = dx.read(tmp_path / "z.npy", labels_file=tmp_path / "y.npy")
    assert isinstance(run, Stream)
    assert dx.check_loss(run).to_dict()["findings"] == expected["findings"]


def test_a_fault_late_in_a_csv_is_named_by_its_line(write, stream):
    text = sorted_with_gaps(CSV_ROWS).to_csv(index=False)
    stream(1)
    with pytest.raises(dx.InputError, match=r"line 30002, column 'p_dog': 'oops'"):
        dx.check_loss(dx.read(write(text + "north,30,2024-01-01,1,cat,0.5,oops,0.5,1\n")))


def test_arrays_equal_memory(tmp_path, stream, random):
    labels = random.integers(300, size=(20, 50))
    labels[random.random(labels.shape) < 0.1] = -100
    np.save(tmp_path / "y.npy", labels)
    np.save(tmp_path / "z.npy", random.normal(0, 0.3, (20, 50, 300)))
    expected = figures(dx.read(tmp_path / "z.npy", labels_file=tmp_path / "y.npy"))
    stream(100_000)
    run = dx.read(tmp_path / "z.npy", labels_file=tmp_path / "y.npy")
    assert isinstance(run, Stream)
    assert_same(figures(run), expected)


@pytest.mark.parametrize("given", ["in.csv", "in.parquet"])
@pytest.mark.parametrize("ending", ["csv", "parquet"])
@pytest.mark.parametrize("region", [None, "north"])
def test_written_rows_equal_memory(cli, stream, given, ending, region):
    table = sorted_with_gaps(CSV_ROWS).reset_index(drop=True)
    table.loc[::17, "p_dog"] = np.nan
    if given == "in.csv":
        table.to_csv(given, index=False)
    else:
        table.to_parquet(given, row_group_size=2000)  # no row of the first group counts
    reasons = np.select([table.label.isna(), table.p_dog.isna()], ["no label", "missing score"], "")
    is_chosen = np.ones(len(table), bool)
    where = []
    if region:
        is_chosen = table.region == region
        where = ["--where", f"region={region}"]

    def written(name):
        status, _ = cli("loss", given, "--rows", name, *where)
        assert status == 0
        return pd.read_csv(name) if ending == "csv" else pd.read_parquet(name)

    expected = written(f"memory.{ending}")
    stream(100_000)
    assert len(list(dx.read(given).parts())) > 1
    rows = written(f"streamed.{ending}")
    pd.testing.assert_frame_equal(rows, expected)
    assert rows["row"].tolist() == np.flatnonzero(is_chosen).tolist()
    assert rows["id"].astype(int).tolist() == table.id[is_chosen].tolist()
    assert rows.skipped.fillna("").tolist() == reasons[is_chosen].tolist()
    assert rows.loss.isna().tolist() == rows.skipped.notna().tolist()


def test_a_sorted_stream_is_judged_by_more_than_its_start(tmp_path, stream, random):
    p = np.sort(random.random(5000))[::-1]
    table = pd.DataFrame({"truth": random.random(5000) < p, "prediction": p > 0.5, "score": p})
    path = tmp_path / "a.parquet"
    table.to_parquet(path, row_group_size=250)
    stream(100_000)
    assert dx.check_loss(dx.read(path)).loss == pytest.approx(dx.read(table).losses.mean())


def test_checks_that_need_all_rows_state_their_limit(tmp_path, stream, monkeypatch):
    path = tmp_path / "a.parquet"
    pets().to_parquet(path)
    stream(100_000)
    assert dx.find_slices(dx.read(path)).slices
    monkeypatch.setattr(limits, "MAX_BYTES_AT_ONCE", 1000)
    with pytest.raises(dx.InputError, match=r"needs all rows in memory.*limit"):
        dx.find_slices(dx.read(path))


@pytest.fixture
def client():
    """Of a cluster of two worker processes on this machine."""
    from distributed import Client, LocalCluster

    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, silence_logs=50
    )
    with cluster, Client(cluster) as client:
        yield client


def test_a_cluster_survives_a_killed_worker(tmp_path, client):
    import dask.dataframe as dd

    table = pets(scale=1.4)
    path = tmp_path / "a.parquet"
    table.to_parquet(path, row_group_size=100)
    expected = figures(dx.read(path, name="run"))
    options = {"scheduler": client.cluster.scheduler_address, "name": "run"}
    assert_same(figures(dx.read(dd.from_pandas(table, npartitions=5), **options)), expected)

    worker = next(iter(client.run(os.getpid).values()))
    killer = threading.Timer(0.02, os.kill, (worker, signal.SIGKILL))

    def kill_midway(task, done):
        if done > 0.5 and killer.ident is None:
            killer.start()

    run = dx.read(path, **options)
    with listening(kill_midway):
        assert_same(figures(run), expected)
    assert worker not in client.run(os.getpid).values()


def test_dask_may_fuse_the_partitions_of_a_folder(tmp_path):
    import dask.dataframe as dd

    table = pets(rows=400)
    dd.from_pandas(table, npartitions=8).to_parquet(tmp_path)
    frame = dd.read_parquet(tmp_path)[["label", "p_cat", "p_dog", "p_bird"]]
    assert dx.check_loss(dx.read(frame)).loss == pytest.approx(dx.read(table).losses.mean())


WRITE_SLOWLY = """
import signal, sys, time
from diagnostics.cli import commands, main

def slowly(run, unit, rows=commands.all_rows):
    yield from rows(run, unit)
    print("writing", flush=True)
    time.sleep(60)

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
commands.all_rows = slowly
sys.exit(main.main(["loss", sys.argv[1], "--rows", sys.argv[2]]))
"""


def test_ctrl_c_keeps_the_old_file(tmp_path, write):
    given = write(pets().to_csv())
    old = write("old", "out.csv")
    command = [sys.executable, "-c", WRITE_SLOWLY, given, old]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"writing\n"
        time.sleep(0.1)
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate(timeout=30)
    assert errors == b""
    assert process.returncode == 130
    assert old.read_text() == "old"
    assert sorted(tmp_path.iterdir()) == [given, old]


@pytest.mark.parametrize("kind", ["multilabel", "soft", "binary"])
def test_a_part_without_scores_is_written_too(kind, stream, tmp_path):
    table = multilabel(rows=3000).rename(columns={"p_a": "probability", "label_a": "label"})
    table = table[["label", "probability"]]
    if kind == "multilabel":
        table = multilabel(rows=3000)
    if kind == "soft":
        table = pets().filter(like="p_")
        table = table.join(table.rename(columns=lambda name: f"label{name[1:]}"))
    table.loc[2000:, table.filter(regex="^p").columns] = np.nan
    table.to_parquet(tmp_path / "a.parquet", row_group_size=500)
    stream(10_000)
    run = dx.read(tmp_path / "a.parquet")
    tables = list(all_rows(run, "nats"))
    assert len(tables) > len(list(run.parts()))
    assert all(part.schema == tables[0].schema for part in tables)
    reasons = [reason for part in tables for reason in part["skipped"].to_pylist()]
    assert reasons == [None] * 2000 + ["missing score"] * 1000
