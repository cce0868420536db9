"""The section for any result, and its display in a terminal or a notebook."""

from collections.abc import Callable
from typing import Any

from diagnostics.checks.result import Result
from diagnostics.checks.several import Several
from diagnostics.errors import Spelling, as_keyword
from diagnostics.text import printable
from diagnostics.views.output.terminal import gates_text, section_text
from diagnostics.views.section import Section


def section_of(result: Result) -> Section:
    """What is shown of a result. One with no section of its own shows just its findings."""
    build = _builder_for(result)
    if build is None:
        return Section("Overview", result)
    return build(result)


def _builder_for(result: Result) -> Callable[[Any], Section] | None:
    """Each import stands in its branch, so that showing one result loads no other check."""
    match _question_of(result):
        case "overview":
            from diagnostics.views.sections.overview import overview_section

            return overview_section
        case "loss":
            from diagnostics.checks.loss import LoggedResult
            from diagnostics.views.sections.loss import loss_section
            from diagnostics.views.sections.loss_logged import logged_section

            return logged_section if isinstance(result, LoggedResult) else loss_section
        case "init":
            from diagnostics.checks.init import Expectation
            from diagnostics.views.sections.init import expectation_section, init_section

            return expectation_section if isinstance(result, Expectation) else init_section
        case "model":
            from diagnostics.checks.model import UntestedStart
            from diagnostics.views.sections.model import model_section
            from diagnostics.views.sections.untested_start import untested_start_section

            return untested_start_section if isinstance(result, UntestedStart) else model_section
        case "calibration":
            from diagnostics.views.sections.calibration import calibration_section

            return calibration_section
        case "slices":
            from diagnostics.views.sections.slices import slice_section

            return slice_section
        case "labels":
            from diagnostics.views.sections.labels import label_section

            return label_section
        case "compare":
            return _comparison_builder(result)
        case "curve":
            from diagnostics.views.sections.curve import curve_section

            return curve_section
        case "several" if _are_curves(result):
            from diagnostics.views.sections.curve import curves_section

            return curves_section
    return None


def _comparison_builder(result: Result) -> Callable[[Any], Section]:
    from diagnostics.checks.compare import Checkpoints, Leaderboard, Unpaired
    from diagnostics.views.sections.compare import comparison_section, leaderboard_section
    from diagnostics.views.sections.compare_checkpoints import checkpoints_section
    from diagnostics.views.sections.compare_unpaired import unpaired_section

    if isinstance(result, Checkpoints):
        return checkpoints_section
    if isinstance(result, Unpaired):
        return unpaired_section
    return leaderboard_section if isinstance(result, Leaderboard) else comparison_section


def _are_curves(result: Result) -> bool:
    return isinstance(result, Several) and _question_of(result.results[0]) == "curve"


def _question_of(result: Result) -> str:
    """The name of the package in `diagnostics.checks` that the result comes from."""
    module = type(result).__module__.removeprefix("diagnostics.checks.")
    return module.partition(".")[0]


def as_text(result: Result, spelling: Spelling = as_keyword) -> str:
    """A result as a terminal shows it. `spelling` writes the options that it mentions."""
    if isinstance(result, Several):
        each = [f"{printable(own.source)}\n{as_text(own, spelling)}" for own in result.results]
        return "\n\n\n".join([*each, f"{result.tone.upper()}  {printable(result.headline)}"])
    if _question_of(result) == "gate":
        from diagnostics.checks.gate import Gates

        assert isinstance(result, Gates)
        return gates_text(result, spelling)
    return section_text(section_of(result), spelling)


def as_html(result: Result) -> str:
    """A result as a notebook shows it."""
    from diagnostics.views.output.html import styles
    from diagnostics.views.output.html_section import section_html

    section = section_html(section_of(result), as_keyword)
    return f'{styles()}<div class="dx-page">{section}</div>'
