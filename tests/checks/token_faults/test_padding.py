import numpy as np
import pytest

import diagnostics as dx
from diagnostics import limits
from diagnostics.inputs.formats import source
from tests.checks.token_faults.language import (
    END,
    PAD,
    as_table,
    knowing,
    lasting,
    losses,
    mean_loss,
    padded,
    written,
)
from tests.helpers import codes

from_logits = dx.Predictions.from_logits
from_losses = dx.Predictions.from_losses


def shifted(free=False, **options):
    """Labels with their padding, logits, and the labels as they should be."""
    ids, z, mask = padded(length=36, **options)
    labels, logits, mask = ids[:, 1:], z[:, :-1], mask[:, 1:]
    if free:
        logits[~mask, options.get("pad", PAD)] = 20
    return labels, logits, np.where(mask, labels, -100)


@pytest.mark.parametrize("free", [False, True])
@pytest.mark.parametrize("left", [False, True])
def test_costly_or_free_on_either_side(free, left):
    labels, logits, right = shifted(free, left=left)
    flat = from_logits(labels.ravel(), logits.reshape(labels.size, -1))
    runs = [from_logits(labels, logits), from_losses(losses(labels, logits), labels)]
    for run in runs if free else [*runs, flat]:
        (finding,) = dx.diagnose(run).findings
        assert finding.code == "padding-counted"
        assert finding.message.startswith("Id 0 repeats at the " + ("start" if left else "end"))
        assert finding.remedy.loss == pytest.approx(mean_loss(right, logits))
        assert "ignore_label='0'" in finding.advice
    advised = dx.check_loss(from_logits(labels, logits, ignore_label="0"))
    assert (advised.loss, codes(advised)) == (pytest.approx(finding.remedy.loss), [])


@pytest.mark.parametrize("shape", [(24, 32), (64, 128)])
def test_windows_of_indented_text_have_no_padding(random, shape):
    lines = []
    for _ in range(2000):
        words = random.integers(2, 40, (random.integers(1, 9), 5))
        words[:, -1] = 1  # a space
        rule = [39] * 60 * (random.random() < 0.03)
        lines += [[1] * random.choice([0, 0, 4, 8, 30]), words.ravel(), rule, [0]]
    text = np.concatenate(lines).astype(int)
    for _ in range(40):
        starts = random.integers(len(text) - shape[1], size=(shape[0], 1))
        labels = text[starts + np.arange(shape[1])]
        logits = random.normal(0, 0.02, (*shape, 40))
        assert "padding-counted" not in codes(dx.check_init(from_logits(labels, logits)))


def test_padding_on_both_sides_is_found():
    labels, logits, _ = shifted()
    labels[:, :3] = PAD
    labels[:, -3:] = PAD
    (finding,) = dx.check_loss(from_logits(labels, logits)).findings
    assert finding.message.startswith("Id 0 repeats at both ends")


def test_an_end_token_that_pads_too_is_kept():
    labels, logits, right = shifted(pad=END)
    last = (right != -100).sum(axis=1) - 1
    documents = np.arange(len(labels))
    labels[documents, last] = right[documents, last] = END
    logits[documents, last, END] = 5
    (finding,) = dx.check_loss(from_logits(labels, logits)).findings
    assert finding.remedy.loss == pytest.approx(mean_loss(right, logits))
    assert "attention_mask" in finding.advice
    assert "also drop 20 real tokens" in finding.advice


def test_a_real_token_that_shares_the_id_is_kept():
    labels, logits, right = shifted()
    labels[:, 3] = right[:, 3] = PAD
    (finding,) = dx.check_loss(from_logits(labels, logits)).findings
    assert finding.remedy.loss == pytest.approx(mean_loss(right, logits))
    assert "ignore_label" not in finding.advice


def test_beside_ignored_rows_the_fix_is_code_and_names_the_token():
    labels, logits, right = shifted()
    labels[:, :4] = right[:, :4] = -100
    vocabulary = ["<pad>", *(f"w{index}" for index in range(39))]
    (finding,) = dx.check_loss(from_logits(labels, logits, vocabulary=vocabulary)).findings
    assert finding.message.startswith("Id 0 ('<pad>')")
    exec(finding.advice.removeprefix("Set ").removesuffix("."), {"labels": labels})
    assert mean_loss(labels, logits) == pytest.approx(finding.remedy.loss)


@pytest.mark.parametrize("free", [False, True])
def test_unshifted_and_padded_gives_both(free):
    ids, z, mask = padded(length=36)
    if free:
        z[~mask, PAD] = 20
    padding, shift = dx.diagnose(from_logits(ids, z)).findings
    right = np.where(mask, ids, -100)
    assert (padding.code, shift.code) == ("padding-counted", "labels-shifted")
    assert padding.remedy.loss == pytest.approx(mean_loss(right, z))
    assert shift.remedy.loss == pytest.approx(mean_loss(right[:, 1:], z[:, :-1]))


@pytest.mark.parametrize("order", ["as written", "shuffled", "without positions"])
def test_a_stream_that_cuts_documents_gives_the_same(tmp_path, monkeypatch, order):
    ids, z, mask = padded(length=36)
    table = as_table(ids, z)
    if order == "shuffled":
        table = table.sample(frac=1, random_state=0)
    if order == "without positions":
        table = table.drop(columns="position")
    monkeypatch.setattr(limits, "STREAM_ABOVE_BYTES", 0)
    monkeypatch.setattr(source, "PIECE_BYTES", 20_000)
    table.to_parquet(tmp_path / "in.parquet", index=False, row_group_size=100)
    run = dx.read(tmp_path / "in.parquet", document="document")
    assert len(list(run.parts())) > 3
    padding, *others = dx.check_loss(run).findings
    assert padding.remedy.loss == pytest.approx(mean_loss(np.where(mask, ids, -100), z))
    if order != "shuffled":  # then a part holds hardly any neighbours
        assert [finding.code for finding in others] == ["labels-shifted"]
        assert "about" in others[0].message


