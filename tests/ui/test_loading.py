"""Files get in, ask their questions, and go again."""

import gc
from pathlib import Path

import pytest
import skops.io
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression

import diagnostics as dx
from diagnostics.inputs.reader import Reader
from diagnostics.ui import home
from diagnostics.ui.workspace import MOST_FILES
from tests.ui.helpers import ONE_ROW, click, drop, find, go, start, text

TWO_MODELS = "y,old,new\n1,.5,.9\n0,.5,.2"


@pytest.fixture(scope="module")
def table():
    features, labels = load_iris(return_X_y=True, as_frame=True)
    return features.assign(label=labels).to_csv(index=False)


@pytest.fixture(scope="module")
def model():
    features, labels = load_iris(return_X_y=True, as_frame=True)
    return skops.io.dumps(LogisticRegression(max_iter=500).fit(features, labels))


def test_an_example_is_one_click_away():
    assert "The logits are too large" in text(click(start(), "A bad start"))


def test_a_bad_file_leaves_the_loaded_one():
    app = start(good_csv=ONE_ROW)
    drop(app, bad_csv="label,p_0,p_1\n0,.5,.5\n1,.5,oops")
    assert "bad.csv, line 3" in text(app)
    assert "good.csv: 1 row" in text(app)


def run_out_of_memory(*_, **__):
    raise MemoryError


def test_a_file_too_large_for_memory_leaves_the_loaded_one(monkeypatch):
    app = start(good_csv=ONE_ROW)
    monkeypatch.setattr(Reader, "runs", run_out_of_memory)
    drop(app, huge_csv=ONE_ROW)
    assert "huge.csv: This server's memory ran out" in text(app)
    assert "good.csv: 1 row" in text(app)


def test_a_check_too_large_for_memory_leaves_the_loaded_file(monkeypatch):
    app = start(good_csv=ONE_ROW)
    with monkeypatch.context() as patch:
        patch.setattr(home, "diagnose", run_out_of_memory)
        assert "memory ran out" in text(app.run())
    assert "good.csv: 1 row" in text(app.run())


def test_an_ambiguous_file_asks():
    app = start(a_csv=TWO_MODELS)
    assert "Which columns hold the scores?" in text(app)
    find(app.selectbox, "Your answer").select("new").run()
    assert "0.1643 nats" in text(app)


def test_all_models_of_a_file_can_be_loaded():
    app = click(start(a_csv=TWO_MODELS), "Load them all, to compare")
    assert find(app.selectbox, "Run").options == ["old in a.csv", "new in a.csv"]


def test_roles_can_be_corrected():
    app = start(a_csv="label,probability,w\n1,.9,1\n0,.2,0")
    assert "0.1643 nats" in text(app)
    find(app.selectbox, "Weights").select("w")
    assert "0.1054 nats" in text(click(app, "Read it this way"))


def test_scores_and_labels_dropped_together():
    app = start(y_csv="label\n1\n0", p_csv="probability\n.9\n.2")
    assert "0.1643 nats" in text(app)


def test_a_saved_model_is_refused_without_trust(model, table):
    assert "was not loaded" in text(start(m_skops=model, t_csv=table))
    assert "was not loaded" in text(start(m_pkl=b"\x80\x04N.", t_csv=table))


def test_a_trusted_model_may_come_before_its_table_or_after(model, table, monkeypatch):
    monkeypatch.setenv("DIAGNOSTICS_LAUNCH", '{"options": {"trust_pickle": true}}')
    app = start(m_skops=model)
    assert "Now drop the table" in text(app)
    assert "probabilities from m.skops" in text(drop(app, t_csv=table))
    assert "probabilities from m.skops" in text(drop(start(t_csv=table), m_skops=model))


def test_a_stock_model_is_offered_for_a_table_of_features(table):
    assert "out-of-fold" in text(click(start(t_csv=table), "Fit it"))


def test_old_uploads_are_closed():
    app = start(first_csv=ONE_ROW)
    path = Path(app.session_state.workspace.file.given)
    assert path.exists()
    for index in range(MOST_FILES):
        drop(app, **{f"f{index}_csv": ONE_ROW})
    assert "was closed: 'first.csv'" in text(app)
    assert len(app.session_state.workspace.files) == MOST_FILES
    gc.collect()
    assert not path.exists()


def test_stacked_runs_open_apart_with_the_held_out_one_in_view():
    app = start(a_csv="split,label,prob\ntrain,1,.99\ntrain,0,.01\ntest,1,.9\ntest,0,.2")
    assert find(app.selectbox, "Run").options == ["split = test in a.csv", "split = train in a.csv"]
    assert "0.1643 nats" in text(app)


@pytest.mark.parametrize("page", ["loss", "init", "calibration", "slices", "labels", "compare"])
def test_a_diverged_model_has_its_answer_on_every_page(page):
    app = start(a_csv="label,logit_0,logit_1\n0,nan,nan\n1,nan,nan")
    assert "Every score is missing" in text(app)
    assert "very score is missing" in text(go(app, page))


@pytest.mark.parametrize("first", [{}, {"other_csv": ONE_ROW}])
def test_what_is_dropped_on_the_init_page_counts_as_untrained(first):
    step_zero = "label,logit_0,logit_1\n" + "0,0.01,0.02\n1,0.03,0.01\n" * 20
    assert start(a_csv=step_zero).session_state.workspace.trained
    app = drop(go(start(**first), "init"), a_csv=step_zero)
    assert not app.session_state.workspace.trained
    assert dx.check_init(app.session_state.workspace.run).headline in text(app)
