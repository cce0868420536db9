"""A tokenizer's file, dropped with the predictions, before them or after them."""

import io
import json

import numpy as np
import pytest

from tests.ui.helpers import click, drop, go, space_of, start, text

VOCAB = json.dumps({"Ġthe": 0, "the": 1, "Ċ": 2})
NAMES = [" the", "the", "\n"]


def npz(classes=3):
    random = np.random.default_rng(0)
    labels = random.integers(classes, size=(4, 9))
    content = io.BytesIO()
    np.savez(content, labels=labels, logits=random.normal(size=(4, 9, classes)))
    return content.getvalue()


@pytest.mark.parametrize("order", ["together", "before", "after"])
def test_it_names_the_tokens(order):
    if order == "together":
        app = start(lm_npz=npz(), vocab_json=VOCAB)
    elif order == "before":
        app = start(vocab_json=VOCAB)
        assert "vocab.json is a tokenizer" in text(app)
        drop(app, lm_npz=npz())
    else:
        app = drop(start(lm_npz=npz()), vocab_json=VOCAB)
    space = space_of(app)
    space.rest()  # the upload is needed again
    assert list(space.run.classes) == NAMES
    assert (len(space.files), space.waiting) == (1, {})


def test_among_several_files_it_asks_and_a_misfit_loses_nothing():
    app = go(drop(start(a_npz=npz(), b_npz=npz(5)), vocab_json=VOCAB), "runs")
    go(click(app, "Use ` vocab.json ` for ` b.npz `"), "runs")
    assert "is no token id from 0 to 2" in text(app)
    click(app, "Use ` vocab.json ` for ` a.npz `")
    classes = [list(loaded.run.classes) for loaded in space_of(app).runs.values()]
    assert classes == [NAMES, list("01234")]
