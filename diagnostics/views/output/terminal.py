"""Sections as plain text."""

import textwrap
from typing import TYPE_CHECKING

from diagnostics.checks.result import Result, RunResult
from diagnostics.errors import Message, Spelling, spelled
from diagnostics.runs.run import Run
from diagnostics.text import counted, printable, shorten
from diagnostics.views.section import Panel, Section, Table

if TYPE_CHECKING:
    from diagnostics.checks.gate import Gate

_WIDTH, _ROWS, _COLUMNS = 100, 10, 9


def _wrapped(text: str, first: str = "", rest: str = "") -> str:
    return textwrap.fill(
        printable(text),
        _WIDTH,
        initial_indent=first,
        subsequent_indent=rest,
        break_on_hyphens=False,
        break_long_words=False,
    )


def reading_line(run: Run) -> str:
    census = run.census
    skipped = f" ({census.skipped:,} more skipped)" if census.skipped else ""
    return Message(
        f"{run.origin.name}: {counted(census.rows, 'row')}{skipped}; ", run.origin.reading
    )


def readings(result: Result) -> list[str]:
    runs = [result.run] if isinstance(result, RunResult) else getattr(result, "runs", ())
    return [reading_line(run) for run in runs]


def section_text(section: Section, spelling: Spelling) -> str:
    result = section.result
    blocks = [_wrapped(result.headline, f"{result.tone.upper()}  ", "      ")]
    blocks += [
        _wrapped(
            f"{f.title}. {f.message} {spelled(f.advice, spelling)}".strip(),
            f"  {f.severity} [{f.code}] ",
            "    ",
        )
        for f in result.findings
    ]
    if section.key_numbers:
        label, value = (
            max(len(getattr(f, part)) for f in section.key_numbers) for part in ("label", "value")
        )
        blocks.append(
            "\n".join(
                printable(f"  {f.label:<{label}}  {f.value:>{value}}  {f.detail}".rstrip())
                for f in section.key_numbers
            )
        )
    blocks += map(_panel_text, section.some_panels(section.in_text))
    blocks.append(
        "\n".join(printable(f"Read {spelled(line, spelling)}") for line in readings(result))
    )
    return "\n\n".join(filter(None, blocks))


def gates_text(gates: list["Gate"], result: Result, spelling: Spelling) -> str:
    lines = [f"{'PASS' if gate.passed else 'FAIL'}  {gate.gate}: {gate.message}" for gate in gates]
    return "\n".join(map(printable, [*lines, f"Read {spelled(readings(result)[0], spelling)}"]))


def _panel_text(panel: Panel) -> str:
    lines = [
        printable(panel.title),
        *(_wrapped(text, "  ", "  ") for text in (panel.caption, panel.sketch) if text),
    ]
    if panel.table:
        lines += _table_lines(panel.table(), 3 * _ROWS if panel.charts else _ROWS)
    return "\n".join(lines + [f"    {line}".rstrip() for line in panel.code.splitlines()])


def _table_lines(table: Table, most: int) -> list[str]:
    columns = []
    for name, values in table.as_text(most, _COLUMNS).items():
        cells = [shorten(printable(text), 50) for text in (name, *values)]
        width = max(map(len, cells))
        columns.append(
            [c.rjust(width) if table.is_numeric(name) else c.ljust(width) for c in cells]
        )
    lines = [f"  {'  '.join(row)}".rstrip() for row in zip(*columns, strict=True)]
    return lines + ["  …"] * (len(table.frame) > most)
