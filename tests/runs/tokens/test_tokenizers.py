"""The option `vocabulary`, in each of its forms, and runs whose classes are tokens."""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.special import log_softmax

import diagnostics as dx
from diagnostics.runs.tokens.tokenizers import as_vocabulary

SPELLED = ["5", "Ġthe", "the", "Ċ", "Ġ", "1", "01", "NA", "=", "+1", "-100", "<|endoftext|>"]
NAMES = ["5", " the", "the", "\n", " ", "1", "01", "NA", "=", "+1", "-100", "<|endoftext|>"]
ID_OF = {token: index for index, token in reversed(list(enumerate(SPELLED)))}


def tokenizer_json(**more):
    added = [{"id": 11, "content": "<|endoftext|>", "special": True}]
    vocab = {token: index for token, index in ID_OF.items() if index < 11}
    return json.dumps({"added_tokens": added, "model": {"vocab": vocab}} | more)


def language(random, shape=(6, 40), width=12):
    labels = random.integers(len(SPELLED), size=shape)
    logits = random.normal(size=(*shape, width)) + 2 * np.eye(width)[labels]
    return labels, logits


def true_losses(labels, logits):
    return -np.take_along_axis(log_softmax(logits, -1), labels[..., None], -1).ravel()


def test_every_form_gives_the_same_tokens(write, tmp_path):
    backend = SimpleNamespace(to_str=tokenizer_json)
    forms = [
        SPELLED,
        np.array(SPELLED),
        pd.Series(SPELLED),
        ID_OF,
        dict(enumerate(SPELLED)),
        backend,
        SimpleNamespace(backend_tokenizer=backend),
        SimpleNamespace(get_vocab=lambda: ID_OF),
        SimpleNamespace(n_vocab=12, decode_single_token_bytes=lambda i: NAMES[i].encode()),
        write(tokenizer_json(), "tokenizer.json"),
        tmp_path,
        write(json.dumps(ID_OF), "vocab.json"),
        write(json.dumps(dict(enumerate(SPELLED))), "by_id.json"),
        write("\ufeff" + " \r\n".join(SPELLED) + "\r\n  ", "vocab.txt"),
    ]
    for form in forms:
        vocabulary = as_vocabulary(form)
        assert vocabulary.names == NAMES, form
        assert vocabulary.byte_counts.tolist() == [1, 4, 3, 1, 1, 1, 2, 2, 1, 2, 4, 0]


def test_a_tokenizer_tells_what_its_tokens_do_not(write):
    lower = {"type": "Sequence", "normalizers": [{"type": "Lowercase"}]}
    lowering = as_vocabulary(write(tokenizer_json(normalizer=lower), "t.json"))
    assert np.isnan(lowering.byte_counts).any()
    spaced = {"type": "ByteLevel", "add_prefix_space": True}
    assert as_vocabulary(write(tokenizer_json(pre_tokenizer=spaced), "t.json")).adds_space
    unigram = {"vocab": [["▁a", -1.0], ["b", -2.0]]}
    listed = write(json.dumps({"model": unigram}), "t.json")
    assert as_vocabulary(listed).names == [" a", "b"]


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("config.json", '{"model_max_length": 1024, "bos_token": "<s>"}', "pair each token"),
        ("vocab.json", '{"a": 0,\n"b": ', "line 2: it is not valid JSON"),
        ("vocab.json", '{"a": 0, "b": 0}', "an id of its own"),
        ("vocab.json", '{"a": 0, "b": 99999999999}', "the limit"),
        ("tokenizer.json", '{"model": {}}', "does not list its tokens"),
        ("merges.txt", "Ġ t\nĠ a\nh e", "more than a token"),
        ("spiece.model", b"\n\x0e\xff\xfe", "not text in UTF-8"),
        ("vocab.txt", "", "empty"),
    ],
)
def test_a_file_that_is_no_vocabulary_is_named(write, name, content, words):
    with pytest.raises(dx.InputError, match=f"{name}.*{words}"):
        as_vocabulary(write(content, name))


def test_labels_are_ids_however_the_run_comes(random, write, cli):
    labels, logits = language(random, width=16)  # wider than the vocabulary, as T5's are
    np.savez("bare.npz", labels=labels, logits=logits)
    np.savez("named.npz", labels=labels, logits=logits, vocabulary=SPELLED)
    table = pd.DataFrame(logits.reshape(-1, 16)).add_prefix("logit_").assign(label=labels.ravel())
    runs = [
        dx.Predictions.from_logits(labels, logits, vocabulary=SPELLED),
        dx.Predictions.from_logits(np.eye(16)[labels], logits, vocabulary=SPELLED),
        dx.read("bare.npz", vocabulary=write(tokenizer_json(), "tokenizer.json")),
        dx.read("named.npz"),
        dx.read(table, vocabulary=ID_OF),
    ]
    for run in runs:
        assert list(run.classes[:12]) == NAMES
        np.testing.assert_allclose(run.losses, true_losses(labels, logits))
    status, text = cli("loss", "bare.npz", "--vocabulary", "tokenizer.json")
    assert status == 0
    assert "␣the" in text


