"""Tables and arrays in files that give each row's loss, and no scores."""

import math

import numpy as np
import pandas as pd
import pytest

import diagnostics as dx
from diagnostics.errors import AmbiguousInputError, NotPredictionsError
from tests.helpers import codes, pets, training_log


def question(table, **options):
    with pytest.raises(AmbiguousInputError) as caught:
        dx.read(table, **options)
    return caught.value


def some_losses(rows=200, seed=0):
    return np.random.default_rng(seed).exponential(0.8, rows)


@pytest.mark.parametrize(
    "name", ["loss", "NLL", "ce", "Cross Entropy", "log_loss", "per_sample_loss", "neg_log_prob"]
)
def test_a_plain_name_is_enough(loss_of, name):
    assert loss_of(f"id,{name},source\n1,0.5,web\n2,1.25,book\n3,2.75,web\n") == 1.5


@pytest.mark.parametrize("name", ["logprob", "log_prob", "logProb", "log_likelihood"])
def test_log_probabilities_are_negated(name):
    run = dx.read(pd.DataFrame({"id": [1, 2, 3], name: [-0.5, -0.0, -np.inf]}))
    assert run.losses.tolist() == [0.5, 0, np.inf]
    assert "negated" in run.origin.reading


@pytest.mark.parametrize(
    ("name", "values", "unit"),
    [
        ("surprisal", [1, 2.0], "bits"),
        ("loss_bits", [1, 2.0], "bits"),
        ("log2_prob", [-1, -2.0], "bits"),
        ("log10_prob", np.log10([0.5, 0.25]), "log10"),
        ("ppl", [2, 4.0], "perplexity"),
        ("prob", [0.5, 0.25], "probability"),
    ],
)
def test_another_unit_is_asked_about(name, values, unit):
    table = pd.DataFrame({"token": ["a", "b"], name: values})
    asked = question(table, losses=name)
    assert (asked.option, asked.choices[0]) == ("loss_unit", unit)
    losses = dx.read(table, losses=name, loss_unit=unit).losses
    np.testing.assert_allclose(losses, [math.log(2), math.log(4)])


def test_mixed_signs_are_located(refusal):
    message = refusal("id,nll\n1,0.5\n2,0.7\n3,-0.25\n")
    assert message.startswith("in.csv, line 4, column 'nll': -0.25 is below 0")
    message = refusal("id,x\n1,0.5\n2,1.5\n", losses="x", loss_unit="probability")
    assert message.startswith("in.csv, line 3, column 'x': 1.5 is no probability")


def test_rounding_and_ignored_rows_have_no_say_in_the_sign(loss_of):
    assert loss_of("id,logprob\n1,-2.0\n2,1e-7\n") == 1
    assert loss_of("label,loss\na,0.5\nb,1.5\nc,1.0\n" + "-100,-1\n" * 5, losses="loss") == 1


@pytest.mark.parametrize(
    "columns",
    [
        {"id": range(200), "loss": some_losses() * 3000},
        {"age": np.arange(200) % 50, "loss": some_losses()},
        {"policy_id": range(200), "loss": some_losses()},
        {"id": range(200), "hearing_loss": some_losses()},
        {"id": range(200), "loss": np.arange(200) % 2},
        {"id": range(200), "logprob": some_losses()},
        {"id": range(200), "sum_logprob": -some_losses()},
        {"id": range(200), "logprob": -some_losses(), "n_tokens": np.arange(200) + 1},
        {"loss": 2.3 + some_losses() / 100},
    ],
)
def test_doubtful_losses_are_asked_about(columns):
    table = pd.DataFrame(columns)
    asked = question(table)
    assert asked.option == "losses"
    with pytest.raises(AmbiguousInputError):
        dx.read_all(table)
    (name,) = asked.choices
    assert dx.read(table, losses=name).losses.tolist() == table[name].abs().tolist()


def test_a_feature_named_loss_changes_no_message():
    table = pd.DataFrame({"label": [0, 1] * 50, "capital_loss": [0, 0, 0, 1902] * 25})
    with pytest.raises(dx.InputError, match="No column looks like"):
        dx.read(table)


