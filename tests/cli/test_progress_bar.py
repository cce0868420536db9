"""The bar shows on a terminal, for long work, and leaves nothing behind."""

import io
import sys
from types import SimpleNamespace

import pytest

from diagnostics.cli import progress_bar as module
from diagnostics.cli.progress_bar import progress_bar
from diagnostics.progress import report


class Terminal(io.StringIO):
    def isatty(self):
        return True

    def last_line(self):
        """What is left on screen, after each carriage return has led to writing over it."""
        line = ""
        for text in self.getvalue().split("\r"):
            line = text + line[len(text) :]
        return line.strip(" ")


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(seconds=0.0)
    monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: clock.seconds))
    return clock


def test_long_work_shows_each_task_and_clears_it_even_after_an_error(clock, monkeypatch):
    terminal = Terminal()
    monkeypatch.setattr(sys, "stderr", terminal)
    with pytest.raises(KeyboardInterrupt), progress_bar():
        clock.seconds = 0.6
        report("Reading the labels", 0.75)
        assert terminal.last_line().startswith("Reading the labels |")
        assert terminal.last_line().endswith("75%")
        report("Scoring", 0.25)
        assert terminal.last_line().startswith("Scoring |")
        assert terminal.last_line().endswith("25%")
        raise KeyboardInterrupt
    assert terminal.last_line() == ""


@pytest.mark.parametrize(("stream", "seconds"), [(Terminal, 0.4), (io.StringIO, 60)])
def test_short_work_and_a_log_get_no_bar_and_no_import(clock, monkeypatch, stream, seconds):
    monkeypatch.setattr(sys, "stderr", stream())
    monkeypatch.setitem(sys.modules, "tqdm", None)  # so that importing it fails
    with progress_bar():
        clock.seconds = seconds
        report("Reading", 0.5)
    assert sys.stderr.getvalue() == ""
