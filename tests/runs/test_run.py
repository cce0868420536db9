"""A run's identity, its row numbers, its memory, and that it never changes."""

import gc
import weakref

import numpy as np
import pandas as pd
import pytest

import diagnostics as dx
from diagnostics import limits
from diagnostics.runs.run import remembered
from tests.helpers import assert_same


def small_run():
    return dx.Predictions.from_probabilities([1, 0], [0.9, 0.2])


def test_no_two_runs_share_an_id_even_after_one_is_gone():
    assert len({small_run().id for _ in range(200)}) == 200


def test_results_are_remembered_by_function_and_arguments():
    calls = []

    @remembered
    def scaled(run, factor):
        calls.append(factor)
        return run.losses.sum() * factor

    @remembered
    def shifted(run, amount):
        return run.losses.sum() + amount

    run = small_run()
    assert [scaled(run, 2), scaled(run, 3), scaled(run, 2), shifted(run, 2)] == pytest.approx(
        [0.657, 0.9855, 0.657, 2.3285], abs=1e-4
    )
    scaled(small_run(), 2)
    assert calls == [2, 3, 2]
    for factor in range(10, 30):
        scaled(run, factor)
    scaled(run, 2)
    assert calls[-1] == 2  # the oldest were forgotten


def test_a_remembered_result_does_not_keep_another_run():
    gap = remembered(lambda run, other: other.losses.sum() - run.losses.sum())
    run, other = small_run(), small_run()
    gap(run, other)
    watched = weakref.ref(other)
    del other
    gc.collect()
    assert watched() is None


def test_rows_keep_their_numbers_through_filters_and_gaps():
    table = pd.DataFrame(
        {
            "split": list("abbbbb"),
            "label": [1, -100, 1, 0, 1, 0],
            "p_1": [0.5, 0.5, np.nan, 0.2, 0.6, 0.9],
            "note": list("uvwxyz"),
        }
    )
    run = dx.read(table, where="split=b")
    assert run.rows.tolist() == [3, 4, 5]
    assert [run.index_of(row) for row in (0, 2, 4, 9)] == [None, None, 1, None]
    assert run.users_columns(np.array([0, 2]))["note"].to_pylist() == ["x", "z"]
    worst = dx.check_loss(run).worst_rows(1)
    assert (worst.row[0], worst.note[0]) == (5, "z")


@pytest.mark.parametrize("contiguous", [True, False])
def test_sequences_keep_their_shape(random, contiguous):
    logits = random.normal(size=(4, 7, 5))[:, :-1]
    logits = np.ascontiguousarray(logits) if contiguous else logits
    labels = random.integers(5, size=(4, 6))
    labels[:, 0] = -100
    logits[2, 3, labels[2, 3]] = -30
    run = dx.Predictions.from_logits(labels, logits)
    worst = dx.check_loss(run).worst_rows(1).row.to_numpy()
    assert run.origin.shape == (4, 6)
    assert np.concatenate(run.coordinates(worst)).tolist() == [2, 3]


def everything(run):
    checks = (dx.check_loss, dx.check_init, dx.check_calibration, dx.find_slices)
    return [check(run).to_dict() for check in checks] + [run.users_columns().to_pydict()]


def test_a_run_does_not_change_when_its_buffers_are_reused(random):
    def arrays():
        extra = pd.DataFrame({"age": random.random(300)})
        return random.integers(4, size=300), random.normal(size=(300, 4)), random.random(300), extra

    def build(labels, logits, weights, extra):
        return dx.Predictions.from_logits(labels, logits, weights=weights, extra=extra)

    buffers = arrays()
    untouched = build(*(buffer.copy() for buffer in buffers))
    run = build(*buffers)
    for buffer, fresh in zip(buffers, arrays(), strict=True):
        getattr(buffer, "iloc", buffer)[:] = fresh
    assert_same(everything(run), everything(untouched))


def test_a_run_does_not_change_with_the_frame_that_was_read():
    table = pd.DataFrame({"label": [1, 0], "p_1": [0.9, 0.2]})
    run = dx.read(table)
    table.loc[:, "p_1"] = 0.5
    assert dx.check_loss(run).brier == pytest.approx((0.1**2 + 0.2**2) / 2)


def test_a_large_buffer_is_not_copied_and_its_reuse_is_refused(random, monkeypatch):
    monkeypatch.setattr(limits, "MAX_COPIED_BYTES", 1000)
    logits = random.normal(size=(3000, 4))
    run = dx.Predictions.from_logits(random.integers(4, size=3000), logits)
    assert np.shares_memory(run.scores.values, logits)
    dx.check_init(run)
    logits[:100] = random.normal(size=(100, 4))  # a short last batch
    with pytest.raises(dx.InputError, match="must not be reused"):
        dx.check_calibration(run)


@pytest.mark.parametrize("weights", [np.broadcast_to(2.0, 200), np.full(200, 2.0)])
def test_equal_weights_change_nothing_however_they_are_stored(random, weights):
    p = random.random(200)
    labels = random.random(200) < p
    weighted = dx.Predictions.from_probabilities(labels, p, weights=weights)
    assert weighted.is_weighted
    assert dx.check_calibration(weighted).brier == pytest.approx(np.mean((p - labels) ** 2))
