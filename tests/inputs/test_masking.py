"""Masks beside the labels leave out their rows, or are asked about."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import log_softmax

import diagnostics as dx
from diagnostics import limits
from diagnostics.errors import AmbiguousInputError

POSITIONS = np.arange(12)
IS_REAL = np.array([[12], [5], [9], [3], [7], [10]]) > POSITIONS
IS_ANSWER = IS_REAL & (POSITIONS >= 2)


@pytest.fixture
def batch(random):
    ids = np.where(IS_REAL, random.integers(1, 30, IS_REAL.shape), 0)
    logits = random.normal(size=(*ids.shape, 30)) + 3 * np.eye(30)[ids] * IS_REAL[..., None]
    losses = -np.take_along_axis(log_softmax(logits, -1), ids[..., None], -1)[..., 0]
    return ids, logits, losses


@pytest.fixture
def read_npz(tmp_path):
    def read(options=None, **arrays):
        np.savez(tmp_path / "run.npz", **arrays)
        return dx.read(tmp_path / "run.npz", **options or {})

    return read


def as_table(ids, losses, **masks):
    columns = {
        "document": np.repeat(np.arange(len(ids)), ids.shape[1]),
        "token": [f" w{index}" for index in ids.ravel()],
        "loss": losses.ravel(),
    }
    return pd.DataFrame(columns | {name: mask.ravel() for name, mask in masks.items()})


@pytest.mark.parametrize("kind", [int, bool, float])
@pytest.mark.parametrize("name", ["attention_mask", "Loss Mask", "completion_mask"])
def test_masked_rows_do_not_count_whatever_they_hold(batch, tmp_path, name, kind):
    ids, _, losses = batch
    table = as_table(ids, np.where(IS_REAL, losses, np.nan), **{name: IS_REAL.astype(kind)})
    table.to_csv(tmp_path / "run.csv", index=False)
    result = dx.check_loss(dx.read(tmp_path / "run.csv"))
    assert result.loss == pytest.approx(losses[IS_REAL].mean())
    assert result.verdict == "pass"
    assert f"rows with 0 in '{name}' left out" in result.reading


def test_a_streamed_file_is_masked_too(batch, tmp_path, monkeypatch):
    ids, _, losses = batch
    as_table(ids, losses, loss_mask=IS_ANSWER).to_parquet(tmp_path / "run.parquet")
    monkeypatch.setattr(limits, "STREAM_ABOVE_BYTES", 0)
    run = dx.read(tmp_path / "run.parquet")
    assert not isinstance(run, dx.Predictions)
    assert dx.check_loss(run).loss == pytest.approx(losses[IS_ANSWER].mean())


def test_a_mask_beside_logits_explains_a_loss_that_counts_padding(batch, read_npz):
    ids, logits, losses = batch
    run = read_npz(labels=ids, logits=logits, attention_mask=IS_REAL)
    assert run.losses == pytest.approx(losses[IS_REAL])
    logged = dx.check_loss(run, logged=f"{losses[IS_REAL].sum() / losses.size:.6f}").logged
    assert [finding.code for finding in logged.findings] == ["padding-counted"]


def test_a_mask_of_the_answers_comes_before_that_of_the_input(batch):
    ids, _, losses = batch
    table = as_table(ids, losses, attention_mask=IS_REAL, loss_mask=IS_ANSWER)
    assert dx.read(table).losses == pytest.approx(losses[IS_ANSWER])
    assert dx.read(table, mask="attention_mask").losses == pytest.approx(losses[IS_REAL])
    assert len(dx.read(table, mask="none")) == losses.size
    assert dx.read(table, where="loss_mask=0").losses == pytest.approx(losses[IS_REAL & ~IS_ANSWER])


def test_an_encoders_mask_drops_no_target(batch, read_npz):
    ids, logits, losses = batch
    of_sources = IS_REAL[::-1]
    with pytest.raises(AmbiguousInputError, match="encoder"):
        read_npz(labels=ids, logits=logits, attention_mask=of_sources)
    for targets in (
        {"labels": np.where(IS_REAL, ids, -100)},
        {"labels": ids, "decoder_attention_mask": IS_REAL},
    ):
        run = read_npz(logits=logits, attention_mask=of_sources, **targets)
        assert run.losses == pytest.approx(losses[IS_REAL])


def test_a_first_token_after_left_padding_may_be_masked(batch):
    ids, _, losses = (array[:, ::-1] for array in batch)
    has_context = np.pad(IS_REAL[:, ::-1][:, :-1], ((0, 0), (1, 0)))
    run = dx.read(as_table(ids, losses, attention_mask=has_context))
    assert run.losses == pytest.approx(losses[has_context])


@pytest.mark.parametrize("name", ["mask", "padding_mask", "is_padding"])
def test_a_mask_that_may_run_either_way_is_asked_about(batch, read_npz, name):
    _, _, losses = batch
    with pytest.raises(AmbiguousInputError) as asked:
        read_npz(nll=losses, **{name: IS_REAL})
    assert (asked.value.option, list(asked.value.choices)) == ("mask", [name, "none"])
    for options, mask in (({"mask": name}, IS_REAL), ({"where": f"{name}=0"}, ~IS_REAL)):
        run = read_npz(options, nll=losses, **{name: mask})
        assert run.losses == pytest.approx(losses[IS_REAL])


def test_a_mask_is_taken_for_neither_labels_nor_scores(batch, read_npz):
    ids, logits, losses = batch
    with pytest.raises(dx.InputError, match="No column holds labels"):
        read_npz(logits=logits, input_ids=ids, attention_mask=IS_REAL.astype(int))
    run = read_npz(token_losses=losses[:, 1:], input_ids=ids, loss_mask=IS_ANSWER.astype(float))
    assert run.losses == pytest.approx(losses[IS_ANSWER])


def test_a_feature_called_mask_leaves_out_nothing():
    table = pd.DataFrame({"label": [0, 1, 1], "p_1": [0.2, 0.7, 0.6], "mask": [0, 1, 0]})
    assert len(dx.read(table)) == 3


def test_masks_that_cannot_be_used_are_refused(batch):
    ids, _, losses = batch
    table = as_table(ids, losses, assistant_masks=np.zeros_like(ids))
    with pytest.raises(dx.InputError, match="'assistant_masks' is 0 throughout"):
        dx.read(table)
    with pytest.raises(dx.InputError, match="'document' is no mask"):
        dx.read(table, mask="document")
