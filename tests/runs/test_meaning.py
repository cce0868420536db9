"""The same labels and scores mean the same as frames and as a file."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import diagnostics as dx

# In each table, the truth gets 0.9 in the first row and 0.8 in the second.
RIGHT = -np.log([0.9, 0.8])
TABLES = [
    ("true_cat,true_dog|p_dog,p_cat", "1,0,.1,.9\n0,1,.8,.2", {}),
    ("cat_label,dog_label|dog_prob,cat_prob", "1,0,.1,.9\n0,1,.8,.2", {}),
    ("label_1,label_2|p_0,p_1", "1,0,.9,.1\n0,1,.2,.8", {}),
    ("true_cat,true_dog|p_dog,p_cat", "1,0,.1,.9\n0,1,.8,.2", {"classes": ["cat", "dog"]}),
    ("label|dog_prob,cat_prob", "Cat,.1,.9\nDog,.8,.2", {}),
    ("label|P (pet=dog),P (pet=cat)", "cat,.1,.9\ndog,.8,.2", {}),
    ("label|p_dog,p_cat", "cat,.1,.9\ndog,.8,.2", {"classes": ["cat", "dog"]}),
    ("label|p_dog,p_cat", "0,.1,.9\n1,.8,.2", {"classes": ["cat", "dog"]}),
    ("is_fraud|p_fraud,p_legit", "1,.9,.1\n0,.2,.8", {}),
    ("label|p_ham", "ham,.9\nspam,.2", {}),
    ("label|prob_0", "0,.9\n1,.2", {}),
    ("label|prob", "0,.9\n1,.2", {"positive": 0}),
    ("label|p_1", "1,.9\n0,.2", {"classes": ["ham", "spam"]}),
    ("label|p_None,p_Mild", "None,.9,.1\nMild,.2,.8", {}),
]


def both_ways(header, rows, options):
    labels, scores = (names.split(",") for names in header.split("|"))
    table = pd.read_csv(io.StringIO(rows), names=labels + scores, keep_default_na=False)
    from_frames = dx.Predictions.from_probabilities(table[labels], table[scores], **options)
    return from_frames, dx.read(table, **options)


@pytest.mark.parametrize(("header", "rows", "options"), TABLES)
def test_frames_and_files_agree(header, rows, options):
    from_frames, from_table = both_ways(header, rows, options)
    assert from_frames.losses == pytest.approx(RIGHT)
    assert from_table.losses == pytest.approx(RIGHT)
    assert from_frames.head == from_table.head


@pytest.mark.parametrize(
    ("header", "row", "options"),
    [
        ("label|p_0,p_1", "0.75,.2,.8", {}),
        ("label|p_1,p_0", "0.75,.8,.2", {}),
        ("label|p_0,p_1", "0.75,.2,.8", {"positive": 0}),
        ("label|p_spam,p_ham", "0.75,.8,.2", {"positive": "spam"}),
        ("label|p_0", "0.75,.2", {}),
    ],
)
def test_a_soft_label_is_the_share_of_class_1(header, row, options):
    for run in both_ways(header, row, options):
        assert run.losses[0] == pytest.approx(-0.75 * np.log(0.8) - 0.25 * np.log(0.2))


def test_label_columns_that_only_partly_match_are_refused():
    labels = pd.DataFrame(np.eye(3), columns=["true_cat", "true_dog", "true_fox"])
    scores = pd.DataFrame(np.eye(3), columns=["p_dog", "p_cat", "p_wolf"])
    with pytest.raises(dx.InputError, match="same class names"):
        dx.Predictions.from_probabilities(labels, scores)


def test_a_series_that_is_named_by_its_position_speaks_for_class_1():
    run = dx.Predictions.from_probabilities([1, 0], pd.DataFrame([0.9, 0.2])[0])
    assert run.losses == pytest.approx(RIGHT)


@given(
    label_order=st.permutations(range(4)),
    score_order=st.permutations(range(4)),
    label_name=st.sampled_from(["true_{}", "label_{}", "{}_actual", "y.{}"]),
    score_name=st.sampled_from(["p_{}", "prob.{}", "{}_proba", "pred_{}"]),
)
def test_the_order_of_named_columns_never_matters(label_order, score_order, label_name, score_name):
    classes = ["ant", "bee", "cow", "doe"]
    p = np.random.default_rng(0).dirichlet(np.ones(4), 8)
    truth = np.arange(8) % 4
    labels = pd.DataFrame(np.eye(4, dtype=int)[truth], columns=map(label_name.format, classes))
    scores = pd.DataFrame(p, columns=map(score_name.format, classes))
    labels, scores = labels.iloc[:, label_order], scores.iloc[:, score_order]
    expected = -np.log(p[np.arange(8), truth])
    assert dx.sample_losses(labels, probabilities=scores) == pytest.approx(expected)
    assert dx.read(labels.join(scores)).losses == pytest.approx(expected)
