import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

import diagnostics as dx
from benchmarks import data
from benchmarks import explain_rates as rates
from tests.helpers import codes, multilabel, pets


def test_a_planted_pair_comes_first_and_alone(random):
    table = data.features(random, 20_000, 8)
    labels, p = data.with_weak_slice(random, table)
    run = dx.Predictions.from_probabilities(labels, p, extra=table)
    result, weak = dx.find_slices(run), (table.region == "north") & (table.age > 65)
    (found,) = result.slices
    assert (found.rule, found.rows) == ("region = north and age > 65", weak.sum())
    assert found.loss == pytest.approx(run.losses[weak].mean())
    assert set(result.rows_of(0).region) == {"north"}


def test_no_slice_is_invented(random):
    assert rates.false_slices(random, 500, 40) <= 0.05


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y %H:%M", "%d %b %Y"])
def test_dates_in_any_spelling(random, spelling):
    days = pd.Series(pd.date_range("2024-01-01", periods=200).repeat(10))
    labels, z = data.binary(random, 2000, 5)
    z[days > "2024-06-01"] *= -1
    run = dx.Predictions.from_logits(labels, z, extra={"day": days.dt.strftime(spelling)})
    assert [found.rule for found in dx.find_slices(run).slices] == ["day > 2024-06-01"]


def test_ids_text_and_restatements_are_no_candidates():
    table = pets(rows=600)
    p = table.filter(like="p_")
    table = table.assign(
        review=[f"text number {i}" for i in range(600)],
        species=table.label.str.upper() + "S",
        guess=p.idxmax(axis=1),
        sureness=100 * p.max(axis=1),
        vague=["01/02/2024", "03/04/2024"] * 300,
    )
    result = dx.find_slices(dx.read(table))
    assert result.searched == ["region", "age", "day"]
    with pytest.raises(dx.InputError, match="day or the month"):
        result.by_column("vague")


def test_loss_by_column_matches_pandas():
    run = dx.read(table := pets())
    result = dx.find_slices(run)
    groups = result.by_column("region").set_index("group")
    assert groups.loss.to_dict() == pytest.approx(
        pd.Series(run.losses).groupby("region = " + table.region).mean().to_dict()
    )
    assert (groups.low < groups.loss).all()
    assert result.by_column("age").rows.sum() == result.by_column("day").rows.sum() == 3000


@pytest.mark.parametrize("classes", [2, 10, 100])
@pytest.mark.parametrize("rate", [0.03, 0.2])
def test_planted_wrong_labels_are_found(random, classes, rate):
    clean, p = data.separated(random, 4000, classes, 4.5)
    labels = data.flipped(random, clean, classes, rate)
    result = dx.find_suspect_labels(dx.Predictions.from_probabilities(labels, p))
    rows = np.array([suspect.row for suspect in result.suspects])
    assert rates.f1(rows, labels != clean) > 0.9
    assert result.estimated_wrong == pytest.approx((labels != clean).sum(), rel=0.1)
    assert np.mean([s.suggested == str(clean[s.row]) for s in result.suspects]) > 0.9


def test_a_clean_run_has_few_suspects(random):
    result = dx.find_suspect_labels(
        dx.Predictions.from_probabilities(*data.separated(random, 4000, 10, 4))
    )
    assert (result.verdict, result.flagged < 20) == ("pass", True)


def test_a_multilabel_suspect_names_its_label():
    table = multilabel()
    table.loc[7, ["label_c", "p_c"]] = 0, 0.999999
    top = dx.find_suspect_labels(dx.read(table), top=1).suspects
    assert [(s.row, s.label, s.suggested) for s in top] == [(7, "not c", "c")]


def test_a_comparison_is_a_paired_t_test_by_id():
    before, after = dx.read(pets(rows=300)), dx.read(pets(rows=300, scale=1.3))
    expected = stats.ttest_rel(after.losses, before.losses)
    result = dx.compare(before, dx.read(pets(rows=300, scale=1.3).sample(frac=1).iloc[:, ::-1]))
    assert (result.paired_by, result.p_value) == ("id 'id'", pytest.approx(expected.pvalue))
    assert result.interval == pytest.approx(tuple(expected.confidence_interval()), rel=1e-4)
    assert result.by_class.part.sum() == pytest.approx(result.difference)
    assert result.calibration_difference == pytest.approx(result.difference, rel=1e-3)
    assert result.changed_rows(1, gained=False).row[0] == np.argmax(after.losses - before.losses)


@pytest.mark.parametrize(
    ("other", "words"),
    [
        (pets(rows=50)[:49], "missing"),
        (pets(rows=50)[:49].drop(columns="id"), "differ in their rows"),
        (pets(1, rows=50), "labels .* differ"),
    ],
)
def test_runs_on_other_rows_are_refused(other, words):
    with pytest.raises(dx.InputError, match=words):
        dx.compare(dx.read(pets(rows=50)), dx.read(other))


def test_equal_runs_win_one_time_in_twenty(random):
    assert 0.025 < rates.false_winners(random, 300, 400) < 0.08


def test_a_leaderboard_of_one_files_models(random):
    labels, z = data.binary(random, 500)
    table = pd.DataFrame(
        {"y": labels, "rounded": expit(z).round(1), "vague": expit(z / 4), "true": expit(z)}
    ).rename(columns={"true": "sharp"})
    table.loc[0, "rounded"] = 1 - labels[0]
    runs = dx.read_all(table)
    assert [entry.run for entry in dx.rank_runs(runs).ranking] == ["sharp", "vague", "rounded"]
    result = dx.compare(runs[1], runs[0])
    assert (result.difference, result.winner, codes(result)) == (
        np.inf,
        "vague",
        ["worse", "infinite-loss"],
    )


def test_one_infinite_row_does_not_excuse_a_far_worse_run(random):
    labels, z = data.binary(random, 2000)
    good = np.append(1 - labels[0], expit(z[1:]))
    baseline, awful = (dx.Predictions.from_probabilities(labels, p) for p in (good, expit(-z)))
    assert dx.compare(baseline, awful).winner is None
    assert dx.check_gates(awful, no_worse_than=baseline).verdict == "fail"


def test_many_levels_keep_every_row_and_the_worst_group(random):
    labels, z = data.binary(random, 4000, 4)
    shops = random.integers(300, size=4000)
    z[shops == 7] *= -1
    run = dx.Predictions.from_logits(labels, z, extra={"shop_id": shops})
    groups = dx.find_slices(run).by_column("shop_id")
    assert (groups.rows.sum(), groups.group.iloc[0]) == (4000, "shop_id = 7")


def test_noise_in_one_label_is_not_spread_over_the_others(random):
    table = multilabel(rows=4000)
    table["label_b"] ^= np.arange(4000) % 20 == 0
    result = dx.find_suspect_labels(dx.read(table))
    assert result.estimated_wrong == pytest.approx(200, rel=0.4)
    assert result.swaps[0].label in ("b", "not b")


def test_a_model_that_says_only_0_or_1_is_listed_among_the_others():
    table = pd.DataFrame({"y": [1, 0], "a": [0.6, 0.3], "b": [1.0, 0.0], "c": [0.7, 0.2]})
    assert [run.origin.name for run in dx.read_all(table)] == ["a", "b", "c"]
