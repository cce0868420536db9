"""One self-contained HTML file with all that applies to a run."""

import os

from diagnostics import progress
from diagnostics.checks.overview import Overview, diagnose
from diagnostics.errors import Spelling, as_keyword, spelled
from diagnostics.maths.information import Unit
from diagnostics.runs.run import Run
from diagnostics.views.output import html
from diagnostics.views.output.display import section_of
from diagnostics.views.output.files import replacing
from diagnostics.views.output.html_section import panel_html, section_html
from diagnostics.views.output.readings import reading_line

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
<title>Loss report: {name}</title>
{styles}
<body style="padding: 1rem"><main class="dx-page"><h1>Loss report: {name}</h1>{body}</main></body>
</html>
"""


def report_html(summary: Overview, spelling: Spelling) -> str:
    """The whole page: the overall verdict, and then a section for each check."""
    stage = "a trained model" if summary.trained else "an untrained network"
    reading = spelled(reading_line(summary.run), spelling)
    parts = [
        html.verdict_html(summary, spelling),
        "<p></p>",
        html.quiet(f"Judged as {stage}. Read {reading}"),
    ]
    for panel in section_of(summary).some_panels(["ladder"]):
        parts.append(panel_html(panel, spelling))
    for done, result in enumerate(summary.results.values()):
        progress.report("Writing the report", done / len(summary.results))
        parts.append(section_html(section_of(result), spelling, with_reading=False))
    name = html.escaped(summary.source)
    return _PAGE.format(name=name, styles=html.styles(), body="".join(parts))


def write_report(
    run: Run,
    path: str | os.PathLike[str],
    *,
    trained: bool | None = True,
    unit: Unit = "nats",
    spelling: Spelling = as_keyword,
) -> Overview:
    """Write the verdicts, charts and worst rows to an HTML file that opens offline.

    Returns the overall verdict, with each check's result in `results`.

    Arguments:
        run: the predictions to check.
        path: the file to write. An older one is replaced, unless the run was read from it.

    Keywords:
        trained: if False, the run is judged as the outputs of an untrained network.
        unit: "nats" or "bits", for every loss.
        spelling: writes each option that the report mentions. By default, as a Python keyword.
    """
    summary = diagnose(run, trained=trained is None or trained, unit=unit)
    with replacing(path, run.origin.paths) as file:
        file.write(report_html(summary, spelling).encode())
    return summary
