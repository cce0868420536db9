"""The wait for the whole answer, beside the wait for the loss alone. Each is a fresh process."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.random import Generator

from benchmarks import browser, data, features
from benchmarks.measure import duration, print_table, process

Row = tuple[str, str, str, str, str]

SCRIPT = Path(__file__).with_name("peer_script.py")
REPEATS = 3  # the best counts
CHOOSING_A_FILE = 2000  # milliseconds between the first page and the upload


def command(name: str, path: Path) -> float:
    output = ["-o", path.with_suffix(".html")] if name == "report" else []
    return process("-m", "diagnostics", name, path, *output, repeats=REPEATS)[0]


def first_upload(path: Path) -> tuple[float, float]:
    """The seconds to a fresh server's first verdict, and to its finished overview."""
    with browser.served() as (url, _), browser.chromium() as chromium:
        page = browser.visit(chromium, url)
        page.wait_for_timeout(CHOOSING_A_FILE)
        return browser.first_upload(page, path)


def against_script(work: str, ours: float, script: float) -> Row:
    ratio = f"{script / ours:.2f}x as fast"
    return work, duration(ours), "pandas and scikit-learn", duration(script), ratio


def against_loss(work: str, ours: float, loss: float) -> Row:
    return work, duration(ours), "our `loss`", duration(loss), f"{ours / loss:.2f} times as long"


def rows(random: Generator, folder: Path) -> Iterator[Row]:
    csv = folder / "predictions.csv"
    wide = folder / "wide.parquet"
    multilabel = folder / "multilabel.parquet"
    data.predictions_table(*data.calibrated(random, 10**6, 10)).to_csv(csv, index=False)
    features.table(random, 10**5, 1000, "float32 logits").to_parquet(wide)
    features.table(random, 10**6, 10, "multilabel").to_parquet(multilabel)

    script = process(SCRIPT, csv, repeats=REPEATS)[0]
    loss = {path: command("loss", path) for path in (csv, wide, multilabel)}
    yield against_script("`report`, CSV of 1,000,000 x 10", command("report", csv), script)
    yield against_loss("`report`, 100,000 x 1,000", command("report", wide), loss[wide])
    yield against_script("`loss`, CSV of 1,000,000 x 10 and the labels", loss[csv], script)
    for shape, path in (("1,000,000 x 10, multilabel", multilabel), ("100,000 x 1,000", wide)):
        verdict, page = first_upload(path)
        yield against_loss(f"upload to the first verdict, {shape}", verdict, loss[path])
        yield against_loss(f"upload to the finished overview, {shape}", page, loss[path])


def main(seed: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        header = ("work", "ours", "beside", "its time", "ratio")
        print_table(header, rows(np.random.default_rng(seed), Path(folder)))
