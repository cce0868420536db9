import numpy as np
import pytest

import diagnostics as dx
from diagnostics.errors import AmbiguousInputError, NotPredictionsError
from diagnostics.inputs.logs import mistaken

PRINTED = "".join(f"Epoch {epoch}\nloss: {1 / epoch:.3f}, time 3s\n" for epoch in range(1, 30))


def saved(tmp_path, text):
    (tmp_path / "file.txt").write_text(text)
    return tmp_path / "file.txt"


@pytest.mark.parametrize(
    "text",
    [
        "epoch,accuracy,loss\n0,0.3,0.9\n1,0.6,0.5\n",
        "Wall time,Step,Value\n1.7e9,1,2.2\n1.8e9,2,1.6\n",
        '{"loss": [0.9, 0.5], "val_loss": [0.8, 0.7]}',
        '{"step": 1, "loss": 0.9}\n{"step": 2, "loss": 0.5}\n',
        "step 0 loss 0.9\nstep 1 loss 0.5\nstep 2 loss 0.4\nstep 3 loss 0.3\n",
        PRINTED,
    ],
)
def test_a_log_is_pointed_to_read_curve(tmp_path, text):
    with pytest.raises(NotPredictionsError, match="read_curve"):
        dx.read(saved(tmp_path, text))


def test_a_long_log_is_told_by_its_start(tmp_path, monkeypatch):
    monkeypatch.setattr(mistaken, "_MOST_BYTES_TRIED", 200)
    with pytest.raises(NotPredictionsError):
        dx.read(saved(tmp_path, PRINTED))


@pytest.mark.parametrize(
    "text",
    [
        "label,p\n0,0.2\n1,0.7\n1,0.6\n",
        "epoch,label,prob,loss\n3,0,0.2,0.22\n3,1,0.7,0.36\n3,1,0.6,0.51\n",
        "step,y_true,y_prob\n1,0,0.2\n2,1,0.7\n3,1,0.6\n",
        "text,label,prob\nstep 1 loss 5,0,0.2\na gain,1,0.7\nno news,1,0.6\n",
    ],
)
def test_predictions_stay_predictions_and_are_pointed_to_read(tmp_path, text):
    path = saved(tmp_path, text)
    assert dx.check_loss(dx.read(path)).loss == pytest.approx(-np.log([0.8, 0.7, 0.6]).mean())
    with pytest.raises(dx.InputError, match=r"Open it with dx\.read\."):
        dx.read_curve(path)


def test_predictions_under_unusual_names_are_no_log(tmp_path):
    random = np.random.default_rng(0)
    rows = [f"{row},{row % 2},{random.random():.3f},{row % 7}.5\n" for row in range(40)]
    path = saved(tmp_path, "step,churn,score,cost\n" + "".join(rows))
    assert dx.check_loss(dx.read(path, label="churn")).rows == 40
    with pytest.raises(dx.InputError, match="'churn' looks like labels, and 'score' like prob"):
        dx.read_curve(path)
    assert len(dx.read_curve(path, train="cost").train) == 40
    rows = [f"{row},{row % 2},{row / 50},{1 / (row + 1)}\n" for row in range(40)]
    with pytest.raises(NotPredictionsError):
        dx.read(saved(tmp_path, "step,saved,dice,loss\n" + "".join(rows)))


def test_a_loss_that_falls_is_a_log_whatever_stands_beside_it():
    random = np.random.default_rng(0)
    log = {"step": range(60), "mixed": random.integers(2, size=60), "lam": random.random(60)}
    log["loss"] = np.geomspace(2, 0.3, 60) + random.normal(0, 0.05, 60)
    assert len(dx.read_curve(log).train) == 60


def test_news_of_losses_is_no_log(tmp_path):
    stories = ["net loss 5 mln", "a gain", "no news"] * 4
    rows = [f"{row}\t{story}\t{row % 2}\t0.5\n" for row, story in enumerate(stories)]
    path = saved(tmp_path, "n\tstory\tsold\tmine\n" + "".join(rows))
    with pytest.raises(AmbiguousInputError, match="Is this one the model's probability"):
        dx.read(path, label="sold")


def test_an_array_of_scores_is_pointed_to_read(tmp_path):
    np.save(tmp_path / "scores.npy", np.full((5, 2), 0.5))
    with pytest.raises(dx.InputError, match=r"Open it with dx\.read\."):
        dx.read_curve(tmp_path / "scores.npy")
