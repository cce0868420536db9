"""The section for any result, and its display in a terminal or a notebook."""

from collections.abc import Callable
from typing import Any

from diagnostics.checks.calibration import CalibrationResult
from diagnostics.checks.compare import Comparison
from diagnostics.checks.first_loss import Expectation
from diagnostics.checks.gate import GateResult
from diagnostics.checks.init import InitResult
from diagnostics.checks.labels import LabelResult
from diagnostics.checks.leaderboard import Leaderboard
from diagnostics.checks.loss import LossResult
from diagnostics.checks.slices import SliceResult
from diagnostics.findings import Result
from diagnostics.views.calibration import calibration_section
from diagnostics.views.compare import comparison_section, leaderboard_section
from diagnostics.views.explain import label_section, slice_section
from diagnostics.views.html import section_html, styles
from diagnostics.views.init import expectation_section, init_section
from diagnostics.views.loss import loss_section
from diagnostics.views.section import Section
from diagnostics.views.terminal import gates_text, section_text

_SECTIONS: dict[type, Callable[[Any], Section]] = {
    LossResult: loss_section,
    InitResult: init_section,
    Expectation: expectation_section,
    CalibrationResult: calibration_section,
    SliceResult: slice_section,
    LabelResult: label_section,
    Comparison: comparison_section,
    Leaderboard: leaderboard_section,
}


def section_of(result: Result) -> Section:
    build = _SECTIONS.get(type(result))
    return build(result) if build else Section("Overview", result)


def as_text(result: Result) -> str:
    return (
        gates_text(result) if isinstance(result, GateResult) else section_text(section_of(result))
    )


def as_html(result: Result) -> str:
    return f'{styles()}<div class="dx-page">{section_html(section_of(result))}</div>'
