"""The command line spells an option as a flag, and Python as a keyword, wherever it stands."""

from dataclasses import replace
from pathlib import Path

import pytest

import diagnostics as dx
from diagnostics.checks.findings import FindingKind
from diagnostics.cli.arguments import as_flag
from diagnostics.errors import Message, Option
from diagnostics.views.output.html_section import section_html
from diagnostics.views.output.terminal import section_text
from diagnostics.views.section import Panel, Section

UNUSED_WEIGHTS = "label,probability,weight\n" + "1,.9,1\n0,.2,3\n" * 20


def test_the_reading_line_of_a_command(cli, write):
    path = write(UNUSED_WEIGHTS)
    for command in ("loss", "check", "report"):
        assert "(see --weight)" in cli(command, path)[1]
    assert "(see --weight)" in cli("loss", path, "--json")[1]["reading"]
    assert "(see --weight)" in cli("compare", path, path, "--json")[1]["readings"][0]
    assert "(see --weight)" in Path("report.html").read_text(encoding="utf-8")


def test_the_reading_line_in_python(write, tmp_path):
    run = dx.read(write(UNUSED_WEIGHTS))
    result = dx.check_loss(run)
    dx.write_report(run, tmp_path / "report.html")
    report = (tmp_path / "report.html").read_text(encoding="utf-8")
    for text in (repr(result), result._repr_html_(), result.to_dict()["reading"], report):
        assert "(see weight=)" in text


@pytest.mark.parametrize("render", [section_text, section_html])
def test_findings_and_captions(render):
    kind = FindingKind("odd", "warn", "Something is odd")
    finding = kind.found(
        Message("Seen with ", Option("id")), Message("Set ", Option("kind", "logits"))
    )
    result = replace(dx.expected_init_loss(3), findings=(finding,))
    panel = Panel("More", Message("See ", Option("ignore_label")))
    text = render(Section("Odd", result, panels={"more": panel}, in_text=["more"]), as_flag)
    for words in ("Seen with --id", "Set --kind logits", "See --ignore-label"):
        assert words in text
