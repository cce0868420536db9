"""Labels that were swapped on purpose lead the list, and nothing is called wrong."""

import json
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.tree import DecisionTreeClassifier

import diagnostics as dx
from benchmarks import data
from tests.helpers import codes, multilabel


def review(labels, p, top=None, **options):
    run = dx.Predictions.from_probabilities(labels, p, **options)
    return dx.find_suspect_labels(run, top=top)


def rows_of(result):
    return np.array([suspect.row for suspect in result.suspects], int)


def digits_by_tree(depth):
    pixels, labels = load_digits(return_X_y=True)
    tree = DecisionTreeClassifier(max_depth=depth, random_state=0)
    return labels, cross_val_predict(tree, pixels, labels, cv=3, method="predict_proba")


@pytest.mark.parametrize("classes", [2, 10, 100])
@pytest.mark.parametrize("rate", [0.03, 0.2])
def test_planted_wrong_labels_are_listed(random, classes, rate):
    clean, p = data.separated(random, 4000, classes, 4.5)
    labels = data.flipped(random, clean, classes, rate)
    is_wrong = labels != clean

    result = review(labels, p)
    found = is_wrong[rows_of(result)]
    mends = [suspect.suggested == str(clean[suspect.row]) for suspect in result.suspects]
    assert found.mean() > 0.75
    assert found[: is_wrong.sum() // 2].mean() > 0.95
    assert found.sum() > 0.85 * is_wrong.sum()
    assert np.mean(mends) > 0.75


def test_a_models_own_mistakes_are_a_list_and_no_accusation():
    result = review(*digits_by_tree(8))
    assert result.flagged > 100
    assert result.verdict == "pass"
    assert result.tone == "note"
    words = [result.headline, *(finding.title for finding in result.findings)]
    assert not any(character.isdigit() for character in "".join(words))
    assert "estimated_wrong" not in result.to_dict()


def test_an_empty_list_is_no_green_pass():
    result = review([0, 1, 0, 1], [0.1, 0.9, 0.2, 0.8])
    assert result.suspects == []
    assert result.tone == "note"
    assert codes(result) == ["out-of-sample"]


def test_a_model_too_weak_to_judge_lists_nothing(random):
    labels, z = data.binary(random, 2000)
    for given in [(random.permutation(labels), expit(z)), digits_by_tree(2)]:
        result = review(*given, top=50)
        assert codes(result) == ["weak-model", "out-of-sample"]
        assert result.flagged == 0
        assert result.suspects == []
        assert result.swaps == []


def test_a_good_model_of_rare_events_is_not_too_weak(random):
    z = random.normal(-6, 1.6, 30_000)
    labels = random.random(len(z)) < expit(z)
    least_likely = z.argmin()
    labels[least_likely] = True
    assert (expit(z) > 0.5).mean() < 0.001
    assert rows_of(review(labels, expit(z)))[0] == least_likely


@pytest.mark.parametrize("rare", [1, 2])
def test_class_weights_do_not_make_the_majority_suspect(random, rare):
    features = random.normal(size=(8000, 2))
    z = np.column_stack([np.zeros(8000), 1.8 * features[:, :rare] - 4])
    labels = (z + random.gumbel(size=z.shape)).argmax(axis=1)

    def listed_by(class_weight):
        model = LogisticRegression(class_weight=class_weight).fit(features, labels)
        return review(labels, model.predict_proba(features))

    plain = listed_by(None)
    weighted = listed_by("balanced")
    assert "rare-classes-favoured" in codes(weighted)
    assert "rare-classes-favoured" not in codes(plain)
    assert np.count_nonzero(labels[rows_of(weighted)] == 0) < 0.015 * len(labels)


def test_rows_of_weight_0_are_as_if_absent_and_other_weights_change_nothing(random):
    clean, p = data.separated(random, 2000, 3, 3)
    labels = data.flipped(random, clean, 3, 0.1)
    weights = random.integers(0, 3, 2000)
    kept = np.flatnonzero(weights)
    expected = kept[rows_of(review(labels[kept], p[kept]))]
    np.testing.assert_array_equal(rows_of(review(labels, p, weights=weights)), expected)


def test_a_swap_leads_to_its_own_rows(random):
    clean, p = data.separated(random, 2000, 3, 4.5)
    result = review(data.flipped(random, clean, 3, 0.1), p)

    assert sum(swap.rows for swap in result.swaps) == result.flagged
    for swap in result.swaps:
        table = result.table(swap=swap).to_pandas()
        assert len(table) == swap.rows
        assert set(table.label) == {swap.label}
        assert set(table.suggested) == {swap.suggested}


def test_the_suspects_read_like_a_list_of_the_table(random):
    clean, p = data.separated(random, 500, 3, 4.5)
    labels = data.flipped(random, clean, 3, 0.2)
    labels[:7] = -100
    result = review(labels, p)
    rows = result.table().to_pylist()
    suspects = result.suspects

    assert len(suspects) == len(rows) > 50
    assert [asdict(suspect) for suspect in suspects] == rows
    assert result.to_dict()["suspects"] == rows
    assert pd.DataFrame(suspects).to_dict("records") == rows
    assert json.dumps(asdict(suspects[-1])) == json.dumps(rows[-1])
    assert suspects[5:1:-2] == [suspects[5], suspects[3]]
    assert suspects == list(suspects)
    assert suspects != suspects[1:]
    assert repr(suspects).endswith(f"and {len(rows) - 10} more")
    with pytest.raises(IndexError):
        suspects[len(rows)]


def test_a_multilabel_suspect_names_its_label():
    table = multilabel()
    table.loc[7, "label_c"] = 0
    table.loc[7, "p_c"] = 0.999999
    (suspect,) = dx.find_suspect_labels(dx.read(table), top=1).suspects
    assert suspect.row == 7
    assert suspect.label == "not c"
    assert suspect.suggested == "c"


def test_a_label_that_the_model_does_not_know_is_left_out(random):
    table = multilabel(rows=2000)
    table["label_b"] = random.permutation(table["label_b"])
    labels = {suspect.label for suspect in dx.find_suspect_labels(dx.read(table)).suspects}
    assert "c" in labels
    assert labels.isdisjoint({"b", "not b"})
