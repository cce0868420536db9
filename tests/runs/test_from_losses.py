"""Runs from arrays of losses, and sequences from the frame beside any arrays."""

import numpy as np
import pandas as pd
import pytest

import diagnostics as dx

from_losses = dx.Predictions.from_losses


def labels_of(run):
    return [run.classes[index] for index in run.labels]


def test_the_callers_array_is_neither_changed_nor_shared():
    for values in ([1.0, 2.0], [-1.0, -2.0]):
        given = np.array(values)
        run = from_losses(given)
        assert given.tolist() == values
        given[:] = 9
        assert run.losses.tolist() == [1, 2]


def test_tensors_and_batches():
    torch = pytest.importorskip("torch")
    batches = [torch.ones(2, 3, requires_grad=True) * 2, torch.ones(1, 2, dtype=torch.bfloat16)]
    run = from_losses(batches, [torch.tensor([[5, 6, -100], [5, 5, 5]]), torch.tensor([[6, 6]])])
    assert run.places.positions.tolist() == [0, 1, 0, 1, 2, 0, 1]
    assert (run.losses.sum(), run.census.groups) == (12, 3)
    assert from_losses([torch.tensor(1.0), torch.tensor(3.0)]).losses.tolist() == [1, 3]
    assert from_losses([torch.ones(2, 3), torch.ones(2, 3)]).census.groups == 4


def test_documents_are_told_from_batches_of_rows():
    documents = from_losses([np.ones(3), np.ones(1), np.ones(0), np.ones(2)], group=list("aabb"))
    assert documents.places.positions.tolist() == [0, 1, 2, 0, 0, 1]
    assert documents.census.groups == 2
    assert not from_losses([np.ones(3), np.ones(3), np.ones(2)]).has_sequences
    assert from_losses(pd.Series([[1.0], [2.0, 3.0]])).census.groups == 2


def test_tokens_are_exact_and_labels_are_tidied():
    tokens = [" the", "the", "-100", "nan", "", "7"]
    run = from_losses(np.ones(6), tokens=tokens)
    assert (labels_of(run), run.places.positions.tolist()) == (tokens, list(range(6)))
    assert labels_of(from_losses([1, 2], tokens=["7", "-100"])) == ["7", "-100"]
    assert labels_of(from_losses([1, 2, 3], ["cat", "Cat ", "-100"])) == ["cat", "cat"]
    assert labels_of(from_losses([1, 2], [1, 0], classes=["cat", "dog"])) == ["dog", "cat"]


def test_input_ids_are_one_longer():
    ids = np.array([[0, 1, 2], [2, 2, -100]])
    run = from_losses([[1, 2], [3, 0]], ids, vocabulary=["a", "2", " b"])
    assert (labels_of(run), run.losses.tolist()) == (["2", " b", " b"], [1, 2, 3])


def test_tags_beside_tokens():
    run = from_losses([[1, 2], [3, 4]], [["O", "X"], ["O", "O"]], tokens=[["a", " a"], ["b", "c"]])
    assert labels_of(run) == ["O", "X", "O", "O"]
    assert run.users_columns()[run.origin.sequences.token].to_pylist() == ["a", " a", "b", "c"]
    assert run.places.positions.tolist() == [0, 1, 0, 1]


@pytest.mark.parametrize(
    ("arguments", "options", "problem"),
    [
        ([[]], {}, "empty"),
        ([1.5], {}, "a value for each row"),
        ([["a", "b"]], {}, "must be numbers"),
        ([[1, 2, -1]], {}, "row 2, losses: -1 is below 0"),
        ([[1, 2], [1, 2, 3]], {}, "3 labels for 2 losses"),
        ([np.ones((2, 3)), np.ones((3, 2), int)], {}, "one shape"),
        ([[1, 2]], {"loss_unit": "dits"}, "loss_unit= takes"),
        ([[1, 2]], {"vocabulary": ["a", "b"]}, "have none"),
        ([[1, 2], [0, 2]], {"vocabulary": ["a", "b"]}, "row 1, labels: the label '2' is no token"),
        ([[1, 2]], {"document": "doc"}, "columns of `extra`"),
        ([pd.Series([1, 2]), pd.Series([1, 2], [1, 0])], {}, "different orders"),
    ],
)
def test_refusals(arguments, options, problem):
    with pytest.raises(dx.InputError, match=problem):
        from_losses(*arguments, **options)


def test_a_frame_gives_sequences_to_every_constructor():
    from sklearn.dummy import DummyClassifier

    frame = pd.DataFrame({"doc": list("abab"), "position": [1, 0, 0, 1], "token": list("wxyz")})
    labels = [0, 1, 1, 0]
    runs = [
        from_losses([1, 2, 3, 4], extra=frame),
        from_losses([1, 2, 3, 4], labels, extra=frame),
        dx.Predictions.from_logits(labels, [0.5, 1, 2, 3], extra=frame),
        dx.Predictions.from_estimator(DummyClassifier(), frame, labels, cv=2),
    ]
    for run in runs:
        assert (run.places.positions.tolist(), run.census.groups) == ([1, 0, 0, 1], 2)
    assert labels_of(runs[0]) == list("wxyz")
    assert not dx.Predictions.from_logits(
        labels, [1, 1, 2, 3], extra=frame, token="none"
    ).has_sequences


def test_the_reading_says_that_a_first_weight_was_dropped():
    run = from_losses([[1.0, 2.0], [3.0, 4.0]], weights=[[9, 1, 2], [9, 3, 4]])
    assert run.weights.tolist() == [1, 2, 3, 4]
    assert "the first of each sequence's weights has no loss" in run.origin.reading
