"""One self-contained HTML file with all that applies to a run."""

import os
from html import escape

from diagnostics.checks.overview import Overview, overview
from diagnostics.maths.information import Unit
from diagnostics.progress import report
from diagnostics.runs.run import Run
from diagnostics.text import printable
from diagnostics.views.output.display import section_of
from diagnostics.views.output.files import replacing
from diagnostics.views.output.html import quiet, section_html, styles, verdict_html
from diagnostics.views.output.terminal import readings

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


def report_html(summary: Overview) -> str:
    stage = "a trained model" if summary.trained else "an untrained network"
    parts = [
        verdict_html(summary),
        "<p></p>",
        quiet(f"Judged as {stage}. Read {readings(summary)[0]}"),
    ]
    for done, result in enumerate(summary.results.values()):
        report("Writing the report", done / len(summary.results))
        parts.append(section_html(section_of(result), with_reading=False))
    return _PAGE.format(
        name=escape(printable(summary.source)), styles=styles(), body="".join(parts)
    )


def write_report(
    run: Run, path: str | os.PathLike[str], *, trained: bool | None = None, unit: Unit = "nats"
) -> Overview:
    """Write the verdicts, charts and worst rows to an HTML file that opens offline.

    `trained` says how to judge the run. By default the outputs decide, and the report says so.
    """
    summary = overview(run, trained=trained, unit=unit)
    with replacing(path, run.origin.paths) as file:
        file.write(report_html(summary).encode())
    return summary
