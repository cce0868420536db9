"""Training logs in the dashboard."""

import os

import pandas as pd

import diagnostics as dx
from tests.helpers import pets, training_log
from tests.ui.helpers import click, drop, find, go, space_of, start, text

FINE = training_log().to_csv(index=False)
OVER = training_log(overfits=True).to_csv(index=False)
OVERFITS = dx.check_curve(dx.read_curve(training_log(overfits=True))).findings[0].message


def names(app):
    return list(space_of(app).curve_names.values())


def test_a_dropped_log_is_judged_and_the_classes_can_be_typed():
    app = start(a_csv=OVER)
    assert OVERFITS in text(app)
    assert "number of classes is not known" in text(app)
    find(app.number_input, "Classes").set_value(10).run()
    assert "number of classes is not known" not in text(go(go(app, "loss"), "training"))


def test_the_classes_can_come_from_a_run_but_never_do_unasked():
    app = go(start(pets_csv=pets(rows=300).to_csv(index=False), a_csv=FINE), "training")
    assert "number of classes is not known" in text(app)
    find(app.selectbox, "Or take both from a run").select_index(0).run()
    assert "with 3 classes starts near" in text(app)  # 2.3 is too high for three


def test_a_run_of_losses_is_not_offered_for_its_classes():
    table = pets(rows=300)
    losses = table[["label"]].assign(nll=dx.read(table).losses).to_csv(index=False)
    app = start(nll_csv=losses, pets_csv=table.to_csv(index=False), a_csv=FINE)
    offered = find(go(app, "training").selectbox, "Or take both from a run").options
    assert len(space_of(app).runs) == 2
    assert offered == ["pets.csv"]


def test_predictions_dropped_as_a_log_open_as_a_run():
    app = drop(go(start(), "training"), pets_csv=pets(rows=300).to_csv(index=False))
    assert dx.diagnose(space_of(app).run).headline in text(app)
    assert not space_of(app).all_logs


def test_a_new_log_is_the_one_shown_and_runs_overlay():
    app = drop(go(start(a_csv=OVER), "training"), b_csv=FINE)
    assert OVERFITS not in text(app)
    assert "one of 2 runs" in text(app)
    assert "There is a problem in 1 of them." in text(app)
    assert app.dataframe[0].value.verdict.tolist() == ["warn", "note"]


def test_a_correction_that_fails_loses_nothing():
    app = go(start(a_csv=OVER), "training")
    find(app.text_input, "Encoding").set_value("nonsense")
    click(app, "Read it this way")
    assert "nonsense" in text(app)
    assert OVERFITS in text(app)
    find(app.text_input, "Encoding").set_value("")
    find(app.selectbox, "Validation loss").select("none")
    assert OVERFITS not in text(click(app, "Read it this way"))
    assert not space_of(app).waiting_logs


def test_a_question_has_buttons():
    two = training_log().assign(actor_loss=lambda log: log.loss * 2)
    two = two.rename(columns={"loss": "critic_loss"}).drop(columns="val_loss")
    app = go(start(a_csv=two.to_csv(index=False)), "training")
    assert "training loss from 'actor_loss'" in text(click(app, "` actor_loss `"))


def test_two_halves_are_joined_and_deleted_together():
    log = training_log(overfits=True)
    app = start(
        a_csv=log[["step", "loss"]].to_csv(index=False),
        b_csv=log[["step", "val_loss"]].dropna().to_csv(index=False),
    )
    assert OVERFITS in text(app)
    assert names(app) == ["a.csv"]
    paths = [os.fspath(upload) for upload in space_of(app).uploads]
    assert [os.path.exists(path) for path in paths] == [True, True]  # noqa: PTH110
    click(go(app, "training"), "Close")
    assert not any(map(os.path.exists, paths))


def test_a_log_rests_and_is_read_again():
    both = pd.concat([training_log(overfits=True).assign(run="a"), training_log().assign(run="b")])
    app = start(a_csv=both.to_csv(index=False))
    space = space_of(app)
    space.rest()
    assert not space.loaded_curve.log.is_in_memory
    assert OVERFITS in text(go(app, "training"))
    assert names(app) == ["a", "b"]


def test_pasted_lines():
    app = go(start(), "training")
    lines = [f"step {row.step}: loss {row.loss:.4f}" for row in training_log().itertuples()]
    find(app.text_area, "Printed lines").set_value("\n".join(lines))
    assert "Pasted lines: 400 points" in text(click(app, "Read these lines"))


def test_a_saved_model_is_not_run_for_a_stranger():
    app = drop(go(start(), "training"), m_pkl=b"\x80\x04N.")
    assert "only the server's owner may run it" in text(app)
    assert app.code[0].value == "diagnostics curve m.pkl --trust-pickle"
