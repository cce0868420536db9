import numpy as np
import pytest
from scipy.special import expit

from benchmarks import data
from tests.checks.calibration.cases import DIAGRAMS, calibrated_results, check


def share_inside_band(diagram):
    band = diagram.band
    curve = np.interp(band.predicted, diagram.curve.predicted, diagram.curve.observed)
    return np.mean((curve >= band.low - 1e-9) & (curve <= band.high + 1e-9))


@pytest.mark.parametrize("method", DIAGRAMS)
def test_a_calibrated_model_stays_in_the_band_at_most_points(random, method):
    results = calibrated_results(random, 25)
    inside = np.mean([share_inside_band(result.diagram(method)) for result in results])
    assert inside > 0.9
    assert inside < 0.995


def test_recalibration_brings_the_curve_into_the_band(random):
    labels, z = data.binary(random, 5000)
    result = check(labels, expit(2 * z))
    assert share_inside_band(result.diagram()) < 0.5
    assert share_inside_band(result.diagram(after="temperature")) > 0.8


@pytest.mark.parametrize("logit_axis", [False, True])
@pytest.mark.parametrize("after", [None, "platt"])
def test_every_row_is_counted_once(random, logit_axis, after):
    labels, z = data.binary(random, 500)
    diagram = check(labels, expit(z)).diagram(logit_axis=logit_axis, after=after)
    assert diagram.curve.rows.sum() == 500
    assert diagram.counts.rows.sum() == 500
