"""The first loss of a loaded run's task, and of one that is typed in."""

import pytest

from diagnostics import InputError
from diagnostics.ui.typed_numbers import typed_counts
from tests.ui.helpers import drop, find, go, space_of, start, text

RARE = "label,probability\n" + "0,0.02\n" * 99 + "1,0.6\n"
LOSS = "The first loss you saw (nats)"


@pytest.mark.parametrize(
    ("typed", "counts"),
    [
        ("9,900, 100", [9900, 100]),
        ("1,200,000 3,500", [1_200_000, 3500]),
        ("900,100", [900, 100]),
        ("50,30,20", [50, 30, 20]),
        ("[500, 300, 200]", [500, 300, 200]),
        ("0,9; 0,1", [0.9, 0.1]),
        ("1%", [99, 1]),
        ("0.25", [0.75, 0.25]),
        ("33 %, 33 %, 33 %", [33, 33, 33]),
        (" ", None),
    ],
)
def test_counts_are_read_as_people_type_them(typed, counts):
    assert typed_counts(typed) == counts


@pytest.mark.parametrize("typed", ["9,900,100", "9.900, 100", "9 900, 100", "1%, 2%", "many"])
def test_unclear_counts_are_asked_about(typed):
    with pytest.raises(InputError):
        typed_counts(typed)


def test_the_calculator_gives_the_bias_for_a_share_and_keeps_it():
    app = go(start(), "init")
    find(app.text_input, "Class counts").set_value("1%").run()
    go(app, "runs")
    assert "set it to -4.595" in text(go(app, "init"))


def test_a_trained_run_gives_its_task():
    app = go(start(a_csv=RARE), "init")
    assert "Expect a first loss near 0.6931 nats" in text(app)
    assert "Set the output bias to -4.595" in text(app)
    find(app.number_input, LOSS).set_value(4.0).run()
    assert "4 nats is too high" in text(app)
    drop(app, step0_csv=RARE)
    assert not space_of(app).trained
    assert "Against a healthy start" in text(app)
