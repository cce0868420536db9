"""Files get in, ask their questions, and go again."""

import io
import threading

import joblib
import pandas as pd
import pytest
from sklearn.datasets import load_iris, load_wine
from sklearn.linear_model import LogisticRegression

import diagnostics as dx
from benchmarks import data
from diagnostics.inputs.reader import Reader
from diagnostics.text import told_apart
from diagnostics.ui import editing, owner
from tests.ui.helpers import ONE_ROW, click, drop, find, go, space_of, start, text

SUBMISSION = "id,target\n1,.9\n2,.2"
SOLUTION = "id,target,Usage\n2,0,Public\n1,1,Private"
WITH_OWN_LABELS = "id,label,prob\n1,0,.9\n2,1,.2"
RIGHT_LOSS = "0.1643 nats"
TWO_MODELS = "y,old,new\n1,.5,.9\n0,.5,.2"


@pytest.fixture(scope="module")
def table():
    features, labels = load_iris(return_X_y=True, as_frame=True)
    return features.assign(label=labels).to_csv(index=False)


@pytest.fixture(scope="module")
def model():
    features, labels = load_iris(return_X_y=True, as_frame=True)
    saved = io.BytesIO()
    joblib.dump(LogisticRegression(max_iter=500).fit(features, labels), saved)
    return saved.getvalue()


@pytest.fixture
def as_owner(monkeypatch):
    monkeypatch.setattr(owner, "is_owner", lambda: True)


def names(app):
    return [loaded.name for loaded in space_of(app).runs.values()]


def labels_of(app):
    return [button.label for button in app.button]


def test_an_example_is_one_click_away():
    assert "The logits are too large" in text(click(start(), "A bad start"))


def test_a_bad_file_shows_its_error_and_no_verdict():
    app = start(good_csv=ONE_ROW)
    drop(app, bad_csv="label,p_0,p_1\n0,.5,.5\n1,.5,oops")
    assert "bad.csv, line 3" in text(app)
    assert "The loss is" not in text(app)
    of_the_good_one = text(go(app, "overview"))
    assert "good.csv: 1 row" in of_the_good_one
    assert "line 3" not in of_the_good_one


def run_out_of_memory(*_, **__):
    raise MemoryError


def test_a_file_too_large_for_memory_leaves_the_loaded_one(monkeypatch):
    app = start(good_csv=ONE_ROW)
    monkeypatch.setattr(Reader, "runs", run_out_of_memory)
    drop(app, huge_csv=ONE_ROW)
    assert "huge.csv: This server's memory ran out" in text(app)
    assert names(app) == ["good.csv"]


def test_a_check_too_large_for_memory_leaves_the_loaded_file(monkeypatch):
    app = start(good_csv=ONE_ROW)
    with monkeypatch.context() as patch:
        patch.setattr("diagnostics.checks.overview.diagnose", run_out_of_memory)
        assert "memory ran out" in text(app.run())
    assert "The loss is" in text(app.run())


def test_each_ambiguous_file_is_asked_about():
    app = start(a_csv=TWO_MODELS, b_csv=TWO_MODELS)
    assert text(app).count("Which columns hold the scores?") == 2
    assert "a.csv: Which columns" in text(click(app, "` old `"))
    assert RIGHT_LOSS in text(click(app, "` new `"))
    assert sorted(names(app)) == ["a.csv", "b.csv"]


def test_all_models_of_a_file_can_be_loaded():
    app = click(start(a_csv=TWO_MODELS), "All of them, to compare")
    assert find(app.selectbox, "Run").options == ["old in a.csv", "new in a.csv"]


def test_weights_can_be_switched_off_and_rows_chosen_by_two_conditions():
    rows = "label,probability,sample_weight,age\n1,.9,1,30\n0,.2,0,40\n1,.1,1,10\n1,.1,1,90"
    app = go(start(a_csv=rows), "runs")
    find(app.text_area, "Only rows where").set_value("age>20\nage<50")
    assert "0.1054 nats" in text(click(app, "Read it this way"))
    find(go(app, "runs").selectbox, "Weights").select("none")
    assert RIGHT_LOSS in text(click(app, "Read it this way"))


def test_a_correction_that_fails_leaves_the_run_and_one_that_works_its_place():
    app = drop(start(a_csv=ONE_ROW), b_csv=ONE_ROW)
    click(go(app, "runs"), "Edit")
    find(app.text_area, "Only rows where").set_value("colour=red")
    assert "colour" in text(click(app, "Read it this way"))
    assert names(app) == ["a.csv", "b.csv"]
    find(app.text_area, "Only rows where").set_value("label=1")
    assert "only rows with label" in text(click(app, "Read it this way"))
    assert names(app) == ["a.csv", "b.csv"]


def test_a_run_can_be_renamed():
    app = go(start(a_csv=ONE_ROW), "runs")
    find(app.text_input, "Name").set_value("baseline").run()
    assert "baseline: 1 row" in text(go(app, "loss"))


def test_the_preview_names_the_roles():
    assert "true label label" in " ".join(text(go(start(a_csv=ONE_ROW), "runs")).split())


@pytest.mark.parametrize("scores", [SUBMISSION, WITH_OWN_LABELS, "prob\n.2\n.9"])
@pytest.mark.parametrize("order", ["together", "scores first", "labels first"])
def test_scores_and_labels_join_in_any_order(scores, order):
    files = [{"scores_csv": scores}, {"solution_csv": SOLUTION}]
    if order == "labels first":
        files.reverse()
    if order == "together":
        app = start(**files[0], **files[1])
    else:
        app = drop(start(**files[0]), **files[1])
    assert RIGHT_LOSS in text(app)
    assert names(app) == ["scores.csv"]
    assert not space_of(app).waiting


