"""Text is shown as numbers only where nothing of it is lost."""

import pandas as pd
import pytest

from diagnostics.ui.grid import readable


def shown(name, cells):
    return readable(pd.DataFrame({name: cells}), shares=())[name].tolist()


def test_plain_numbers_sort_as_numbers():
    assert shown("age", ["10", "-0.5", "0"]) == [10, -0.5, 0]


@pytest.mark.parametrize("code", ["007", "+49", "1e5", "1,5", "1234567890123456", "١٢", "-", ""])
def test_a_code_keeps_its_column_as_text(code):
    assert shown("id", ["1", code]) == ["1", code]


def test_classes_stay_text():
    assert shown("label", ["1", "2"]) == ["1", "2"]
