import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.linear_model import (
    LinearRegression,
    LogisticRegression,
    RidgeClassifier,
    SGDClassifier,
)
from sklearn.metrics import log_loss
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneGroupOut,
    RepeatedKFold,
    ShuffleSplit,
    StratifiedGroupKFold,
    TimeSeriesSplit,
    cross_val_predict,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC, OneClassSVM

import diagnostics as dx

X, DIGITS = load_iris(return_X_y=True, as_frame=True)
Y = DIGITS.map({0: "1", 1: "10", 2: "2"}).astype(object)
FOLDS = KFold(4, shuffle=True, random_state=1)
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.mark.parametrize(
    ("model", "table", "words"),
    [
        (LogisticRegression(), X, "not fitted"),
        (LinearRegression().fit(X, DIGITS), X, "regressor"),
        (StandardScaler().fit(X), X, "no predict_proba"),
        (OneClassSVM().fit(X), X, "no classes"),
        (LogisticRegression(max_iter=500).fit(X, Y), X.iloc[:, 1:], "lacks features.*sepal length"),
    ],
)
def test_each_fault_has_its_message(model, table, words):
    with pytest.raises(dx.InputError, match=words):
        dx.Predictions.from_estimator(model, table, Y)


def test_out_of_fold_matches_scikit_learn():
    model = LogisticRegression()
    expected = log_loss(Y, cross_val_predict(model, X, Y, cv=FOLDS, method="predict_proba"))
    run = dx.Predictions.from_estimator(model, X, Y, cv=FOLDS)
    assert run.losses.mean() == pytest.approx(expected)
    assert not hasattr(model, "coef_")


def test_a_model_that_names_its_classes_keeps_them_in_each_fold():
    labels = DIGITS.map({0: "low", 1: "mid", 2: "top"})
    model = LogisticRegression(class_weight={"low": 1, "mid": 9, "top": 1})
    train, test = next(FOLDS.split(X))
    fitted = clone(model).fit(X.iloc[train], labels.iloc[train])
    expected = log_loss(labels.iloc[test], fitted.predict_proba(X.iloc[test]))
    run = dx.Predictions.from_estimator(model, X, labels, cv=FOLDS)
    assert run.losses[test].mean() == pytest.approx(expected)


def test_a_class_that_a_fold_lacks_gets_probability_zero():
    labels = Y.mask(np.arange(150) == 7, "0")
    run = dx.Predictions.from_estimator(LogisticRegression(), X, labels, cv=FOLDS)
    assert np.flatnonzero(np.isinf(run.losses)).tolist() == [7]
    assert dx.check_loss(run).accuracy > 0.9


MIXED = np.random.default_rng(0).permutation(150)
GROUPS = np.arange(150) % 5


@pytest.mark.parametrize("cv", [GroupKFold(3), StratifiedGroupKFold(3), LeaveOneGroupOut()])
def test_groups_reach_the_splitter(cv):
    model = LogisticRegression()
    expected = cross_val_predict(model, X, Y, cv=cv, groups=GROUPS, method="predict_proba")
    run = dx.Predictions.from_estimator(model, X, Y, cv=cv, groups=GROUPS)
    assert run.losses.mean() == pytest.approx(log_loss(Y, expected))


@pytest.mark.parametrize(("cv", "is_said"), [(3, False), (FOLDS, True)])
@pytest.mark.filterwarnings("ignore:The groups parameter")
def test_folds_keep_groups_whole_or_say_so(cv, is_said):
    run = dx.Predictions.from_estimator(LogisticRegression(), X, Y, cv=cv, groups=GROUPS)
    assert ("both sides" in run.origin.reading) == is_said


