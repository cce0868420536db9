"""How often the calibration verdict is wrong: by task, with groups, by class, and on its cause."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.random import Generator
from scipy.special import expit, ndtr

import diagnostics as dx
from benchmarks import data
from benchmarks.measure import print_table

TASKS = (
    "binary",
    "binary, weak",
    "binary, 2% positive",
    "binary, weighted",
    "10 classes",
    "5 labels",
)
GROUPINGS = (
    "identical rows",
    "identical rows, 5% positive",
    "identical rows, 5 classes",
    "a shared offset",
    "a shared offset, unequal sizes",
    "a shared slope",
    "nothing shared",
)
_ROWS_IN_GROUPS = 1500
_SHARED_VARIANCE = 0.2  # of the noise that decides an outcome


def simulated(random: Generator, task: str, rows: int, scale: float) -> dx.Predictions:
    weights = random.lognormal(size=rows) if "weighted" in task else None
    if task == "10 classes":
        labels, logits = data.calibrated(random, rows, 10)
    elif task == "5 labels":
        logits = random.normal(-1, 2, (rows, 5))
        labels = random.random((rows, 1)) < expit(logits)  # one draw a row ties the labels together
    else:
        spread, shift = {"binary, weak": (0.7, 0), "binary, 2% positive": (1.2, -4.5)}.get(
            task, (2, 0)
        )
        labels, logits = data.binary(random, rows, spread, shift)
    return dx.Predictions.from_logits(labels, scale * logits, weights=weights)


def grouped(random: Generator, grouping: str, groups: int, scale: float = 1.0) -> dx.Predictions:
    """Rows in groups. At a `scale` of 1, each row's probability is right."""
    if grouping.startswith("identical"):
        group = np.repeat(np.arange(groups), random.integers(1, 40, groups))
        if "classes" in grouping:
            labels, logits = data.calibrated(random, groups, 5)
        else:
            labels, logits = data.binary(random, groups, 2, -4.3 if "5%" in grouping else 0)
        return dx.Predictions.from_logits(labels[group], scale * logits[group], group=group)

    sizes = random.lognormal(size=groups) if "unequal" in grouping else np.ones(groups)
    group = np.repeat(np.arange(groups), 1 + (_ROWS_IN_GROUPS * sizes / sizes.sum()).astype(int))
    logits = random.normal(0, 2, len(group))
    noise = random.normal(size=len(group))
    if grouping != "nothing shared":
        shared = random.normal(size=groups)[group]
        if "slope" in grouping:
            shared *= np.sign(logits)
        noise = np.sqrt(1 - _SHARED_VARIANCE) * noise + np.sqrt(_SHARED_VARIANCE) * shared
    return dx.Predictions.from_logits(ndtr(noise) < expit(logits), scale * logits, group=group)


def uneven_classes(random: Generator, classes: int, rows: int, bias: float = 0.0) -> dx.Predictions:
    """Classes of uneven frequency. The `bias` is added to the logit of a typical one."""
    frequency = random.normal(0, 1, classes)
    logits = random.normal(frequency, 2, (rows, classes))
    labels = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    logits[:, np.argsort(frequency)[classes // 2]] += bias
    return dx.Predictions.from_logits(labels, logits)


def distorted(random: Generator, task: str, scale: float, is_balanced: bool) -> dx.Predictions:
    """An imbalanced task with a wrong temperature, or scored as if its classes were even."""
    prior = {
        "binary, 2% positive": np.array([-4.5]),
        "binary, 15% positive": np.array([-2.2]),
        "5 classes": np.array([2, 1, 0, -1, -2]),
        "5 labels": np.array([-1, -2, -2, -3, -4]),
    }[task]
    logits = random.normal(prior, 1.2, (5000, len(prior)))
    if task == "5 classes":
        labels = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    else:
        labels = (random.random(logits.shape) < expit(logits)).squeeze()
    return dx.Predictions.from_logits(labels, scale * (logits - is_balanced * prior).squeeze())


def share_flagged(draw: Callable[[], dx.Predictions], runs: int) -> float:
    return sum(dx.check_calibration(draw()).verdict != "pass" for _ in range(runs)) / runs


def share_shifted(draw: Callable[[], dx.Predictions], runs: int) -> float:
    return sum(dx.check_calibration(draw()).prior_shift is not None for _ in range(runs)) / runs


def flagged(random: Generator, task: str, rows: int, scale: float, runs: int) -> float:
    return share_flagged(partial(simulated, random, task, rows, scale), runs)


def by_task(random: Generator) -> None:
    cases = [(rows, 1.0, 1000) for rows in (60, 150, 500, 1500, 5000)] + [
        (50_000, 1.0, 200),
        (1500, 1.5, 500),
    ]
    print_table(
        (
            "task",
            *(f"{rows:,} rows" + f", logits x {scale}" * (scale != 1) for rows, scale, _ in cases),
        ),
        ((task, *(f"{flagged(random, task, *case):.1%}" for case in cases)) for task in TASKS),
    )


def by_grouping(random: Generator, runs: int = 400) -> None:
    counts = (10, 30, 100, 300)

    def row(name: str, draw: Callable[[int], dx.Predictions]) -> tuple[str, ...]:
        return (name, *(f"{share_flagged(partial(draw, count), runs):.1%}" for count in counts))

    rows = [row(grouping, partial(grouped, random, grouping)) for grouping in GROUPINGS]
    faulty = partial(grouped, random, "nothing shared", scale=1.25)
    rows.append(row("nothing shared, logits x 1.25", faulty))
    rows.append(
        row(
            "the same, read without groups",
            lambda _: simulated(random, "binary", _ROWS_IN_GROUPS, 1.25),
        )
    )
    print_table(("rows in a group have", *(f"{count} groups" for count in counts)), rows)


def by_classes(random: Generator) -> None:
    cases = [(3, 1000, 400), (30, 5000, 200), (100, 5000, 200), (1000, 5000, 60)]

    def row(name: str, bias: float) -> tuple[str, ...]:
        shares = []
        for classes, rows, runs in cases:
            shares.append(share_flagged(partial(uneven_classes, random, classes, rows, bias), runs))
        return (name, *(f"{share:.1%}" for share in shares))

    print_table(
        ("model", *(f"{classes:,} classes, {rows:,} rows" for classes, rows, _ in cases)),
        [row("calibrated", 0), row("one logit too high by 1.5", 1.5)],
    )


def by_cause(random: Generator, runs: int = 100) -> None:
    faults = {
        "balanced": (1.0, True),
        "balanced, logits x 2": (2.0, True),
        "logits x 0.7": (0.7, False),
        "logits x 1.3": (1.3, False),
        "logits x 2": (2.0, False),
    }

    def row(task: str) -> tuple[str, ...]:
        draws = [partial(distorted, random, task, *fault) for fault in faults.values()]
        return (task, *(f"{share_shifted(draw, runs):.0%}" for draw in draws))

    tasks = ("binary, 2% positive", "binary, 15% positive", "5 classes", "5 labels")
    print_table(("named `prior-shifted`", *faults), map(row, tasks))


def main(seed: int) -> None:
    for table in (by_task, by_grouping, by_classes, by_cause):
        table(np.random.default_rng(seed))
