import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold, ShuffleSplit, cross_val_predict
from sklearn.neural_network import MLPClassifier
from sklearn.svm import LinearSVC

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
        (LinearSVC().fit(X, Y), X, "no predict_proba"),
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


def test_folds_that_leave_rows_out_are_refused():
    with pytest.raises(dx.InputError, match="partitions"):
        dx.Predictions.from_estimator(LogisticRegression(), X, Y, cv=ShuffleSplit(2))


def test_a_multilabel_estimator():
    flags = np.column_stack([DIGITS > 0, DIGITS > 1, X.iloc[:, 1] > 3]).astype(int)
    model = MLPClassifier(4, max_iter=5, random_state=0).fit(X, flags)
    expected = log_loss(flags.ravel(), model.predict_proba(X).ravel())
    assert dx.Predictions.from_estimator(model, X, flags).losses.mean() == pytest.approx(expected)
    assert dx.Predictions.from_estimator(model, X, flags, cv=3).head.is_multilabel
