"""Each page gives the answer that the library gives."""

import numpy as np
import pytest

import diagnostics as dx
from diagnostics.maths.scores import Scores
from diagnostics.runs import predictions
from diagnostics.text import number
from tests.helpers import multilabel, pets
from tests.ui.helpers import ONE_ROW, PAGES, drop, find, go, space_of, start, text

FILES = {
    "multiclass": pets(rows=600, scale=2).to_csv(index=False),
    "multilabel": multilabel().to_csv(index=False),
    "one row": ONE_ROW,
    "all infinite": "label,probability\n1,0\n0,1",
    "perfect": "label,probability\n" + "1,1\n0,0\n" * 20,
    "soft": "label,probability\n" + "0.5,0.4\n1,0.8\n0,0.3\n" * 20,
    "top label": "truth,predicted,confidence\n" + "a,a,.9\nb,c,.4\nc,c,.7\n" * 9,
}
EXPLORERS_ANSWER = "Assuming Q costs"


def answer(page, space):
    """The sentence with which a page must answer, for what a visitor has loaded."""
    run = space.run
    runs = [loaded.run for loaded in space.runs.values()]
    needs_a_loss = page in ("init", "slices", "labels", "compare")
    if needs_a_loss and not run.head.has_loss:
        return "Only the top label and its confidence are given"
    match page:
        case "overview":
            return dx.diagnose(run, unit=space.unit, trained=space.trained).headline
        case "runs":
            return space.loaded.file.name
        case "loss":
            return dx.check_loss(run, unit=space.unit, trained=space.trained).headline
        case "init" if space.trained:
            return "Expect a first loss near"
        case "init":
            return dx.check_init(run, unit=space.unit).headline
        case "calibration" if space.trained:
            return dx.check_calibration(run, unit=space.unit).headline
        case "calibration":
            return "This run counts as untrained"
        case "training":
            return "Or try an example"
        case "slices":
            return dx.find_slices(run, unit=space.unit).headline
        case "labels":
            return dx.find_suspect_labels(run, unit=space.unit).headline
        case "compare" if len(runs) == 1:
            return "Or try an example"
        case "compare":
            return dx.compare(*runs, unit=space.unit).headline
        case "entropy":
            return EXPLORERS_ANSWER


def assert_answers(app, page):
    shown = text(go(app, page))
    expected = answer(page, space_of(app))
    assert expected
    assert expected in shown, page


def test_the_stylesheet_is_not_part_of_a_pages_text():
    assert "dx-" not in text(start())


@pytest.mark.parametrize("page", PAGES)
def test_no_page_is_empty_without_a_file(page):
    expected = EXPLORERS_ANSWER if page == "entropy" else "Or try an example"
    assert expected in text(go(start(), page))


@pytest.mark.parametrize("kind", FILES)
def test_every_page_answers(kind):
    app = start(a_csv=FILES[kind], b_csv=FILES[kind])
    assert "labels from" in text(app)
    for trained in (True, False):
        space_of(app).loaded.file.trained = trained
        for page in PAGES:
            assert_answers(app, page)


@pytest.mark.parametrize("kind", FILES)
def test_every_calibration_tab_answers(kind):
    titles = {
        "What does it cost?": "Brier score",
        "What fixes it?": "Recalibration",
        "Which is worst?": "By label" if kind == "multilabel" else "By class",
    }
    app = go(start(a_csv=FILES[kind]), "calibration")
    first_tab = text(app)
    questions = [tab.label for tab in app.tabs[1:]]
    assert len(questions) == (3 if kind in ("multiclass", "multilabel") else 2)
    for question in questions:
        space_of(app).choices["question"] = question
        assert text(app.run()).count(titles[question]) > first_tab.count(titles[question])


def test_the_overview_lists_each_checks_answer():
    app = start(a_csv=FILES["multiclass"])
    for page in ("loss", "calibration", "slices", "labels"):
        assert answer(page, space_of(app)) in text(app)


def test_the_stage_can_be_corrected():
    app = start(a_csv=FILES["multiclass"])
    as_untrained = dx.check_init(space_of(app).run).headline
    assert as_untrained not in text(app)
    find(app.button_group, "These outputs come from").set_value(False).run()
    assert as_untrained in text(app)


def test_controls_and_pages_score_nothing_again(monkeypatch):
    app = start(a_csv=FILES["multiclass"])
    in_bits = dx.check_loss(space_of(app).run).loss / np.log(2)
    for page in PAGES:
        go(app, page)
    monkeypatch.delattr(Scores, "given")
    monkeypatch.delattr(predictions, "row_losses")
    find(app.button_group, "Unit").set_value("bits")
    for page in PAGES:
        if page != "entropy":  # which scores its own four logits
            assert_answers(app, page)
    assert f"{number(in_bits)} bits" in text(go(app, "loss"))
    go(app, "calibration")
    find(app.slider, "Bins").set_value(7).run()
    assert any("over 7 bins" in element.proto.body for element in app.get("html"))  # a tooltip


def test_the_calculator_knows_a_loss_in_bits():
    app = go(start(), "init")
    find(app.number_input, "The first loss you saw (nats)").set_value(np.log2(10)).run()
    assert "the loss is in bits" in text(app)


def test_the_explorer_starts_from_a_preset_or_a_row():
    app = go(start(a_csv=ONE_ROW), "entropy")
    find(app.selectbox, "Start from").select("A classifier that rules out the truth").run()
    assert "is infinite" in text(app)
    find(app.selectbox, "Start from").select("A row of the loaded run").run()
    assert "costs 0.3567 nats" in text(app)


def test_uploads_of_one_name_keep_their_names_in_a_comparison():
    app = start(a_csv=pets(rows=600).to_csv(index=False))
    drop(app, a_csv=FILES["multiclass"])
    go(app, "compare")
    better, worse = find(app.selectbox, "First run").options
    assert (better, worse) == ("a.csv", "a (2).csv")
    for name in (better, worse):
        find(app.selectbox, "First run").select(name).run()
        assert f"'{better}' is better" in text(app)
