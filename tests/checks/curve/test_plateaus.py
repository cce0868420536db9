"""The height at which a loss stays names the cause."""

import numpy as np
import pytest

from tests.checks.curve.made import (
    STEPS,
    batches,
    by_epoch,
    by_step,
    check,
    falling,
    levels,
    notes,
    problems,
)

COUNTS = [700, 200, 100]
PRIOR = 0.801819  # -(0.7 ln 0.7 + 0.2 ln 0.2 + 0.1 ln 0.1)


def on_floor(floor, start):
    """Batches that come close to a floor, and never go below it."""
    return floor + batches(falling(start - floor, 0.015), spread=0.8).clip(max=start - floor)


HEALTHY = falling(2.0, 0.1, pace=4, steps=25)


@pytest.mark.parametrize("classes", [10, None])
@pytest.mark.parametrize(
    ("train", "validation"),
    [
        (HEALTHY, 400 * HEALTHY),  # summed over the rows
        (HEALTHY, 13 * (HEALTHY + 0.2)),  # summed over the batches
        (HEALTHY / 32, HEALTHY),  # divided by the rows, and not by the batches
        (HEALTHY.cumsum(), HEALTHY),  # never reset
        (HEALTHY, HEALTHY / 50),  # the validation loss is divided by the rows
    ],
)
def test_losses_that_are_not_averaged_alike(train, validation, classes):
    assert problems(check(by_epoch(train, validation), classes)) == {"unlike-scales"}


@pytest.mark.parametrize("classes", [10, None])
def test_a_summed_training_loss_is_no_leak(classes):
    found = problems(check(by_epoch(24 * HEALTHY, HEALTHY), classes))
    assert found == {"unlike-scales", "high-start"}
    stuck = by_epoch(np.full(25, 1200 * 2.32), np.full(25, 2.317))
    assert problems(check(stuck, classes)) & {"too-easy", "not-learning"} == {"not-learning"}


def test_a_low_flat_training_loss_hides_no_guess_in_validation():
    assert problems(check(by_epoch(np.full(25, 2.32 / 50), np.full(25, 2.317)))) == {"not-learning"}


@pytest.mark.parametrize(
    ("train", "validation"),
    [
        (HEALTHY / 8, np.append(2.3, HEALTHY[1:] / 8)),  # it is validated before each epoch
        (HEALTHY, np.append([30, 20], HEALTHY[2:])),  # batch norm's statistics lag at first
        (HEALTHY / 40, np.full(25, 0.5)),  # training goes on from a model that knows its rows
        (HEALTHY, HEALTHY + 0.8),  # they start alike, and then it learns its rows by heart
        (HEALTHY / 4 + 0.8, HEALTHY / 40 + 0.06),  # a pretrained model, under mixup
        (np.append(30, HEALTHY[1:]), HEALTHY),  # a high start is worked off
        (0.4 * 0.1 ** np.arange(25), 0.01 * 0.02 ** np.arange(25)),  # a leak, under dropout
    ],
)
def test_a_wide_gap_may_be_real(train, validation):
    assert "unlike-scales" not in problems(check(by_epoch(train, validation)))


def test_a_validation_loss_above_a_guess_is_no_pass_though_it_falls():
    levelled = check(by_epoch(HEALTHY, 3.5 + HEALTHY / 2))
    assert problems(levelled) == {"not-learning"}
    on_its_way = check(by_epoch(HEALTHY, np.linspace(3.2, 2.4, 25)))
    assert (problems(on_its_way), on_its_way.tone) == (set(), "note")


def test_a_high_start_excuses_a_loss_above_a_guess_only_while_it_falls():
    assert problems(check(by_epoch(np.append(20, np.full(24, 2.5))))) == {
        "high-start",
        "not-learning",
    }
    assert problems(check(by_epoch(np.linspace(20, 4, 25)))) == {"high-start"}


def dead():
    trend = falling(np.log(3), PRIOR, pace=15)
    return by_step(batches(trend, spread=0.1), trend)


def frozen():
    level = np.full(STEPS, 2.31)
    return by_step(batches(level, spread=0.01), level)


def test_frozen_weights_are_named_with_or_without_the_classes():
    assert problems(check(frozen())) == {"not-learning"}
    assert check(frozen()).verdict == "fail"
    assert problems(check(frozen(), None)) == {"not-learning"}
    assert check(frozen(), None).verdict == "warn"


def test_a_frozen_network_with_a_lucky_start_has_not_learned_the_prior():
    assert problems(check(by_epoch([0.665] * 8, [0.66] * 8), [630, 370])) == {"not-learning"}


def test_a_plateau_at_the_prior_is_named_and_drawn():
    result = check(dead(), COUNTS)
    assert problems(result) == {"stuck-at-prior"}
    assert levels(result) == pytest.approx({"ln K": 1.098612, "class prior": PRIOR}, abs=1e-6)


def test_without_counts_that_plateau_is_no_green_pass():
    result = check(dead(), 3)
    assert (result.verdict, result.tone) == ("pass", "note")
    assert "prior-unknown" in notes(result)


def test_a_weak_model_that_ends_just_under_the_prior_passes():
    trend = falling(np.log(3), 0.97 * PRIOR)
    assert check(by_step(batches(trend, spread=0.05), trend), COUNTS).verdict == "pass"


def test_dropout_that_holds_the_training_loss_at_the_prior_is_not_accused():
    train = [1.0, 0.9, 0.85, 0.83, 0.82, 0.82]
    validation = [0.9, 0.82, 0.79, 0.78, 0.775, 0.77]
    result = check(by_epoch(train, validation), COUNTS)
    assert (result.tone, notes(result)) == ("note", {"near-guess"})


