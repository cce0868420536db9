"""The figures of the init check, against their definitions."""

from dataclasses import asdict, astuple

import numpy as np
import pytest
from scipy.special import log_softmax, logsumexp, softmax

import diagnostics as dx
from diagnostics.maths.chance_kl import chance_kl

ROWS = 900


@pytest.mark.parametrize("classes", [2, 7, 400])
def test_the_split_follows_its_definition(random, classes):
    labels = random.integers(classes, size=ROWS)
    z = random.normal(size=(ROWS, classes)) + random.normal(size=classes)
    mean = z.mean(axis=0)
    gaps = z - mean
    shares = np.bincount(labels, minlength=classes) / ROWS
    definition = {
        "prior": dx.entropy(shares),
        "mismatch": dx.kl_divergence(shares, softmax(mean)),
        "spread": logsumexp(z, axis=1).mean() - logsumexp(mean),
        "alignment": -gaps[np.arange(ROWS), labels].mean(),
    }

    result = dx.check_init(dx.Predictions.from_logits(labels, z))
    assert asdict(result.split) == pytest.approx(definition)
    assert sum(astuple(result.split)) == pytest.approx(result.loss)
    assert result.row_std == pytest.approx(np.sqrt(gaps.var(axis=1).mean()))

    normalised = dx.check_init(dx.Predictions.from_logits(labels, log_softmax(z, axis=1)))
    assert asdict(normalised.split) == pytest.approx(definition)


@pytest.mark.parametrize(("classes", "rows"), [(2, 32), (10, 32), (10, 2000), (1000, 200)])
def test_chance_kl_is_near_the_simulated_percentile(random, classes, rows):
    p = softmax(random.normal(0, 0.5, classes))
    frequencies = random.multinomial(rows, p, 4000) / rows
    simulated = np.quantile(dx.kl_divergence(frequencies, p), 0.99)
    assert chance_kl(p, rows) == pytest.approx(simulated, rel=0.15)
