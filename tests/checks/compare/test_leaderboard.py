"""Several runs, ranked by loss."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

import diagnostics as dx
from benchmarks import data
from diagnostics.views.sections.compare import leaderboard_section
from tests.helpers import codes


@pytest.fixture
def model(random):
    """Makes runs on the same rows. A `scale` of 1 is the truth. `ruled_out` rows get p = 0."""
    labels, z = data.binary(random, 500)

    def model(name, scale=1.0, ruled_out=0):
        p = expit(scale * z)
        p[:ruled_out] = 1 - labels[:ruled_out]
        return dx.Predictions.from_probabilities(labels, p, name=name)

    return model


def names(board):
    return [entry.run for entry in board.ranking]


def line_of(text, first_word):
    """The words of the table's line that starts with this word."""
    (line,) = [line for line in text.splitlines() if line.split()[:1] == [first_word]]
    return line.split()


def test_runs_are_in_the_order_of_their_loss(model):
    runs = [model("vague", 0.3), model("wrong", -1), model("true")]
    board = dx.rank_runs(runs, unit="bits")
    assert names(board) == ["true", "vague", "wrong"]
    assert board.runs == (runs[2], runs[0], runs[1])
    assert board.ranking[1].loss == pytest.approx(runs[0].losses.mean() / np.log(2))
    assert board.headline == "'true' has the lowest loss, beyond noise."
    assert board.findings == ()


def test_p_values_allow_for_every_choice_of_two_runs(model):
    runs = [model("true"), model("shy", 0.6), model("vague", 0.4), model("wrong", -1)]
    best, *others = dx.rank_runs(runs).ranking
    assert best.p_value is None
    for entry, run in zip(others, runs[1:], strict=True):
        alone = stats.ttest_rel(run.losses, runs[0].losses).pvalue
        assert entry.p_value == pytest.approx(6 * alone, rel=1e-6, abs=0)


def test_a_tie_is_named_and_keeps_the_given_order(model):
    board = dx.rank_runs([model("wrong", -1), model("twin"), model("true")])
    assert names(board) == ["twin", "true", "wrong"]
    assert board.ranking[1].p_value == 1
    assert board.headline == "'twin' has the lowest loss, but 'true' may be as good."


def test_infinite_losses_rank_last_by_their_clipped_loss(model):
    board = dx.rank_runs([model("many", ruled_out=90), model("one", ruled_out=1), model("bad", -1)])
    assert names(board) == ["bad", "one", "many"]
    assert board.headline == "'bad' has the lowest loss, but 'one' may be as good when clipped."
    assert codes(board) == ["infinite-loss"]
    assert board.findings[0].title == "2 runs with an infinite loss"
    assert board.verdict == "pass"


def test_equal_names_are_numbered_as_given(model):
    board = dx.rank_runs([model("net", 0.3), model("tree", -1), model("net")])
    assert names(board) == ["net (3)", "net (1)", "tree"]


@pytest.mark.parametrize("count", [0, 1])
def test_fewer_than_two_runs_are_refused(model, count):
    with pytest.raises(dx.InputError, match="needs two runs"):
        dx.rank_runs([model("only")] * count)


def test_its_text_has_a_line_for_each_run(model):
    text = repr(dx.rank_runs([model("vague", 0.3), model("twin"), model("true")]))
    assert "On the same 500 rows" in text
    assert line_of(text, "run") == ["run", "loss", "accuracy", "ECE", "against", "the", "best"]
    assert line_of(text, "twin")[2].endswith("%")
    assert line_of(text, "twin")[4:] == []
    assert line_of(text, "true")[4:] == ["p", "=", "1"]
    assert line_of(text, "vague")[4:] == ["p", "<", "0.0001"]


def test_its_text_shows_clipped_losses_where_one_is_infinite(model):
    text = repr(dx.rank_runs([model("true"), model("one", ruled_out=1)]))
    assert "clipped" in " ".join(line_of(text, "run"))
    assert line_of(text, "one")[1] == "∞"


def test_a_leaderboard_of_one_files_models(random):
    labels, z = data.binary(random, 500)
    scores = {"rounded": expit(z).round(1), "vague": expit(z / 4), "sharp": expit(z)}
    table = pd.DataFrame({"y": labels, **scores})
    table.loc[0, "rounded"] = 1 - labels[0]
    rounded, vague, sharp = dx.read_all(table)
    assert names(dx.rank_runs([rounded, vague, sharp])) == ["sharp", "vague", "rounded"]

    result = dx.compare(vague, rounded)
    assert result.difference == np.inf
    assert result.winner == "vague"
    assert codes(result) == ["worse", "infinite-loss"]


def test_a_model_that_says_only_0_or_1_is_listed_among_the_others():
    table = pd.DataFrame({"y": [1, 0], "a": [0.6, 0.3], "b": [1.0, 0.0], "c": [0.7, 0.2]})
    assert [run.origin.name for run in dx.read_all(table)] == ["a", "b", "c"]


@pytest.mark.parametrize("place", [0, 3])
def test_a_run_that_does_not_pair_is_left_out_even_if_its_loss_is_lowest(model, place):
    runs = [model("vague", 0.3), model("wrong", -1), model("true")]
    alone = dx.rank_runs(runs)
    runs.insert(place, dx.Predictions.from_probabilities([1, 0], [0.99, 0.01], name="other"))
    board = dx.rank_runs(runs)
    assert board.ranking == alone.ranking
    assert board.to_dict()["left_out"] == ["other"]
    assert codes(board) == ["left-out"]
    assert "differ in their rows" in board.findings[0].message
    assert "of the 3 runs that pair" in board.headline


def test_runs_of_which_no_two_pair_are_refused():
    runs = [dx.Predictions.from_probabilities([1] * rows, [0.6] * rows) for rows in (2, 3, 4)]
    with pytest.raises(dx.InputError, match="differ in their rows"):
        dx.rank_runs(runs)


def test_long_names_of_a_grid_search_are_told_apart(model):
    start = "resnet50_imagenet_augmented_cosine_schedule_with_a_long_warmup"
    grid = [f"{start}_lr{rate}_batch256_decay_seed{seed}" for rate in (1, 3) for seed in (7, 8)]
    board = dx.rank_runs([model(name, 1 - place / 4) for place, name in enumerate(grid)])
    assert names(board) == grid
    assert "lr1" in board.headline
    assert "seed7" in board.headline
    assert any("lr3" in line and "seed8" in line for line in repr(board).splitlines())


def test_overlays_say_how_many_runs_they_draw(model):
    section = leaderboard_section(dx.rank_runs([model(str(n), n / 10) for n in range(1, 11)]))
    assert "The best 9 of the 10 runs" in section.panel("losses").caption