def test_the_wrong_tokenizer_is_refused(random):
    labels, logits = language(random)
    with pytest.raises(dx.InputError, match=r"is no token id from 0 to 7\. Give vocabulary="):
        dx.Predictions.from_logits(labels, logits, vocabulary=SPELLED[:8])
    with pytest.raises(dx.InputError, match="13 tokens, but a row has 12 scores"):
        dx.Predictions.from_logits(labels, logits, vocabulary=[*SPELLED, "more"])
    assert len(dx.Predictions.from_logits(labels, logits, vocabulary=[*SPELLED, "[PAD]"])) == 240


def test_a_model_takes_no_vocabulary():
    with pytest.raises(dx.InputError, match="names its own classes"):
        dx.read(pd.DataFrame({"x": [1, 2], "label": [0, 1]}), fit="logistic", vocabulary=SPELLED)


def test_the_label_to_ignore_is_an_id(random):
    labels, logits = language(random)
    run = dx.Predictions.from_logits(labels, logits, vocabulary=SPELLED, ignore_label=5)
    np.testing.assert_array_equal(run.labels, labels[labels != 5])


def test_the_words_of_a_text_classifier_are_not_its_classes(tmp_path):
    path = tmp_path / "spam.npz"
    np.savez(path, labels=[0, 1], probabilities=[[0.8, 0.2], [0.3, 0.7]], vocabulary=SPELLED)
    run = dx.read(path)
    assert list(run.classes) == ["0", "1"]
    assert "vocabulary left out" in run.origin.reading


def test_the_space_that_sentencepiece_adds_is_no_byte_of_the_text():
    tokens = ["<s>", "<0x0A>", "▁a", "▁b"]
    labels = [[0, 2, 3, 1], [3, 3, 2, -100]]
    run = dx.Predictions.from_logits(labels, np.zeros((2, 4, 4)), vocabulary=tokens)
    assert dx.check_loss(run).bits_per_byte == pytest.approx(6 * 2 / len("a b\n" + "b b a"))


@pytest.mark.parametrize("classes", [NAMES, dict(enumerate(NAMES))], ids=["list", "dict"])
def test_classes_that_look_alike_stay_apart(random, classes):
    labels, logits = language(random)
    for given in (labels, np.array(NAMES)[labels]):
        run = dx.Predictions.from_logits(given, logits, classes=classes, ignore_label=None)
        assert list(run.classes) == NAMES
        np.testing.assert_allclose(run.losses, true_losses(labels, logits))


def test_tokens_are_shown_apart_and_saved_as_they_are(random, cli):
    labels, logits = language(random)
    np.savez("lm.npz", labels=labels, logits=3 * logits, vocabulary=SPELLED)
    assert cli("report", "lm.npz", "--output", "report.html")[0] == 0
    page = Path("report.html").read_text("utf-8")
    assert all(mark in page for mark in ("␣the", "↵", ">␣<"))

    assert cli("loss", "lm.npz", "--rows", "rows.parquet")[0] == 0
    rows = pd.read_parquet("rows.parquet")
    assert list(rows.label) == [NAMES[label] for label in labels.ravel()]
    assert (rows.document[41], rows.position[41]) == (1, 1)
    assert cli("loss", "lm.npz", "--rows", "rows.csv")[0] == 0
    cells = set(pd.read_csv("rows.csv", keep_default_na=False).label)
    assert cells == set(NAMES) - {"=", "+1"} | {"'=", "'+1"}


def test_a_slice_tells_tokens_apart(random):
    rows = np.arange(3000)
    tokens, guesses = random.choice(["Ġthe", "the", "ĠThe", "Ċ"], (2, len(rows)))
    losses = random.exponential(size=len(rows)) + (guesses == "Ġthe")
    table = {"document": rows // 30, "token": tokens, "loss": losses, "expected": guesses}
    worst = dx.find_slices(dx.read(pd.DataFrame(table))).findings[0]
    assert worst.title.startswith("expected = ␣the is harder")


def test_recalibrated_tokens_read_back_with_their_vocabulary(random, cli):
    labels, logits = language(random)
    np.savez("lm.npz", labels=labels, logits=3 * logits, vocabulary=SPELLED)
    assert cli("calibration", "lm.npz", "--recalibrated", "better.csv")[0] == 0
    run = dx.read("better.csv", vocabulary=SPELLED)
    np.testing.assert_array_equal(run.labels, labels.ravel())
    np.testing.assert_array_equal(run.details.predicted, logits.argmax(-1).ravel())
