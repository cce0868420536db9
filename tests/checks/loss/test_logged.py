"""The answer about a logged loss: its digits, how sure it is, and its place in the result."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn.metrics import log_loss

import diagnostics as dx
from benchmarks import data
from diagnostics import limits
from diagnostics.checks.loss import explain_logged
from diagnostics.inputs.formats import source
from diagnostics.inputs.stream import Stream
from tests.helpers import assert_same, codes

LABELS, LOGITS = data.calibrated(np.random.default_rng(0), 1003, 5, 3)
P = softmax(LOGITS.astype(float), axis=1)
RUN = dx.Predictions.from_logits(LABELS, LOGITS)
RESULT = dx.check_loss(RUN)
LOSS = log_loss(LABELS, P)
TWICE = log_loss(LABELS, softmax(P, axis=1))


def table(p=P):
    return pd.DataFrame(p).add_prefix("p_").assign(label=LABELS)


@pytest.mark.parametrize(
    ("logged", "digits", "outcome"),
    [
        ("0.51", 2, "matches"),
        (" 5.108E-1 ", 4, "matches"),
        (0.5108256237659907, 16, "matches"),
        (np.float32(0.5108256), 7, "matches"),
        (np.array([0.511]), 3, "matches"),
        (0.5100, 2, "matches"),
        ("0.5100", 4, "unexplained"),
        ("0.5109", 4, "unexplained"),
        ("0.5", 1, "unsure"),
    ],
)
def test_a_number_must_agree_to_its_own_digits(logged, digits, outcome):
    run = dx.Predictions.from_logits([1], [np.log(0.6 / 0.4)])  # the loss is -ln 0.6 = 0.510826
    answer = dx.check_loss(run, logged=logged).logged
    assert (answer.digits, answer.outcome) == (digits, outcome)


@pytest.mark.parametrize("logged", ["", "0,539", "loss", "1e999", "snan", [1, 2], True, {}])
def test_what_is_no_number_is_refused(logged):
    with pytest.raises(dx.InputError, match="logged="):
        dx.check_loss(RUN, logged=logged)


def test_a_convention_passes_and_a_fault_fails_apart_from_the_predictions():
    in_bits = dx.check_loss(RUN, logged=LOSS / np.log(2))
    assert (codes(in_bits), in_bits.tone) == (["loss-in-bits"], "pass")
    twice = dx.check_loss(RUN, logged=TWICE)
    assert (codes(twice), twice.verdict, twice.logged.verdict) == (
        ["softmax-twice"],
        "fail",
        "fail",
    )
    assert "The predictions themselves pass" in twice.headline
    assert twice.findings[0].title.startswith("In your code")


def test_scores_that_went_through_two_softmaxes_are_not_blamed_on_the_number():
    result = dx.check_loss(dx.Predictions.from_logits(LABELS, P), logged=TWICE)
    assert codes(result) == ["softmax-twice", "logged-matches"]
    assert (result.verdict, result.logged.verdict) == ("fail", "pass")
    assert "The predictions themselves fail" in result.headline


def test_few_digits_blame_nothing_and_ask_for_more():
    answer = explain_logged(RESULT, f"{TWICE:.1f}")
    assert (answer.outcome, answer.tone) == ("unsure", "note")
    assert {"too-few-digits", "softmax-twice"} <= set(codes(answer))
    assert "six digits" in repr(answer)


def test_variants_with_one_value_are_all_named():
    answer = explain_logged(RESULT, LOSS * 32)
    assert codes(answer) == ["summed-loss", "scaled-loss", "several-fit"]
    assert "digits or more" not in repr(answer)


def test_the_number_of_classes_may_also_be_the_number_of_steps():
    answer = explain_logged(RESULT, LOSS / 5)
    assert "divided by the 5 classes, or the loss divided by 5." in answer.headline
    assert "accumulation" in answer.findings[0].advice
    assert "several-fit" in codes(answer)


@pytest.mark.parametrize("zeros", [0, 20])
def test_a_number_that_is_merely_near_is_seldom_given_a_cause(zeros):
    p = P.copy()
    p[:zeros] = np.eye(5)[(LABELS[:zeros] + 1) % 5]
    result = dx.check_loss(dx.Predictions.from_probabilities(LABELS, p))
    near = log_loss(LABELS, p) * np.linspace(0.97, 1.03, 100)
    answers = [explain_logged(result, f"{value:.3f}") for value in near]
    causes = [each for each in answers if each.outcome == "explained"]
    assert sum(each.fits[0].code != "clipped-loss" for each in causes) <= 1
    assert {each.verdict for each in answers} == {"pass"}


def test_the_stated_chance_is_about_the_share_of_numbers_that_fit():
    answers = [explain_logged(RESULT, f"{value / 100:.2f}") for value in range(150, 450)]
    chances = [answer.chance for answer in answers if answer.fits]
    assert np.mean(chances) == pytest.approx(len(chances) / len(answers), rel=0.6)


@settings(max_examples=25)
@given(st.sampled_from(explain_logged(RESULT, "1").tried), st.integers(2, 12))
def test_a_variant_is_found_again_at_any_number_of_digits(variant, digits):
    answer = explain_logged(RESULT, f"{variant.value:.{digits - 1}e}")
    assert variant in answer.fits or "logged-matches" in codes(answer)


def test_nothing_fits():
    result = dx.check_loss(RUN, logged=LOSS * 1.0317)
    assert (codes(result), result.tone) == (["logged-unexplained"], "note")
    for words in ("3.2% above", "95% interval", "dropout"):
        assert words in repr(result)


def test_rounded_scores_limit_the_digits_that_can_agree():
    once = 0.9 * P + 0.02  # no probability is rounded to 0
    rounded = dx.Predictions.from_probabilities(LABELS, once.round(3))
    answer = dx.check_loss(rounded, logged=log_loss(LABELS, once)).logged
    assert answer.outcome == "matches"
    assert "3 decimals" in answer.headline
    assert "loss-in-bits" in codes(
        dx.check_loss(rounded, logged=log_loss(LABELS, once) / np.log(2))
    )
    assert "logged-unexplained" in codes(
        dx.check_loss(rounded, logged=log_loss(LABELS, once) * 1.03)
    )


@pytest.mark.parametrize(
    ("logged", "code"),
    [
        (LOSS / np.log(2), "logged-matches"),
        (LOSS, "other-unit"),
        (TWICE, "softmax-twice"),
        (TWICE / np.log(2), "softmax-twice"),
    ],
)
def test_in_bits(logged, code):
    assert codes(dx.check_loss(RUN, unit="bits", logged=logged)) == [code]


@pytest.mark.parametrize(
    ("p", "logged", "code"),
    [
        ([0.9, 0.2], "nan", "not-finite"),
        ([0.9, 0.2], "inf", "not-finite"),
        ([0.0, 0.2], "inf", "logged-matches"),
        ([0.0, 0.2], "3.21", "logged-unexplained"),
        ([0.9, 0.2], "−7.654", "negative-loss"),
        ([1.0, 0.0], "0.0000", "logged-matches"),
        ([1.0, 0.0], "0.1234", "logged-unexplained"),
    ],
)
def test_odd_numbers_and_odd_losses(p, logged, code):
    run = dx.Predictions.from_probabilities([1, 0], p)
    assert code in codes(dx.check_loss(run, logged=logged).logged)


def test_a_run_without_a_loss_cannot_be_compared(write):
    run = dx.read(write("label,predicted,confidence\na,a,0.9\nb,c,0.6\nc,b,0.5"))
    assert "cannot be compared" in dx.check_loss(run, logged=0.5391).headline


def test_a_mean_over_patients():
    patients = np.sqrt(np.arange(len(P))).astype(int)
    by_patient = pd.Series(-np.log(P[np.arange(len(P)), LABELS])).groupby(patients).mean()
    run = dx.Predictions.from_logits(LABELS, LOGITS, group=patients)
    assert codes(dx.check_loss(run, logged=by_patient.mean()).logged) == ["mean-of-means"]


@pytest.mark.parametrize("weight", [1, np.linspace(0.5, 1.5, len(P))], ids=["even", "weighted"])
def test_a_stream_gives_the_same_in_one_pass(tmp_path, monkeypatch, weight):
    path = tmp_path / "in.parquet"
    rows = table().assign(sample_weight=weight, patient_id=np.arange(len(P)) // 7)
    rows.to_parquet(path, row_group_size=100)
    whole = dx.check_loss(dx.read(path), logged=TWICE).logged
    monkeypatch.setattr(limits, "STREAM_ABOVE_BYTES", 0)
    monkeypatch.setattr(source, "PIECE_BYTES", 2**12)
    run = dx.read(path)
    assert len(list(run.parts())) > 2
    streamed = dx.check_loss(run, logged=TWICE).logged
    assert_same([vars(each) for each in streamed.tried], [vars(each) for each in whole.tried])
    monkeypatch.delattr(Stream, "_pass")
    in_nats = log_loss(LABELS, P, sample_weight=rows.sample_weight)
    assert codes(dx.check_loss(run, unit="bits", logged=in_nats).logged) == ["other-unit"]


def test_the_command_line_keeps_the_digits_and_finds_the_run(cli):
    runs = [table().assign(split="val"), table(softmax(P * 4, axis=1)).assign(split="train")]
    pd.concat(runs).to_csv("in.csv", index=False)
    _, result = cli("loss", "in.csv", "--where", "split=val", "--logged", "9.870", "--json")
    assert result["logged"]["digits"] == 4
    _, result = cli("loss", "in.csv", "--runs", "split", "--logged", f"{LOSS:.4f}", "--json")
    assert result["headline"].startswith("In 'split = val', your")
    answers = {run["source"]: run["logged"] for run in result["runs"]}
    assert (answers["split = val"]["outcome"], answers["split = train"]) == ("matches", None)
    status, message = cli("loss", "in.csv", "--runs", "split", "--logged", "x")
    assert (status, "--logged" in message) == (2, True)


def test_the_variants_are_not_imported_without_a_number():
    code = "import sys, diagnostics as dx; dx.check_loss; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "diagnostics.checks.loss.check" in modules
    assert "diagnostics.checks.loss.logged" not in modules
