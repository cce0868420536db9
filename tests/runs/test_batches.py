"""Lists of batches keep their documents and positions."""

import numpy as np
import pytest

import diagnostics as dx

TOKENS = [" a", " b", " c", "."]


def batches(random, shapes):
    labels = [random.integers(4, size=shape) for shape in shapes]
    return labels, [random.normal(size=(*shape, 4)) for shape in shapes]


def places(run):
    """Documents are numbered in their order."""
    documents, positions = run.places
    starts = np.flatnonzero(np.r_[True, documents[1:] != documents[:-1]])
    return [part.tolist() for part in np.split(positions, starts[1:])]


def test_uneven_batches_are_the_run_of_their_padded_array(random):
    labels, logits = batches(random, [(2, 5), (3, 7), (1, 6)])
    labels[0][1, :2] = -100
    padded = dx.Predictions.from_logits(
        np.concatenate(
            [np.pad(y, [(0, 0), (0, 7 - y.shape[1])], constant_values=-100) for y in labels]
        ),
        np.concatenate([np.pad(z, [(0, 0), (0, 7 - z.shape[1]), (0, 0)]) for z in logits]),
    )
    for scores in (logits, [z.transpose(0, 2, 1) for z in logits]):
        run = dx.Predictions.from_logits(labels, scores)
        assert places(run) == places(padded)
        assert places(run)[1] == [2, 3, 4]
        assert dx.check_loss(run).groups == 6
        assert run.mean_of(run.losses).interval == pytest.approx(
            padded.mean_of(padded.losses).interval
        )


def test_an_array_for_each_document(random):
    labels, logits = batches(random, [(3,), (2,), (3,)])
    run = dx.Predictions.from_logits([y.tolist() for y in labels], logits, vocabulary=TOKENS)
    assert places(run) == [[0, 1, 2], [0, 1], [0, 1, 2]]
    many = dx.Predictions.from_logits(*batches(random, [(n,) for n in range(5, 15)]))
    assert dx.check_loss(many).groups == 10


def test_even_batches_of_tokens_are_no_images(random):
    run = dx.Predictions.from_logits(*batches(random, [(2, 3)] * 2), vocabulary=TOKENS)
    assert places(run) == [[0, 1, 2]] * 4


@pytest.mark.parametrize("sizes", [[32] * 9 + [5], [100, 50, 30]])
def test_batches_of_plain_samples_are_no_documents(random, sizes):
    run = dx.Predictions.from_logits(*batches(random, [(size,) for size in sizes]))
    assert not run.has_sequences
    assert run.groups is None


def test_the_users_groups_and_columns_come_first(random):
    labels, logits = batches(random, [(2, 3), (1, 2)])

    def groups(**options):
        run = dx.Predictions.from_logits(labels, logits, **options)
        assert places(run) == [[0, 1, 2], [0, 1, 2], [0, 1]]
        return dx.check_loss(run).groups

    assert groups(group="none") is None
    assert groups(group="document") == 3
    assert groups(group=["a", "b", "a"]) == 2
    assert groups(group="document", extra={"document": list("aaaabbbb")}) == 2


def test_an_empty_batch_is_passed_over(random):
    labels, logits = batches(random, [(2, 3), (0, 3), (1, 2)])
    assert places(dx.Predictions.from_logits(labels, logits)) == [[0, 1, 2], [0, 1, 2], [0, 1]]


def test_uneven_batches_may_have_their_classes_first(random):
    labels, logits = batches(random, [(5,), (3,)])
    labels = np.concatenate(labels)
    turned = dx.Predictions.from_logits(labels, [batch.T for batch in logits], class_axis=0)
    assert turned.losses == pytest.approx(dx.sample_losses(labels, logits=np.vstack(logits)))
