"""Which columns are searched, and how their cells are read."""

import pandas as pd
import pytest

import diagnostics as dx
from benchmarks import data
from tests.helpers import pets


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
        "species": "restates the label or the prediction",
        "guess": "restates the label or the prediction",
        "sureness": "restates the label or the prediction",
        "vague": "ambiguous dates",
    }
    with pytest.raises(dx.InputError, match="day or the month"):
        result.by_column("vague")