@pytest.mark.parametrize(
    "cv",
    [
        TimeSeriesSplit(3),
        ShuffleSplit(4, test_size=0.3, random_state=0),
        RepeatedKFold(n_splits=2, n_repeats=2, random_state=0),
        [(list(range(100)), list(range(149, 119, -1)))],
    ],
)
def test_a_row_counts_once_if_it_is_held_out_and_else_not_at_all(cv):
    features = X.iloc[MIXED]
    labels = DIGITS.to_numpy()[MIXED]
    expected = {}
    for train, test in cv if isinstance(cv, list) else cv.split(features):
        model = LogisticRegression().fit(features.iloc[train], labels[train])
        for row, p in zip(test, model.predict_proba(features.iloc[test]), strict=True):
            expected.setdefault(row, -np.log(p[labels[row]]))
    run = dx.Predictions.from_estimator(LogisticRegression(), features, labels, cv=cv)
    assert dict(zip(run.rows, run.losses, strict=True)) == pytest.approx(expected)
    assert run.users_columns()[0].to_pylist() == features.iloc[run.rows, 0].tolist()
    assert run.census.missing_scores == 0
    assert (f"without {150 - len(run)} rows" in run.origin.reading) == (len(run) < 150)


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"cv": [(MIXED, MIXED[:9])]}, "fits on rows that it holds out"),
        ({"cv": []}, "hold out no row"),
        ({"cv": GroupKFold()}, "groups"),
        ({"cv": 3, "groups": GROUPS[1:]}, "each of the 150"),
        ({"cv": 3, "weights": -np.ones(150)}, "at least 0"),
    ],
)
def test_unusable_splits_are_refused(keywords, words):
    with pytest.raises(dx.InputError, match=words):
        dx.Predictions.from_estimator(LogisticRegression(), X, Y, **keywords)


def test_an_ignored_label_is_no_class_to_fit():
    labels = DIGITS.mask(GROUPS == 0, -100)
    run = dx.Predictions.from_estimator(LogisticRegression(), X, labels, cv=3)
    assert list(run.classes) == ["0", "1", "2"]
    assert run.census.ignored == 30


def test_weights_reach_the_fit_or_are_said_not_to():
    weights = 1.0 + 9 * (DIGITS == 1)
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    params = {"logisticregression__sample_weight": weights}
    p = cross_val_predict(pipeline, X, Y, cv=FOLDS, params=params, method="predict_proba")
    for model in (pipeline, GridSearchCV(pipeline, {}, cv=2)):
        run = dx.Predictions.from_estimator(model, X, Y, cv=FOLDS, weights=weights)
        assert run.losses.mean() == pytest.approx(log_loss(Y, p))
    run = dx.Predictions.from_estimator(KNeighborsClassifier(), X, Y, cv=3, weights=weights)
    assert "fitted without" in run.origin.reading


@pytest.mark.parametrize(
    "model",
    [
        LinearSVC(),
        SVC(),
        RidgeClassifier(),
        make_pipeline(StandardScaler(), SGDClassifier(alpha=0.1, random_state=0)),
    ],
)
def test_margins_are_read_as_logits(model):
    run = dx.Predictions.from_estimator(model.fit(X, Y), X, Y)
    expected = log_loss(Y, softmax(model.decision_function(X), axis=1))
    assert run.losses.mean() == pytest.approx(expected)
    assert "read as logits" in run.origin.reading

    labels = np.where(DIGITS == 2, "b", "a")
    margins = cross_val_predict(model, X, labels, cv=FOLDS, method="decision_function")
    run = dx.Predictions.from_estimator(model, X, labels, cv=FOLDS, positive="a")
    assert run.losses.mean() == pytest.approx(log_loss(labels, expit(margins)))


def test_margins_of_pairs_are_not_taken_for_those_of_classes():
    model = make_pipeline(SVC(decision_function_shape="ovo")).fit(X, Y)
    expected = log_loss(Y, softmax(SVC().fit(X, Y).decision_function(X), axis=1))
    assert dx.Predictions.from_estimator(model, X, Y).losses.mean() == pytest.approx(expected)
    assert model[0].decision_function_shape == "ovo"


def test_margins_of_a_class_that_a_fold_lacks_and_of_several_labels():
    run = dx.Predictions.from_estimator(LinearSVC(), X, Y.mask(np.arange(150) == 7, "0"), cv=FOLDS)
    assert np.flatnonzero(np.isinf(run.losses)).tolist() == [7]
    flags = np.column_stack([DIGITS > 0, DIGITS > 1]).astype(int)
    model = RidgeClassifier().fit(X, flags)
    expected = log_loss(flags.ravel(), expit(model.decision_function(X)).ravel())
    assert dx.Predictions.from_estimator(model, X, flags).losses.mean() == pytest.approx(expected)


def test_a_multilabel_estimator():
    flags = np.column_stack([DIGITS > 0, DIGITS > 1, X.iloc[:, 1] > 3]).astype(int)
    model = MLPClassifier(4, max_iter=5, random_state=0).fit(X, flags)
    expected = log_loss(flags.ravel(), model.predict_proba(X).ravel())
    assert dx.Predictions.from_estimator(model, X, flags).losses.mean() == pytest.approx(expected)
    assert dx.Predictions.from_estimator(model, X, flags, cv=3).head.is_multilabel
