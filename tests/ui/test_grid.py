"""The user's values are shown as they are, and sort as numbers where nothing of them is lost."""

import numpy as np
import pandas as pd
import pytest

import diagnostics as dx
from diagnostics.ui.grid import readable
from diagnostics.views.section import Table


def shown(name, cells):
    column = readable(Table(pd.DataFrame({"row": 0, name: cells})))[name]
    return column.values.to_pylist(), column.pattern


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["10", "-0.5", "1e-05"], ([10, -0.5, 1e-5], "%f")),
        (["1.50", None, "12.00"], ([1.5, None, 12], "%.2f")),
        ([1234.56789012, 0.1], ([1234.56789012, 0.1], "%f")),
        (np.float32([0.1]), ([0.1], "%f")),
        ([2**60 + 1], ([str(2**60 + 1)], None)),
        (["=1+1", "-a"], (["=1+1", "-a"], None)),
        ([[1, 2]], (["[1, 2]"], None)),
    ],
)
def test_the_users_values_are_kept(cells, expected):
    assert shown("amount", cells) == expected


@pytest.mark.parametrize(
    "code",
    ["007", "+49", "1e5", "1,5", "1.10", "12345678901234567", "١٢", "-", "", "nan", "nan(1)"],
)
def test_a_code_keeps_its_column_as_text(code):
    assert shown("id", ["1", code]) == (["1", code], None)


def test_classes_stay_text():
    assert shown("label", ["1", "2"]) == (["1", "2"], None)


def test_an_infinite_loss_is_still_a_number():
    assert shown("loss", [np.inf, 10.0, 9.0]) == ([np.inf, 10, 9], "%.4g")


def test_a_wide_table_keeps_its_last_column_and_a_long_id():
    extra = pd.DataFrame(np.zeros((2, 60))).assign(key=pd.array([2**60 + 1, None], "Int64"))
    run = dx.Predictions.from_probabilities([1, 0], [0.1, 0.2], extra=extra)
    columns = readable(Table(dx.check_loss(run).worst_rows()))
    assert columns["key"].values.to_pylist() == [str(2**60 + 1), None]