def test_at_init_padding_is_no_leak(random):
    ids, _, mask = padded(length=36)
    logits = (1.5 * np.eye(40)[ids] + random.normal(0, 0.2, (40, 40))[ids])[:, :-1]
    result = dx.check_init(from_logits(ids[:, 1:], logits))
    assert codes(result) == ["padding-counted"]
    right = np.where(mask, ids, -100)[:, 1:]
    assert result.findings[0].remedy.loss == pytest.approx(mean_loss(right, logits))
    assert dx.check_init(from_logits(right, logits)).verdict == "pass"


def test_padding_does_not_hide_another_fault(random):
    labels, logits, _ = shifted()
    found = codes(dx.check_loss(from_logits(labels, random.permutation(logits))))
    assert found[:2] == ["padding-counted", "rows-misaligned"]


@pytest.mark.parametrize("ignored", ["ends", "prompts too", "all but a few"])
def test_exact_zeros_without_labels(random, ignored):
    _, logits, right = shifted()
    if ignored == "prompts too":
        right[:, :5] = -100
    if ignored == "all but a few":
        right[random.random(right.shape) > 0.2] = -100
    finding = dx.check_loss(from_losses(losses(right, logits))).findings[0]
    assert finding.code == "padding-counted"
    assert finding.remedy.loss == pytest.approx(mean_loss(right, logits))


@pytest.mark.parametrize("lead", [2.5, 3, 4])
def test_rounded_losses_are_no_padding(random, lead):
    labels = lasting(random, 5, 0.5)
    rounded = losses(labels, knowing(random, labels, 5, lead)).round(2)
    assert (rounded == 0).mean() > 0.05
    assert "padding-counted" not in codes(dx.check_loss(from_losses(rounded)))


def test_the_commonest_tag_and_a_background_are_no_padding(random):
    tags = np.where(random.random((30, 40)) < 0.85, 0, random.integers(1, 9, (30, 40)))
    picture = np.zeros((30, 40), int)
    for row in picture:
        row[random.integers(5, 15) : random.integers(20, 35)] = 1
    for labels in tags, picture:
        run = from_logits(labels, knowing(random, labels, 9))
        assert codes(dx.check_loss(run)) == []


def test_padding_with_a_real_tag_gets_only_a_rough_figure(random):
    tags = np.where(random.random((30, 40)) < 0.4, 0, random.integers(1, 9, (30, 40)))
    is_padding = np.arange(40) > random.integers(10, 30, (30, 1))
    logits = knowing(random, np.where(is_padding, 1, tags), 9)
    (finding,) = dx.check_loss(from_logits(np.where(is_padding, 0, tags), logits)).findings
    assert "That figure is rough" in finding.message
    (finding,) = dx.check_loss(from_logits(*shifted()[:2])).findings
    assert "rough" not in finding.message


def test_labels_one_longer_than_the_logits_are_told_of_the_shift():
    ids, z, _ = padded(length=36)
    with pytest.raises(dx.InputError, match="Just one of them seems to be shifted"):
        from_logits(ids, z[:, :-1])


def test_silence_at_the_end_gets_a_question_unless_its_name_tells(random):
    labels = 1 + lasting(random, 3, 0.85)
    labels[np.arange(60) > random.integers(30, 55, (20, 1))] = 0
    logits = knowing(random, labels, 4, lead=2)
    result = dx.check_loss(from_logits(labels, logits))
    assert (result.verdict, codes(result)) == ("pass", ["maybe-padding"])
    named = from_logits(labels, logits, classes=["PAD", "a", "b", "c"])
    assert codes(dx.check_loss(named)) == ["padding-counted"]


def test_a_generation_that_is_stuck_is_no_padding():
    labels, logits, _ = shifted(free=True, pad=7)
    vocabulary = [f"w{index}" for index in range(40)]
    assert dx.check_loss(from_logits(labels, logits, vocabulary=vocabulary)).verdict == "pass"


def test_rows_of_weight_zero_are_masked_already():
    labels, logits, right = shifted()
    assert codes(dx.check_loss(from_logits(labels, logits, weights=right != -100))) == []


def test_packed_text_has_no_padding():
    ids, z = written(length=36)
    assert codes(dx.check_loss(from_logits(ids[:, 1:], z[:, :-1]))) == []


def test_a_token_that_repeats_anywhere_may_do_so_at_an_end():
    ids, z = written(length=36)
    labels = ids[:, 1:]
    labels[0, 10:13] = labels[1, -12:] = labels[2, -5:] = PAD
    assert "padding-counted" not in codes(dx.check_loss(from_logits(labels, z[:, :-1])))


def test_the_last_of_a_few_states_gets_a_question_unless_it_is_free(random):
    has_churned = np.arange(60) > random.integers(10, 55, (30, 1))
    labels = np.where(has_churned, 0, random.integers(1, 4, (30, 60)))
    logits = knowing(random, labels, 4, lead=2)
    result = dx.check_loss(from_logits(labels, logits))
    assert (result.verdict, codes(result)) == ("pass", ["maybe-padding"])
    fresh = from_logits(labels, random.normal(0, 0.1, logits.shape))
    assert dx.check_init(fresh).verdict == "pass"
    logits[has_churned, 0] = 20
    assert codes(dx.check_loss(from_logits(labels, logits))) == ["padding-counted"]
