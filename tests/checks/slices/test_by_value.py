"""The rates and the loss by one column that the user picks."""

import numpy as np
import pandas as pd
import pytest

import diagnostics as dx
from benchmarks import data
from tests.helpers import pets


def test_loss_by_column_matches_pandas():
    table = pets()
    run = dx.read(table)
    expected = pd.Series(run.losses).groupby("region = " + table.region).mean()

    result = dx.find_slices(run)
    values = result.by_column("region").set_index("value")
    assert values.loss.to_dict() == pytest.approx(expected.to_dict())
    assert (values.low < values.loss).all()
    assert result.by_column("age").rows.sum() == 3000
    assert result.by_column("day").rows.sum() == 3000


def test_many_levels_keep_every_row_and_the_worst_one(random):
    labels, z = data.binary(random, 4000, 4)
    shops = random.integers(300, size=4000)
    z[shops == 7] *= -1
    result = dx.find_slices(dx.Predictions.from_logits(labels, z, extra={"shop_id": shops}))

    values = result.by_column("shop_id")
    assert values.rows.sum() == 4000
    assert values.value.iloc[0] == "shop_id = 7"
    assert set(result.rows_of(values.index[0], "shop_id").shop_id) == {7}


def test_a_table_in_bits_leaves_the_next_one_in_nats():
    run = dx.read(pets(rows=300))
    bits = dx.find_slices(run, unit="bits").by_column("region")
    nats = dx.find_slices(run).by_column("region")
    figures = ["loss", "low", "high"]
    np.testing.assert_allclose(bits[figures] * np.log(2), nats[figures])


def test_an_unknown_column_is_refused_at_once():
    with pytest.raises(dx.InputError, match="'town' is none of them: 'region'") as caught:
        dx.find_slices(dx.read(pets(rows=50)), by="town")
    assert caught.value.mentions("by")


def test_a_value_has_the_interval_that_the_loss_check_gives_its_rows(random):
    labels, z = data.binary(random, 90)
    site = np.array(["a", "b", "c"] * 30)
    weights = random.lognormal(size=90)
    weights[:30] = 0
    run = dx.Predictions.from_logits(labels, z, weights=weights, extra={"site": site})
    values = dx.find_slices(run).by_column("site").set_index("value")

    for name in "abc":
        own = site == name
        alone = dx.check_loss(dx.Predictions.from_logits(labels[own], z[own], weights=weights[own]))
        own_row = values.loc[f"site = {name}"]
        assert own_row.loss == pytest.approx(alone.loss)
        assert (own_row.low, own_row.high) == pytest.approx(alone.interval)
        assert own_row.rows == 30


def test_a_value_with_one_row_that_counts_has_no_interval():
    extra = {"site": ["a", "a", "b", "b"]}
    p = [0.9, 0.6, 0.8, 0.7]
    run = dx.Predictions.from_probabilities([1] * 4, p, weights=[1, 0, 1, 1], extra=extra)
    values = dx.find_slices(run, by="site").to_dict()["by_value"]
    assert values[1] == {
        "value": "site = a",
        "rows": 2,
        "loss": pytest.approx(-np.log(0.9)),
        "low": None,
        "high": None,
        "observed": 1,
        "predicted": pytest.approx(0.9),
        "observed_low": None,
        "observed_high": None,
    }


def test_rates_by_column_match_pandas():
    table = pets()
    result = dx.find_slices(dx.read(table))
    rates = result.by_column("region", "class 'dog'").set_index("value")
    by_region = table.assign(dog=table.label == "dog").groupby("region = " + table.region)
    assert rates.observed.to_dict() == pytest.approx(by_region.dog.mean().to_dict())
    assert rates.predicted.to_dict() == pytest.approx(by_region.p_dog.mean().to_dict())
    with pytest.raises(dx.InputError, match="top label right"):
        result.by_column("region", "fish")


def test_copies_of_a_row_leave_its_intervals_as_they_are(random):
    labels, z = data.binary(random, 200)
    site = random.choice(["a", "b"], 200)
    patient = np.repeat(np.arange(200), 10)
    once = dx.Predictions.from_logits(labels, z, extra={"site": site})
    copied = dx.Predictions.from_logits(
        labels[patient], z[patient], extra={"site": site[patient]}, group=patient
    )
    ends = ["low", "high", "observed_low", "observed_high"]
    tables = [dx.find_slices(run).by_column("site")[ends] for run in (once, copied)]
    np.testing.assert_allclose(*tables)


def test_a_rate_of_zero_has_an_interval():
    run = dx.Predictions.from_probabilities([0] * 100, [0.01] * 100, extra={"site": ["a"] * 100})
    (only,) = dx.find_slices(run, by="site").by_value
    assert (only.observed_low, only.observed_high) == pytest.approx((0, 0.03), abs=0.001)


@pytest.mark.parametrize(
    ("days", "first", "periods"),
    [
        (20, "day = 2024-01-03", 20),
        (100, "day in the week of 2024-01-01", 15),
        (360, "day in 2024-01", 12),
        (1800, "day in 2024Q1", 20),
        (3600, "day in 2024", 10),
        (14_000, "day from 2024-01-03", 20),
    ],
)
def test_dates_come_in_calendar_periods(random, days, first, periods):
    day = pd.Series(pd.date_range("2024-01-03", periods=days))
    day[days] = pd.NaT
    run = dx.Predictions.from_logits(*data.binary(random, days + 1), extra={"day": day})
    result = dx.find_slices(run)
    table = result.by_column("day")
    assert table.value.iloc[[0, -1]].tolist() == [first, "day is empty"]
    assert len(result.periods_of("day")) == periods
    assert table.rows.sum() == days + 1


def test_a_date_that_stands_for_never_is_a_period_of_its_own(random):
    day = np.array(["2024-05-01", "9999-12-31"] * 50, "datetime64[s]")
    run = dx.Predictions.from_logits(*data.binary(random, 100), extra={"day": day})
    values = [each.value for each in dx.find_slices(run, by="day").by_value]
    assert values == ["day = 2024-05-01", "day = 9999-12-31"]
