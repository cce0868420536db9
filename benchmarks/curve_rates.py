"""How often the curve check raises a false alarm, and how often it names a planted fault."""

import tempfile
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import replace
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

import diagnostics as dx
from benchmarks.curve_peers import PEERS
from benchmarks.measure import print_table
from benchmarks.training import History, Recipe, draw_recipe, train
from benchmarks.training_faults import FAULTS, HEALTHY, Fault, Logged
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
    shows_fault: bool
    peers: dict[str, set[str]]


def logs_with(fault: Fault, seed: int, runs: int) -> list[Log]:
    """The logs of so many runs in which the fault took effect."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log.csv")
        logs = []
        for recipe, history, random in islice(_trained(fault, seed), runs):
            clean = logs_of(recipe, history.without_noise(), deepcopy(random))
            for interval, curve in logs_of(recipe, history, random).items():
                logged = Logged(recipe, history, interval, clean[interval].series["train"])
                write_csv(curve, path)
                peers = {name: warnings_of(path) for name, warnings_of in PEERS.items()}
                logs.append(Log(interval, curve, recipe.counts, fault.shows(logged), peers))
    return logs


def _trained(fault: Fault, seed: int) -> Iterator[tuple[Recipe, History, Generator]]:
    for attempt in count():
        random = np.random.default_rng([seed, (HEALTHY, *FAULTS).index(fault), attempt])
        recipe = fault.plant(draw_recipe(random), random)
        history = train(recipe, random)
        with np.errstate(all="ignore"):
            if fault.took_effect(recipe, history):
                yield recipe, history, random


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


Case = tuple[Fault, Log]


def _ours(cases: list[Case]) -> str:
    return _share([_counts_as(fault, _warned_of(_with_counts(log))) for fault, log in cases])


def _peers(cases: list[Case]) -> list[str]:
    return [_share([_counts_as(fault, log.peers[peer]) for fault, log in cases]) for peer in PEERS]


def _showing(cases: list[Case]) -> list[Case]:
    return [(fault, log) for fault, log in cases if log.shows_fault]


def _row(name: str, cases: list[Case]) -> list[str]:
    shown = _showing(cases)
    green = [_with_counts(log).tone == "pass" for _, log in cases]
    of_all = [_ours(cases), *_peers(cases), _share(green)]
    return [name, *of_all, f"{len(shown):,}", _ours(shown), *_peers(shown)]


def _row_logged_as(interval: str, healthy: list[Case], faulty: list[Case]) -> list[str]:
    healthy = [(fault, log) for fault, log in healthy if log.interval == interval]
    faulty = [(fault, log) for fault, log in faulty if log.interval == interval]
    return [interval, _ours(healthy), _ours(faulty), _ours(_showing(faulty))]


def _row_given(name: str, cases: list[Case]) -> list[str]:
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
    of_all = ("named", *PEERS, "green pass")
    print_table(("planted", *of_all, "logs that show it", "named there", *PEERS), rows)
    print_table(
        ("logged as", "healthy, warned of", "faults named", "named where they show"),
        (_row_logged_as(interval, healthy, faulty) for interval in INTERVALS),
    )
    print_table(
        ("given", "healthy, warned of", "healthy, cannot tell", "faults named"),
        (_row_given(name, healthy + faulty) for name in GIVEN),
    )
