"""How often the curve check raises a false alarm, and how often it names a planted fault."""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

import diagnostics as dx
from benchmarks.curve_peers import PEERS
from benchmarks.measure import print_table
from benchmarks.training import draw_recipe, train
from benchmarks.training_faults import FAULTS, HEALTHY, Fault
from benchmarks.training_logs import INTERVALS, logs_of, resumed, write_csv
from diagnostics.checks.curve import CurveResult
from diagnostics.maths.arrays import Array
from diagnostics.runs.curve import Curve

HEALTHY_RUNS = 400
RUNS_OF_A_FAULT = 40


class Log(NamedTuple):
    """One way of logging a run, with the rows of each class and what each peer warned of."""

    interval: str
    curve: Curve
    counts: Array
    peers: dict[str, set[str]]


def logs_with(fault: Fault, seed: int, runs: int) -> list[Log]:
    """The logs of so many runs in which the fault took effect."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log.csv")
        logs = []
        for counts, curves in islice(_trained(fault, seed), runs):
            for interval, curve in curves.items():
                write_csv(curve, path)
                peers = {name: warnings_of(path) for name, warnings_of in PEERS.items()}
                logs.append(Log(interval, curve, counts, peers))
    return logs


def _trained(fault: Fault, seed: int) -> Iterator[tuple[Array, dict[str, Curve]]]:
    for attempt in count():
        random = np.random.default_rng([seed, (HEALTHY, *FAULTS).index(fault), attempt])
        recipe = fault.plant(draw_recipe(random), random)
        history = train(recipe, random)
        with np.errstate(all="ignore"):
            if fault.took_effect(recipe, history):
                yield recipe.counts, logs_of(recipe, history, random)


def _with_counts(log: Log, curve: Curve | None = None) -> CurveResult:
    return dx.check_curve(curve or log.curve, class_counts=log.counts)


GIVEN: dict[str, Callable[[Log], CurveResult]] = {
    "class counts": _with_counts,
    "K alone": lambda log: dx.check_curve(log.curve, n_classes=len(log.counts)),
    "no classes": lambda log: dx.check_curve(log.curve),
    "counts, no validation loss": lambda log: _with_counts(
        log, replace(log.curve, validation=None)
    ),
    "counts, no training loss": lambda log: _with_counts(log, replace(log.curve, train=None)),
    "counts, second half only": lambda log: _with_counts(log, resumed(log.curve)),
}


def _warned_of(result: CurveResult) -> set[str]:
    return {finding.code for finding in result.findings if finding.is_problem}


def _counts_as(fault: Fault, codes: set[str]) -> bool:
    """For a healthy run any warning counts, and for a fault only its name."""
    return bool(codes if fault is HEALTHY else codes & set(fault.codes))


def _share(hits: list[bool]) -> str:
    return f"{np.mean(hits):.1%}" if hits else ""


def _row(name: str, cases: list[tuple[Fault, Log]]) -> list[str]:
    results = [_with_counts(log) for _, log in cases]
    ours = [
        (log.interval, _counts_as(fault, _warned_of(result)))
        for (fault, log), result in zip(cases, results, strict=True)
    ]
    return [
        name,
        *(_share([hit for each, hit in ours if each == interval]) for interval in INTERVALS),
        _share([hit for _, hit in ours]),
        _share([result.tone == "pass" for result in results]),
        *(_share([_counts_as(fault, log.peers[peer]) for fault, log in cases]) for peer in PEERS),
    ]


def _row_given(name: str, cases: list[tuple[Fault, Log]]) -> list[str]:
    healthy = [GIVEN[name](log) for fault, log in cases if fault is HEALTHY]
    named = [
        _counts_as(fault, _warned_of(GIVEN[name](log)))
        for fault, log in cases
        if fault is not HEALTHY
    ]
    return [
        name,
        _share([result.verdict != "pass" for result in healthy]),
        _share([result.tone == "note" for result in healthy]),
        _share(named),
    ]


def main(seed: int) -> None:
    healthy = [(HEALTHY, log) for log in logs_with(HEALTHY, seed, HEALTHY_RUNS)]
    faulty = [(fault, log) for fault in FAULTS for log in logs_with(fault, seed, RUNS_OF_A_FAULT)]
    rows = [_row("nothing (warned of)", healthy)]
    for fault in FAULTS:
        rows.append(_row(fault.name, [case for case in faulty if case[0] is fault]))
    rows.append(_row("all faults", faulty))
    others = [(fault, log) for fault, log in faulty if "softmax-twice" not in fault.codes]
    rows.append(_row("all but softmax twice", others))
    print_table(("planted", *INTERVALS, "all logs", "green pass", *PEERS), rows)
    print_table(
        ("given", "healthy, warned of", "healthy, cannot tell", "faults named"),
        (_row_given(name, healthy + faulty) for name in GIVEN),
    )
