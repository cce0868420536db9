"""Ordinary tables with columns that are named like losses, tokens or documents."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression

import diagnostics as dx
from diagnostics.errors import AmbiguousInputError
from tests.helpers import codes

ROWS = 2000


def scored(random, bias=0.0):
    logits = 1.5 * random.normal(size=ROWS) + bias
    return (random.random(ROWS) < expit(logits)).astype(int), logits


def features(classes, seed):
    shares = [0.85] if classes == 2 else None
    x, y = make_classification(
        800, 6, n_informative=4, n_classes=classes, weights=shares, random_state=seed
    )
    return pd.DataFrame(x, columns=list("uvwxyz")).add_prefix("sensor_").assign(label=y), x, y


@pytest.mark.parametrize("is_sorted", [False, True])
@pytest.mark.parametrize(("kind", "word"), [("document", "word"), ("sentence", "token")])
def test_kinds_of_document_hide_no_fault(random, kind, word, is_sorted):
    labels, logits = scored(random)
    table = pd.DataFrame({"label": labels, "prob": expit(1.6 * logits)})
    table[kind] = random.choice(["invoice", "passport", "receipt"], ROWS)
    table[word] = random.choice(["total", "name", "date"], ROWS)
    table = table.sort_values(kind) if is_sorted else table
    extra = table[[kind, word]]
    for run in (
        dx.read(table),
        dx.Predictions.from_probabilities(table.label, table.prob, extra=extra),
    ):
        assert not run.has_sequences
        assert codes(dx.check_calibration(run)) == ["overconfident"]
    assert dx.check_loss(dx.read(table, document=kind)).groups == 3


def test_a_word_for_each_sentence_is_no_text(random):
    labels, logits = scored(random)
    sentences = [f"Sentence {row}" for row in range(ROWS)]
    table = pd.DataFrame({"label": labels, "logit": logits, "sentence": sentences, "word": "bank"})
    assert not dx.read(table).has_sequences


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("classes", [2, 5])
def test_a_feature_named_loss_is_asked_about_and_a_models_loss_is_not(random, classes, seed):
    table, x, y = features(classes, seed)
    losses = -np.log(LogisticRegression().fit(x, y).predict_proba(x)[np.arange(len(y)), y])
    assert dx.read(table.assign(loss=losses)).losses == pytest.approx(losses)
    for of_packets in random.beta(1, 30, len(y)), np.exp(x[:, 0] / 4), random.permutation(losses):
        with pytest.raises(AmbiguousInputError, match="another kind of loss"):
            dx.read(table.assign(loss=of_packets))


def test_money_that_few_have_lost_is_neither_a_loss_nor_a_score(random):
    labels, logits = scored(random, bias=-4)
    money = labels * random.gamma(2, 800, ROWS).round(2)
    with pytest.raises(AmbiguousInputError, match="another kind of loss"):
        dx.read(pd.DataFrame({"label": labels, "loss": money}))
    for name in "loss", "refund":
        run = dx.read(pd.DataFrame({"label": labels, "score": expit(logits + 3), name: money}))
        assert "from 'score'" in dx.check_loss(run).reading


def test_small_losses_are_no_second_model(random):
    labels, logits = scored(random, bias=-4)
    p = expit(logits)
    losses = -np.log(np.where(labels, p, 1 - p))
    (run,) = dx.read_all(pd.DataFrame({"target": labels, "xgb": p, "loss": losses}))
    assert run.head.has_scores
    assert run.losses == pytest.approx(losses)


def test_the_chance_of_losing_a_match_is_a_score(random):
    table = pd.DataFrame(random.dirichlet([1, 1, 1], 200), columns=["win", "draw", "loss"])
    with pytest.raises(dx.InputError, match="labels that fit the scores in 'win', 'draw', 'loss'"):
        dx.read(table.assign(result=random.choice(list("WDL"), 200)))
