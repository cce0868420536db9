"""Tokens in every spelling: their names, their text, and byte counts that are right or unknown."""

import numpy as np
import pytest

from diagnostics.runs.tokens.vocabulary import vocabulary_of

TEXT = "The café, naïve\n\tdef f(x):  return 01 <b>NA</b> 日本語 😀 “ok”"


def in_byte_level(piece):
    """As GPT-2 spells bytes: those that do not print stand for U+0100 and on, in their order."""
    hidden = [*range(33), *range(127, 161), 173]
    return "".join(chr(256 + hidden.index(b)) if b in hidden else chr(b) for b in piece)


def cut(random, data):
    ends = np.sort(random.choice(np.arange(1, len(data)), len(data) // 3, replace=False))
    return [data[a:b] for a, b in zip([0, *ends], [*ends, len(data)], strict=True)]


def read(tokens):
    """The text and its byte count, by a vocabulary of just the tokens that occur."""
    distinct = list(dict.fromkeys(tokens))
    vocabulary = vocabulary_of(distinct)
    ids = [distinct.index(token) for token in tokens]
    text = b"".join(vocabulary.pieces[index] for index in ids).decode()
    return text, vocabulary.byte_counts[ids].sum()


@pytest.mark.parametrize("seed", range(10))
def test_bytes_cut_anywhere_give_the_text_back(seed):
    pieces = cut(np.random.default_rng(seed), TEXT.encode())
    right = (TEXT, len(TEXT.encode()))
    assert read([in_byte_level(piece) for piece in pieces]) == right
    assert read([piece.decode(errors="backslashreplace") for piece in pieces]) == right


def test_single_characters_are_the_text():
    assert read(list(TEXT)) == (TEXT, len(TEXT.encode()))
    assert read(list("GATTACA")) == ("GATTACA", 7)


def test_a_broken_token_alone_has_no_count():
    vocabulary = vocabulary_of([" the", "\ufffd", " \ufffd", "\ufffd", "é", ".", "."])
    np.testing.assert_equal(vocabulary.byte_counts, [4, *[np.nan] * 3, 2, np.nan, np.nan])
    assert vocabulary.of_ids([0, 4]).byte_counts.tolist() == [4, 2]
    assert len(set(vocabulary.names)) == 7


@pytest.mark.parametrize(
    ("tokens", "text"),
    [
        (["[CLS]", "play", "##ing", "in", "town", ".", "[SEP]"], " playing in town."),
        (["▁The", "▁hous", "e", ".", "</s>"], " The house."),  # T5 drops line breaks
        (["The", "hous", "e", "", "</s>"], " The hous e "),  # T5, decoded one by one
        (["the", "cat", "sat", "<eos>"], " the cat sat"),
        (["one ", *[f"word{n}" for n in range(99)]], " one  word0"),  # a stray space
        (["a</w>", "ca", "t</w>"], "a cat "),
        (["日", "本", "[SEP]"], "日本"),
        (["Ġenna", *[f"kelma{n}" for n in range(99)]], " Ġenna kelma0"),  # Maltese words
    ],
)
def test_tokens_that_may_have_lost_spaces_read_well_and_have_no_count(tokens, text):
    spelled, count = read(tokens)
    assert spelled.startswith(text)
    assert np.isnan(count)


def test_sentencepiece_with_bytes_keeps_the_text():
    tokens = ["<unk>", "<s>", "<0x0A>", "<0x41>", "<0xE2>", "▁the", "A", "▁▁"]
    vocabulary = vocabulary_of(tokens)
    assert vocabulary.names == ["<unk>", "<s>", "\n", "A#3", "\\xe2", " the", "A", "  "]
    np.testing.assert_equal(vocabulary.byte_counts, [np.nan, 0, 1, 1, 1, 4, 1, 2])
    assert vocabulary.adds_space


def test_plain_tokens_stay_as_given_and_markup_is_no_special_token():
    plain = [" the", "the", "The", "1", "01", "NA", " ", "\n", "<b>", "[1]", "##", "▁", "Ġ"]
    special = ["<|endoftext|>", "</s>", "[CLS]", "<pad>", "<extra_id_7>"]
    vocabulary = vocabulary_of(plain + special)
    assert vocabulary.names == plain + special
    assert vocabulary.pieces == [token.encode() for token in plain] + [b""] * len(special)
    assert np.isfinite(vocabulary.byte_counts).all()


def test_a_guess_is_named_as_the_tokens_are():
    assert vocabulary_of(["Ġthe", "cat"]).name_of("ĠcafÃ©") == " café"
    assert vocabulary_of([" the", "cat"]).name_of("Ġenna") == "Ġenna"
