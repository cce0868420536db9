"""A Dask frame is read as what it holds, whatever its files hold."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

import diagnostics as dx

dd = pytest.importorskip("dask.dataframe")

SITES = ["a b/c", "é=100%"]


@pytest.fixture
def folder(tmp_path, random):
    frame = pd.DataFrame(
        {
            "label": random.integers(2, size=120),
            "prob": random.uniform(size=120),
            "prob_old": random.uniform(size=120),
            "site": SITES * 60,
            "month": pd.period_range("2020-01", periods=120, freq="M"),
        }
    )
    for part in np.split(np.arange(120), 4):
        frame.iloc[part].to_parquet(tmp_path, partition_cols=["site"], index=False)
    return tmp_path


@pytest.mark.parametrize(
    "opened",
    [
        lambda path: dd.read_parquet(path, columns=["label", "prob"]),
        lambda path: dd.read_parquet(path, filters=[("prob", ">", 0.5)]).drop(columns="prob_old"),
        lambda path: dd.read_parquet(path, columns=["label", "prob_old"]).rename(
            columns={"prob_old": "prob"}
        ),
        lambda path: dd.read_parquet(path)[["label", "prob"]].assign(prob=lambda f: 1 - f.prob),
        lambda path: dd.read_parquet(path, columns=["label", "prob", "site"]).query("label >= 0"),
    ],
    ids=["columns", "filters", "renamed", "assigned", "query"],
)
def test_a_changed_frame(folder, opened):
    frame = opened(folder)
    held = frame.compute()
    result = dx.check_loss(dx.read(frame))
    assert result.loss == pytest.approx(log_loss(held.label, held.prob))
    assert len(result.worst_rows())


@pytest.mark.parametrize("site", SITES)
def test_partition_values_are_decoded(folder, site):
    for source in (folder, dd.read_parquet(folder)):
        run = dx.read(source, scores="prob", where={"site": site})
        assert len(run.whole("A test")) == 60


def test_a_column_may_be_unreadable_in_one_partition_only():
    dates = np.array(["2000", "2001", "20000", "2002"], "datetime64[s]")
    frame = pd.DataFrame({"label": [0, 1, 0, 1], "prob": [0.2, 0.7, 0.6, 0.9], "day": dates})
    assert len(dx.check_loss(dx.read(dd.from_pandas(frame, 2))).worst_rows()) == 4
