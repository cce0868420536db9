"""The Loss page's field for the loss that the visitor's code printed."""

from tests.ui.helpers import find, go, start, text

LABEL = "The loss that your code printed"


def test_the_answer_follows_the_typed_digits_and_outlasts_a_page_change():
    app = go(start(a_csv="label,probability\n1,0.6"), "loss")  # 0.5108 nats, or 0.7370 bits
    assert "Your" not in text(app)
    find(app.text_input, LABEL).set_value("0.7370").run()
    assert "Your 0.7370 is the loss in bits" in text(go(go(app, "runs"), "loss"))
    find(app.text_input, LABEL).set_value("<b>").run()
    assert f"'<b>' cannot be read as a loss. Give “{LABEL}”" in text(app)
    assert "Worst rows" in text(app)
