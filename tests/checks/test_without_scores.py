"""A run of losses alone, held against the run with scores that they came from."""

import json

import numpy as np
import pandas as pd
import pytest

import diagnostics as dx
from diagnostics.checks.row_tables import all_rows
from diagnostics.views.output.display import section_of
from tests.helpers import assert_same, codes, pets

CLASSES = ["cat", "dog", "bird"]
OF_LOSSES = ("loss", "interval", "infinite_rows", "finite_loss", "clipped_loss", "perplexity")
OF_SCORES = ("accuracy", "auc", "brier", "own_entropy", "uniform_loss", "kl", "class_mapping")
ROWS = 1500
SETTINGS = {
    "plain": {},
    "weighted": {"weights": np.random.default_rng(0).exponential(size=ROWS)},
    "grouped": {"group": np.arange(ROWS) // 10},
}


def twins(scale=1.0, seed=0, labelled=True, rows=ROWS, **options):
    """A run with scores, and one with just its losses."""
    table = pets(seed, rows, scale)
    options["extra"] = table[["region", "age"]]
    p = table[[f"p_{name}" for name in CLASSES]].to_numpy()
    scored = dx.Predictions.from_probabilities(table.label, p, classes=CLASSES, **options)
    labels = table.label if labelled else None
    return scored, dx.Predictions.from_losses(scored.losses, labels, **options)


def bare(*arguments, **options):
    return twins(*arguments, **options)[1]


def figures(result, keys):
    whole = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    return {key: whole[key] for key in keys}


def shown(result):
    """The text of a result, once each of its charts and tables has been built."""
    section = section_of(result)
    texts = [repr(result)]
    for panel in section.some_panels(section.panels):
        for chart in panel.charts:
            chart()
        if panel.table:
            texts.extend(panel.table().frame.columns)
    return " ".join(texts)


@pytest.mark.parametrize("labelled", [True, False])
@pytest.mark.parametrize("setting", SETTINGS)
def test_the_loss_and_its_rows_are_those_of_the_scores(setting, labelled):
    scored, losses = (
        dx.check_loss(run, unit="bits") for run in twins(labelled=labelled, **SETTINGS[setting])
    )
    same = (*OF_LOSSES, "from_grid", "groups", *(("prior_loss", "d2") if labelled else ()))
    assert_same(figures(losses, same), figures(scored, same))
    assert set(figures(losses, OF_SCORES).values()) == {None}
    columns = ["row", "loss", *(["label"] if labelled else []), "region", "age"]
    pd.testing.assert_frame_equal(losses.worst_rows(), scored.worst_rows()[columns])
    assert list(losses.histogram()) == ["low", "high", "rows"]
    assert list(losses.histogram().rows) == list(scored.histogram().rows)
    by_class = scored.by_class.drop(columns="accuracy") if labelled else pd.DataFrame()
    assert_same(losses.by_class.to_dict("records"), by_class.to_dict("records"))
    (download,) = all_rows(losses.run, "bits")
    assert download["loss"].to_pylist() == pytest.approx(scored.run.losses / np.log(2))


@pytest.mark.parametrize("labelled", [True, False])
def test_no_figure_that_needs_scores_is_shown(labelled):
    runs = [bare(scale, labelled=labelled, name=f"epoch {scale}") for scale in (1, 2, 3)]
    others = [bare(seed=seed, rows=300 * seed, labelled=labelled) for seed in (1, 2, 3)]
    results = [
        dx.check_loss(runs[0]),
        dx.diagnose(runs[0]),
        dx.find_slices(runs[0], by="region"),
        dx.compare(*runs[:2]),
        dx.rank_runs(runs),
        dx.compare_checkpoints(runs),
        dx.compare(*others[:2]),
        dx.compare_runs(others),
    ]
    for result in results:
        json.dumps(result.to_dict(), allow_nan=False)
        text = shown(result).replace("n/a", "None")
        for word in ("None", "nan", "ccuracy", "ECE", "uniform", "observed", "Forgotten"):
            assert word not in text


def test_an_infinite_loss_fails_and_a_missing_one_too():
    result = dx.check_loss(dx.Predictions.from_losses([0.5, np.inf, 1.5, np.nan]))
    assert codes(result)[:2] == ["infinite-loss", "missing-scores"]
    assert (result.loss, result.finite_loss, result.rows) == (np.inf, 1.0, 3)
    assert "Every loss is missing" in dx.diagnose(dx.Predictions.from_losses([np.nan])).headline


def test_without_labels_nothing_gets_a_green_pass():
    run = bare(labelled=False)
    for result in (dx.check_loss(run), dx.diagnose(run)):
        assert (result.tone, codes(result)) == ("note", ["no-baseline"])
    assert dx.diagnose(bare(), trained=False).tone == "note"
    with pytest.raises(dx.InputError, match="max_loss"):
        dx.check_gates(run)


@pytest.mark.parametrize(
    ("times_the_prior", "expected"), [(0.8, []), (1.0, ["no-skill"]), (1.3, ["worse-than-prior"])]
)
def test_a_few_classes_are_judged_by_their_frequencies(times_the_prior, expected):
    labels = np.arange(900) % 3
    losses = np.log(3) * times_the_prior + np.resize([-0.2, 0.2], 900)
    assert codes(dx.check_loss(dx.Predictions.from_losses(losses, labels))) == expected


def text_run(tokens, loss, words=50_000, seed=0):
    """Tokens by Zipf's law, whose losses have this mean."""
    random = np.random.default_rng(seed)
    shares = 1 / np.arange(1, words + 1) ** 1.1
    labels = random.choice(words, tokens, p=shares / shares.sum())
    losses = random.gamma(4, size=tokens)
    vocabulary = [f" w{index}" for index in range(words)]
    return dx.Predictions.from_losses(losses * loss / losses.mean(), labels, vocabulary=vocabulary)


@pytest.mark.parametrize("words", [100, 50_000])
@pytest.mark.parametrize("tokens", [50, 500, 5000])
def test_hard_text_is_neither_blamed_nor_passed(tokens, words):
    result = dx.check_loss(text_run(tokens, 7.0, words))
    assert (result.verdict, result.tone) == ("pass", "note")


@pytest.mark.parametrize("loss", [9.0, 10.8])
def test_an_unshifted_or_untrained_language_model_fails(loss):
    (finding,) = dx.check_loss(text_run(3000, loss)).findings
    assert finding.code == "worse-than-prior"
    assert "shifted" in finding.advice
    assert dx.check_loss(text_run(50, loss)).tone != "pass"
    assert dx.check_loss(text_run(3000, 4.0)).tone == "pass"


def test_a_few_high_ids_in_sequences_are_words_and_a_few_low_ones_tags():
    labels = np.arange(2000).reshape(20, 100) % 50
    losses = np.random.default_rng(0).gamma(4, 5.2 / 4, labels.shape)
    assert dx.check_loss(dx.Predictions.from_losses(losses, labels + 9000)).tone == "note"
    assert dx.check_loss(dx.Predictions.from_losses(losses, labels)).tone == "fail"


def test_an_untrained_model_of_characters_fails():
    labels = np.random.default_rng(0).geometric(0.15, 5000).clip(max=25)
    losses = np.log(65) + np.resize([-0.1, 0.1], 5000)
    letters = list("abcdefghijklmnopqrstuvwxyz")
    run = dx.Predictions.from_losses(losses, labels, vocabulary=letters)
    assert codes(dx.check_loss(run)) == ["worse-than-prior"]


@pytest.mark.parametrize(
    "check",
    [
        dx.check_calibration,
        dx.find_suspect_labels,
        dx.check_init,
        lambda run: dx.check_gates(run, calibrated=True),
        lambda run: dx.check_gates(run, init=True, max_loss=9),
        lambda run: dx.compare_checkpoints([run, run]).table(),
    ],
)
def test_what_needs_scores_says_so(check):
    with pytest.raises(dx.InputError, match=r"Only each row's loss is given. Export the logits"):
        check(bare())


@pytest.mark.parametrize("labelled", [True, False])
@pytest.mark.parametrize("setting", SETTINGS)
def test_a_comparison_and_the_gates_are_those_of_the_scores(setting, labelled):
    good, sure = (twins(scale, labelled=labelled, **SETTINGS[setting]) for scale in (1, 3))
    keys = ("verdict", "headline", "findings", "losses", "interval", "p_value", "winner", "groups")
    expected = dx.compare(good[0], sure[0])
    for first, second in ((good[1], sure[1]), (good[0], sure[1]), (good[1], sure[0])):
        result = dx.compare(first, second)
        assert_same(figures(result, keys), figures(expected, keys))
        assert result.calibration_difference is None
        if first.head.has_labels or second.head.has_labels:
            pd.testing.assert_frame_equal(result.by_class, expected.by_class)
    for limit in (0.1, 9):
        gates = [
            dx.check_gates(run, max_loss=limit, no_worse_than=baseline).gates
            for run, baseline in zip(sure, good, strict=True)
        ]
        assert gates[0] == gates[1]


def test_runs_with_and_without_scores_rank_together():
    runs = [bare(3, labelled=False, name="c"), twins(1, name="a")[0], bare(2, name="b")]
    board = dx.rank_runs(runs)
    assert [(entry.run, entry.ece is None) for entry in board.ranking] == [
        ("a", False),
        ("b", True),
        ("c", True),
    ]


def test_other_labels_do_not_pair():
    with pytest.raises(dx.InputError, match=r"labels .* differ"):
        dx.compare(bare(), twins(seed=1)[0], paired=True)


def test_unrelated_losses_without_labels_pair_with_a_warning():
    result = dx.compare(bare(labelled=False), bare(seed=1, labelled=False))
    assert "maybe-other-rows" in codes(result)


def test_the_same_losses_with_rows_lost_are_no_separate_samples():
    run = bare(labelled=False)
    with pytest.raises(dx.InputError, match="match by their loss"):
        dx.compare(run, dx.Predictions.from_losses(run.losses[100:]))


def test_separate_samples_may_have_other_classes():
    first, second = twins(rows=900), twins(seed=1, rows=600)
    keys = ("headline", "losses", "interval", "p_value")
    scored, losses = (dx.compare(*pair) for pair in zip(first, second, strict=True))
    assert_same(figures(losses, keys), figures(scored, keys))
    assert losses.samples[1].same_mix_gap == pytest.approx(scored.samples[1].same_mix_gap)

    labels = ["fish", *np.array(CLASSES)[second[0].labels[1:]]]
    with_a_fish = dx.Predictions.from_losses(second[1].losses, labels)
    assert dx.compare(first[1], with_a_fish).difference == pytest.approx(scored.difference)


def test_a_rise_across_checkpoints_is_measured_but_not_split():
    pairs = [twins(scale, name=f"epoch {place}") for place, scale in enumerate((0.3, 1, 3))]
    scored, losses = (dx.compare_runs(runs) for runs in zip(*pairs, strict=True))
    assert (losses.best, codes(losses)[0]) == ("epoch 1", "loss-rises")
    assert losses.rise.total_interval == pytest.approx(scored.rise.total_interval)
    assert losses.checkpoints[2].percentiles == scored.checkpoints[2].percentiles
    assert {losses.rise.decline, losses.forgotten, losses.checkpoints[0].recalibrated_loss} == {
        None
    }


@pytest.mark.parametrize("labelled", [True, False])
@pytest.mark.parametrize("options", [{}, {"group": np.arange(3000) // 5}])
def test_a_slice_is_hard_and_never_biased(options, labelled):
    scored, losses = twins(labelled=labelled, rows=3000, **options)
    result = dx.find_slices(losses, by="region")
    (found,) = result.slices
    assert (found.kind, found.observed, result.tone) == ("hard", None, "note")
    assert sorted(found.columns) == ["age", "region"]
    by_region = dx.find_slices(scored).by_column("region").iloc[:, :5]
    pd.testing.assert_frame_equal(result.by_column("region"), by_region)


def test_a_column_that_restates_the_loss_makes_no_slice():
    losses = np.random.default_rng(0).exponential(size=1000)
    run = dx.Predictions.from_losses(losses, extra=pd.DataFrame({"x": np.exp(-losses)}))
    assert dx.find_slices(run).passed_over == {"x": "restates the model's error"}


@pytest.mark.parametrize("labelled", [True, False])
def test_a_logged_loss_is_explained_as_far_as_losses_allow(labelled):
    run = bare(labelled=labelled)
    mean = run.losses.mean()
    balanced = pd.Series(run.losses).groupby(bare().labels).mean().mean()
    cases = {
        mean: "logged-matches",
        mean / np.log(2): "loss-in-bits",
        mean / 4: "scaled-loss",
        run.losses.sum(): "summed-loss",
        balanced: "class-weights" if labelled else "logged-unexplained",
        mean * 1.2345: "logged-unexplained",
    }
    for logged, code in cases.items():
        assert codes(dx.check_loss(run, logged=f"{logged:.7g}").logged) == [code]


def test_losses_saved_with_few_decimals_still_match():
    losses = bare().losses
    run = dx.Predictions.from_losses(losses.round(2))
    assert dx.check_loss(run, logged=f"{losses.mean():.7g}").logged.outcome == "matches"


def test_the_report_has_what_losses_show(tmp_path):
    summary = dx.write_report(bare(), tmp_path / "report.html")
    assert list(summary.verdicts) == ["loss", "slices"]
    assert "Worst rows" in (tmp_path / "report.html").read_text()
