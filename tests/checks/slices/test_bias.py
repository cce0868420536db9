"""A biased slice warns, a hard one is a note, and a fault of the whole model is neither."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from scipy.stats import entropy
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

import diagnostics as dx
from benchmarks import slice_runs
from benchmarks.slice_runs import faulty_everywhere, outcomes
from tests.helpers import codes

ROWS = 6000
from_logits = dx.Predictions.from_logits


def biased(run):
    return [found for found in dx.find_slices(run).slices if found.kind == "biased"]


def rules(run):
    return [found.rule for found in biased(run)]


@pytest.fixture
def table(random):
    columns = {
        "sex": random.choice(["f", "m"], ROWS),
        "site": random.choice(list("abcde"), ROWS),
        "age": random.integers(18, 90, ROWS),
    }
    return pd.DataFrame(columns)


def test_two_halves_with_opposite_errors_are_both_found(random, table):
    is_f = (table.sex == "f").to_numpy()
    y = outcomes(random, np.where(is_f, 0.6, -0.6))
    result = dx.find_slices(from_logits(y, np.zeros(ROWS), extra=table))
    found = {each.rule: each for each in result.slices}
    assert codes(result) == ["biased-slice"] * 2
    assert result.verdict == "warn"
    assert found["sex = f"].observed == pytest.approx(y[is_f].mean())
    assert found["sex = m"].predicted == pytest.approx(0.5)


def test_the_half_that_is_right_is_not_blamed(random, table):
    z = random.normal(size=ROWS)
    y = outcomes(random, z + 0.9 * (table.sex == "m").to_numpy())
    assert rules(from_logits(y, z, extra=table)) == ["sex = m"]


def test_a_biased_slice_with_a_low_loss_comes_before_a_hard_one(random, table):
    z = random.normal(-2, 0.5, ROWS) * np.where(table.site == "b", 0.1, 1)
    is_old = (table.age > 70).to_numpy()
    y = outcomes(random, z - 2 * is_old)
    result = dx.find_slices(from_logits(y, z, extra=table))
    first, second = result.slices
    assert (first.rule, first.kind) == ("age > 70", "biased")
    assert (second.rule, second.kind) == ("site = b", "hard")
    assert first.loss < first.others_loss
    assert first.own_entropy == pytest.approx(entropy([expit(z), expit(-z)])[is_old].mean())


def test_harder_rows_are_a_note(random, table):
    z = -6 + 0.07 * table.age.to_numpy() + random.normal(size=ROWS)
    result = dx.find_slices(from_logits(outcomes(random, z), z, extra=table))
    assert result.verdict == "pass"
    assert set(codes(result)) == {"weak-slice"}


@pytest.mark.parametrize("factor", [0.4, 2.5])
def test_a_slice_with_the_wrong_confidence_is_biased(random, table, factor):
    z = random.normal(0, 1.5, ROWS)
    said = z * np.where(table.site == "a", factor, 1)
    (found,) = biased(from_logits(outcomes(random, z), said, extra=table))
    assert (found.rule, found.target) == ("site = a", "top label right")


@pytest.mark.parametrize("classes", [1, 4])
@pytest.mark.parametrize("fault", ["overconfident", "shifted prior"])
def test_a_fault_of_the_whole_model_makes_no_slice_and_hides_none(random, classes, fault):
    x = random.normal(size=(20_000, 4))
    z = (x @ random.normal(0, 0.8, (4, classes))).squeeze()
    shift = 2.5 * (np.arange(classes) == 0)
    said = 3 * z if fault == "overconfident" else z + shift
    extra = pd.DataFrame(x).add_prefix("x").assign(site=random.choice(list("abcde"), 20_000))
    assert rules(from_logits(outcomes(random, z), said, extra=extra)) == []

    planted = z - np.outer(extra.site == "a", shift / 2).squeeze()
    assert rules(from_logits(outcomes(random, planted), said, extra=extra)) == ["site = a"]


@pytest.mark.parametrize("task", ["many classes", "soft", "multilabel", "zeros", "weights"])
def test_the_class_that_is_off_is_named(random, table, task):
    z = random.normal(0, 1.5, (ROWS, 20 if task == "many classes" else 6))
    truth = z.copy()
    truth[table.site == "a", 4] += 1.5
    y = outcomes(random, truth)
    if task == "soft":
        run = from_logits(softmax(truth, axis=1), z, extra=table)
    elif task == "multilabel":
        run = from_logits(random.random(z.shape) < expit(truth), z, extra=table, task=task)
    elif task == "zeros":
        votes = random.multinomial(15, softmax(z, axis=1))
        run = dx.Predictions.from_probabilities(y, votes / 15, extra=table)
    else:
        weights = random.lognormal(size=ROWS) if task == "weights" else None
        run = from_logits(y, z, extra=table, weights=weights)
    (found,) = biased(run)
    assert found.rule == "site = a"
    assert found.target.endswith("'4'")
    assert found.observed > found.predicted


@pytest.mark.parametrize("scale", [1, 40])  # at 40, most probabilities are 0 in float32
def test_float32_logits_give_the_slices_of_float64_ones(random, table, scale):
    z = 2 * random.normal(size=(ROWS, 5))
    lift = np.outer(table.site == "b", [0, 0, 2, 0, 0])
    y = (z + lift + random.gumbel(size=z.shape)).argmax(axis=1)
    given = (scale * z).astype(np.float32)
    single, double = (biased(from_logits(y, given.astype(t), extra=table)) for t in "fd")
    assert [found.rule for found in single] == [found.rule for found in double] == ["site = b"]
    assert np.log(single[0].p_value) == pytest.approx(np.log(double[0].p_value), rel=0.01)


def test_heavy_weights_in_a_slice_are_no_evidence(random, table):
    weights = np.where(table.site == "a", 100, 1) * random.lognormal(0, 1.5, ROWS)
    z = random.normal(size=ROWS)
    assert rules(from_logits(outcomes(random, z), z, extra=table, weights=weights)) == []


def test_a_sure_but_small_gap_is_no_warning(random):
    site = random.choice(list("abc"), 100_000)
    z = random.normal(size=100_000)
    assert (
        rules(from_logits(outcomes(random, z + 0.25 * (site == "a")), z, extra={"s": site})) == []
    )


def test_a_band_is_found_within_a_category(random, table):
    z = random.normal(size=ROWS)
    is_off = (table.sex == "f") & (table.age > 40) & (table.age <= 50)
    y = outcomes(random, z + 3 * is_off.to_numpy())
    assert rules(from_logits(y, z, extra=table)) == ["sex = f and 40 < age ≤ 50"]


@pytest.mark.parametrize(("shops", "has_more"), [(6, False), (7, True)])
def test_the_list_says_when_it_stops_at_its_limit(random, shops, has_more):
    shop = random.integers(30, size=ROWS)
    z = random.normal(size=ROWS)
    y = outcomes(random, z + 2 * (shop < shops))
    result = dx.find_slices(from_logits(y, z, extra={"shop": [f"s{each}" for each in shop]}))
    assert len(result.slices) == 6
    assert result.has_more == ("more-slices" in codes(result)) == has_more
    assert ("at least 6" in result.headline) == has_more


@pytest.mark.parametrize(
    ("model", "truth", "warns"),
    [
        (LogisticRegression(), "linear", False),
        (HistGradientBoostingClassifier(max_iter=40, random_state=0), "interaction", False),
        (LogisticRegression(), "interaction", True),
        (LogisticRegression(), "curve", True),
    ],
)
def test_fitted_models(random, model, truth, warns):
    assert bool(biased(slice_runs.fitted(random, 6000, model, truth))) == warns


@pytest.mark.parametrize("shared", ["outcome", "offset", "slope"])
def test_what_groups_share_makes_no_slice(random, shared):
    assert sum(bool(biased(slice_runs.patients(random, 30, shared))) for _ in range(6)) == 0


def test_an_offset_that_a_dozen_groups_all_have_seldom_passes_for_one_biased_group(random):
    assert sum(bool(biased(slice_runs.patients(random, 12, "offset"))) for _ in range(60)) <= 5


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("stores", [12, 40])
def test_one_biased_group_is_found_if_the_others_share_nothing(stores, seed):
    run = slice_runs.one_biased_store(np.random.default_rng(seed), stores)
    ungrouped = slice_runs.one_biased_store(np.random.default_rng(seed), stores, group="none")
    assert run.census.groups == stores
    assert rules(run) == ["store_id = 3"]
    assert stores == 12 or biased(run)[0].p_value == biased(ungrouped)[0].p_value


def test_a_bias_within_groups_is_found_whatever_they_share(random):
    patient = np.repeat(np.arange(60), 40)
    visit = random.choice(["first", "later"], 2400)
    z = random.normal(size=2400)
    y = outcomes(random, z + random.normal(0, 0.8, 60)[patient] + 1.2 * (visit == "first"))
    run = from_logits(y, z, extra={"visit": visit}, group=patient)
    assert rules(run)[0] == "visit = first"


@pytest.mark.parametrize("column", ["site", "sex"])
def test_a_slice_with_probabilities_all_its_own_is_biased(random, table, column):
    z = random.normal(0, 1.5, ROWS)
    falls_back = table[column].isin(["a", "f"])
    p = np.where(falls_back, 0, expit(z))
    (found,) = biased(dx.Predictions.from_probabilities(outcomes(random, z), p, extra=table))
    assert (found.rows, found.predicted) == (falls_back.sum(), 0)


def test_a_majority_is_named_if_the_minority_is_right(random):
    plan = random.choice(["basic", "premium"], ROWS, p=[0.75, 0.25])
    z = random.normal(size=ROWS)
    y = outcomes(random, z + (plan == "basic"))
    assert rules(from_logits(y, z, extra={"plan": plan})) == ["plan = basic"]
    assert rules(from_logits(y, z - 1, extra={"plan": plan})) == ["plan = premium"]


@pytest.mark.parametrize("gap", [0.5, 5])
def test_a_shifted_prior_is_not_blamed_on_the_rows_with_high_scores(random, table, gap):
    z = random.normal(-5, 0.5, ROWS) + gap * (table.site == "a") + 0.02 * table.age
    z = z.to_numpy()
    assert rules(from_logits(outcomes(random, z - 1), z + 2, extra=table)) == []


def test_a_shifted_class_makes_no_slice_of_the_rows_where_it_leads(random):
    runs = [faulty_everywhere(random, 2000, slope=1, shift=2) for _ in range(60)]
    assert sum(bool(biased(run)) for run in runs) == 0
