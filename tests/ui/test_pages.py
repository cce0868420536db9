import gc
from html import unescape
from pathlib import Path

import numpy as np
import pytest
import skops.io
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from streamlit.testing.v1 import AppTest

from diagnostics.maths.scores import Scores
from diagnostics.runs import predictions
from diagnostics.ui.workspace import MOST_FILES
from tests.helpers import multilabel, pets

ROOT = Path(__file__).parents[2]
PAGES = sorted(path.stem for path in (ROOT / "pages").glob("*.py"))
FILES = {
    "multiclass": pets(rows=600, scale=2).to_csv(index=False),
    "multilabel": multilabel().to_csv(index=False),
    "one row": "label,probability\n1,0.7",
    "all infinite": "label,probability\n1,0\n0,1",
    "perfect": "label,probability\n" + "1,1\n0,0\n" * 20,
    "soft": "label,probability\n" + "0.5,0.4\n1,0.8\n0,0.3\n" * 20,
    "top label": "truth,predicted,confidence\n" + "a,a,.9\nb,c,.4\nc,c,.7\n" * 9,
}


def start(**files):
    return drop(AppTest.from_file(ROOT / "tests" / "app.py", default_timeout=120).run(), **files)


def drop(app, **files):
    if files:
        (zone,) = [u for u in app.file_uploader if u.label.startswith("Predictions")]
        for name, content in files.items():
            zone.upload(
                ".".join(name.rsplit("_", 1)),
                content if isinstance(content, bytes) else content.encode(),
            )
        app.run()
    return app


def go(app, page):
    return app.switch_page(str(ROOT / "pages" / f"{page}.py")).run()


def text(app):
    assert not app.exception
    return " ".join(element.proto.body for element in app.get("html"))


def find(elements, label):
    return next(element for element in elements if element.label == label)


@pytest.mark.parametrize("page", PAGES)
def test_no_page_is_empty_without_a_file(page):
    app = go(start(), page)
    assert "try an example" in text(app) or "Assuming Q costs" in text(app)


@pytest.mark.parametrize("kind", FILES)
def test_every_page_answers(kind):
    app = start(a_csv=FILES[kind], b_csv=FILES[kind])
    assert "labels from" in text(app)
    for trained in (True, False):
        app.session_state.workspace.file.trained = trained
        for page in PAGES:
            assert "dx-verdict" in text(go(app, page))
    go(app, "calibration")
    for question in ("What does it cost?", "What fixes it?", "Which is worst?")[
        : len(app.tabs) - 1
    ]:
        app.session_state["question"] = question
        assert "dx-heading" in text(app.run())


def test_an_example_is_one_click_away():
    assert "The logits are too large" in text(find(start().button, "A bad start").click().run())


def test_a_bad_file_leaves_the_loaded_one():
    app = drop(start(good_csv=FILES["multiclass"]), bad_csv="label,p_0,p_1\n0,.5,.5\n1,.5,oops")
    assert "bad.csv, line 3" in text(app)
    assert "good.csv: 600 rows" in text(app)


def test_an_ambiguous_file_asks():
    content = "y,old,new\n1,.5,.9\n0,.5,.2"
    app = start(a_csv=content)
    assert "Which columns hold the scores?" in text(app)
    assert "0.1643 nats" in text(find(app.selectbox, "Your answer").select("new").run())
    app = find(start(a_csv=content).button, "Load them all, to compare").click().run()
    assert find(app.selectbox, "Run").options == ["old in a.csv", "new in a.csv"]


def test_roles_can_be_corrected():
    app = start(a_csv="label,probability,w\n1,.9,1\n0,.2,0")
    find(app.selectbox, "Weights").select("w")
    assert "0.1054 nats" in text(find(app.button, "Read it this way").click().run())


def test_scores_and_labels_dropped_together():
    assert "0.1643 nats" in text(start(y_csv="label\n1\n0", p_csv="probability\n.9\n.2"))


def test_models(monkeypatch):
    features, labels = load_iris(return_X_y=True, as_frame=True)
    model, table = (
        LogisticRegression(max_iter=500).fit(features, labels),
        features.assign(label=labels).to_csv(index=False),
    )
    assert "was not loaded" in text(start(m_skops=skops.io.dumps(model), t_csv=table))
    assert "was not loaded" in text(start(m_pkl=b"\x80\x04N.", t_csv=table))
    assert "out-of-fold" in text(find(start(t_csv=table).button, "Fit it").click().run())
    monkeypatch.setenv("DIAGNOSTICS_LAUNCH", '{"options": {"trust_pickle": true}}')
    app = drop(start(m_skops=skops.io.dumps(model)), t_csv=table)
    assert "probabilities from m.skops" in text(app)


def test_controls_and_pages_score_nothing_again(monkeypatch):
    app = start(a_csv=FILES["multiclass"])
    for page in PAGES:
        go(app, page)
    monkeypatch.delattr(Scores, "given")
    monkeypatch.delattr(predictions, "row_losses")
    find(app.button_group, "Unit").set_value("bits")
    for page in set(PAGES) - {"entropy"}:  # which scores its own four logits
        assert "dx-" in text(go(app, page))
    assert "bits" in text(go(app, "loss"))
    assert "over 7 bins" in text(find(go(app, "calibration").slider, "Bins").set_value(7).run())


def test_old_uploads_are_closed():
    app = start(first_csv=FILES["one row"])
    path = Path(app.session_state.workspace.file.given)
    for index in range(MOST_FILES):
        drop(app, **{f"f{index}_csv": FILES["one row"]})
    assert "was closed: &#x27;first.csv" in text(app)
    assert len(app.session_state.workspace.files) == MOST_FILES
    gc.collect()
    assert not path.exists()


def test_the_calculator_and_the_explorer():
    app = go(start(), "init")
    assert "the loss is in bits" in text(
        find(app.number_input, "The first loss you saw").set_value(np.log2(10)).run()
    )
    app = go(start(a_csv=FILES["one row"]), "entropy")
    assert "is infinite" in text(
        find(app.selectbox, "Start from").select("A classifier that rules out the truth").run()
    )
    assert "costs 0.3567 nats" in text(
        find(app.selectbox, "Start from").select("A row of the loaded run").run()
    )


def test_uploads_of_one_name_keep_their_names_in_a_comparison():
    app = drop(start(a_csv=pets(rows=600).to_csv(index=False)), a_csv=FILES["multiclass"])
    first = find(go(app, "compare").selectbox, "First run")
    better, worse = first.options
    assert better != worse
    for name in (better, worse):
        find(app.selectbox, "First run").select(name).run()
        assert f"'{better}' is better" in unescape(text(app))
