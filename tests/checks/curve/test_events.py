"""Faults that show at a step: the start, a rise, a spike, a leak and a repeating order."""

import numpy as np
import pytest

from tests.checks.curve.made import (
    EPOCH,
    STEPS,
    batches,
    by_epoch,
    by_step,
    check,
    falling,
    marked,
    notes,
    problems,
)


def test_a_high_start_is_marked_at_the_first_step():
    result = check(by_step(batches(falling(start=9, pace=30))))
    assert problems(result) == {"high-start"}
    assert marked(result, "high-start") == [1]


def test_a_random_language_model_starts_a_little_above_ln_k():
    assert not problems(check(by_step(falling(10.98, 3.3)), 50257))


def test_a_resumed_log_has_no_start_to_judge():
    vanished = by_step(batches(np.full(300, 0.002)), first=5000)
    assert check(vanished).tone == "note"


@pytest.mark.parametrize("lost", [np.nan, np.inf])
def test_a_loss_that_stays_not_finite_has_diverged(lost):
    losses = batches(falling())
    losses[800:] = lost
    result = check(by_step(losses))
    assert problems(result) == {"diverged"}
    assert marked(result, "diverged") == [801]


def test_a_skipped_step_is_a_note():
    losses = batches(falling())
    losses[500] = np.nan
    result = check(by_step(losses))
    assert result.verdict == "pass"
    assert marked(result, "not-finite") == [501]


@pytest.mark.parametrize("ending", [np.geomspace(0.3, 1e30, 400), np.full(400, 2.303)])
@pytest.mark.parametrize("classes", [10, None])
def test_a_blow_up_or_a_collapse_is_not_taken_for_overfitting(ending, classes):
    trend = np.append(falling(steps=800), ending)
    assert problems(check(by_step(batches(trend), trend), classes)) == {"diverged"}


def test_overfitting_gives_the_best_step():
    validation = falling(end=0.6) + np.maximum(np.arange(STEPS) - 599, 0) / 1000
    result = check(by_step(batches(falling(end=0.05, pace=200)), validation))
    assert problems(result) == {"overfitting"}
    assert marked(result, "overfitting") == [result.best_step] == [600]
    assert result.best_loss == validation[599]


def test_three_epochs_can_show_overfitting():
    result = check(by_epoch([0.5, 0.3, 0.1], [0.4, 0.5, 0.62]), 2)
    assert (problems(result), result.best_step) == ({"overfitting"}, 1)


def test_a_validation_loss_alone_names_both_causes_of_its_rise():
    (finding,) = check(by_epoch(None, [0.68, 0.6, 0.62, 0.7, 0.8, 0.9, 1.0]), 2).findings
    assert finding.code == "overfitting"
    assert "unstable" in finding.message


def test_a_slight_rise_is_a_note():
    validation = [0.5, 0.3, 0.2, 0.205, 0.21, 0.215, 0.22, 0.225]
    result = check(by_epoch(falling(0.9, 0.05, 2, 8), validation))
    assert (result.verdict, marked(result, "past-best")) == ("pass", [3])


@pytest.mark.parametrize("jump", [[6], [3, 2.5, 2, 1.5, 1], [1.0] * 12])
def test_a_spike_is_marked_where_it_is(jump):
    losses = batches(falling())
    losses[690 : 690 + len(jump)] += jump
    result = check(by_step(losses))
    assert problems(result) == {"spike"}
    (step,) = marked(result, "spike")
    assert 690 < step <= 690 + len(jump)


def test_each_of_several_spikes_is_marked():
    losses = batches(falling())
    losses[[499, 699, 899]] = 8
    assert marked(check(by_step(losses)), "spike") == [500, 700, 900]


def test_a_spike_in_the_means_of_epochs():
    result = check(by_epoch([1.2, 0.7, 0.5, 0.4, 0.35, 0.3, 1.9, 0.4, 0.3, 0.27, 0.25, 0.24]))
    assert (problems(result), marked(result, "spike")) == ({"spike"}, [7])


def test_an_epochs_short_last_batch_is_no_spike_but_the_same_loss_elsewhere_is():
    def with_hard_batch(position):
        losses = batches(falling())
        losses[position] = 2.5
        return problems(check(by_step(losses, falling())))

    assert with_hard_batch(12 * EPOCH - 1) == set()
    assert with_hard_batch(12 * EPOCH - 30) == {"spike"}


def test_short_epochs_do_not_excuse_a_spike_that_lasts():
    losses = batches(falling())
    losses[700:703] += 2
    curve = by_step(losses, epoch_starts=np.arange(1.0, STEPS, 10))
    assert problems(check(curve)) == {"spike"}


