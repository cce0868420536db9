"""The shape and the axes of reliability diagrams."""

import re

import pytest
from scipy.special import expit

import diagnostics as dx
from diagnostics.views.output.html_section import panel_html
from diagnostics.views.sections.calibration import calibration_section
from diagnostics.views.sections.compare import comparison_section


def run_of(random, mean=0.0, scale=1.0):
    z = random.normal(mean, 2, 3000)
    return dx.Predictions.from_probabilities(random.random(3000) < expit(z), expit(scale * z))


@pytest.mark.parametrize(("mean", "is_rare"), [(-6, True), (6, True), (0, False)])
def test_the_plot_is_square_and_rare_events_get_the_logit_axis(random, mean, is_rare):
    run = run_of(random, mean)
    alone = calibration_section(dx.check_calibration(run)).panel("diagram")
    overlaid = comparison_section(dx.compare(run, run)).panel("reliability")
    for panel in (alone, overlaid):
        svg = panel_html(panel, str)
        width, height = re.search(
            r'class="background"[^>]* d="M[^h]*h([\d.]+)v([\d.]+)', svg
        ).groups()
        assert width == height
        assert (">40%<" not in svg) == is_rare


def test_a_very_underconfident_curve_spans_the_observed_rates(random):
    curve = dx.check_calibration(run_of(random, scale=0.03)).diagram("smooth").curve
    assert curve.observed.min() < 0.1
    assert curve.observed.max() > 0.9


def test_the_lesser_tests_are_in_the_json_and_not_in_the_text(random):
    result = dx.check_calibration(run_of(random))
    assert "Kuiper" not in repr(result)
    assert "kuiper" in result.to_dict()
