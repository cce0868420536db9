"""One self-contained HTML file with all that applies to a run, or with one result."""

import os
from dataclasses import replace

from diagnostics import progress
from diagnostics.checks.overview import Overview, diagnose
from diagnostics.checks.result import Result
from diagnostics.checks.several import Several
from diagnostics.errors import Spelling, as_keyword, spelled
from diagnostics.maths.information import Unit
from diagnostics.runs.curve import Curve
from diagnostics.runs.run import Run
from diagnostics.views.output import drawing, html
from diagnostics.views.output.display import section_of
from diagnostics.views.output.files import replacing
from diagnostics.views.output.html_section import panel_html, section_html
from diagnostics.views.output.readings import paths_behind, reading_line

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
<title>{title}</title>
{styles}
<body style="margin: 0; padding: 1rem"><main class="dx-page"><h1>{title}</h1>{body}</main></body>
</html>
"""


def report_html(result: Result, spelling: Spelling) -> str:
    """The whole page. An overview has its verdict, and then a section for each check."""
    if isinstance(result, Overview):
        body = _overview_html(result, spelling)
    else:
        body = section_html(section_of(result), spelling)
    if isinstance(result, Several):
        body += "".join(_own_html(own, spelling) for own in result.results)
    title = "Loss report"
    if result.source:
        title += f": {result.source}"
    body = drawing.with_all_charts(body)
    return _PAGE.format(title=html.escaped(title), styles=html.styles(), body=body)


def _own_html(result: Result, spelling: Spelling) -> str:
    """One run among several, under its name."""
    return section_html(replace(section_of(result), title=result.source), spelling)


def _overview_html(summary: Overview, spelling: Spelling) -> str:
    # Remedies take long to try, so they come last, while the other charts are being drawn.
    sections = dict.fromkeys(summary.results, "")
    for done, name in enumerate(sorted(sections, key=lambda name: name == "calibration")):
        progress.report("Writing the report", done / len(sections))
        section = section_of(summary.results[name])
        sections[name] = section_html(section, spelling, with_reading=False)

    stage = "a trained model" if summary.trained else "an untrained network"
    reading = spelled(reading_line(summary.run), spelling)
    parts = [
        html.verdict_html(summary, spelling),
        "<p></p>",
        html.quiet(f"Judged as {stage}. Read {reading}"),
    ]
    for panel in section_of(summary).some_panels(["ladder"]):
        parts.append(panel_html(panel, spelling))
    return "".join([*parts, *sections.values()])


def write_report(
    run: Run | Curve | Result,
    path: str | os.PathLike[str],
    *,
    trained: bool | None = True,
    unit: Unit = "nats",
    spelling: Spelling = as_keyword,
) -> Result:
    """Write the verdicts, charts and worst rows to an HTML file that opens offline.

    Returns the result that it shows. For a run, that is the overall verdict, with each check's
    result in `results`.

    Arguments:
        run: the predictions or the curve to check, or any check's result, which is shown as it is.
        path: the file to write. An older one is replaced, unless the run was read from it.

    Keywords:
        trained: if False, the run is judged as the outputs of an untrained network.
        unit: "nats" or "bits", for every loss.
        spelling: writes each option that the report mentions. By default, as a Python keyword.
    """
    if isinstance(run, Result):
        result = run
    elif isinstance(run, Curve):
        from diagnostics.checks.curve import check_curve

        result = check_curve(run, unit=unit)
    else:
        result = diagnose(run, trained=trained is None or trained, unit=unit)
    with replacing(path, paths_behind(result)) as file:
        file.write(report_html(result, spelling).encode())
    return result
