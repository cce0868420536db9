"""The loss by document and position, bits per byte, and the passages to read."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import diagnostics as dx
from diagnostics import limits
from diagnostics.checks.sequences import STRETCH
from diagnostics.inputs.stream import Stream
from tests.helpers import stories, tokenized, words

BY_HAND = pd.DataFrame(
    {
        "document": ["a", "a", "a", "b", "b"],
        "position": [0, 1, 2, 0, 1],
        "token": ["The", " café", "<|endoftext|>", "The", " end"],
        "loss": [1.0, 2.0, 9.0, 3.0, 4.0],
    }
)


def breakdown(table, unit="nats", **options):
    return dx.check_loss(dx.read(table, **options), unit=unit).sequences


def text_of(passage):
    return b"".join(token.piece for token in passage.tokens).decode()


@pytest.mark.parametrize("unit", ["nats", "bits"])
def test_bits_per_byte_counts_bytes_and_leaves_special_tokens_out(unit):
    result = dx.check_loss(dx.read(BY_HAND), unit=unit)
    assert result.bits_per_byte == pytest.approx(10 / math.log(2) / 16)
    assert result.to_dict()["bits_per_byte"] == result.bits_per_byte


def test_bits_per_byte_does_not_depend_on_the_tokens():
    runs = [dx.read(tokenized(stories(), cut)) for cut in (words, list)]
    by_words, by_letters = map(dx.check_loss, runs)
    assert by_words.loss > 3 * by_letters.loss
    assert by_words.bits_per_byte == pytest.approx(by_letters.bits_per_byte)


@pytest.mark.parametrize("broken", ["\ufffd", "<unk>"])
def test_a_token_of_unknown_size_gives_no_figure(broken):
    assert dx.check_loss(dx.read(BY_HAND.replace(" end", broken))).bits_per_byte is None


def test_documents_and_positions_by_hand():
    found = breakdown(BY_HAND)
    assert found.by_document().to_dict("list") == {
        "document": ["a", "b"],
        "rows": [3, 2],
        "loss": [4.0, 3.5],
        "share": [12 / 19, 7 / 19],
    }
    assert found.by_position.loss.tolist() == [2.0, 3.0, 9.0]
    assert found.by_document("best").document.tolist() == ["b", "a"]
    assert breakdown(BY_HAND, "bits").by_position.loss[0] == pytest.approx(2 / math.log(2))


def test_an_infinite_loss_puts_its_document_first():
    found = breakdown(BY_HAND.replace(3.0, math.inf))
    assert found.by_document().loss.tolist() == [math.inf, 4.0]
    assert found.by_position.loss[0] == 1.0


@pytest.mark.parametrize("seed", range(3))
def test_weighted_rows_in_any_order_agree_with_pandas(seed):
    texts = stories(seed, length=300)
    table = tokenized(texts, words, seed).sample(frac=1, random_state=seed)
    table["sample_weight"] = np.random.default_rng(seed).uniform(0.5, 2, len(table))
    found = breakdown(table)

    def mean(rows):
        return np.average(rows.loss, weights=rows.sample_weight)

    for row in found.by_document().itertuples():
        assert row.loss == pytest.approx(mean(table[table.document == row.document]))
    for row in found.by_position.itertuples():
        assert row.loss == pytest.approx(mean(table[table.position.between(row.first, row.last)]))
    assert found.by_position.rows.sum() == len(table)
    for passage in found.passages(12):
        assert text_of(passage) in texts[passage.document]


def test_a_long_document_opens_where_it_costs_most_and_can_be_read_through():
    texts = stories(documents=1, length=4000)
    table = tokenized(texts, words)
    table.loc[1500, "loss"] = 900
    found = breakdown(table)
    (passage,) = found.passages(5)
    assert len(passage.tokens) == STRETCH
    assert 1500 in [token.position for token in passage.tokens]
    assert passage == found.passage_around(1500)
    key = found.key_of("story 0")
    pages = [text_of(found.passage(key, page)) for page in found.pages(key, 3)]
    assert "".join(pages) == texts["story 0"]
    with pytest.raises(dx.InputError, match="One is called 'story 0'"):
        found.key_of("another")


@pytest.mark.parametrize("dropped", [[], ["position"], ["position", "document"]])
def test_streamed_is_the_same(tmp_path, monkeypatch, dropped):
    path = tmp_path / "tokens.parquet"
    table = tokenized(stories(length=600), words).drop(columns=dropped)
    table.to_parquet(path, row_group_size=700)
    whole = breakdown(path)
    monkeypatch.setattr(limits, "STREAM_ABOVE_BYTES", 0)
    streamed = breakdown(path)
    assert isinstance(streamed.run, Stream)
    assert len(list(streamed.run.parts())) > 3
    pd.testing.assert_frame_equal(streamed.by_document(), whole.by_document())
    pd.testing.assert_frame_equal(streamed.by_position, whole.by_position)
    assert [own.tokens for own in streamed.passages(5)] == [own.tokens for own in whole.passages(5)]


def test_scores_tell_what_the_model_expected(random):
    vocabulary = [" a", " b", "c", "\n"]
    logits = random.normal(size=(3, 6, 4))
    labels = random.integers(4, size=(3, 6))
    labels[1, 4:] = -100
    run = dx.Predictions.from_logits(labels, logits, vocabulary=vocabulary)
    passage = dx.check_loss(run).sequences.passages(3, "given")[1]
    p = softmax(logits[1, :4], axis=1)
    assert text_of(passage) == "".join(vocabulary[label] for label in labels[1, :4])
    assert [token.expected for token in passage.tokens] == [vocabulary[at] for at in p.argmax(1)]
    assert [token.confidence for token in passage.tokens] == pytest.approx(p.max(1))


def test_tagged_words_are_the_text_and_give_no_bits_per_byte():
    table = BY_HAND.drop(columns="loss").assign(
        token=["Ann", "left", ".", "Bob", "came"],
        label=["PER", "O", "O", "PER", "O"],
        p_PER=[0.9, 0.2, 0.1, 0.3, 0.1],
        p_O=[0.1, 0.8, 0.9, 0.7, 0.9],
    )
    result = dx.check_loss(dx.read(table))
    (worst,) = result.sequences.passages(1)
    assert text_of(worst).strip() == "Bob came"
    assert (worst.tokens[0].label, worst.tokens[0].expected) == ("PER", "O")
    assert result.bits_per_byte is None


def test_rows_that_stand_alone_have_no_sequences():
    assert dx.check_loss(dx.Predictions.from_logits([0, 1], np.eye(2))).sequences is None


def test_the_loss_of_streamed_tokens_takes_one_pass(tmp_path, monkeypatch):
    path = tmp_path / "tokens.parquet"
    tokenized(stories(length=600), words, scale=0.3).to_parquet(path, row_group_size=700)
    monkeypatch.setattr(limits, "STREAM_ABOVE_BYTES", 0)
    run = dx.read(path)
    passes = []
    pieces = run.source.pieces
    monkeypatch.setattr(run.source, "pieces", lambda: passes.append(1) or pieces())
    assert dx.check_loss(run).bits_per_byte > 0
    assert len(passes) == 1