def test_a_score_that_cannot_be_used_gives_way():
    losses = some_losses(201)
    table = pd.DataFrame({"label": list("abc") * 67, "prob": np.exp(-losses), "loss": losses})
    assert dx.read(table).losses.tolist() == losses.tolist()
    with pytest.raises(dx.InputError, match="losses='loss'"):
        dx.read(table.assign(predicted=list("abb") * 67))


def test_labels_can_be_chosen_or_left_out():
    table = pd.DataFrame({"label": list("ab"), "target": list("xy"), "nll": [0.5, 1.5]})
    assert question(table).choices == ("label", "target", "none")
    assert not dx.read(table.assign(id=[1, 2]), label="none").head.has_labels


def test_token_ids_are_neither_classes_of_a_long_table_nor_runs():
    place = np.arange(200) % 20
    columns = {"doc": np.arange(200) // 20, "input_ids": place, "labels": place + 1}
    assert len(dx.read(pd.DataFrame(columns | {"loss": some_losses()}))) == 200


def test_several_columns_are_several_runs():
    table = pd.DataFrame({"id": range(200), "nll_a": some_losses(), "nll_b": some_losses(seed=1)})
    assert question(table).choices == ("nll_a", "nll_b")
    runs = dx.read_all(table)
    assert [run.origin.name for run in runs] == ["nll_a", "nll_b"]
    assert runs[1].losses.tolist() == table.nll_b.tolist()


def test_a_loss_that_is_said_twice_is_one_run():
    losses = some_losses()
    table = pd.DataFrame({"id": range(200), "logprob": -losses, "nll": losses})
    assert dx.read(table.assign(ppl=np.exp(losses))).losses.tolist() == losses.tolist()


def test_scores_come_first():
    table = pets(rows=300)
    plain = dx.read(table)
    run = dx.read(table.assign(loss=plain.losses + 1))
    assert run.losses.tolist() == plain.losses.tolist()
    assert not dx.read(table.assign(loss=plain.losses), losses="loss").head.has_scores


def test_models_without_telling_names_come_first_too():
    p = np.random.default_rng(0).random((3, 200))
    table = pd.DataFrame({"label": (p[2] < p[0]) * 1, "loss": some_losses()})
    assert all(run.head.has_scores for run in dx.read_all(table.assign(xgb=p[0], rf=p[1])))
    assert not dx.read(table.assign(toxicity=p[1])).head.has_scores


def test_a_class_may_be_named_loss(loss_of):
    table = "label,win,draw,loss\nwin,0.5,0.25,0.25\nloss,0.25,0.25,0.5\ndraw,0.25,0.5,0.25\n"
    assert loss_of(table) == pytest.approx(math.log(2))
    assert loss_of("label,loss\nwin,0.5\nloss,0.5\n") == pytest.approx(math.log(2))


def test_a_log_probability_of_one_class_stays_a_score():
    table = pd.DataFrame({"label": [1, 0], "logprob": np.log([0.8, 0.4])})
    run = dx.read(table)
    np.testing.assert_allclose(run.losses, -np.log([0.8, 0.6]))
    assert "losses=" in run.origin.reading
    np.testing.assert_allclose(dx.read(table, losses="logprob").losses, -np.log([0.8, 0.4]))


def test_small_losses_are_no_probabilities():
    table = pd.DataFrame({"label": [0, 1] * 100, "loss": some_losses() / 10})
    assert dx.read(table).losses.tolist() == table.loss.tolist()


def test_labels_are_tidied_and_none_loses_a_row(write):
    run = dx.read(write("label,nll\ncat,1.5\nCat ,2.5\ndog,1.0\n,3.0\n-100,9.0\ncat,0.5\n"))
    assert [run.classes[index] for index in run.labels] == [
        "cat",
        "cat",
        "dog",
        "(no label)",
        "cat",
    ]
    assert run.census.ignored == 1


def test_a_row_of_totals_is_refused(refusal, loss_of):
    rows = "id,nll\na,1.5\nb,2.5\nc,0.5\n"
    assert "line 5, column 'nll': 4.5 is the sum" in refusal(f"{rows}Total,4.5\n")
    assert "1.5 is the mean" in refusal(f"{rows}Average,1.5\n")
    assert "is the sum" in refusal("id,nll\n" + "a,0.25\n" * 42 + ",10.5\n")
    assert loss_of(f"{rows}d,4.5\n") == 2.25


def test_a_missing_loss_is_a_finding(write):
    assert "missing-scores" in codes(dx.check_loss(dx.read(write("id,nll\n1,\n2,0.5\n3,nan\n"))))


def test_weights_rows_runs_and_a_labels_file(write):
    rows = "1,0.5,1,a,x\n2,1.5,3,a,x\n3,9.0,1,a,y\n1,2.5,1,b,x\n2,2.5,1,b,x\n3,9.0,1,b,y\n"
    path = write(f"id,nll,sample_weight,model,part\n{rows}")
    runs = dx.read_all(path, where="part=x")
    assert [dx.check_loss(run).loss for run in runs] == [1.25, 2.5]
    labels = write("id,label\n3,c\n2,b\n1,a\n", "labels.csv")
    run = dx.read(path, where="model=a", labels_file=labels)
    assert [run.classes[index] for index in run.labels] == ["a", "b", "c"]


def test_logs_and_losses_are_told_apart():
    log = training_log()
    for table in (log, log[["step", "loss"]], log[["loss"]], log.rename(columns={"loss": "nll"})):
        with pytest.raises(NotPredictionsError):
            dx.read(table)
    with pytest.raises(dx.InputError):
        dx.read(log[["step", "loss"]].assign(id=range(len(log))))
    assert question(log[["loss"]].assign(id=range(len(log)))).option == "losses"
    assert len(dx.read(pd.DataFrame({"loss": some_losses()}))) == 200
    worst_first = pd.DataFrame({"loss": np.sort(some_losses())[::-1]})
    with pytest.raises(dx.InputError, match="losses="):
        dx.read(worst_first)
    assert len(dx.read(worst_first, losses="loss")) == 200


def test_rows_sorted_by_their_loss_keep_an_index_that_no_log_has(write):
    table = pd.DataFrame({"loss": some_losses()}).sort_values("loss", ascending=False)
    assert len(dx.read(write(table.to_csv()))) == 200


def test_the_steps_of_a_generation_make_no_curve():
    table = pd.DataFrame({"step": range(200), "token": [" a", "b"] * 100, "loss": some_losses()})
    assert len(dx.read(table)) == 200
    with pytest.raises(dx.InputError, match="a loss for each token"):
        dx.read_curve(table)


def test_numpy_files(tmp_path):
    losses = some_losses(12).reshape(3, 4)
    ids = np.arange(100, 115).reshape(3, 5)
    np.save(tmp_path / "nll.npy", losses)
    np.save(tmp_path / "x.npy", losses)
    np.save(tmp_path / "ids.npy", ids[:, 1:])
    np.savez(tmp_path / "shifted.npz", losses=losses, input_ids=ids)
    np.savez(tmp_path / "logprobs.npz", logprobs=-losses, labels=ids[:, 1:])
    runs = [
        dx.read(tmp_path / "nll.npy", labels_file=tmp_path / "ids.npy"),
        dx.read(tmp_path / "x.npy", losses="x", labels_file=tmp_path / "ids.npy"),
        dx.read(tmp_path / "shifted.npz"),
        dx.read(tmp_path / "logprobs.npz"),
    ]
    for run in runs:
        assert run.losses.tolist() == losses.ravel().tolist()
        assert [int(run.classes[index]) for index in run.labels] == ids[:, 1:].ravel().tolist()
        assert run.places.positions.tolist() == [0, 1, 2, 3] * 3
        assert run.census.groups == 3


def test_log_probabilities_of_classes_in_an_npz_stay_scores(tmp_path):
    logprobs = np.log([[0.5, 0.25, 0.25]] * 3)
    for labels in (np.arange(3), np.eye(3, dtype=int)):
        np.savez(tmp_path / "in.npz", logprobs=logprobs, labels=labels, loss=np.ones(3))
        assert dx.read(tmp_path / "in.npz").head.has_scores
