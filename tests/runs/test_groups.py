"""Rows that belong together: how they are found, and what that does to intervals and folds."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, KFold

import diagnostics as dx
from benchmarks import data
from diagnostics.maths.inference import Mean
from tests.helpers import visits

ROWS = 600


def run_with(random, **columns):
    labels, logits = data.binary(random, ROWS)
    return dx.Predictions.from_logits(labels, logits, extra=columns)


def repeated(count):
    return np.arange(ROWS) % count


@pytest.mark.parametrize(
    "name",
    [
        "patient_id",
        "Subject",
        "customerID",
        "userid",
        "store id",
        "doc_no",
        "group",
        "MRN",
        "USUBJID",
        "patient_nbr",
    ],
)
def test_ids_that_repeat_are_groups(random, name):
    result = dx.check_loss(run_with(random, **{name: repeated(40)}))
    assert result.groups == 40
    assert f"grouped by '{name}'" in result.reading


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("id", np.arange(ROWS)),
        ("id", np.where(np.arange(ROWS) < 100, np.nan, np.arange(ROWS))),
        ("region_id", repeated(4)),
        ("age_group", repeated(12)),
        ("body_mass_index", repeated(40)),
        ("patient_age", repeated(40)),
        ("token_id", repeated(40)),
        ("fold_id", repeated(10)),
        ("user", repeated(40) / 7),
    ],
)
def test_other_columns_are_not(random, name, values):
    assert dx.check_loss(run_with(random, **{name: values})).groups is None


def test_an_id_that_is_the_class_is_no_group(random):
    labels, logits = data.calibrated(random, ROWS, 12)
    run = dx.Predictions.from_logits(labels, logits, extra={"speaker_id": 100 + labels})
    assert run.census.groups is None


def test_the_largest_groups_that_are_enough_are_taken(random):
    run = run_with(random, visit_id=repeated(200), site_id=repeated(10), patient_id=repeated(50))
    assert run.origin.group == "patient_id"
    assert "not by 'visit_id', 'site_id'" in run.origin.reading


def test_a_row_without_an_id_stands_alone(random):
    ids = pd.Series(repeated(20).astype(str)).mask(np.arange(ROWS) < 7)
    assert run_with(random, patient=ids).census.groups == 27


@pytest.mark.parametrize(
    ("group", "count"), [(None, 6), ("none", None), (list("aabbcc"), 3), (np.arange(30) % 2, 2)]
)
def test_sequences_are_groups_unless_told_otherwise(random, group, count):
    labels = random.integers(4, size=(6, 5))
    run = dx.Predictions.from_logits(labels, random.normal(size=(6, 5, 4)), group=group)
    assert run.census.groups == count


@pytest.mark.parametrize(("group", "said"), [("ward", "no columns"), ([1, 2], "2 groups for 3")])
def test_groups_that_do_not_fit_are_refused(group, said):
    with pytest.raises(dx.InputError, match=said):
        dx.Predictions.from_probabilities([0, 1, 1], [0.2, 0.6, 0.7], group=group)


def test_the_interval_is_that_of_the_groups_means(random):
    run = run_with(random, patient_id=repeated(30))
    means = pd.Series(run.losses).groupby(repeated(30)).mean()
    half_width = stats.t.ppf(0.975, 29) * means.sem()
    expected = means.mean() * np.exp(np.array([-1, 1]) * half_width / means.mean())
    assert dx.check_loss(run).interval == pytest.approx(tuple(expected))


def test_the_interval_covers_the_true_loss_of_patients():
    true_loss = 0.4620  # of a calibrated logit that is N(0, 2), by quadrature
    misses = 0
    for seed in range(200):
        low, high = dx.check_loss(dx.read(visits(seed, patients=60))).interval
        misses += not low < true_loss < high
    assert misses <= 18


def test_a_comparison_takes_the_groups_of_either_run(random):
    table = visits(0)
    patient_noise = random.normal(0, 0.4, len(table))[table.patient_id]
    grouped = dx.read(table)
    plain = dx.Predictions.from_logits(table.label, table.logit + patient_noise)
    one_way = dx.compare(grouped, plain)
    assert one_way.groups == 120
    assert dx.compare(plain, grouped).p_value == pytest.approx(one_way.p_value)
    as_independent = dx.compare(dx.read(table, group="none"), plain)
    assert np.ptp(one_way.interval) > 3 * np.ptp(as_independent.interval)


@pytest.fixture
def memorable(random):
    """Copies of 60 patients with random labels: only a leak can predict them."""
    patient = np.repeat(np.arange(60), 8)
    features = pd.DataFrame(random.normal(size=(60, 40))[patient]).add_prefix("x")
    return features.assign(patient=patient), random.integers(2, size=60)[patient]


def test_a_stock_fit_keeps_groups_whole(memorable):
    features, labels = memorable
    table = features.assign(label=labels)
    assert dx.check_loss(dx.read(table, fit="logistic")).loss > 0.69
    assert dx.check_loss(dx.read(table, fit="logistic", group="none")).loss < 0.2


def test_too_few_groups_for_the_folds_are_refused(memorable):
    features, labels = memorable
    table = features.assign(label=labels, ward=features.patient % 3)
    with pytest.raises(dx.InputError, match="3 groups, too few to fill 5 folds"):
        dx.read(table, fit="logistic", group="ward")


@pytest.mark.parametrize("cv", [5, GroupKFold(3)])
def test_cross_validation_finds_the_groups(memorable, cv):
    run = dx.Predictions.from_estimator(LogisticRegression(max_iter=500), *memorable, cv=cv)
    assert run.census.groups == 60
    assert "grouped by 'patient'" in run.origin.reading
    assert dx.check_loss(run).loss > 0.69


def test_a_splitter_that_parts_groups_is_pointed_out(memorable):
    features, labels = memorable
    run = dx.Predictions.from_estimator(
        LogisticRegression(max_iter=500),
        features.to_numpy(),
        labels,
        cv=KFold(3, shuffle=True, random_state=0),
        groups=features.patient.to_numpy(),
    )
    assert run.census.groups == 60
    assert "both sides of a split" in run.origin.reading


def lopsided(random, rows):
    """One country has 80% of the rows, and 39 share the others."""
    return random.choice(40, rows, p=[0.8, *[0.2 / 39] * 39])


def test_one_huge_group_hides_no_gross_fault(random):
    labels, logits = data.binary(random, 20_000)
    extra = {"country_id": lopsided(random, 20_000)}
    good = dx.Predictions.from_logits(labels, logits, extra=extra, name="good")
    shuffled = dx.Predictions.from_logits(labels, random.permutation(logits), extra=extra)
    assert np.ptp(dx.check_loss(good).interval) < 0.1
    assert dx.compare(good, shuffled).winner == "good"
    assert dx.check_loss(shuffled).findings[0].code == "rows-misaligned"


@pytest.mark.parametrize("between_groups", [0, 0.5])
def test_the_interval_covers_beside_one_huge_group(random, between_groups):
    misses = 0
    for _ in range(300):
        groups = lopsided(random, 4000)
        values = random.normal(size=4000) + random.normal(0, between_groups, 40)[groups]
        low, high = Mean.of(values, np.ones(4000), groups).interval
        misses += not low < 0 < high
    assert 5 <= misses <= 27
