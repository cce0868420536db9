"""Vega-Lite specs as SVG, drawn here or by a second process while this one works on.

The renderer takes a few tenths of a second to start, and holds Python's lock while it works, so
a thread would gain nothing. The second process runs this file, which imports nothing of ours.
"""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

Spec = dict[str, Any]

_GAP = re.compile(r"<!--chart (\d+)-->")  # users' text cannot spell one, as its < is escaped
_FIRST_CHART = {  # the renderer compiles its own code as it meets it
    "data": {"values": [{"name": "a", "size": 1}]},
    "encoding": {
        "x": {"field": "size", "type": "quantitative"},
        "y": {"field": "name"},
        "color": {"field": "name"},
    },
    "layer": [{"mark": "bar"}, {"mark": "line"}, {"mark": "text"}],
}


class _SecondProcess:
    """Takes one page's specs, a line each, and answers with all of its charts at the end."""

    def __init__(self) -> None:
        self._specs: list[Spec] = []
        self._process = subprocess.Popen(
            [sys.executable, "-P", __file__],  # -P, or our html.py would hide Python's own
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )

    def send(self, spec: Spec) -> int:
        """Returns the chart's place among all."""
        self._specs.append(spec)
        assert self._process.stdin is not None
        with suppress(OSError):  # it has ended, which `charts` deals with
            self._process.stdin.write(json.dumps(spec).encode() + b"\n")
            self._process.stdin.flush()
        return len(self._specs) - 1

    def charts(self) -> list[str]:
        """If the process failed, they are drawn here, where an error can be seen."""
        answer, _ = self._process.communicate()
        if self._process.returncode != 0:
            return [_draw(spec) for spec in self._specs]
        return list(json.loads(answer))

    def end(self) -> None:
        """Stop it, if it still runs."""
        if self._process.returncode is None:
            self._process.kill()
            self._process.communicate()


_second: ContextVar[_SecondProcess | None] = ContextVar("drawing", default=None)


@contextmanager
def in_a_second_process() -> Iterator[None]:
    """Starts the renderer at once, for the one page that is written inside the block."""
    process = _SecondProcess()
    token = _second.set(process)
    try:
        yield
    finally:
        _second.reset(token)
        process.end()


def svg(spec: Spec) -> str:
    """The chart or, while a second process draws it, a gap for `with_all_charts` to fill."""
    process = _second.get()
    if process is None:
        return _draw(spec)
    return f"<!--chart {process.send(spec)}-->"


def with_all_charts(page: str) -> str:
    """The page, once each of its charts is drawn."""
    process = _second.get()
    if process is None:
        return page
    charts = process.charts()
    return _GAP.sub(lambda gap: charts[int(gap[1])], page)


def _draw(spec: Spec) -> str:
    import vl_convert

    return vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])


if __name__ == "__main__":
    _draw(_FIRST_CHART)
    print(json.dumps([_draw(json.loads(line)) for line in sys.stdin]))
