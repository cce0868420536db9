"""Timers and tables."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

# A small parent of its own: a child's peak memory starts from that of the process that forks it.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.run(sys.argv[1:], capture_output=True).returncode
print(status, time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Usage(NamedTuple):
    """The time and the peak memory of a process."""

    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{duration(self.seconds)}, {self.megabytes:.0f} MB"


def seconds(work: Callable[[], object], repeats: int = 5) -> float:
    """The best of a few runs, or of fewer where each is slow."""
    times: list[float] = []
    while len(times) < repeats and (sum(times) < 8 or not times):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def process(*arguments: object, repeats: int = 1) -> Usage:
    """The best seconds, and the peak megabytes, of Python run with these arguments."""
    runs = []
    for _ in range(repeats):
        command = [sys.executable, "-c", _MEASURE, sys.executable, *map(str, arguments)]
        status, elapsed, peak = subprocess.check_output(command, text=True).split()
        if int(status) not in (0, 1):
            raise RuntimeError(f"{arguments} failed")
        runs.append((float(elapsed), int(peak) / (2**20 if sys.platform == "darwin" else 2**10)))
    return Usage(min(elapsed for elapsed, _ in runs), max(peak for _, peak in runs))


def duration(elapsed: float) -> str:
    return f"{elapsed * 1000:.3g} ms" if elapsed < 0.9995 else f"{elapsed:.3g} s"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header)):
        print("| " + " | ".join(row) + " |")
    for values in rows:
        print("| " + " | ".join(map(str, values)) + " |", flush=True)
    print()
