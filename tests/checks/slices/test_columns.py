"""Which columns are searched, and how their cells are read."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.special import expit

import diagnostics as dx
from benchmarks import data
from diagnostics.checks.slices.amounts import as_amounts, looks_like_amounts
from tests.helpers import codes, pets


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y %H:%M", "%d %b %Y"])
def test_dates_in_any_spelling(random, spelling):
    days = pd.Series(pd.date_range("2024-01-01", periods=200).repeat(10))
    labels, z = data.binary(random, 2000, 5)
    z[days > "2024-06-01"] *= -1
    run = dx.Predictions.from_logits(labels, z, extra={"day": days.dt.strftime(spelling)})
    assert [found.rule for found in dx.find_slices(run).slices] == ["day > 2024-06-01"]


def test_ids_text_and_restatements_are_no_candidates():
    table = pets(rows=600)
    p = table.filter(like="p_")
    table = table.assign(
        review=[f"text number {row}" for row in range(600)],
        species=table.label.str.upper() + "S",
        guess=p.idxmax(axis=1),
        sureness=100 * p.max(axis=1),
        vague=["01/02/2024", "03/04/2024"] * 300,
    )
    result = dx.find_slices(dx.read(table))
    assert result.searched == ["region", "age", "day"]
    assert result.passed_over == {
        "id": "an id",
        "review": "free text or an id",
        "species": "gives the label away",
        "guess": "restates a model's output",
        "sureness": "restates a model's output",
        "vague": "ambiguous dates",
    }
    with pytest.raises(dx.InputError, match="day or the month"):
        result.by_column("vague")


@pytest.mark.parametrize(
    ("name", "spelling"),
    [
        ("body_mass_index", int),
        ("file_size", int),
        ("path_length", int),
        ("salary", int),
        ("price", "${:,.2f}".format),
        ("Preis", lambda value: f"{value:,}".replace(",", ".") + ",50 €"),
        ("visits", "{:,}".format),
    ],
)
def test_a_measure_with_distinct_values_is_searched(random, name, spelling):
    values = random.choice(6000, 2000, replace=False) + 500
    labels, z = data.binary(random, 2000, 4)
    z[values > 5000] *= -1
    run = dx.Predictions.from_logits(labels, z, extra={name: list(map(spelling, values))})
    (found,) = dx.find_slices(run).slices
    assert found.rule == f"{name} > 5000"


@pytest.mark.parametrize(
    ("cells", "amounts"),
    [
        (["$1,234.50", "-$3", "($1,000)", None, "n/a"], [1234.5, -3, -1000, np.nan, np.nan]),
        (["1.234,50 €", "7 €", "-0,5 €"], [1234.5, 7, -0.5]),
        (["1.234 €", "980 €"], [1234, 980]),
        (["1 234,5 kr", "12 kr"], [1234.5, 12]),
        (["12%", "0.125 %"], [12, 0.125]),
        (["CHF 1'200.50", "CHF 3"], [1200.5, 3]),
        (["₹1,23,456"], [123_456]),
    ],
)
def test_amounts_in_any_spelling(cells, amounts):
    assert looks_like_amounts(pa.array(cells))
    np.testing.assert_array_equal(as_amounts(pa.array(cells)), amounts)


@pytest.mark.parametrize(
    "cells", [["5 kB", "5 MB"], ["A12", "A13"], ["12A", "13A"], ["10.0.0.1"], ["north"], ["1", "2"]]
)
def test_codes_are_no_amounts(cells):
    assert not looks_like_amounts(pa.array(cells))


def test_columns_that_hold_the_outcome_or_the_output_are_passed_over(random):
    y, z = data.binary(random, 8000, 1.5, -2)
    p = expit(z)
    day = pd.Series(np.datetime64("2024-01-01") + random.integers(300, size=8000))
    is_some = random.random(8000) < 0.4
    leaks = {
        "refund": y * random.lognormal(3, 1, 8000),
        "rare_refund": y * is_some * random.lognormal(3, 1, 8000),
        "closed": day.where((y == 1) | is_some),
        "status": np.where(y, random.choice(["lost", "left"], 8000), "active"),
        "balance": 10 * y + random.normal(size=8000),
    }
    errors = {"a": (p > 0.5) == y, "b": np.abs(y - p), "c": y - p}
    outputs = {
        "d": z.round(1),
        "e": pd.qcut(p, 10, labels=False),
        "f": np.select([p > 0.4, p > 0.1], ["high", "medium"], "low"),
        "g": p > 0.2,
    }
    run = dx.Predictions.from_logits(y, z, extra={**leaks, **errors, **outputs, "day": day})
    result = dx.find_slices(run, by="refund")

    assert result.passed_over == {
        **dict.fromkeys(leaks, "gives the label away"),
        **dict.fromkeys(errors, "restates the model's error"),
        **dict.fromkeys(outputs, "restates a model's output"),
    }
    assert codes(result) == ["not-a-feature"]
    assert {each.observed for each in result.by_value} == {0, 1}


@pytest.mark.parametrize("sites", ["ab", "abcde"])
@pytest.mark.parametrize("fault", ["reversed", "all positive"])
def test_a_feature_in_whose_slice_the_model_is_very_wrong_is_searched(random, sites, fault):
    site = random.choice(list(sites), 4000)
    y, z = data.binary(random, 4000, 12)
    y[site == "a"] = 1 - y[site == "a"] if fault == "reversed" else 1
    result = dx.find_slices(dx.Predictions.from_logits(y, z, extra={"site": site}))
    assert result.slices[0].rule == "site = a"


def test_a_model_that_expects_far_too_many_positives_makes_no_column_a_leak(random):
    y, z = data.binary(random, 20_000, 1, -6)
    extra = {"amount": random.poisson(1, 20_000), "site": random.choice(["a", "b"], 20_000)}
    assert not dx.find_slices(dx.Predictions.from_logits(y, z + 6, extra=extra)).passed_over
