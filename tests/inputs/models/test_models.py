import pickle
import shutil
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
import skops.io
from scipy.special import softmax
from scipy.stats import loguniform
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, KFold, RandomizedSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC

import diagnostics as dx
from diagnostics import limits
from diagnostics.progress import listening

X, DIGITS = load_iris(return_X_y=True, as_frame=True)
Y = DIGITS.map({0: "1", 1: "10", 2: "2"}).astype(object)
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture
def with_model(tmp_path):
    def with_model(model, table=None, dump=skops.io.dumps, trust_pickle=True):
        (tmp_path / "m.skops").write_bytes(dump(model))
        table = X.assign(species=Y, id=range(150)).iloc[:, ::-1] if table is None else table
        table.to_csv(tmp_path / "t.csv", index=False)
        return dx.read(tmp_path / "t.csv", model=tmp_path / "m.skops", trust_pickle=trust_pickle)

    return with_model


@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="needs /proc")
def test_the_childs_files_are_closed_before_they_are_deleted_as_windows_needs(
    with_model, monkeypatch
):
    still_open = []
    remove = shutil.rmtree

    def watched(folder, **keywords):
        opened = [link.resolve() for link in Path("/proc/self/fd").iterdir()]
        still_open.append([path for path in opened if path.is_relative_to(folder)])
        remove(folder, **keywords)

    monkeypatch.setattr(shutil, "rmtree", watched)
    with_model(KNeighborsClassifier().fit(X, Y), dump=pickle.dumps)
    assert still_open and not any(still_open)


def test_ordinary_models_load(with_model):
    members = [
        make_pipeline(SimpleImputer(), RandomForestClassifier(3)),
        HistGradientBoostingClassifier(max_iter=3),
        MLPClassifier(4, max_iter=5),
        KNeighborsClassifier(),
        GridSearchCV(
            LogisticRegression(), {"C": [1]}, scoring="neg_log_loss", cv=KFold(2, shuffle=True)
        ),
        CalibratedClassifierCV(LinearSVC(), cv=2),
    ]
    model = VotingClassifier([(f"m{i}", m) for i, m in enumerate(members)], voting="soft").fit(X, Y)
    assert with_model(model).losses.mean() == pytest.approx(log_loss(Y, model.predict_proba(X)))


def test_categories_that_look_like_numbers_stay_text(with_model):
    table = X.assign(zip=np.array(["01", " 02", "NA"])[DIGITS])
    model = make_pipeline(
        make_column_transformer((OneHotEncoder(), ["zip"])), LogisticRegression()
    ).fit(table, Y)
    assert with_model(model, table.assign(label=Y)).losses.mean() == pytest.approx(
        log_loss(Y, model.predict_proba(table))
    )


@pytest.mark.parametrize("dump", [skops.io.dumps, pickle.dumps])
def test_a_search_over_distributions_loads(with_model, dump):
    search = RandomizedSearchCV(LogisticRegression(), {"C": loguniform(0.1, 10)}, n_iter=2, cv=2)
    expected = log_loss(Y, search.fit(X, Y).predict_proba(X))
    assert with_model(search, dump=dump).losses.mean() == pytest.approx(expected)


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_a_pickle_runs_only_when_trusted(with_model, tmp_path):
    with pytest.raises(dx.InputError, match=r"trust.pickle"):
        with_model(Touch(tmp_path / "ran"), dump=pickle.dumps, trust_pickle=False)
    assert not (tmp_path / "ran").exists()
    with pytest.raises(dx.InputError, match="no predict_proba"):
        with_model(Touch(tmp_path / "ran"), dump=pickle.dumps)
    assert (tmp_path / "ran").exists()


def test_no_process_is_started_for_an_untrusted_skops_file(with_model, monkeypatch):
    monkeypatch.delattr(subprocess, "run")
    with pytest.raises(dx.InputError, match=r"trust.pickle"):
        with_model(LogisticRegression().fit(X, Y), trust_pickle=False)


def test_a_crash_or_a_hang_stays_in_the_child(with_model, monkeypatch):
    with pytest.raises(dx.InputError, match="crashed"):
        with_model(None, dump=lambda _: b"cos\n_exit\n(I9\ntR.")
    monkeypatch.setattr(limits, "MODEL_SECONDS", 1)
    with pytest.raises(dx.InputError, match="limit of 1 seconds"):
        with_model(None, dump=lambda _: b"ctime\nsleep\n(I60\ntR.")


def test_a_version_clash_is_named(with_model, tmp_path):
    def as_if_older(model):
        skops.io.dump(model, tmp_path / "new.zip")
        with (
            zipfile.ZipFile(tmp_path / "new.zip") as new,
            zipfile.ZipFile(tmp_path / "old.zip", "w") as old,
        ):
            for name in new.namelist():
                content = new.read(name).replace(sklearn.__version__.encode(), b"1.2.0")
                old.writestr(
                    name,
                    content.replace(b'"coef_"', b'"gone_"')
                    if name == "schema.json"
                    else new.read(name),
                )
        return (tmp_path / "old.zip").read_bytes()

    with pytest.raises(dx.InputError, match=r"saved with scikit-learn 1\.2\.0"):
        with_model(LogisticRegression().fit(X, Y), dump=as_if_older)


@pytest.mark.parametrize("stock", ["logistic", "forest", "boosting"])
def test_stock_models_never_see_the_row_they_score(random, stock):
    steps = []
    with listening(lambda task, done: steps.append(done)):
        run = dx.read(X.assign(label=random.permutation(Y), id=range(150)), fit=stock)
    assert dx.check_loss(run).accuracy < 0.5
    assert steps == pytest.approx([0, 0.2, 0.4, 0.6, 0.8])


def test_a_saved_model_with_only_margins(with_model):
    model = LinearSVC().fit(X, Y)
    run = with_model(model)
    expected = log_loss(Y, softmax(model.decision_function(X), axis=1))
    assert run.losses.mean() == pytest.approx(expected)
    assert "margins from m.skops" in run.origin.reading


@pytest.mark.parametrize("stock", ["logistic", "forest", "boosting"])
def test_stock_models_train_with_the_weights_that_they_score_with(stock):
    labels = np.arange(400) // 2 % 2
    table = {"x": np.arange(400) % 2, "label": labels, "w": np.where(labels, 9e-6, 1e-6)}
    run = dx.read(pd.DataFrame(table), fit=stock, weight="w")
    entropy = -0.9 * np.log(0.9) - 0.1 * np.log(0.1)  # without the weights, the loss is ln 2
    assert np.average(run.losses, weights=run.weights) == pytest.approx(entropy, abs=0.02)


def test_a_stock_model_learns_from_durations_and_passes_over_bytes(random):
    labels = random.integers(2, size=100)
    waited = pd.to_timedelta(labels * 60 + random.integers(30, size=100), unit="s")
    table = pd.DataFrame({"label": labels, "waited": waited, "blob": [b"\xff", b"\xfe"] * 50})
    assert dx.check_loss(dx.read(table, fit="logistic")).accuracy == 1
