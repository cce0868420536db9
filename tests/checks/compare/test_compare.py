"""The difference between two runs, its test, and where it comes from."""

import gc
import weakref

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

import diagnostics as dx
from benchmarks import data
from benchmarks import explain_rates as rates
from tests.helpers import codes, multilabel, pets


@pytest.fixture
def before():
    return dx.read(pets(rows=300), name="before")


@pytest.fixture
def after():
    """The same model, overconfident."""
    return dx.read(pets(rows=300, scale=1.6), name="after")


def of_positives(p, name, **options):
    return dx.Predictions.from_probabilities([1] * len(p), p, name=name, **options)


def test_a_comparison_is_a_paired_t_test(before, after):
    expected = stats.ttest_rel(after.losses, before.losses)
    result = dx.compare(before, after)
    assert result.difference == pytest.approx(after.losses.mean() - before.losses.mean())
    assert result.p_value == pytest.approx(expected.pvalue)
    assert result.interval == pytest.approx(tuple(expected.confidence_interval()), rel=1e-4)


def test_the_winner_does_not_depend_on_the_order_but_the_warning_does(before, after):
    worse = dx.compare(before, after)
    better = dx.compare(after, before)
    assert worse.winner == "before"
    assert better.winner == "before"
    assert worse.is_worse
    assert not better.is_worse
    assert better.headline.startswith("'before' is better, by 0.")


def test_bits_scale_every_figure_but_the_p_value(before, after):
    nats = dx.compare(before, after)
    bits = dx.compare(before, after, unit="bits")
    for name in (
        "losses",
        "difference",
        "clipped_difference",
        "interval",
        "calibration_difference",
    ):
        np.testing.assert_allclose(getattr(bits, name), np.divide(getattr(nats, name), np.log(2)))
    assert bits.p_value == nats.p_value


def test_equal_runs_win_one_time_in_twenty(random):
    share = rates.false_winners(random, 300, 400)
    assert share > 0.025
    assert share < 0.08


def test_a_temperature_is_all_calibration(before, after):
    result = dx.compare(before, after)
    assert result.calibration_difference == pytest.approx(result.difference, rel=1e-3)


def test_weights_weigh_the_difference(random):
    p, q = random.uniform(0.1, 0.9, (2, 40))
    weights = random.lognormal(size=40)
    first = of_positives(p, "first", weights=weights)
    second = of_positives(q, "second", weights=weights)
    expected = np.average(np.log(p / q), weights=weights)

    result = dx.compare(first, second)
    assert result.difference == pytest.approx(expected)
    assert np.mean(result.interval) == pytest.approx(expected)
    assert result.by_class.change.tolist() == pytest.approx([expected])


def test_rows_of_weight_0_are_not_in_the_test(random):
    p, q = random.uniform(0.1, 0.9, (2, 40))
    weights = np.repeat([3.0, 0.0], 20)
    first = of_positives(p, "first", weights=weights)
    second = of_positives(q, "second", weights=weights)
    expected = stats.ttest_rel(-np.log(q[:20]), -np.log(p[:20]))
    assert dx.compare(first, second).p_value == pytest.approx(expected.pvalue)


def test_a_finite_loss_beats_an_infinite_one():
    finite = of_positives([0.6, 0.7, 0.8, 0.9], "finite")
    infinite = of_positives([0.0, 0.7, 0.8, 0.9], "infinite")

    result = dx.compare(finite, infinite)
    assert result.difference == np.inf
    assert result.clipped_difference == pytest.approx(np.log(0.6 / np.finfo(float).eps) / 4)
    assert result.headline == "'finite' is better: the other run's loss is infinite."
    assert result.winner == "finite"
    assert codes(result) == ["worse", "infinite-loss"]
    assert codes(dx.compare(infinite, finite)) == ["infinite-loss"]


def test_two_infinite_losses_are_compared_clipped():
    good = of_positives([0.0, *[0.9] * 30], "good")
    bad = of_positives([0.0, *[0.5] * 30], "bad")
    result = dx.compare(good, bad)
    assert result.difference is None
    assert result.winner == "good"
    assert "nats when clipped" in result.headline


def test_one_infinite_row_does_not_excuse_a_far_worse_run(random):
    labels, z = data.binary(random, 2000)
    good = expit(z)
    good[0] = 1 - labels[0]
    baseline = dx.Predictions.from_probabilities(labels, good)
    awful = dx.Predictions.from_probabilities(labels, expit(-z))
    assert dx.compare(baseline, awful).winner is None
    assert dx.check_gates(awful, no_worse_than=baseline).verdict == "fail"
    assert "once infinite losses are clipped" in dx.compare(baseline, awful).findings[0].message
    assert "has an infinite loss, and" in dx.compare(awful, baseline).findings[0].message


def test_the_classes_parts_add_up_with_the_gains_first(before, after):
    changes = pets(rows=300).assign(change=after.losses - before.losses).groupby("label").change
    result = dx.compare(before, after)
    table = result.by_class.set_index("class")
    assert table.change.to_dict() == pytest.approx(changes.mean().to_dict())
    assert table.rows.to_dict() == changes.size().to_dict()
    assert table.part.sum() == pytest.approx(result.difference)
    assert table.part.is_monotonic_increasing


def test_a_multilabel_change_falls_on_its_label():
    table = multilabel()
    result = dx.compare(dx.read(table), dx.read(table.assign(p_c=0.5)))
    parts = result.by_class.set_index("class").part
    assert parts.to_dict() == pytest.approx({"a": 0, "b": 0, "c": result.difference, "d": 0})


def test_changed_rows_are_the_greatest_changes_in_one_direction():
    first = of_positives([0.5, 0.5, 0.5, 0.5, 0.5], "first", extra={"name": list("abcde")})
    second = of_positives([0.6, 0.4, 0.5, 0.9, 0.1], "second")
    result = dx.compare(first, second, unit="bits")

    assert result.changed_rows(gained=True).name.tolist() == ["d", "a"]
    assert result.changed_rows(gained=False).name.tolist() == ["e", "b"]
    (worst,) = result.changed_rows(1, gained=False).itertuples()
    assert worst.row == 4
    assert worst.first_loss == pytest.approx(1)
    assert worst.second_loss == pytest.approx(np.log2(10))
    assert worst.change == pytest.approx(np.log2(5))


def test_a_run_does_not_keep_the_other_alive(before):
    other = dx.read(pets(rows=300, scale=2))
    reference = weakref.ref(other)
    repr(dx.compare(before, other))
    repr(dx.compare(other, before))
    del other
    gc.collect()
    assert reference() is None


def test_the_changes_are_remembered_for_each_other_run(before, after):
    changes = dx.compare(before, after).changes
    assert not dx.compare(before, before).changes.any()
    assert dx.compare(before, after, unit="bits").changes is changes
