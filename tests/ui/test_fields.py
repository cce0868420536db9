"""The dashboard names the field on screen, and never a flag or a keyword."""

import re
from dataclasses import fields

import pytest

import diagnostics as dx
from diagnostics.errors import Option
from diagnostics.inputs.options import Options
from diagnostics.ui.fields import FIELDS, as_field
from diagnostics.views.output.report import report_html
from tests.helpers import pets
from tests.ui.helpers import ONE_ROW, ROOT, click, find, go, space_of, start, text

FLAG_OR_KEYWORD = re.compile(r"--[a-z]|\b[a-z_]+=")
LOGITS_AS_PROBABILITIES = "label,prob_0,prob_1\n0,2.5,-1\n1,-3,0.5"
UNUSED_WEIGHTS = "label,probability,weight\n" + "1,.9,1\n0,.2,3\n" * 20


def assert_says(app, words):
    assert words in text(app)
    assert not FLAG_OR_KEYWORD.search(text(app))


def form_is_open(app):
    return find(app.expander, "Say how to read it").proto.expanded


def test_the_form_has_each_field_and_no_tooltip():
    (form,) = go(start(a_csv=ONE_ROW), "runs").get("form")
    kinds = ("multiselect", "selectbox", "text_input", "text_area", "checkbox", "file_uploader")
    widgets = [widget for kind in kinds for widget in form.get(kind)]
    assert sorted(widget.label for widget in widgets) == sorted(FIELDS.values())
    assert not any(widget.proto.help for widget in widgets)


def test_every_option_that_a_message_mentions_reads_as_words():
    names = {field.name for field in fields(Options)}
    for path in (ROOT / "diagnostics").rglob("*.py"):
        names.update(re.findall(r'Option\("(\w+)"', path.read_text(encoding="utf-8")))
    assert "max_loss" in names
    for name in names - {"trust_pickle"}:
        assert not re.search("--|=|_", as_field(Option(name, "x")))


def test_an_error_names_its_fields_and_opens_the_form():
    app = start(a_csv=LOGITS_AS_PROBABILITIES)
    assert_says(app, "set “Kind of score” as logits")
    assert form_is_open(app)


def test_a_question_opens_the_form_only_if_no_candidate_is_right():
    app = start(a_csv="label,score\n" + "a,.9\nb,.6\nb,.8\na,.7\n" * 15)
    assert {"` a `", "` b `"} <= {button.label for button in app.button}
    assert_says(app, "and the truth with “True labels”")
    assert not form_is_open(app)
    assert form_is_open(click(app, "None of these"))


def test_a_refused_model_leaves_the_form_shut():
    app = start(m_pkl=b"\x80\x04N.", a_csv="label,age\na,1\nb,2\na,3\nb,4")
    assert_says(app, "only the server's owner may run it")
    assert not form_is_open(app)


def test_the_reading_line():
    app = start(a_csv=UNUSED_WEIGHTS)
    assert_says(app, "(see “Weights”)")
    report = report_html(dx.diagnose(space_of(app).run), as_field)
    assert "(see “Weights”)" in report
    assert_says(go(app, "loss"), "(see “Weights”)")


@pytest.fixture
def shuffled_columns():
    """Scores whose columns are named in another order than the model's."""
    return pets(rows=600).rename(columns={"p_cat": "p_dog", "p_dog": "p_cat"}).to_csv(index=False)


def test_a_findings_advice(shuffled_columns):
    advice = "“Class of each score column”"
    app = start(a_csv=shuffled_columns)
    assert_says(app, advice)
    report = report_html(dx.diagnose(space_of(app).run), as_field)
    assert report.count(advice) == 2  # in the overall verdict, and under Loss
    assert_says(go(app, "loss"), advice)
