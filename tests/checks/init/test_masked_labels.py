import numpy as np
import pytest

import diagnostics as dx
from tests.helpers import codes


@pytest.mark.parametrize("weight", [1, 0])
def test_one_masked_label_does_not_hide_that_the_bias_is_at_fault(random, weight):
    labels = random.integers(1, 10, size=400)
    logits = random.normal(scale=0.1, size=(400, 10))
    logits[:, 0] += 6
    logits[0, labels[0]] = -np.inf
    weights = np.r_[weight, np.ones(399)]
    result = dx.check_init(dx.Predictions.from_logits(labels, logits, weights=weights))
    assert set(codes(result)) - {"infinite-loss"} == {"bias-mismatch"}
    assert bool(result.fixes) == (weight == 0)  # no bias makes an infinite loss finite
