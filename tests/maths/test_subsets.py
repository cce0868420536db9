"""A subset against the other rows of its strata."""

import numpy as np
import pytest
from scipy.stats import hypergeom

from diagnostics.maths import blocks
from diagnostics.maths.subsets import Strata


def test_the_gap_is_the_risk_difference_of_mantel_and_haenszel():
    # Inside and outside: 3 of 4 and 1 of 4 in one stratum, 1 of 2 and 0 of 6 in the other.
    values = np.array([1, 1, 1, 0, 1, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0], float)
    strata = Strata(values, np.repeat([0, 1], 8), np.ones(16))
    assert strata.difference(np.array([0, 1, 2, 3, 8, 9])).gap == pytest.approx(0.5)


def test_blocks_of_rows_add_up_to_the_whole(random, monkeypatch):
    given = random.exponential(size=900), random.integers(7, size=900), random.random(900)
    whole = Strata(*given)
    monkeypatch.setattr(blocks, "BLOCK_ROWS", 64)
    in_blocks = Strata(*given)
    assert in_blocks.difference(np.arange(200)) == pytest.approx(whole.difference(np.arange(200)))
    assert in_blocks.residuals == pytest.approx(whole.residuals)


def test_a_whole_stratum_has_nothing_to_be_compared_with():
    strata = Strata(np.array([1.0, 1, 0, 0, 0, 1]), np.repeat([0, 1], 3), np.ones(6))
    assert strata.difference(np.arange(3)).surprise == 0


@pytest.mark.parametrize(("events", "inside"), [(20, 4), (200, 15), (1000, 45), (1000, 5)])
def test_the_surprise_is_near_the_exact_one_and_not_above_it(events, inside):
    values = np.zeros(2000)
    values[:inside] = 1
    values[50 : 50 + events - inside] = 1
    found = Strata(values, np.zeros(2000, int), np.ones(2000)).difference(np.arange(50))
    draws = hypergeom(2000, events, 50)
    exact = -min(draws.logsf(inside - 1), draws.logcdf(inside))
    assert 0.55 * exact < found.surprise < exact
