"""Runs of one text, in the same tokens or in others."""

import math
import re

import numpy as np
import pytest

import diagnostics as dx
from tests.helpers import codes, stories, tokenized, words

TEXTS = stories(documents=30)


def threes(text):
    return re.findall(r".{1,3}", text, re.DOTALL)


def run(cut, name, texts=TEXTS, scale=1.0, change=lambda table: table):
    return dx.read(change(tokenized(texts, cut, scale=scale)), name=name)


def test_the_same_tokens_pair_in_any_order():
    shuffled = run(words, "b", scale=0.9, change=lambda table: table.sample(frac=1, random_state=0))
    result = dx.compare(run(words, "a"), shuffled)
    assert (result.paired_by, result.winner, codes(result)) == ("document and position", "b", [])
    assert result.changes == pytest.approx(-0.1 * result.runs[0].losses)


def test_padding_on_either_side_pairs(random):
    labels = random.integers(5, size=(8, 6))
    logits = random.normal(size=(8, 6, 5))
    padded = np.pad(labels, [(0, 0), (2, 0)], constant_values=-100)
    wider = dx.Predictions.from_logits(padded, np.pad(logits, [(0, 0), (2, 0), (0, 0)]))
    result = dx.compare(dx.Predictions.from_logits(labels, logits), wider, paired=True)
    assert not result.changes.any()


def test_a_space_or_a_capital_makes_another_token():
    capitals = run(words, "b", change=lambda table: table.assign(token=table.token.str.upper()))
    with pytest.raises(dx.InputError, match="labels"):
        dx.compare(run(words, "a"), capitals, paired=True)


def test_smaller_tokens_do_not_win_for_their_lower_loss():
    by_words = run(words, "words")
    by_letters = run(list, "letters", scale=1.2)
    assert dx.check_loss(by_letters).loss < dx.check_loss(by_words).loss / 2
    result = dx.compare(by_words, by_letters)
    assert (result.winner, result.paired_by, result.groups) == ("words", "text", 30)
    own = [dx.check_loss(one).bits_per_byte for one in (by_words, by_letters)]
    assert result.bits_per_byte == pytest.approx(own)
    assert f"by {own[1] - own[0]:.3f} bits per byte" in result.headline
    assert dx.check_gates(by_letters, no_worse_than=by_words).verdict == "fail"


@pytest.mark.parametrize("seed", range(10))
def test_equal_models_tie_however_each_cuts_starts_ends_and_orders_the_text(seed):
    random = np.random.default_rng(seed)

    def untidy(table):
        table = table[table.position.between(random.integers(3), random.integers(35, 90))]
        return table.sample(frac=1, random_state=seed)

    texts = stories(seed)
    cuts = random.permutation([words, threes, list])[:2]
    result = dx.compare(*(run(cut, cut.__name__, texts, change=untidy) for cut in cuts))
    assert result.paired_by == "text"
    assert abs(result.changes).max() < 1e-9
    for passage in result.sequences.passages(12):
        assert b"".join(token.piece for token in passage.tokens).decode() in texts[passage.document]


def test_documents_that_one_run_lacks_are_told():
    some = dict(list(TEXTS.items())[:20])
    result = dx.compare(run(words, "all"), run(threes, "some", some))
    (finding,) = result.findings
    assert (finding.code, finding.severity, result.groups) == ("other-tokens", "warn", 20)


def test_other_texts_with_one_preamble_stay_unpaired():
    preamble = "Answer the question that follows, in a few words. " * 6
    texts = [{name: preamble + text for name, text in stories(seed).items()} for seed in (1, 2)]
    result = dx.compare(run(words, "a", texts[0]), run(words, "b", texts[1]), paired=None)
    assert (result.paired_by, result.winner) == (None, None)


def test_an_infinite_loss_stays_in_its_piece():
    def rule_out(table):
        table.loc[7, "loss"] = math.inf
        return table

    result = dx.compare(run(words, "a"), run(list, "b", change=rule_out))
    assert np.isinf(result.runs[1].losses).sum() == 1
    assert result.winner == "a"


def test_a_leaderboard_ranks_by_the_byte():
    runs = [run(list, "letters", scale=1.3), run(words, "words"), run(threes, "threes", scale=1.1)]
    board = dx.compare_runs(runs)
    assert [entry.run for entry in board.ranking] == ["words", "threes", "letters"]
    first, _, last = (entry.bits_per_byte for entry in board.ranking)
    assert last / first == pytest.approx(1.3)
