"""The search finds the slices that were planted, and no others."""

import numpy as np
import pandas as pd
import pytest

import diagnostics as dx
from benchmarks import data
from benchmarks import explain_rates as rates
from benchmarks.slice_runs import outcomes
from tests.helpers import codes, pets


def rules(run):
    return [found.rule for found in dx.find_slices(run).slices]


def test_a_planted_pair_comes_first_and_alone(random):
    table = data.features(random, 20_000, 8)
    labels, p = data.with_weak_slice(random, table)
    run = dx.Predictions.from_probabilities(labels, p, extra=table)
    weak = (table.region == "north") & (table.age > 65)

    result = dx.find_slices(run)
    (found,) = result.slices
    assert found.rule == "region = north and age > 65"
    assert found.rows == weak.sum()
    assert found.loss == pytest.approx(run.losses[weak].mean())
    assert set(result.rows_of(0).region) == {"north"}


def test_no_slice_is_invented(random):
    assert rates.false_slices(random, 500, 40) <= 0.05


def test_a_slice_has_weighted_figures_in_the_unit(random):
    site = np.array(["a", "b", "c", "d"] * 100)
    weak = site == "a"
    p = np.where(weak, 0.2, 0.9) + random.uniform(-0.05, 0.05, 400)
    weights = random.lognormal(size=400)
    run = dx.Predictions.from_probabilities([1] * 400, p, weights=weights, extra={"site": site})
    bits = -np.log2(p)

    (found,) = dx.find_slices(run, unit="bits").slices
    assert found.loss == pytest.approx(np.average(bits[weak], weights=weights[weak]))
    assert found.others_loss == pytest.approx(np.average(bits[~weak], weights=weights[~weak]))
    assert found.row_share == pytest.approx(weights[weak].sum() / weights.sum())
    assert found.loss_share == pytest.approx(weights[weak] @ bits[weak] / (weights @ bits))


def test_hard_slices_are_in_the_order_of_their_excess_loss_and_keep_their_rows(random):
    """The small, sharp slice is the more surprising one, so the search finds it first."""
    site = np.repeat(["small", "large", "fine", "good"], [100, 1200, 1400, 1300])
    z = random.normal(size=(4000, 20))
    z *= np.select([site == "small", site == "large"], [0.1, 3], 40)[:, None]
    labels = outcomes(random, z)
    result = dx.find_slices(dx.Predictions.from_logits(labels, z, extra={"site": site}))

    assert [found.rule for found in result.slices] == ["site = large", "site = small"]
    assert set(result.rows_of(1).site) == {"small"}


def test_a_range_gets_round_bounds_on_both_sides(random):
    x = random.uniform(0, 100, 10_000)
    labels, z = data.binary(random, 10_000, 5)
    z[(x > 33) & (x <= 47)] *= -1
    assert rules(dx.Predictions.from_logits(labels, z, extra={"x": x})) == ["33 < x ≤ 47"]


def test_empty_cells_can_be_a_slice(random):
    x = random.normal(size=2000)
    x[::10] = np.nan
    labels, z = data.binary(random, 2000, 5)
    z[::10] *= -1
    assert rules(dx.Predictions.from_logits(labels, z, extra={"x": x})) == ["x is empty"]


def test_a_finding_names_its_slice_and_its_kind_names_none():
    result = dx.find_slices(dx.read(pets()))
    finding = result.findings[0]
    assert finding.title.startswith(result.slices[0].rule)
    assert finding.kind.title == "The probabilities are off in some slices"


@pytest.mark.parametrize(
    ("extra", "code"),
    [(None, "no-features"), (pd.DataFrame({"site": ["a", "b", "c"] * 20}), "too-few-rows")],
)
def test_finding_nothing_for_want_of_data_is_no_green_pass(random, extra, code):
    run = dx.Predictions.from_logits(*data.binary(random, 60), extra=extra)
    result = dx.find_slices(run)
    assert codes(result) == [code]
    assert result.tone == "note"
