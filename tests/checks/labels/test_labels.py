"""Labels that were flipped on purpose are found, and clean ones are left alone."""

import numpy as np
import pytest

import diagnostics as dx
from benchmarks import data
from benchmarks import explain_rates as rates
from tests.helpers import codes, multilabel


@pytest.mark.parametrize("classes", [2, 10, 100])
@pytest.mark.parametrize("rate", [0.03, 0.2])
def test_planted_wrong_labels_are_found(random, classes, rate):
    clean, p = data.separated(random, 4000, classes, 4.5)
    labels = data.flipped(random, clean, classes, rate)
    is_wrong = labels != clean

    result = dx.find_suspect_labels(dx.Predictions.from_probabilities(labels, p))
    rows = np.array([suspect.row for suspect in result.suspects])
    mends = [suspect.suggested == str(clean[suspect.row]) for suspect in result.suspects]
    assert rates.f1(rows, is_wrong) > 0.9
    assert result.estimated_wrong == pytest.approx(is_wrong.sum(), rel=0.1)
    assert np.mean(mends) > 0.9
    assert result.verdict == "warn"


def test_a_clean_run_has_few_suspects(random):
    labels, p = data.separated(random, 4000, 10, 4)
    result = dx.find_suspect_labels(dx.Predictions.from_probabilities(labels, p))
    assert result.verdict == "pass"
    assert result.flagged < 20


def test_a_model_that_knows_nothing_cannot_tell(random):
    labels, z = data.binary(random, 2000)
    result = dx.find_suspect_labels(dx.Predictions.from_logits(random.permutation(labels), z))
    assert codes(result) == ["weak-model", "out-of-sample"]
    assert result.tone == "note"


def test_a_swap_leads_to_its_own_rows(random):
    clean, p = data.separated(random, 2000, 3, 4.5)
    labels = data.flipped(random, clean, 3, 0.1)
    result = dx.find_suspect_labels(dx.Predictions.from_probabilities(labels, p))

    assert sum(swap.rows for swap in result.swaps) == result.flagged
    for swap in result.swaps:
        table = result.table(swap=swap).to_pandas()
        assert len(table) == swap.rows
        assert set(table.label) == {swap.label}
        assert set(table.suggested) == {swap.suggested}


def test_a_multilabel_suspect_names_its_label():
    table = multilabel()
    table.loc[7, "label_c"] = 0
    table.loc[7, "p_c"] = 0.999999
    (suspect,) = dx.find_suspect_labels(dx.read(table), top=1).suspects
    assert suspect.row == 7
    assert suspect.label == "not c"
    assert suspect.suggested == "c"


def test_noise_in_one_label_is_not_spread_over_the_others():
    table = multilabel(rows=4000)
    table["label_b"] ^= np.arange(4000) % 20 == 0
    result = dx.find_suspect_labels(dx.read(table))
    assert result.estimated_wrong == pytest.approx(200, rel=0.4)
    assert {swap.label for swap in result.swaps} == {"b", "not b"}