def test_one_solution_serves_several_submissions():
    app = start(a_csv=SUBMISSION, b_csv=SUBMISSION, solution_csv=SOLUTION)
    assert RIGHT_LOSS in text(drop(app, c_csv=SUBMISSION))
    assert names(app) == ["a.csv", "b.csv", "c.csv"]


def test_an_earlier_solution_replaces_only_labels_that_are_predictions(random):
    labels, logits = data.binary(random, 300)
    scores = pd.DataFrame({"id": range(300), "logit": logits})
    solution = pd.DataFrame({"id": range(300), "target": labels})
    app = start(a_csv=scores.to_csv(index=False), solution_csv=solution.to_csv(index=False))
    assert "joined" in text(drop(app, b_csv=scores.assign(label=logits > 0).to_csv(index=False)))
    assert "joined" not in text(drop(app, c_csv=scores.assign(label=labels).to_csv(index=False)))


def test_a_later_submission_is_told_which_ids_it_lacks():
    app = drop(start(a_csv=SUBMISSION, solution_csv=SOLUTION), b_csv="id,target\n1,.9\n7,.3")
    assert "Ids are missing" in text(app)
    assert "The loss is" in text(drop(app, other_csv="id,target\n1,1\n7,0"))


def test_an_example_is_loaded_once():
    app = click(go(click(start(), "A bad start"), "runs"), "A bad start")
    assert names(app) == ["A bad start"]


def test_no_verdict_is_shown_while_a_file_is_being_read():
    app = start(a_csv=ONE_ROW)
    being_read = space_of(app).being_read
    being_read.append("slow.csv")
    threading.Timer(0.5, being_read.clear).start()
    assert "The loss is" in text(app.run())
    assert not being_read


def test_a_pair_that_does_not_join_says_why():
    app = start(scores_csv=WITH_OWN_LABELS, solution_csv=SOLUTION + "\n3,1,Public")
    assert "Ids are missing" in text(app)
    assert names(app) == []


def test_labels_with_no_ids_replace_a_runs_own_only_on_request():
    app = drop(start(a_csv=WITH_OWN_LABELS), y_csv="label\n1\n0")
    assert "joined" not in space_of(app).run.origin.reading
    assert RIGHT_LOSS in text(click(app, "Use it as the labels of ` a.csv `"))


def test_a_visitor_gets_the_command_and_no_way_to_run_a_model(model, table):
    app = start(**{"my model_joblib": model, "t_csv": table})
    assert app.code[0].value == "diagnostics serve t.csv --model 'my model.joblib' --trust-pickle"
    assert "I trust this file" not in labels_of(app)
    assert names(app) == []


def test_a_press_of_the_trust_button_counts_only_from_the_owner(model, table, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(owner, "is_owner", lambda: True)
        app = start(m_joblib=model, t_csv=table)
    assert names(click(app, "I trust this file")) == []


@pytest.mark.parametrize("order", ["together", "model first", "table first"])
def test_the_owner_trusts_one_upload(model, table, as_owner, order):
    files = [{"m_joblib": model}, {"t_csv": table}]
    if order == "table first":
        files.reverse()
    if order == "together":
        app = start(**files[0], **files[1])
    else:
        app = drop(start(**files[0]), **files[1])
    assert "probabilities from m.joblib" in text(click(app, "I trust this file"))
    assert "I trust this file" in labels_of(drop(app, m_joblib=model, t_csv=table))


def test_a_model_may_come_with_features_and_labels_apart(model, table, as_owner):
    frame = pd.read_csv(io.StringIO(table))
    features = frame.drop(columns="label").to_csv(index=False)
    app = start(m_joblib=model, x_csv=features, y_csv=frame[["label"]].to_csv(index=False))
    assert "labels joined from y.csv" in text(click(app, "I trust this file"))


def test_a_server_that_trusts_every_model_asks_nothing(model, table, monkeypatch):
    monkeypatch.setenv("DIAGNOSTICS_LAUNCH", '{"options": {"trust_pickle": true}}')
    assert "probabilities from m.joblib" in text(start(m_joblib=model, t_csv=table))


def test_a_waiting_model_leaves_predictions_alone_and_can_be_cancelled(model):
    app = start(m_joblib=model)
    assert "Now drop the table" in text(app)
    assert "The loss is" in text(drop(app, a_csv=ONE_ROW))
    assert "Now drop the table" not in text(click(go(app, "runs"), "Cancel"))


@pytest.mark.parametrize("load", [load_iris, load_wine])
def test_a_stock_model_is_offered_for_a_table_of_features(load):
    app = start(t_csv=load(as_frame=True).frame.to_csv(index=False))
    assert "out-of-fold" in text(click(app, "Fit logistic regression"))


def test_a_double_click_closes_one_run(monkeypatch):
    monkeypatch.setattr(editing, "_DOUBLE_CLICK_SECONDS", 600)
    app = go(start(a_csv=ONE_ROW, b_csv=ONE_ROW), "runs")
    assert names(click(click(app, "Close"), "Close")) == ["a.csv"]


def test_long_names_can_be_told_apart():
    long_names = [f"{a}{'x' * 50}{b}{'y' * 50}.csv" for a in "ab" for b in "cd"]
    assert len(set(told_apart(long_names))) == 4
    assert max(map(len, told_apart(long_names))) < 40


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
    assert space_of(start(a_csv=step_zero)).trained
    app = drop(go(start(**first), "init"), a_csv=step_zero)
    assert not space_of(app).trained
    assert dx.check_init(space_of(app).run).headline in text(app)