def test_a_loss_under_class_weights_is_not_accused_of_missing_the_prior():
    trend = falling(0.693, 0.42)
    assert check(by_step(batches(trend), trend), [980, 20]).tone == "note"


def test_a_run_that_leaves_its_plateau_late_has_learned():
    trend = np.append(np.full(400, 2.3), falling(2.3, 0.1, 30, 100))
    assert notes(check(by_step(batches(trend, spread=0.01)))) == {"still-falling"}


@pytest.mark.parametrize(("classes", "floor"), [(2, 0.313262), (4, 0.743668), (10, 1.461150)])
@pytest.mark.parametrize("decimals", [2, 6])
def test_the_floor_of_a_second_softmax(classes, floor, decimals):
    result = check(by_step(on_floor(floor, np.log(classes)).round(decimals)), classes)
    assert problems(result) == {"softmax-twice"}
    assert levels(result)["softmax twice"] == pytest.approx(floor, abs=1e-6)


def test_one_loss_below_that_floor_rules_it_out():
    losses = on_floor(1.46115, 2.3)
    assert not problems(check(by_step(losses, np.full(STEPS, 1.44))))
    losses[700] = 1.44
    assert not problems(check(by_step(losses)))


def test_a_loss_somewhat_above_that_floor_leaves_it_open():
    result = check(by_epoch(falling(2.2, 1.65, 3, 20)), [100] * 10)
    assert (result.tone, notes(result)) == ("note", {"near-softmax-floor"})


def test_a_second_softmax_in_validation_alone():
    result = check(by_epoch(falling(1.2, 0.02, 2, 20), falling(1.1, 0.78, 1, 20)), 4)
    assert problems(result) == {"softmax-twice"}
    assert result.marks[0].series == "validation"


def test_the_floor_of_a_second_sigmoid():
    floor = 0.503204  # the mean of ln 2 and ln(1 + 1/e)
    result = check(by_step(batches(falling(0.72, floor + 0.002), spread=0.02)), 2)
    assert problems(result) == {"sigmoid-twice"}
    assert levels(result)["sigmoid twice"] == pytest.approx(floor, abs=1e-6)


def test_the_floor_of_label_smoothing_is_a_note():
    floor = 0.500288  # -(0.91 ln 0.91 + 9 * 0.01 ln 0.01)
    result = check(by_step(on_floor(floor, 2.3)))
    assert (result.tone, notes(result)) == ("pass", {"label-smoothing"})
    assert levels(result)["smoothing 0.1"] == pytest.approx(floor, abs=1e-6)


def test_a_smoothing_floor_does_not_excuse_a_loss_that_stops_at_the_prior():
    # The prior of these counts is 0.2003, and the floor of smoothing by 0.1 is 0.1985.
    curve = by_epoch(falling(0.5, 0.2005, 1, 15), falling(0.4, 0.21, 1, 15))
    assert problems(check(curve, [9494, 506])) == {"stuck-at-prior"}


def test_a_language_model_is_not_put_on_a_floor_that_is_far_below_it():
    losses = batches(falling(10.9, 3.0), spread=0.01)
    assert "label-smoothing" not in notes(check(by_step(losses), 50257))


@pytest.mark.parametrize("classes", [32000, None])
def test_a_flat_and_noisy_fine_tune_cannot_be_told(classes):
    result = check(by_step(batches(np.full(300, 1.9))), classes)
    assert (result.verdict, result.tone) == ("pass", "note")
    assert "flat-curve" in notes(result)


def test_memorised_random_labels_are_no_pass():
    slight = check(by_epoch(np.linspace(2.31, 2.16, 30), np.linspace(2.31, 2.35, 30)))
    assert (slight.tone, "near-guess" in notes(slight)) == ("note", True)
    train = np.linspace(2.31, 1.8, 30)
    result = check(by_epoch(train, np.linspace(2.31, 2.35, 30)))
    assert problems(result) == {"not-learning"}
    assert result.headline == "The validation loss never beats a guess."
    assert not problems(check(by_epoch(train, np.linspace(2.31, 2.2, 30))))


def test_a_validation_loss_above_an_uneven_prior_leaves_doubt():
    result = check(by_epoch(np.linspace(0.9, 0.6, 30), np.linspace(0.83, 0.835, 30)), COUNTS)
    assert (result.tone, notes(result)) == ("note", {"near-guess"})


def test_a_floor_that_smoothing_shares_names_both():
    """With two classes, a second softmax allows 0.313, and a smoothing of 0.2 allows 0.325."""
    result = check(by_epoch(falling(0.69, 0.328, pace=2, steps=25)), 2)
    assert (result.verdict, problems(result)) == ("warn", {"softmax-twice"})
    assert "Label smoothing of 0.2" in result.findings[0].message


def test_a_second_softmax_is_named_for_a_model_with_one_error_in_eight():
    result = check(by_epoch(falling(2.3, 1.461 + 1 / 8, pace=3, steps=25)))
    assert problems(result) == {"softmax-twice"}


def test_a_training_loss_on_the_prior_is_no_fault_if_validation_beats_it():
    train = falling(0.69, 0.325, pace=1, steps=25)  # the prior of 9 to 1 costs 0.325
    assert "stuck-at-prior" in problems(check(by_epoch(train, train), [900, 100]))
    assert not problems(check(by_epoch(train, train - 0.08), [900, 100]))
