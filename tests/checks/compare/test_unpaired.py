"""Runs of different rows: their gap, and the signs that the rows are the same after all."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

import diagnostics as dx
from benchmarks import data
from tests.helpers import codes, multilabel, pets


def sample(seed, rows, scale=1.0, name="predictions", **options):
    labels, z = data.binary(np.random.default_rng(seed), rows)
    return dx.Predictions.from_logits(labels, scale * z, name=name, **options)


def plain(seed=0, rows=400, **options):
    return pets(seed, rows, **options).drop(columns=["id", "region", "age", "day"])


def compare(first, second, names=("a.csv", "b.csv"), **options):
    return dx.compare(dx.read(first, name=names[0]), dx.read(second, name=names[1]), **options)


def test_the_gap_has_welchs_interval():
    train = sample(0, 2000, name="train")
    test = sample(1, 500, 4, name="test")
    welch = stats.ttest_ind(test.losses, train.losses, equal_var=False)
    result = dx.compare(train, test, unit="bits")
    assert result.difference * np.log(2) == pytest.approx(test.losses.mean() - train.losses.mean())
    low, high = np.array(result.interval) * np.log(2)
    assert low == pytest.approx(welch.confidence_interval().low)
    assert high > welch.confidence_interval().high
    assert result.p_value == pytest.approx(welch.pvalue)
    assert result.headline.startswith("Unpaired, as the rows differ: the loss of 'test' is")
    assert (result.paired_by, result.winner, result.tone) == (None, None, "note")
    assert codes(result) == ["unpaired", "held-out-gap"]
    assert codes(dx.compare(test, train)) == codes(result)
    assert dx.compare(train, train).to_dict().keys() < result.to_dict().keys()


def test_a_long_tail_stretches_the_far_end_of_the_interval():
    labels = np.arange(100) % 2
    sure = 9.0 * (2 * labels - 1)
    train = dx.Predictions.from_logits(labels, sure, name="train")
    test = dx.Predictions.from_logits(labels, np.append(-sure[:5], sure[5:]), name="test")
    mean = test.losses.mean()
    on_log_scale = mean * np.exp(stats.t.ppf(0.975, 99) * stats.sem(test.losses) / mean)
    assert dx.compare(train, test).interval.high == pytest.approx(on_log_scale, abs=0.001)
    assert dx.compare(test, train).interval.low == pytest.approx(-on_log_scale, abs=0.001)


def test_a_small_sample_that_looks_steady_borrows_the_pooled_variance():
    large = sample(0, 2000)
    small = dx.Predictions.from_probabilities([1, 0] * 5, [0.7, 0.31] * 5)
    pooled = stats.ttest_ind(small.losses, large.losses).confidence_interval()
    assert dx.compare(large, small).interval == pytest.approx(pooled, rel=0.01)


def test_copies_in_a_group_and_rows_of_no_weight_add_nothing():
    labels, z = data.binary(np.random.default_rng(3), 80)
    other = sample(1, 300)
    once = dx.compare(dx.Predictions.from_logits(labels, z), other)
    groups = np.repeat(np.arange(80), 6)
    copies = dx.Predictions.from_logits(labels[groups], z[groups], group=groups)
    padded = dx.Predictions.from_logits(
        np.tile(labels, 2), np.append(z, -z), weights=np.repeat([2, 0], 80)
    )
    assert dx.compare(padded, other).interval == pytest.approx(once.interval)
    assert dx.compare(copies, other).interval == pytest.approx(once.interval, abs=0.003)


@pytest.mark.parametrize("rows", [400, 150])
@pytest.mark.parametrize("make", [pets, plain, multilabel])
def test_separate_samples_are_not_paired_by_position_or_by_counted_ids(make, rows):
    result = compare(make(0, 400), make(1, rows))
    assert codes(result) == ["unpaired"]
    assert f"400 and {rows} rows" in result.findings[0].message


@pytest.mark.parametrize("ids", [{}, {"id": range(300)}])
def test_train_and_test_that_are_both_sorted_do_not_pair(random, ids):
    labels = np.repeat([0, 1], 150)
    tables = [pd.DataFrame({"label": labels, "p": random.random(300), **ids}) for _ in range(3)]
    assert codes(compare(*tables[:2], names=("train.csv", "test.csv")))[0] == "unpaired"
    assert compare(*tables[:2]).paired_by is not None
    names = ("test", "train", "val")
    runs = [dx.read(table, name=name) for table, name in zip(tables, names, strict=True)]
    assert dx.compare_runs(runs).sources == ("train", "val", "test")


@pytest.mark.parametrize("ids", [{}, {"id": range(300)}])
def test_sorted_samples_that_only_look_paired_are_doubted(random, ids):
    labels = np.repeat([0, 1], 150)

    def scored(evidence, signal=2):
        p = expit(signal * (labels - 0.5) + evidence)
        return dx.read(pd.DataFrame({"label": labels, "p": p, **ids}))

    one, other, third = random.normal(size=(3, 300))
    assert codes(dx.compare(scored(one), scored(other)))[0] == "maybe-other-rows"
    assert codes(dx.rank_runs([scored(one), scored(other), scored(third)])) == ["maybe-other-rows"]
    for same_rows in (scored(one + other / 2), scored(other / 9, signal=0), scored(0)):
        assert "maybe-other-rows" not in codes(dx.compare(scored(one), same_rows))


DAMAGE = {
    "shuffled": lambda table: table.sample(frac=1, random_state=0),
    "cut short": lambda table: table[:250],
    "thinned": lambda table: table.sample(frac=0.8, random_state=0).sort_index(),
    "shuffled and thinned": lambda table: table.sample(frac=0.97, random_state=0),
    "relabelled": lambda table: table.assign(label=table.label.mask(table.index < 9, "cat")),
    "renamed": lambda table: table.assign(
        label=table.label.map({"cat": "dog", "dog": "bird", "bird": "cat"})
    ),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("ids", [None, range(400), [f"img{n}" for n in range(400)]])
def test_the_same_rows_never_pass_as_separate_samples(damage, ids):
    columns = {} if ids is None else {"id": ids}
    tables = (plain().assign(**columns), DAMAGE[damage](plain(scale=2).assign(**columns)))
    if damage == "shuffled" and ids is not None:
        assert compare(*tables).paired_by == "id"
        return
    with pytest.raises(dx.InputError, match=r"may hold the same rows.*paired=False"):
        compare(*tables)
    asked = compare(*tables, paired=False)
    assert (asked.verdict, codes(asked)[0]) == ("pass", "shared-rows")
    with pytest.raises(dx.InputError):
        dx.check_gates(dx.read(tables[1]), no_worse_than=dx.read(tables[0]))


def test_a_feature_shows_the_same_rows_and_they_are_compared_on_those(random):
    feature = random.normal(size=400)
    first = plain().assign(x=feature)
    second = plain(scale=2).assign(x=feature).sample(frac=0.5, random_state=0)
    change = dx.read(second).losses.mean() - dx.read(first.loc[second.index]).losses.mean()
    message = compare(first, second, paired=False).findings[0].message
    assert "200 match by 'x'" in message
    assert f"second minus first is {change:.3g}" in message


def test_test_rows_that_were_trained_on_are_a_warning():
    table = plain(rows=600).assign(id=[f"img{n}" for n in range(600)])
    leaky = compare(table[:400], table[390:], names=("train", "test"))
    assert "10 match by 'id'" in leaky.findings[0].message
    assert compare(table[:300], table[300:]).verdict == "pass"
    within = compare(table, table[:100], names=("train", "test"))
    assert (within.verdict, codes(within)[0]) == ("warn", "shared-rows")


def test_separate_samples_of_nearly_one_size_are_seldom_refused():
    refused = 0
    for seed in range(20):
        try:
            dx.compare(sample(seed, 400), sample(100 + seed, 370))
        except dx.InputError:
            refused += 1
    assert refused <= 2


@pytest.mark.parametrize(("scale", "is_all_mix"), [(1, True), (-1, False)])
def test_a_gap_that_the_mix_of_classes_explains(random, scale, is_all_mix):
    def split(name, rows, share, scale):
        labels = (random.random(rows) < share).astype(int)
        z = random.normal(2 * labels - 3, 1)
        return dx.Predictions.from_probabilities(labels, expit(scale * z), name=name)

    train = split("train", 4000, 0.1, 1)
    test = split("test", 1000, 0.4, scale)
    result = dx.compare(train, test)
    titles = [finding.title for finding in result.findings]
    assert ("The mix of classes explains the gap" in titles) == is_all_mix
    assert ("held-out-gap" in codes(result)) != is_all_mix
    by_class = pd.Series(train.losses).groupby(train.labels).mean()
    expected = test.losses.mean() - by_class[test.labels].mean()
    assert result.samples[1].same_mix_gap == pytest.approx(expected)


def test_infinite_and_missing_scores_are_said():
    other = dx.Predictions.from_probabilities([1, 1, 0, 0], [0, 0.5, 0.4, np.nan])
    result = dx.compare(sample(0, 50), other)
    assert result.difference == np.inf
    assert np.isfinite(result.interval).all()
    assert codes(result)[:2] == ["missing-scores", "infinite-loss"]
    assert "clipped" in result.headline


def test_one_row_has_no_interval():
    assert "too few rows" in repr(dx.compare(sample(0, 50), sample(1, 1)))


@pytest.mark.parametrize("other", [plain(1, 90, classes=("cat", "dog", "fish")), multilabel()])
def test_other_classes_are_refused(other):
    with pytest.raises(dx.InputError, match="Compare runs of one task"):
        compare(plain(), other)


def test_classes_in_another_order_change_nothing():
    second = plain(1, 200)
    assert compare(plain(), second.iloc[:, ::-1]).samples == compare(plain(), second).samples


@pytest.mark.parametrize("sizes", [(500, 150, 200), (150, 500, 200), (200, 150, 500)])
def test_splits_that_each_number_their_own_rows_raise_no_question(tmp_path, sizes):
    splits = zip(("train", "val", "test"), sizes, strict=True)
    table = pd.concat(plain(rows, rows).assign(split=split) for split, rows in splits)
    table.to_csv(tmp_path / "splits.csv")  # with pandas's index, which restarts in each split
    assert "unpaired" in codes(dx.compare_runs(dx.read_all(tmp_path / "splits.csv")))
