import os
import subprocess
import sys
import threading
import time

import numpy as np
import pandas as pd
import pytest

import diagnostics as dx
from diagnostics import limits
from diagnostics.inputs.formats import source
from diagnostics.inputs.stream import Stream
from diagnostics.progress import listening
from tests.helpers import assert_same, multilabel, pets

IN_MEMORY_ONLY = (
    "decomposition",
    "kuiper",
    "temperature",
    "recalibrated_loss",
    "recommended",
    "parameters",
    "from_grid",
)


def figures(run):
    calibration = dx.check_calibration(run, bins=7)
    keys = [key for key in ("verdict", "headline", *calibration.KEYS) if key not in IN_MEMORY_ONLY]
    loss = dx.check_loss(run)
    return [
        loss.to_dict(),
        loss.worst_rows().row.tolist(),
        dx.check_init(run).to_dict(),
        {key: getattr(calibration, key) for key in keys},
    ]


@pytest.fixture
def stream(monkeypatch):
    def stream(piece_bytes):
        monkeypatch.setattr(limits, "STREAM_ABOVE_BYTES", 0)
        monkeypatch.setattr(source, "PIECE_BYTES", piece_bytes)

    return stream


def sorted_with_gaps(rows):
    table = (
        pets(rows=rows, scale=1.4).sort_values("label").assign(sample_weight=np.arange(rows) % 3)
    )
    table.iloc[: rows // 10, table.columns.get_loc("label")] = None
    return table


@pytest.mark.parametrize("piece_bytes", [30_000, 300_000])
@pytest.mark.parametrize("table", [sorted_with_gaps(3000), multilabel(rows=3000)])
def test_parquet_equals_memory(tmp_path, stream, table, piece_bytes):
    for index in range(11):
        table[index * 300 : (index + 1) * 300].to_parquet(
            tmp_path / f"part.{index}.parquet", index=False
        )
    expected = figures(dx.read(tmp_path))
    assert dx.read(tmp_path).losses == pytest.approx(dx.read(table).losses)
    stream(piece_bytes)
    run = dx.read(tmp_path)
    assert isinstance(run, Stream)
    assert_same(figures(run), expected)


def test_csv_equals_memory_and_names_a_late_line(write, stream):
    text = sorted_with_gaps(30_000).to_csv(index=False)
    whole = dx.read(write(text))
    stream(1)
    done = []
    with listening(lambda task, share: done.append(share)):
        assert_same(figures(run := dx.read(write(text))), figures(whole))
    assert len(set(done)) > 3
    assert dx.check_calibration(run).decomposition.log == pytest.approx(
        dx.check_calibration(whole).decomposition.log, abs=1e-3
    )
    with pytest.raises(dx.InputError, match=r"line 30002, column 'p_dog': 'oops'"):
        dx.check_loss(dx.read(write(text + "north,30,2024-01-01,1,cat,0.5,oops,0.5,1\n")))


def test_arrays_equal_memory(tmp_path, stream, random):
    np.save(tmp_path / "z.npy", random.normal(0, 0.3, (20, 50, 300)))
    np.save(
        tmp_path / "y.npy",
        np.where(random.random((20, 50)) < 0.1, -100, random.integers(300, size=(20, 50))),
    )
    expected = figures(dx.read(tmp_path / "z.npy", labels_file=tmp_path / "y.npy"))
    stream(100_000)
    assert_same(figures(dx.read(tmp_path / "z.npy", labels_file=tmp_path / "y.npy")), expected)


def test_a_sorted_stream_is_judged_by_more_than_its_start(tmp_path, stream, random):
    p = np.sort(random.random(5000))[::-1]
    table = pd.DataFrame({"truth": random.random(5000) < p, "prediction": p > 0.5, "score": p})
    table.to_parquet(path := tmp_path / "a.parquet", row_group_size=250)
    stream(10**5)
    assert dx.check_loss(dx.read(path)).loss == pytest.approx(dx.read(table).losses.mean())


def test_checks_that_need_all_rows_state_their_limit(tmp_path, stream, monkeypatch):
    pets().to_parquet(path := tmp_path / "a.parquet")
    stream(10**5)
    assert dx.find_slices(dx.read(path)).slices
    monkeypatch.setattr(limits, "MAX_BYTES_AT_ONCE", 1000)
    with pytest.raises(dx.InputError, match=r"needs all rows in memory.*limit"):
        dx.find_slices(dx.read(path))


def test_a_cluster_survives_a_killed_worker(tmp_path):
    import dask.dataframe as dd
    from distributed import Client, LocalCluster

    table = pets(scale=1.4)
    table.to_parquet(path := tmp_path / "a.parquet", row_group_size=100)
    expected = figures(dx.read(path, name="run"))
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            silence_logs=50,
        ) as cluster,
        Client(cluster) as client,
    ):
        pids = list(client.run(os.getpid).values())
        options = {"scheduler": cluster.scheduler_address, "name": "run"}
        assert_same(figures(dx.read(dd.from_pandas(table, npartitions=5), **options)), expected)
        run, killer = dx.read(path, **options), threading.Timer(0.02, os.kill, (pids[0], 9))

        def kill_midway(task, done):
            if done > 0.5 and killer.ident is None:
                killer.start()

        with listening(kill_midway):
            assert_same(figures(run), expected)
        assert pids[0] not in client.run(os.getpid).values()


def test_ctrl_c_keeps_the_old_file(tmp_path):
    script = """
import signal, sys, time
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
from diagnostics.cli import commands
from diagnostics.cli import main
def slowly(run, unit, rows=commands.all_rows):
    yield from rows(run, unit)
    print("writing", flush=True)
    time.sleep(60)
commands.all_rows = slowly
sys.exit(main.main(["loss", sys.argv[1], "--rows", sys.argv[2]]))
"""
    pets().to_csv(given := tmp_path / "in.csv")
    (old := tmp_path / "out.csv").write_text("old")
    with subprocess.Popen(
        [sys.executable, "-c", script, given, old], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        time.sleep(0.1)
        process.send_signal(2)
        assert (process.communicate(timeout=30)[1], process.returncode) == (b"", 130)
    assert (old.read_text(), sorted(tmp_path.iterdir())) == ("old", [given, old])