def test_nor_does_the_edge_of_a_long_epoch():
    losses = batches(falling())
    losses[600:620] += 2
    curve = by_step(losses, epoch_starts=np.arange(1.0, STEPS, 300))
    assert problems(check(curve)) == {"spike"}


@pytest.mark.parametrize("seed", range(3))
def test_a_long_log_of_single_rows_has_no_spikes(seed):
    margins = np.random.default_rng(seed).normal(falling(0, 5, 3000, 100_000), 2.5)
    assert "spike" not in problems(check(by_step(np.logaddexp(0, -margins)), 2))


@pytest.mark.parametrize("epochs", [105, 135, 150])
def test_warm_restarts_are_healthy_wherever_the_log_ends(epochs):
    cycles = np.arange(epochs) / 50
    train = falling(2.7, 0.02, 3, epochs) + 0.7 * (1 + np.cos(np.pi * (cycles % 1))) * 0.9**cycles
    result = check(by_epoch(train, 0.8 * train + 0.3), 100)
    assert result.verdict == "pass"
    assert "spike" in notes(result)


def test_a_loss_that_vanishes_in_the_first_epoch_is_too_easy():
    trend = falling(end=1e-4, pace=4)
    assert problems(check(by_step(batches(trend), trend))) == {"too-easy"}
    assert problems(check(by_step(batches(trend)))) == {"too-easy"}


@pytest.mark.parametrize(
    "trend", [falling(end=1e-4, pace=100), falling(0.02, 1e-4, 4)], ids=["slow", "pretrained"]
)
def test_other_losses_that_go_to_zero_are_not(trend):
    assert not problems(check(by_step(batches(trend), trend)))


@pytest.mark.parametrize("skips_a_step", [False, True])
@pytest.mark.parametrize("period", [7, EPOCH, 400])
def test_batches_that_repeat_give_their_period(period, skips_a_step):
    hardness = np.resize(batches(np.ones(period), seed=1), STEPS)
    losses = batches(falling() * hardness, spread=0.1)
    if skips_a_step:
        losses[[300, 500, 700, 900]] = np.inf
    result = check(by_step(losses))
    assert problems(result) == {"unshuffled"}
    assert f"every {period} steps" in result.findings[0].message


@pytest.mark.parametrize("decimals", [2, 3, 8])
def test_a_mean_that_starts_anew_each_epoch_is_healthy(decimals):
    sums = batches(falling(), spread=0.5).reshape(-1, EPOCH).cumsum(axis=1)
    running = (sums / np.arange(1, EPOCH + 1)).ravel()
    running[0] = 2.3
    assert not problems(check(by_step(running.round(decimals), falling())))


def test_rounding_a_smooth_curve_makes_no_pattern():
    assert not problems(check(by_step(np.linspace(2.3, 0.2, STEPS).round(2))))


@pytest.mark.parametrize(("swing", "expected"), [(0.6, {"unshuffled"}), (0.05, set())])
@pytest.mark.parametrize("seed", range(3))
def test_a_large_wave_in_every_epoch_is_sorted_rows(swing, expected, seed):
    """The wave is smooth, so the signs of its ups and downs do not repeat."""
    epoch = 200
    trend = falling(end=0.8, pace=60)
    wave = 1 - swing * np.sin(2 * np.pi * np.arange(STEPS) / epoch)
    starts = np.arange(1.0, STEPS, epoch)
    result = check(by_step(batches(trend * wave, seed, spread=0.3), epoch_starts=starts))
    assert problems(result) == expected


@pytest.mark.parametrize("in_training_too", [True, False])
def test_a_spike_of_the_validation_loss_counts_if_the_training_loss_shares_it(in_training_too):
    trend = falling()
    jump = np.zeros(STEPS)
    jump[600:660] = 1
    losses = batches(trend + in_training_too * 0.3 * jump, spread=0.6)
    result = check(by_step(losses, trend + jump))
    assert problems(result) == ({"spike"} if in_training_too else set())
    assert marked(result, "spike") == [660] * in_training_too


def test_a_slow_climb_of_both_losses_back_to_a_guess_is_divergence():
    train = [2.2, 2.1, 2.0, 1.95, 1.9, 1.88, 1.86, 1.85, 1.9, 2.0, 2.15, 2.3]
    result = check(by_epoch(train, np.add(train, 0.02)))
    assert problems(result) == {"diverged"}
    assert marked(result, "diverged") == [8]


def test_a_blow_up_is_marked_where_it_begins_and_not_at_a_late_lucky_batch():
    losses = np.append(falling(steps=800), np.geomspace(1, 1e6, 400))
    losses[1000] = 0.1
    result = check(by_step(losses))
    assert marked(result, "diverged") == [800]
    assert "1,000,000 nats" in result.findings[0].message
