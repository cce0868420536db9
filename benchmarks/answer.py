"""The wait for the whole answer, beside the wait for the loss alone. Each is a fresh process."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator

from benchmarks import browser, data, features
from benchmarks.measure import Usage, duration, print_table, process

Row = tuple[str, str, str, str, str]

SCRIPT = Path(__file__).with_name("peer_script.py")
REPEATS = 3  # the best counts
ROWS_IN_A_GROUP = 10
CHOOSING_A_FILE = 2000  # milliseconds between the first page and the upload


def command(name: str, path: Path) -> Usage:
    output = ["-o", path.with_suffix(".html")] if name == "report" else []
    return process("-m", "diagnostics", name, path, *output, repeats=REPEATS)


def first_upload(path: Path) -> tuple[float, float]:
    """The seconds to a fresh server's first verdict, and to its finished overview."""
    with browser.served() as (url, _), browser.chromium() as chromium:
        page = browser.visit(chromium, url)
        page.wait_for_timeout(CHOOSING_A_FILE)
        return browser.first_upload(page, path)


def against_script(work: str, ours: Usage, script: Usage) -> Row:
    ratio = f"{script.seconds / ours.seconds:.2f}x as fast"
    return work, str(ours), "pandas and scikit-learn", str(script), ratio


def against_loss(work: str, seconds: float, loss: Usage) -> Row:
    ratio = f"{seconds / loss.seconds:.2f} times as long"
    return work, duration(seconds), "our `loss`", duration(loss.seconds), ratio


def uploads(shape: str, path: Path, loss: Usage) -> Iterator[Row]:
    verdict, page = first_upload(path)
    yield against_loss(f"upload to the first verdict, {shape}", verdict, loss)
    yield against_loss(f"upload to the finished overview, {shape}", page, loss)


def csv_tables(random: Generator) -> Iterator[tuple[str, pd.DataFrame]]:
    for rows in (1000, 10**6):
        table = data.predictions_table(*data.calibrated(random, rows, 10))
        yield f"CSV of {rows:,} x 10", table
    patients = random.integers(rows // ROWS_IN_A_GROUP, size=rows)
    yield f"CSV of {rows:,} x 10, in groups", table.assign(patient_id=[f"P{n}" for n in patients])


def rows(random: Generator, folder: Path) -> Iterator[Row]:
    csv = folder / "predictions.csv"
    for shape, table in csv_tables(random):
        table.to_csv(csv, index=False)
        script = process(SCRIPT, csv, repeats=REPEATS)
        for name in ("loss", "report"):
            yield against_script(f"`{name}`, {shape}", command(name, csv), script)

    wide = folder / "wide.parquet"
    features.table(random, 10**5, 1000, "float32 logits").to_parquet(wide)
    loss = command("loss", wide)
    yield against_loss("`report`, 100,000 x 1,000", command("report", wide).seconds, loss)
    yield from uploads("100,000 x 1,000", wide, loss)

    multilabel = folder / "multilabel.parquet"
    features.table(random, 10**6, 10, "multilabel").to_parquet(multilabel)
    yield from uploads("1,000,000 x 10, multilabel", multilabel, command("loss", multilabel))


def main(seed: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        header = ("work", "ours", "beside", "its time", "ratio")
        print_table(header, rows(np.random.default_rng(seed), Path(folder)))
