"""The loss by one column that the user picks."""

import numpy as np
import pytest

import diagnostics as dx
from benchmarks import data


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
    groups = dx.find_slices(run, by="site").to_dict()["groups"]
    assert groups[1] == {
        "group": "site = a",
        "rows": 2,
        "loss": pytest.approx(-np.log(0.9)),
        "low": None,
        "high": None,
    }
