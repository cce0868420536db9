import re

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from diagnostics.tables import cells
from diagnostics.tables.numbers import parse_numbers
from diagnostics.tables.spelling import loose, number_pattern, tidy


@given(st.text("01.e+-", max_size=6))
def test_the_number_pattern_takes_what_float_takes_in_python_and_in_arrow(text):
    try:
        float(text)
    except ValueError:
        is_a_float = False
    else:
        is_a_float = True
    pattern = f"^{number_pattern('.')}$"
    assert bool(re.match(pattern, text)) == is_a_float
    assert cells.matches(pa.array([text]), pattern)[0] == is_a_float


@pytest.mark.parametrize("text", ["7", "007", "7.0", "7,0", "+7", "0.7e1", "tensor(7)", " [7] "])
def test_a_label_has_one_spelling(text):
    assert loose(tidy(text)) == "7"


def test_untidy_numbers():
    texts = ["0,5", " 50 %", "tensor(0.5)", "NA", None, "yes", "-inf", "half"]
    values, unreadable = parse_numbers(pa.array(texts))
    np.testing.assert_equal(values, [0.5, 0.5, 0.5, np.nan, np.nan, 1, -np.inf, np.nan])
    assert np.flatnonzero(unreadable).tolist() == [7]
