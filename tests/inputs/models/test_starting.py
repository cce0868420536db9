"""A table with a saved or a stock model is judged by where that model starts."""

from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_wine
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import diagnostics as dx
from diagnostics.inputs.models import saved, worker

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
X, Y = load_wine(return_X_y=True, as_frame=True)
Y = Y.map({0: 1, 1: 10, 2: 2})
TEXTS = [f"wine w{row % 9} v{row % 31}" for row in range(178)]
CODES = np.array(["01", "1", "NA"])[np.arange(178) % 3]
WITH_MODEL = ("t.csv", "--model", "m.joblib", "--trust-pickle")


@pytest.fixture(autouse=True)
def in_this_process(monkeypatch, tmp_path):
    """A child process takes seconds to start. The manual's example has a real one."""
    monkeypatch.setattr(saved, "run_child", lambda _, folder, model: worker.main(folder))
    monkeypatch.chdir(tmp_path)


def save(model, table):
    joblib.dump(model, "m.joblib")
    table.to_csv("t.csv", index=False)


def start_of_saved(**options):
    return dx.check_init(dx.read("t.csv", model="m.joblib", trust_pickle=True, **options))


def mlp():
    return MLPClassifier(8, max_iter=1, random_state=4)


@pytest.mark.parametrize("is_fitted", [True, False])
def test_every_command_judges_the_start(cli, is_fitted):
    model = mlp().fit(X, Y) if is_fitted else mlp()
    save(model, X.assign(id=range(178), label=Y))
    found = cli("init", *WITH_MODEL, "--json")[1]
    assert found["loss"] == pytest.approx(dx.check_model(model, X, Y).loss)
    assert "StandardScaler" in found["fixes"][0]["sklearn"]
    assert cli("check", *WITH_MODEL, "--init")[0] == 1
    if is_fitted:
        assert start_of_saved().loss == found["loss"]
        assert "not scaled" in cli("check", *WITH_MODEL, "--init", "--max-loss", "99")[1]
    else:
        assert "check its loss at init" in cli("loss", *WITH_MODEL)[1]
        cli("report", *WITH_MODEL, "--no-trained")
        assert "StandardScaler" in Path("report.html").read_text()


@pytest.mark.parametrize("names", [("spam", "ham"), ("yes", "no"), (1, -1), (2, 10), (True, False)])
def test_the_one_neuron_of_two_classes_speaks_for_the_second(names):
    labels = np.where(Y == 1, *names)
    unmoved = mlp().set_params(learning_rate_init=1e-14).fit(X / 999, labels)
    save(unmoved, (X / 999).assign(label=labels))
    expected = log_loss(labels, unmoved.predict_proba(X / 999))
    for result in (start_of_saved(), dx.check_model(unmoved, X / 999, labels)):
        assert result.loss == pytest.approx(expected)


def test_no_model_is_loaded_for_its_start_without_trust(cli):
    save(mlp(), X.assign(label=Y))
    assert "--trust-pickle" in cli("init", "t.csv", "--model", "m.joblib", "--label", "label")[1]


@pytest.mark.parametrize(
    ("steps", "features", "table"),
    [
        ([CountVectorizer()], TEXTS, pd.DataFrame({"year": 2020, "note": TEXTS})),
        ([StandardScaler()], X, X.assign(note=TEXTS)),
        (
            [make_column_transformer((OneHotEncoder(), ["shop_id"]), (CountVectorizer(), "note"))],
            *[X.assign(note=TEXTS, shop_id=np.arange(178) % 4)] * 2,
        ),
    ],
)
def test_an_unfitted_model_gets_the_columns_that_it_takes(steps, features, table):
    model = make_pipeline(*steps, mlp())
    save(model, table.assign(label=Y))
    expected = dx.check_model(model, features, Y).loss
    assert start_of_saved(at_start=True).loss == pytest.approx(expected)


def test_a_fitted_model_gets_its_codes_as_they_were():
    table = X.assign(code=CODES)
    model = make_pipeline(make_column_transformer((OneHotEncoder(), ["code"])), mlp()).fit(table, Y)
    save(model, table.assign(label=Y))
    assert start_of_saved().loss == pytest.approx(dx.check_model(model, table, Y).loss)


def test_a_typo_among_numbers_is_no_reason_to_leave_a_feature_out():
    save(mlp(), X.assign(label=Y, ash=X.ash.astype(object).mask(X.index == 5, "2.3x")))
    with pytest.raises(dx.InputError, match="line 7, column 'ash'"):
        start_of_saved(at_start=True)


def test_several_label_columns_are_multilabel():
    flags = pd.get_dummies(Y, prefix="is", dtype=int).assign(is_2=1 * (X.ash > 2.3))
    save(mlp(), X.join(flags))
    result = start_of_saved(at_start=True, label="is_*")
    assert result.loss == pytest.approx(dx.check_model(mlp(), X, flags).loss)


def test_each_run_has_its_own_start_under_its_weights_and_class_weights():
    table = X.assign(label=Y % 10, weight=Y, half=np.arange(178) % 3 // 2)
    save(HistGradientBoostingClassifier(class_weight={1: 10, 2: 5, 0: 1}), table)
    options = {"model": "m.joblib", "trust_pickle": True, "at_start": True}
    runs = dx.read_all(table, runs="half", weight="weight", **options)
    for run, (_, rows) in zip(runs, table.groupby("half"), strict=True):
        surprises = -np.log(rows.label.map(rows.label.value_counts(normalize=True)))
        assert dx.check_init(run).loss == pytest.approx(np.average(surprises, weights=rows.weight))


def test_stock_models_are_not_fitted_for_their_start(cli, monkeypatch):
    X.assign(label=Y).to_csv("t.csv", index=False)
    monkeypatch.delattr("diagnostics.inputs.models.stock.out_of_fold")
    assert "A healthy start" in cli("init", "t.csv", "--fit", "mlp")[1]
    assert "NOTE  LogisticRegression starts at" in cli("init", "t.csv", "--fit", "logistic")[1]
    assert cli("check", "t.csv", "--init", "--fit", "forest")[0] == 2


@pytest.mark.parametrize(
    "check",
    [dx.check_loss, dx.check_calibration, dx.find_slices, lambda run: dx.compare(run, run)],
)
def test_a_start_is_not_taken_for_predictions(check):
    run = dx.read(X.assign(label=Y), fit="forest", at_start=True)
    with pytest.raises(dx.InputError, match="only the start"):
        check(run)


def test_a_large_table_is_sampled_among_the_rows_that_are_kept(random):
    kept = np.arange(60_000) % 2
    labels = np.where(kept, random.random(60_000) < 0.1, 2)
    table = pa.table({"x": random.normal(size=60_000), "kept": kept, "label": labels})
    result = dx.check_init(dx.read(table, fit="boosting", where="kept=1", at_start=True))
    assert result.rows == 20_000
    assert result.loss == pytest.approx(dx.entropy(np.bincount(labels[1::2]) / 30_000), rel=1e-3)
