"""Runs with and without a biased slice, and how often the search warns of them."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import expit

import diagnostics as dx
from benchmarks import data
from benchmarks.measure import print_table
from diagnostics.maths.arrays import Array

# By name: what draws a run of a given size, and how many are drawn.
Cases = dict[str, tuple[Callable[[int], dx.Predictions], int]]


def outcomes(random: Generator, logits: Array) -> Array:
    """Labels drawn from logits of shape (rows,) or (rows, classes)."""
    if logits.ndim == 1:
        return (random.random(len(logits)) < expit(logits)).astype(np.int64)
    return np.asarray((logits + random.gumbel(size=logits.shape)).argmax(axis=1))


def fitted(random: Generator, rows: int, model: Any, truth: str) -> dx.Predictions:
    """Scored out of fold, with its six features as columns."""
    x = pd.DataFrame(random.normal(size=(rows, 6))).add_prefix("x")
    beyond: dict[str, Any] = {"linear": 0, "interaction": 0.7 * x.x0 * x.x1, "curve": 0.4 * x.x2**2}
    logits = x.x0 + 0.7 * x.x1 - 0.5 * x.x2 + 0.3 * x.x3 - 1 + beyond[truth]
    labels = outcomes(random, logits.to_numpy())
    return dx.Predictions.from_estimator(model, x, labels, cv=3, extra=x)


def faulty_everywhere(random: Generator, rows: int, slope: float, shift: float) -> dx.Predictions:
    """Four classes, with the features behind the logits as columns."""
    x = pd.DataFrame(random.normal(size=(rows, 5))).add_prefix("x")
    logits = x.to_numpy() @ random.normal(0, 0.8, (5, 4))
    said = slope * logits + [shift, 0, 0, 0]
    return dx.Predictions.from_logits(outcomes(random, logits), said, extra=x)


def opposite_halves(random: Generator, rows: int) -> dx.Predictions:
    """The log odds are 0.6 too low for one sex, and as much too high for the other."""
    table = data.features(random, rows, 8).assign(sex=random.choice(["f", "m"], rows))
    logits = random.normal(size=rows)
    labels = outcomes(random, logits + np.where(table.sex == "f", 0.6, -0.6))
    return dx.Predictions.from_logits(labels, logits, extra=table)


def patients(random: Generator, count: int, shared: str) -> dx.Predictions:
    """Each has 1 to 79 rows, which share an outcome, an offset, or a slope on a column."""
    patient = np.repeat(np.arange(count), random.integers(1, 80, count))
    rows = len(patient)
    table = data.features(random, count, 3).iloc[patient].reset_index(drop=True)
    table = table.assign(patient_id=patient, visit=random.choice([-1, 1], rows))
    if shared == "outcome":
        labels, logits = data.binary(random, count)
        jittered = logits[patient] + random.normal(0, 0.05, rows)
        return dx.Predictions.from_logits(labels[patient], jittered, extra=table)
    logits = random.normal(size=rows)
    effects = random.normal(0, 0.8, count)[patient]
    if shared == "slope":
        effects *= table.visit.to_numpy()
    return dx.Predictions.from_logits(outcomes(random, logits + effects), logits, extra=table)


def one_biased_store(random: Generator, stores: int, group: str | None = None) -> dx.Predictions:
    """Stores of about 400 rows. The log odds of one are 1 too low."""
    store = random.integers(stores, size=400 * stores)
    logits = random.normal(-0.5, 1, len(store))
    labels = outcomes(random, logits + (store == 3))
    return dx.Predictions.from_logits(labels, logits, extra={"store_id": store}, group=group)


def _warning_rates(cases: Cases, sizes: Sequence[int]) -> Iterator[list[object]]:
    for name, (draw, runs) in cases.items():
        shares = []
        for size in sizes:
            verdicts = [dx.find_slices(draw(size)).verdict for _ in range(runs)]
            shares.append(f"{verdicts.count('warn') / runs:.0%}")
        yield [name, runs, *shares]


def print_warning_rates(random: Generator) -> None:
    """A table by the number of rows, and one by the number of groups."""
    from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
    from sklearn.linear_model import LogisticRegression

    fit = partial(fitted, random)
    everywhere = partial(faulty_everywhere, random)
    logistic = LogisticRegression()
    boosting = HistGradientBoostingClassifier(max_iter=60, random_state=0)
    forest = RandomForestClassifier(40, min_samples_leaf=5, random_state=0)
    by_rows: Cases = {
        "logits times 3 everywhere": (partial(everywhere, slope=3, shift=0), 40),
        "a shifted prior": (partial(everywhere, slope=1, shift=2), 40),
        "logistic, on its true form": (partial(fit, model=logistic, truth="linear"), 40),
        "boosting": (partial(fit, model=boosting, truth="interaction"), 20),
        "a forest": (partial(fit, model=forest, truth="interaction"), 20),
        "logistic, lacking an interaction": (partial(fit, model=logistic, truth="interaction"), 20),
        "logistic, lacking a curve": (partial(fit, model=logistic, truth="curve"), 20),
        "two halves, off by 0.6 each way": (partial(opposite_halves, random), 20),
    }
    header = ("a biased slice is reported", "runs")
    print_table((*header, "2,000 rows", "10,000 rows"), _warning_rates(by_rows, (2000, 10_000)))

    stores = partial(one_biased_store, random)
    by_groups: Cases = {
        "groups share an outcome": (partial(patients, random, shared="outcome"), 100),
        "groups share an offset": (partial(patients, random, shared="offset"), 100),
        "groups share a slope": (partial(patients, random, shared="slope"), 100),
        "one group is biased": (stores, 50),
        "the same, read without groups": (partial(stores, group="none"), 50),
    }
    counts = (6, 12, 30, 100)
    print_table((*header, "6 groups", "12", "30", "100"), _warning_rates(by_groups, counts))
