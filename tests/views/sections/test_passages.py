import math

import diagnostics as dx
from diagnostics.views.sections.passages import loss_text


def marks(tokens, losses, labels=None):
    labels = labels or list(range(len(tokens)))
    run = dx.Predictions.from_losses([losses], [labels], vocabulary=tokens)
    passages = dx.check_loss(run).sequences.passages(1)
    return loss_text(passages, "token", "nats").paragraphs[0].marks


def test_the_halves_of_a_character_are_shown_together_with_their_summed_loss():
    _, quote, _ = marks(["ĠIt", "âĢ", "Ļ", "s"], [0.1, 2.0, 3.0, 0.1])
    assert quote.text == "\N{RIGHT SINGLE QUOTATION MARK}"
    assert quote.hover[1] == "loss 5.00 nats, probability 1 in 150"


def test_the_shade_deepens_with_the_loss():
    shown = marks([" a", " b", " c", " d"], [0.1, 3.0, 20.0, math.inf])
    assert [mark.shade for mark in shown] == ["orange0", "orange2", "orange5", "infinite"]


def test_gaps_and_special_tokens_are_set_apart_from_the_text():
    shown = marks([" a", "<|endoftext|>"], [1.0, 0.0, 1.0], [0, -100, 1])
    assert [mark.text.strip() for mark in shown if mark.is_aside] == ["…", "<|endoftext|>"]
