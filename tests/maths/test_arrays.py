"""The fast ways with arrays, against NumPy's plain ones."""

import numpy as np
import pytest

from diagnostics.maths.arrays import descending, row_argmax


def test_descending_keeps_equals_in_their_order(random):
    for values in (random.integers(20, size=5000) / 7, random.random(50), np.empty(0)):
        assert descending(values).tolist() == np.argsort(-values, kind="stable").tolist()


@pytest.mark.parametrize("width", [1, 2, 10, 24, 25, 300])
@pytest.mark.parametrize("layout", ["C", "F"])
def test_the_first_of_equal_greatest_values_wins(random, width, layout):
    block = np.asarray(random.integers(4, size=(500, width)) / 3, order=layout)
    assert row_argmax(block).tolist() == block.argmax(axis=1).tolist()
