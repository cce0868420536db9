"""The result as a whole: its doubts, its invariances, and networks that are really trained."""

import json
from dataclasses import replace
from itertools import count, islice

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import diagnostics as dx
from benchmarks.training import draw_recipe, train
from benchmarks.training_faults import FAULTS, HEALTHY
from benchmarks.training_logs import logs_of
from diagnostics.runs.curve import Series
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


def troubled():
    losses = batches(falling(start=6, end=0.1))
    losses[690:695] += 4
    return by_step(losses, falling(end=0.6) + np.arange(STEPS) / 2000)


def test_a_healthy_run_passes():
    trend = falling(pace=400)
    result = check(by_step(batches(trend), trend))
    assert (result.tone, notes(result)) == ("pass", {"still-falling"})


def test_three_points_are_no_green_pass():
    result = check(by_epoch([2.0, 1.2, 0.9]))
    assert (result.verdict, result.tone, notes(result)) == ("pass", "note", {"too-few-points"})


def test_without_the_classes_it_says_what_was_not_judged():
    result = check(by_step(batches(falling())), None)
    assert (result.tone, result.levels) == ("note", ())
    assert "n_classes" in result.to_dict()["findings"][0]["advice"]


def test_a_negative_loss_is_no_cross_entropy():
    assert problems(check(by_epoch([1, 0.5, 0, -1, -3]))) == {"negative-loss"}


def test_bits_change_the_figures_and_nothing_else():
    nats = check(troubled())
    bits = check(troubled(), unit="bits")
    assert problems(nats) == problems(bits) == {"high-start", "spike", "overfitting"}
    assert bits.marks == nats.marks
    assert bits.best_loss == pytest.approx(nats.best_loss / np.log(2))
    assert levels(bits)["ln K"] == pytest.approx(np.log2(10))


def test_counting_rows_in_place_of_steps_moves_the_marks_along():
    def in_rows(series):
        return Series(series.name, 32 * series.steps, series.losses)

    curve = troubled()
    stretched = replace(curve, train=in_rows(curve.train), validation=in_rows(curve.validation))
    expected = [(mark.code, 32 * mark.step) for mark in check(curve).marks]
    assert [(mark.code, mark.step) for mark in check(stretched).marks] == expected


def test_only_the_shares_of_the_classes_count():
    curve = by_epoch(falling(1.0, 0.802, 1, 12), falling(0.9, 0.8, 1, 12))
    results = [check(curve, counts) for counts in ([7, 2, 1], [1000, 7000, 2000])]
    assert problems(results[0]) == problems(results[1]) == {"stuck-at-prior"}


@pytest.mark.parametrize("classes", [0, 2.5, [5, 0]])
def test_classes_that_make_no_task_are_refused(classes):
    with pytest.raises(dx.InputError):
        check(troubled(), classes)


LOSSES = st.lists(
    st.floats(0, 12) | st.sampled_from([0, -1e-5, 0.6931, 1e300, np.inf, np.nan]),
    min_size=1,
    max_size=40,
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(LOSSES, st.none() | LOSSES, st.sampled_from([None, 2, 10, [90, 10]]), st.booleans())
def test_any_losses_give_strict_json_and_a_marked_remedy_for_each_problem(
    losses, validation, classes, has_steps
):
    curve = by_epoch(losses, validation)
    result = check(replace(curve, step_word="step") if has_steps else curve, classes)
    json.dumps(result.to_dict(), allow_nan=False)
    assert problems(result) <= {mark.code for mark in result.marks}
    assert all(finding.advice for finding in result.findings if finding.is_problem)


def really_trained(fault):
    """Results for short runs in which the fault took effect, with a loss for every batch."""
    for seed in count():
        random = np.random.default_rng(seed)
        recipe = fault.plant(draw_recipe(random), random)
        if not 100 < recipe.epochs * recipe.steps_per_epoch < 500:
            continue
        history = train(recipe, random)
        with np.errstate(all="ignore"):
            if fault.took_effect(recipe, history):
                yield check(logs_of(recipe, history, random)["every batch"], recipe.counts)


def test_really_trained_networks_are_seldom_warned_of():
    verdicts = [result.verdict for result in islice(really_trained(HEALTHY), 12)]
    assert verdicts.count("pass") >= 11


# The other faults seldom take effect, so it takes long to train a few runs that have them.
QUICK = ("high-start", "not-learning", "stuck-at-prior", "diverged", "too-easy", "unshuffled")


@pytest.mark.parametrize(
    "fault", [fault for fault in FAULTS if fault.codes[0] in QUICK], ids=lambda fault: fault.name
)
def test_a_fault_in_really_trained_networks_is_mostly_named(fault):
    named = [problems(result) & set(fault.codes) for result in islice(really_trained(fault), 5)]
    assert sum(map(bool, named)) >= 3


@pytest.mark.parametrize("last_batch", [0.05, 0.55])
def test_one_last_batch_decides_neither_the_headline_nor_a_gate(last_batch):
    curve = by_step([*batches(falling(end=0.35)), last_batch])
    assert "to about 0.3" in check(curve).headline
    assert dx.check_gates(curve, max_loss=0.4).verdict == "pass"
    assert dx.check_gates(curve, max_loss=0.3).verdict == "fail"


def test_overfitting_names_the_loss_at_which_the_chart_ends():
    validation = [1.2, 1.1, *np.linspace(1, 1.9, 38)]
    result = check(by_epoch(np.linspace(1.2, 0.1, 40), validation))
    assert "rises to 1.900" in result.findings[0].message
