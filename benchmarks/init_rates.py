"""How often the init check raises a false alarm, and how often it names a planted fault."""

import numpy as np
from numpy.random import Generator

import diagnostics as dx
from benchmarks.measure import print_table
from benchmarks.networks import FAULTS, step_zero


def rates(random: Generator, fault: str | None, networks: int) -> tuple[float, float]:
    """The share that we flag (for a fault: by its name), and that "within 10% of ln K" flags."""
    ours = rule = 0
    for _ in range(networks):
        result = dx.check_init(dx.Predictions.from_logits(*step_zero(random, fault)))
        codes = {finding.code for finding in result.findings if finding.is_problem}
        ours += result.verdict != "pass" if fault is None else bool(codes & FAULTS[fault])
        rule += abs(result.loss / result.uniform_loss - 1) > 0.1
    return ours / networks, rule / networks


def main(seed: int) -> None:
    random = np.random.default_rng(seed)
    cases = {None: 3000} | dict.fromkeys(FAULTS, 400)
    print_table(
        ("network", "built", "flagged and named", "flagged by 10% of ln K"),
        (
            (fault or "healthy", count, *(f"{r:.1%}" for r in rates(random, fault, count)))
            for fault, count in cases.items()
        ),
    )
