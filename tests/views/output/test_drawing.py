"""The report is the same, whichever process draws its charts."""

import re

import pytest
import vl_convert

import diagnostics as dx
from diagnostics.views.output import drawing
from diagnostics.views.output.report import report_html
from tests.helpers import pets


@pytest.fixture(scope="module")
def result():
    return dx.check_loss(dx.read(pets(rows=200, classes=("<!--chart 0-->", "猫\\1", "b"))))


def page_of(result):
    """Without the numbers in its parts' names, which count up for as long as a process lives."""
    return re.sub(r"(clip|view_)\d+", r"\1", report_html(result, str))


def test_a_second_process_draws_the_same_page(result, monkeypatch):
    drawn_here = page_of(result)
    assert "&lt;!--chart 0--&gt;</text>" in drawn_here
    monkeypatch.delattr(vl_convert, "vegalite_to_svg")
    with drawing.in_a_second_process():
        assert page_of(result) == drawn_here


def test_no_chart_is_lost_if_that_process_fails(result, monkeypatch, write):
    drawn_here = page_of(result)
    monkeypatch.setattr(drawing, "__file__", str(write("raise SystemExit(1)", "broken.py")))
    with drawing.in_a_second_process():
        assert page_of(result) == drawn_here


def test_a_refused_report_leaves_no_process(cli, monkeypatch):
    started = []
    start = drawing.subprocess.Popen

    def noted(*arguments, **keywords):
        started.append(start(*arguments, **keywords))
        return started[-1]

    monkeypatch.setattr(drawing.subprocess, "Popen", noted)
    status, _ = cli("report", "missing.csv")
    (process,) = started
    assert status == 2
    assert process.returncode is not None
