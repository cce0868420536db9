"""Speed against other tools, side by side in one run. Our side always includes validation."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import expit, softmax

import diagnostics as dx
from benchmarks import data
from benchmarks.kernel import SHAPES
from benchmarks.measure import duration, print_table, seconds

Row = tuple[str, str, str, str, str]


def race(work: str, ours: Callable[[], object], peer: str, theirs: Callable[[], object]) -> Row:
    return row(work, seconds(ours, 9), peer, seconds(theirs))


def row(work: str, ours: float, peer: str, theirs: float) -> Row:
    return work, duration(ours), peer, duration(theirs), f"{theirs / ours:.2f}x"


def probabilities(random: Generator) -> Iterator[Row]:
    from sklearn.metrics import log_loss

    for rows, classes in SHAPES:
        labels, logits = data.calibrated(random, rows, classes)
        p = softmax(logits, axis=1)
        yield race(
            f"losses from probabilities, {rows:,} x {classes:,}",
            partial(dx.sample_losses, labels, probabilities=p),
            "scikit-learn",
            partial(log_loss, labels, p, labels=np.arange(classes)),
        )


def init(random: Generator) -> Iterator[Row]:
    import torch

    logits = torch.from_numpy(
        random.standard_normal((8, 512, 50_257), np.float32) * np.float32(0.55)
    )
    labels = np.minimum(random.zipf(1.2, (8, 512)), 50_257) - 1
    labels[np.arange(512) >= random.integers(350, 512, (8, 1))] = -100
    yield race(
        "`check_init`, 4,096 x 50,257 with padding",
        lambda: dx.check_init(dx.Predictions.from_logits(labels, logits)),
        "our `sample_losses`",
        lambda: dx.sample_losses(labels, logits=logits),
    )


def calibration(random: Generator) -> Iterator[Row]:
    import relplot
    from matplotlib import pyplot
    from model_diagnostics.calibration import plot_reliability_diagram
    from model_diagnostics.scoring import LogLoss, decompose

    def split(labels: Any, p: Any) -> object:
        return dx.check_calibration(dx.Predictions.from_probabilities(labels, p)).decomposition

    def ours(labels: Any, p: Any) -> object:
        from diagnostics.views.sections.reliability_charts import reliability

        result = dx.check_calibration(dx.Predictions.from_probabilities(labels, p))
        return (
            result.decomposition,
            result.smooth_ece,
            reliability(result.diagram("isotonic")).to_dict(validate=False),
        )

    def theirs(labels: Any, p: Any) -> None:
        decompose(labels, p, scoring_function=LogLoss())
        plot_reliability_diagram(labels, p, n_bootstrap=100)
        relplot.smECE(p, labels)
        pyplot.close()

    for rows in (10**5, 10**6):
        labels, logits = data.binary(random, rows)
        p = expit(1.2 * logits)
        yield race(
            f"split, smooth ECE and diagram, {rows:,}",
            partial(ours, labels, p),
            "model-diagnostics and relplot",
            partial(theirs, labels, p),
        )
    yield race(
        "CORP split, 1,000,000",
        partial(split, labels, p),
        "model-diagnostics",
        partial(decompose, labels, p, scoring_function=LogLoss()),
    )


def temperature(random: Generator) -> Iterator[Row]:
    from sklearn.calibration import _TemperatureScaling

    def ours(labels: Any, logits: Any) -> object:
        return dx.check_calibration(dx.Predictions.from_logits(labels, logits)).temperature

    for rows, classes in ((10**6, 10), (50_000, 1000)):
        labels, logits = data.calibrated(random, rows, classes)
        logits *= 1.5
        peer = partial(_TemperatureScaling().fit, logits, labels)
        yield race(
            f"verdict and temperature, {rows:,} x {classes:,}",
            partial(ours, labels, logits),
            "scikit-learn",
            peer,
        )


def slices(random: Generator) -> Iterator[Row]:
    from sliceline.slicefinder import Slicefinder

    table = data.features(random, 10**6, 20)
    labels, p = data.with_weak_slice(random, table)
    with tempfile.TemporaryDirectory() as folder:
        table.assign(label=labels, probability=p).to_csv(
            path := Path(folder, "rows.csv"), index=False
        )
        runs = [dx.read(path) for _ in range(3)]
        search = seconds(lambda: dx.find_slices(runs.pop()), 3)
        yield row(
            "slices, 1,000,000 x 20 columns",
            search,
            "our `read` of that CSV",
            seconds(lambda: dx.read(path)),
        )
    table, labels, p = table.head(20_000), labels[:20_000], p[:20_000]
    binned = table.apply(lambda c: pd.factorize(c if c.nunique() < 30 else pd.qcut(c, 8))[0])
    finder = Slicefinder(alpha=0.95, k=5, max_l=2, min_sup=10, verbose=False)
    yield race(
        "slices, 20,000 x 20 columns",
        lambda: dx.find_slices(dx.Predictions.from_probabilities(labels, p, extra=table)),
        "sliceline, on binned columns",
        partial(finder.fit, binned, dx.sample_losses(labels, probabilities=p)),
    )


def suspects(random: Generator) -> Iterator[Row]:
    from cleanlab.filter import find_label_issues

    def ranked(labels: Any, p: Any) -> Any:
        return dx.find_suspect_labels(dx.Predictions.from_probabilities(labels, p))

    def table(labels: Any, p: Any) -> object:
        return ranked(labels, p).table()

    def listed(labels: Any, p: Any) -> object:
        return ranked(labels, p).suspects

    def each_entry(labels: Any, p: Any) -> object:
        return list(ranked(labels, p).suspects)

    forms = {"`.table()`": table, "`.suspects`": listed, "`list(.suspects)`": each_entry}
    for wrong_share in (0.05, 0.4):
        labels, p = data.separated(random, 10**6, 10, 3.5)
        labels = data.flipped(random, labels, 10, wrong_share)
        size = f"{ranked(labels, p).flagged:,} of 1,000,000 x 10"
        peer = partial(find_label_issues, labels, p, return_indices_ranked_by="normalized_margin")
        for form, ours in forms.items():
            work = f"suspect labels as {form}, {size}"
            yield race(work, partial(ours, labels, p), "cleanlab", peer)


def main(seed: int) -> None:
    random = np.random.default_rng(seed)
    races = (probabilities, init, calibration, temperature, slices, suspects)
    print_table(
        ("work", "ours", "peer", "theirs", "ratio"), (row for each in races for row in each(random))
    )
