"""Sections as plain text. Every piece of users' text is made printable here."""

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

from diagnostics.checks.findings import Finding
from diagnostics.checks.result import Result
from diagnostics.errors import Spelling, spelled
from diagnostics.text import printable, shorten
from diagnostics.views.output.readings import readings
from diagnostics.views.section import KeyNumber, Panel, Section, Table

if TYPE_CHECKING:
    from diagnostics.checks.gate import Gates

_WIDTH = 100  # characters
_LONGEST_CELL = 50
_MOST_COLUMNS = 9
_MOST_ROWS = 10
_MOST_ROWS_FOR_A_CHART = 30  # a table that stands in for a chart should show its whole shape


def section_text(section: Section, spelling: Spelling) -> str:
    """The verdict, findings, key numbers, panels and readings, with blank lines between."""
    result = section.result
    blocks = [_wrapped(result.headline, first=f"{result.tone.upper()}  ", rest="      ")]
    blocks += [_finding_text(finding, spelling) for finding in result.findings]
    if section.key_numbers:
        blocks.append(_key_numbers_text(section.key_numbers))
    blocks += [_panel_text(panel, spelling) for panel in section.some_panels(section.in_text)]
    if lines := _reading_lines(result, spelling):
        blocks.append("\n".join(lines))
    return "\n\n".join(blocks)


def gates_text(result: "Gates", spelling: Spelling) -> str:
    """One line for each gate, and one for the reading. None is wrapped, so a log keeps it whole."""
    lines = []
    for gate in result.gates:
        outcome = "PASS" if gate.passed else "FAIL"
        if gate.doubts:  # as in a check, a pass that only means "cannot tell" is a note
            outcome = "NOTE"
        message = spelled(gate.message, spelling)
        lines.append(printable(f"{outcome}  {gate.gate}: {message}"))
    lines += _reading_lines(result, spelling)
    return "\n".join(lines)


def _wrapped(text: str, first: str, rest: str) -> str:
    """`first` starts the first line, and `rest` each of the others."""
    return textwrap.fill(
        printable(text),
        _WIDTH,
        initial_indent=first,
        subsequent_indent=rest,
        break_on_hyphens=False,
        break_long_words=False,
    )


def _reading_lines(result: Result, spelling: Spelling) -> list[str]:
    return [printable(spelled(line, spelling)) for line in readings(result)]


def _finding_text(finding: Finding, spelling: Spelling) -> str:
    message = spelled(finding.message, spelling)
    advice = spelled(finding.advice, spelling)
    text = f"{finding.title}. {message} {advice}".strip()
    return _wrapped(text, first=f"  {finding.severity} [{finding.code}] ", rest="    ")


def _key_numbers_text(key_numbers: Sequence[KeyNumber]) -> str:
    label_width = max(len(key_number.label) for key_number in key_numbers)
    value_width = max(len(key_number.value) for key_number in key_numbers)
    lines = []
    for key_number in key_numbers:
        label = key_number.label.ljust(label_width)
        value = key_number.value.rjust(value_width)
        line = f"  {label}  {value}  {key_number.detail}"
        lines.append(printable(line.rstrip()))
    return "\n".join(lines)


def _panel_text(panel: Panel, spelling: Spelling) -> str:
    lines = [printable(panel.title)]
    for text in (panel.caption, panel.sketch):
        if text:
            lines.append(_wrapped(spelled(text, spelling), first="  ", rest="  "))
    if panel.table:
        most_rows = _MOST_ROWS_FOR_A_CHART if panel.charts else _MOST_ROWS
        lines += _table_lines(panel.table(), most_rows)
    lines += [f"    {line}".rstrip() for line in panel.code.splitlines()]
    return "\n".join(lines)


def _table_lines(table: Table, most_rows: int) -> list[str]:
    columns = []
    for name, values in table.as_text(most_rows, _MOST_COLUMNS).items():
        columns.append(_aligned([name, *values], to_the_right=table.is_numeric(name)))

    lines = []
    for row in zip(*columns, strict=True):
        lines.append(f"  {'  '.join(row)}".rstrip())
    if len(table.frame) > most_rows:
        lines.append("  …")
    return lines


def _aligned(texts: Sequence[str], *, to_the_right: bool) -> list[str]:
    cells = [shorten(printable(text), _LONGEST_CELL) for text in texts]
    width = max(map(len, cells))
    if to_the_right:
        return [cell.rjust(width) for cell in cells]
    return [cell.ljust(width) for cell in cells]
