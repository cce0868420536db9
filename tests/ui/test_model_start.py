"""Loss at init, for a model and a table."""

import pickle

import pytest
from sklearn.datasets import load_wine
from sklearn.ensemble import RandomForestClassifier
from sklearn.neural_network import MLPClassifier

from diagnostics.inputs.models import saved, worker
from diagnostics.ui import owner
from tests.ui.helpers import click, go, space_of, start, text

X, Y = load_wine(return_X_y=True, as_frame=True)
TABLE = X.assign(label=Y).to_csv(index=False)


@pytest.fixture
def trusted(monkeypatch):
    monkeypatch.setattr(saved, "run_child", lambda _, folder, model: worker.main(folder))
    monkeypatch.setattr(owner, "is_owner", lambda: True)

    def trusted(model):
        return click(start(m_pkl=pickle.dumps(model), t_csv=TABLE), "I trust this file")

    return trusted


def test_an_unfitted_model_leads_to_its_start(trusted):
    app = trusted(MLPClassifier(activation="tanh"))
    assert app.title[0].value == "Loss at init"
    assert "The inputs are not scaled" in text(app)
    assert "make_pipeline(StandardScaler(), model)" in app.code[0].value
    assert not app.radio
    space_of(app).rest()
    assert "has a start but no predictions" in text(go(app, "calibration"))
    assert "The inputs are not scaled" in text(go(app, "overview"))


def test_a_fitted_model_keeps_its_loss_beside_its_start(trusted):
    app = trusted(RandomForestClassifier(3, random_state=0).fit(X, Y))
    assert "has no first loss" in text(go(app, "init"))
    space_of(app).loaded.file.trained = False  # as when it is dropped on that page
    assert "probabilities from m.pkl" in text(go(app, "loss"))
    assert space_of(app).trained


def test_a_start_is_compared_with_no_other_run():
    app = click(start(t_csv=TABLE), "Fit logistic regression")
    click(go(app, "init"), "See where a stock MLP starts")
    assert "holds only the start of a model" in text(go(app, "compare"))


def test_a_table_alone_is_offered_a_stock_mlp():
    app = click(start(t_csv=TABLE), "See where a stock MLP starts")
    assert "A healthy start" in text(app)
    assert "Fit it, and score it out of fold" in [button.label for button in go(app, "loss").button]
