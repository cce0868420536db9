"""The loss by one column that the user picks."""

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
    groups = result.by_column("region").set_index("group")
    assert groups.loss.to_dict() == pytest.approx(expected.to_dict())
    assert (groups.low < groups.loss).all()
    assert result.by_column("age").rows.sum() == 3000
    assert result.by_column("day").rows.sum() == 3000


def test_many_levels_keep_every_row_and_the_worst_group(random):
    labels, z = data.binary(random, 4000, 4)
    shops = random.integers(300, size=4000)
    z[shops == 7] *= -1
    result = dx.find_slices(dx.Predictions.from_logits(labels, z, extra={"shop_id": shops}))

    groups = result.by_column("shop_id")
    assert groups.rows.sum() == 4000
    assert groups.group.iloc[0] == "shop_id = 7"
    assert set(result.rows_of(groups.index[0], "shop_id").shop_id) == {7}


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


def test_a_group_has_the_interval_that_the_loss_check_gives_its_rows(random):
    labels, z = data.binary(random, 90)
    site = np.array(["a", "b", "c"] * 30)
    weights = random.lognormal(size=90)
    weights[:30] = 0
    run = dx.Predictions.from_logits(labels, z, weights=weights, extra={"site": site})
    groups = dx.find_slices(run).by_column("site").set_index("group")

    for name in "abc":
        own = site == name
        alone = dx.check_loss(dx.Predictions.from_logits(labels[own], z[own], weights=weights[own]))
        group = groups.loc[f"site = {name}"]
        assert group.loss == pytest.approx(alone.loss)
        assert (group.low, group.high) == pytest.approx(alone.interval)
        assert group.rows == 30


def test_a_group_with_one_row_that_counts_has_no_interval():
    extra = {"site": ["a", "a", "b", "b"]}
    p = [0.9, 0.6, 0.8, 0.7]
    run = dx.Predictions.from_probabilities([1] * 4, p, weights=[1, 0, 1, 1], extra=extra)
    groups = dx.find_slices(run, by="site").to_dict()["by_value"]
    assert groups[1] == {
        "group": "site = a",
        "rows": 2,
        "loss": pytest.approx(-np.log(0.9)),
        "low": None,
        "high": None,
    }
