"""Tables of losses as people have them: sorted, with units, with raw tokens."""

import numpy as np
import pandas as pd
import pytest

import diagnostics as dx
from diagnostics.errors import AmbiguousInputError, NotPredictionsError

ROWS = "a,cat,0.5\nb,dog,1.5\nc,cat,0.25\nd,dog,0.75\n"


def saved(tmp_path, text):
    (tmp_path / "run.csv").write_text(text)
    return tmp_path / "run.csv"


@pytest.mark.parametrize("units", [",,nats", "-,-,-", "(name),(class),(nats)", "text,class,Nats"])
def test_a_row_of_units_is_no_row(tmp_path, units):
    run = dx.read(saved(tmp_path, f"id,label,loss\n{units}\n{ROWS}"))
    assert list(run.classes) == ["cat", "dog"]
    assert run.losses.tolist() == [0.5, 1.5, 0.25, 0.75]
    assert run.rows.tolist() == [0, 1, 2, 3]


def test_a_unit_that_changes_the_numbers_is_heeded(tmp_path):
    with pytest.raises(AmbiguousInputError) as asked:
        dx.read(saved(tmp_path, f"id,label,loss\n,,[bits]\n{ROWS}"))
    assert asked.value.option == "loss_unit"
    run = dx.read(saved(tmp_path, "label,p_cat,p_dog\n,%,%\ncat,80,20\ndog,40,60\ncat,50,50\n"))
    assert run.losses == pytest.approx(-np.log([0.8, 0.6, 0.5]))


def test_a_header_below_a_title_is_no_row_of_units(tmp_path):
    run = dx.read(saved(tmp_path, f"My results,,\nid,label,nats\n{ROWS}"), losses="nats")
    assert len(run) == 4


@pytest.mark.parametrize("rows", [12, 400])
def test_sorted_losses_may_be_rows_or_a_log(random, rows):
    losses = np.sort(random.exponential(size=rows))[::-1]
    with pytest.raises(AmbiguousInputError, match="may as well be a training log"):
        dx.read(pd.DataFrame({"loss": losses}))
    with pytest.raises(NotPredictionsError):
        dx.read(pd.DataFrame({"train_loss": losses}))


@pytest.mark.filterwarnings("error")
def test_a_loss_that_overflows_is_infinite(random):
    losses = np.append(random.exponential(size=300), 1e200)
    run = dx.Predictions.from_losses(losses, extra=pd.DataFrame({"age": random.random(301)}))
    assert dx.check_loss(run).finite_loss == pytest.approx(losses[:-1].mean())
    assert dx.diagnose(run).findings[0].code == "infinite-loss"


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("token=the", [1]),
        ("token= the", [2]),
        ("token = the", [1]),
        ({"Token": " The"}, [3]),
        ("token=7", [4]),
        ("token!= the", [1, 3, 4, 5, 6]),
        ("token= ", [6]),
        ("source= WEB", [1, 2, 3, 4, 5, 6]),
    ],
)
def test_where_takes_a_token_exactly(where, kept):
    tokens = ["the", " the", " The", "7", "007", " "]
    table = pd.DataFrame({"token": tokens, "nll": np.arange(1.0, 7), "source": "web"})
    assert dx.read(table, where=where).losses.tolist() == kept


def test_guesses_are_spelled_like_the_labels():
    columns = {
        "token": ["ĠA", "Ġcat", "Ċ"],
        "loss": [3.5, 2.5, 1.5],
        "expected": ["ĠThe", "Ċ", "."],
    }
    worst = dx.check_loss(dx.read(pd.DataFrame(columns))).worst_rows(3)
    assert worst.label.tolist() == [" A", " cat", "\n"]
    assert worst.expected.tolist() == [" The", "\n", "."]


def test_unpaired_texts_are_told_to_mind_their_tokenizers():
    first = pd.DataFrame({"token": [" a", " cat", " sat"], "loss": [3.5, 2.5, 1.5]})
    second = pd.DataFrame({"token": [" a", " c", "ow", " sat"], "loss": [1.5, 0.5, 0.2, 0.1]})
    findings = dx.compare(dx.read(first), dx.read(second)).findings
    assert "bits per byte" in next(own.advice for own in findings if own.code == "unpaired")
