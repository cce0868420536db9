"""A log of a million steps, against the other tools that read curves."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator

import diagnostics as dx
from benchmarks.curve_peers import COMMANDS, PEERS
from benchmarks.measure import duration, print_table, process, seconds
from benchmarks.training_logs import write_csv
from diagnostics.runs.curve import Curve, Series

STEPS = 10**6
_VALIDATE_EVERY = 5000
_CLASSES = 10
_PATIENCE = 60  # seconds: a slower tool is run only once


def long_curve(random: Generator) -> Curve:
    """Noisy batches on a slow fall, with one spike, and a validation loss that turns."""
    steps = np.arange(1.0, STEPS + 1)
    trend = 0.3 + 2 / (1 + steps / 20_000)
    losses = trend * random.gamma(30, 1 / 30, STEPS)
    losses[STEPS // 2 :][:20] += 4
    validated = slice(_VALIDATE_EVERY - 1, None, _VALIDATE_EVERY)
    validation = trend[validated] + 0.4 * steps[validated] / STEPS
    return Curve(
        train=Series("train", steps, losses.round(5)),
        validation=Series("validation", steps[validated], validation.round(5)),
    )


def main(seed: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log.csv")
        write_csv(long_curve(np.random.default_rng(seed)), path)

        command, memory = process(
            "-m", "diagnostics", "curve", path, "--n-classes", _CLASSES, repeats=3
        )
        call = seconds(lambda: dx.check_curve(dx.read_curve(path), n_classes=_CLASSES))
        rows = [("ours", duration(command), f"{memory:.0f} MB", duration(call), "")]
        for name, warnings_of in PEERS.items():
            their_command, memory = process(*COMMANDS[name], path)
            in_python = "not timed"
            ratios = f"{their_command / command:.1f}x"
            if their_command < _PATIENCE:
                their_call = seconds(partial(warnings_of, path))
                in_python = duration(their_call)
                ratios += f", {their_call / call:.1f}x"
            rows.append((name, duration(their_command), f"{memory:.0f} MB", in_python, ratios))
        print_table(("tool", "command", "its memory", "read and check in Python", "ratios"), rows)
        check = partial(dx.check_curve, dx.read_curve(path), n_classes=_CLASSES)
        print(f"`check_curve` alone takes {duration(seconds(check))}.")
