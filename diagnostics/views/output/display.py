"""The section for any result, and its display in a terminal or a notebook."""

from importlib import import_module

from diagnostics.checks.result import Result
from diagnostics.errors import Spelling, as_keyword
from diagnostics.views.output.terminal import gates_text, section_text
from diagnostics.views.section import Section

# By name, so that showing one result does not import every check.
_BUILDERS = {
    "LossResult": ("loss", "loss_section"),
    "InitResult": ("init", "init_section"),
    "Expectation": ("init", "expectation_section"),
    "CalibrationResult": ("calibration", "calibration_section"),
    "SliceResult": ("slices", "slice_section"),
    "LabelResult": ("labels", "label_section"),
    "Comparison": ("compare", "comparison_section"),
    "Leaderboard": ("compare", "leaderboard_section"),
}


def section_of(result: Result) -> Section:
    if type(result).__name__ not in _BUILDERS:
        return Section("Overview", result)
    module, builder = _BUILDERS[type(result).__name__]
    section: Section = getattr(import_module(f"diagnostics.views.sections.{module}"), builder)(
        result
    )
    return section


def as_text(result: Result, spelling: Spelling = as_keyword) -> str:
    gates = getattr(result, "gates", None)
    return (
        gates_text(gates, result, spelling) if gates else section_text(section_of(result), spelling)
    )


def as_html(result: Result) -> str:
    from diagnostics.views.output.html import section_html, styles

    return f'{styles()}<div class="dx-page">{section_html(section_of(result))}</div>'
