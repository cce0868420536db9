"""The manual's export snippets, as they are printed, on small stand-ins for real models."""

import re
from collections import UserDict
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import diagnostics as dx
from tests.checks.init.real_models import framework

PAGE = (Path(__file__).parents[1] / "docs" / "inputs.md").read_text("utf-8")
TOKENS = ["<|endoftext|>", "Ġa", "Ġb", "Ċ", "1"]
ID_OF = {"a": 1, "b": 2, "\n": 3, "1": 4}
TEXTS = ["ab1\nba", "b1", "aab\n", "1", "ba1"] * 2  # more than one batch


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def torch():
    torch = framework("torch")
    torch.manual_seed(0)
    return torch


def run_snippet(words, scope):
    (code,) = [code for code in re.findall(r"```py\n(.*?)```", PAGE, re.DOTALL) if words in code]
    exec(code, scope)
    return scope


class Batch(UserDict):
    def to(self, device):
        return self


class Tokenizer:
    pad_token = None
    eos_token = TOKENS[0]

    def __init__(self, torch, side):
        self.torch, self.side = torch, side

    def __call__(self, texts, text_target=None, padding=False, return_tensors=None):
        if text_target is not None:
            return Batch(self([texts]), labels=self([text_target])["input_ids"])
        pad = str.rjust if self.side == "left" else str.ljust
        padded = [pad(text, max(map(len, texts))) for text in texts]
        ids = self.torch.tensor([[ID_OF.get(letter, 0) for letter in text] for text in padded])
        return Batch(input_ids=ids, attention_mask=(ids > 0).long())

    def convert_ids_to_tokens(self, ids):
        return [TOKENS[index] for index in ids]


class LanguageModel:
    """Like GPT-2, it depends on the position, and on all earlier tokens that are not masked."""

    device = "cpu"

    def __init__(self, torch):
        self.torch = torch
        self.by_token, self.by_position = torch.randn(5, 5), torch.randn(9, 5)

    def eval(self):
        return self

    def __call__(self, input_ids, attention_mask, position_ids=None, labels=None):
        if position_ids is None:
            position_ids = self.torch.arange(input_ids.shape[1])
        context = (self.by_token[input_ids] * attention_mask[..., None]).cumsum(1)
        return SimpleNamespace(logits=context + self.by_position[position_ids])


@pytest.mark.parametrize("side", ["left", "right"])
def test_language_models(torch, side):
    model, tokenizer = LanguageModel(torch), Tokenizer(torch, side)
    alone = [(model(**tokenizer([t])).logits[0], tokenizer([t])["input_ids"][0]) for t in TEXTS]
    losses = torch.nn.CrossEntropyLoss(reduction="none")

    scope = run_snippet("position_ids", {"model": model, "tokenizer": tokenizer, "texts": TEXTS})
    run = dx.read("losses.parquet")
    shifted = torch.cat([losses(logits[:-1], ids[1:]) for logits, ids in alone])
    np.testing.assert_allclose(run.losses, shifted, rtol=1e-5)
    assert [run.classes[label] for label in run.labels[:4]] == [" b", "1", "\n", " b"]

    run_snippet("text_target", scope | {"sources": TEXTS, "targets": TEXTS})
    as_they_are = torch.cat([losses(logits, ids) for logits, ids in alone])
    np.testing.assert_allclose(dx.read("losses.parquet").losses, as_they_are, rtol=1e-5)


@pytest.mark.parametrize("shape", [(), (4,), (4, 4)], ids=["samples", "sequences", "pixels"])
def test_pytorch_where_the_shapes_leave_the_class_axis_open(torch, shape):
    x, y = torch.randn(30, 4, *shape), torch.randint(4, (30, *shape))
    run_snippet("movedim", {"network": torch.nn.Dropout(), "x": x, "y": y})
    own = torch.nn.functional.cross_entropy(x, y).item()
    assert dx.check_loss(dx.read("exported.npz")).loss == pytest.approx(own)


def test_keras(random):
    keras = framework("keras")
    x, y = random.normal(size=(40, 5)), random.integers(3, size=40)
    network = keras.Sequential([keras.Input((5,)), keras.layers.Dense(3, activation="softmax")])
    network.compile(loss="sparse_categorical_crossentropy")
    run_snippet("network.predict", {"network": network, "x": x, "y": y})
    own = network.evaluate(x, y, verbose=0)
    assert dx.check_loss(dx.read("exported.npz")).loss == pytest.approx(own, rel=1e-5)


@pytest.mark.parametrize("adds_states", [False, True])
def test_a_trainer(adds_states):
    logits = np.log([[[0.5, 0.25, 0.25], [0.1, 0.1, 0.8]]])
    predictions = (logits, np.zeros((1, 7, 8))) if adds_states else logits
    trainer = SimpleNamespace(predict=lambda _: (predictions, np.array([[0, -100]]), {}))
    run_snippet("trainer.predict", {"trainer": trainer, "dataset": None})
    assert dx.read("exported.npz").losses == pytest.approx([np.log(2)])
