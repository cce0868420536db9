import numpy as np
import pytest
from scipy import stats

from diagnostics.maths import noise
from diagnostics.maths.inference import Mean
from diagnostics.maths.sums import merged


@pytest.mark.parametrize("rows", [3, 30, 101, 5000])
def test_an_unweighted_mean_has_students_interval_and_test(random, rows):
    values = random.normal(0.1, 1, rows)
    mean = Mean.of(values, np.ones(rows))
    reference = stats.ttest_1samp(values, 0)
    assert mean.interval == pytest.approx(tuple(reference.confidence_interval()), abs=1e-5)
    assert mean.p_value == pytest.approx(reference.pvalue)


@pytest.mark.parametrize("dtype", [bool, np.float32, np.float64])
@pytest.mark.parametrize("grouped", [False, True])
def test_no_weights_are_weights_of_one(random, dtype, grouped):
    groups = random.integers(40, size=500)
    values = (groups % 3 * random.random(500)).astype(dtype)
    means = [Mean.of(values, own, groups if grouped else None) for own in (None, np.ones(500))]
    plain, weighted = ((mean.value, mean.error, mean.degrees) for mean in means)
    assert plain == pytest.approx(weighted, rel=1e-6)


def test_a_weighted_mean_by_hand():
    # The mean is 3, the weighted gaps are -2, 0 and 2, and the rows are worth 16 / 6.
    mean = Mean.of(np.array([1.0, 3.0, 5.0]), np.array([1.0, 2.0, 1.0]))
    assert (mean.value, mean.effective_rows) == pytest.approx((3, 8 / 3))
    assert mean.error == pytest.approx(np.sqrt(8 * 8 / 5) / 4)


def test_rows_of_weight_zero_and_the_scale_of_weights_change_nothing(random):
    values = random.exponential(1, 40)
    weights = random.random(40) * (np.arange(40) < 9)
    without = Mean.of(values[:9], 1000 * weights[:9])
    assert Mean.of(values, weights).log_interval == pytest.approx(without.log_interval)


def test_one_row_has_no_interval():
    mean = Mean.of(np.array([1.0, 9.0]), np.array([1.0, 0.0]))
    assert (mean.interval, mean.log_interval, mean.p_value) == (None, None, None)
    assert not mean.is_clearly_above(0, errors=2)


def test_groups_of_copies_count_once(random):
    values = random.normal(size=30)
    grouped = Mean.of(values.repeat(10), np.ones(300), np.arange(30).repeat(10))
    assert grouped.interval == pytest.approx(Mean.of(values, np.ones(30)).interval)


def test_groups_of_one_row_are_no_groups(random):
    values, weights = random.normal(size=50), random.random(50)
    assert Mean.of(values, weights, np.arange(50)).error == pytest.approx(
        Mean.of(values, weights).error
    )


@pytest.mark.parametrize("grouped", [False, True])
def test_parts_merge_even_where_they_split_a_group(random, grouped):
    columns = [random.normal(size=200), random.random(200)]
    if grouped:
        columns.append(random.integers(25, size=200))
    parts = [Mean.of(*(column[rows] for column in columns)) for rows in np.split(np.arange(200), 4)]
    assert merged(parts).interval == pytest.approx(Mean.of(*columns).interval)


def test_the_interval_of_uneven_groups_misses_one_time_in_twenty(random):
    misses = 0
    for _ in range(1000):
        groups = np.arange(40).repeat(random.integers(1, 40, 40))
        low, high = Mean.of(random.normal(size=40)[groups], np.ones(len(groups)), groups).interval
        misses += low > 0 or high < 0
    assert 30 < misses < 75


def test_p_values_match_scipy():
    gaps, variances = np.array([1.0, -3.0, 2.0]), np.array([1.0, 4.0, 2.0])
    assert noise.chi_squared_p((gaps**2 / variances).sum(), 3) == pytest.approx(
        stats.chi2.sf(5.25, 3)
    )
    assert noise.chi_squared_p(6, 2, degrees=9) == pytest.approx(stats.f.sf(3, 2, 9))
    assert noise.normal_p(-1.7) == pytest.approx(2 * stats.norm.sf(1.7))


def test_the_range_of_a_walk_matches_simulation(random):
    walks = random.normal(0, 1 / np.sqrt(2000), (1500, 2000)).cumsum(axis=1)
    ranges = np.maximum(walks.max(axis=1), 0) - np.minimum(walks.min(axis=1), 0)
    assert noise.range_p(2) == pytest.approx(np.mean(ranges > 2), abs=0.035)


def test_folds_are_even_and_repeatable():
    folds = noise.assign_folds(103, 5)
    assert sorted(np.bincount(folds)) == [20, 20, 21, 21, 21]
    assert folds.tolist() == noise.assign_folds(103, 5).tolist()
    assert folds[:5].tolist() != folds[5:10].tolist()


def test_folds_keep_groups_whole(random):
    groups = random.integers(10**12, size=23).repeat(4)
    folds = noise.assign_folds(len(groups), 5, groups).reshape(23, 4)
    assert (folds == folds[:, :1]).all()
    assert sorted(np.bincount(folds[:, 0])) == [4, 4, 5, 5, 5]
