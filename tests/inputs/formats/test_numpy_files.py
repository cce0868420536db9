"""NumPy's .npy and .npz files."""

import numpy as np
import pytest
from scipy.special import log_softmax

import diagnostics as dx
from diagnostics.errors import AmbiguousInputError


@pytest.fixture(params=["npy", "npz"])
def read_arrays(request, tmp_path):
    def read_npy(labels, logits, **options):
        np.save(tmp_path / "logits.npy", logits)
        np.save(tmp_path / "labels.npy", labels)
        return dx.read(tmp_path / "logits.npy", labels_file=tmp_path / "labels.npy", **options)

    def read_npz(labels, logits, **options):
        np.savez(tmp_path / "both.npz", labels=labels, logits=logits)
        return dx.read(tmp_path / "both.npz", **options)

    return read_npy if request.param == "npy" else read_npz


@pytest.mark.parametrize("order", ["C", "F"])
def test_padded_arrays(read_arrays, random, order):
    logits = np.asarray(random.normal(size=(3, 5, 7)), order=order)
    labels = np.asarray(random.integers(7, size=(3, 5)), order=order)
    labels[1, 2:] = -100
    expected = dx.sample_losses(labels, logits=logits)[labels >= 0]
    assert read_arrays(labels, logits).losses == pytest.approx(expected)
    with pytest.raises(dx.InputError, match="Transpose"):
        read_arrays(labels.T, logits)


def test_arrays_are_never_unpickled(read_arrays):
    with pytest.raises(dx.InputError, match="running code"):
        read_arrays(np.array([{}], object), np.zeros((1, 2)))


def test_an_array_of_another_type_is_refused_by_name(read_arrays):
    with pytest.raises(dx.InputError, match=r"'logits'.*: its type, complex128"):
        read_arrays([0, 1], np.eye(2, dtype=complex))


@pytest.mark.parametrize("shape", [(6,), (2, 3), (1, 6), (6, 1), (2, 1, 3)])
@pytest.mark.parametrize("width", [1, 4])
def test_a_run_knows_the_shape_of_its_rows(read_arrays, random, either_way, shape, width):
    labels = np.reshape([0, 1, 0, 1, 1, 0], shape)
    run = read_arrays(labels, random.normal(size=(*shape, width)))
    assert run.origin.shape == shape
    coordinates = np.transpose(run.coordinates(np.arange(6)))
    assert list(map(tuple, coordinates)) == list(np.ndindex(shape))


def classes_second(random, shape):
    """Labels, the logits of a good model in PyTorch's order, and each row's loss."""
    logits = 3 * random.normal(size=shape)
    labels = (logits + random.gumbel(size=shape)).argmax(axis=1)
    losses = -np.take_along_axis(log_softmax(logits, axis=1), labels[:, None], axis=1)
    return labels, logits, losses.ravel()


@pytest.mark.parametrize("shape", [(6, 3, 5), (4, 3, 5, 6)])
@pytest.mark.parametrize("form", ["indices", "with an axis", "one-hot", "flat"])
def test_pytorchs_order(read_arrays, random, either_way, monkeypatch, shape, form):
    monkeypatch.setattr("diagnostics.inputs.formats.source.PIECE_BYTES", 1000)
    labels, logits, losses = classes_second(random, shape)
    saved = {
        "indices": labels,
        "with an axis": labels[:, None],
        "one-hot": np.moveaxis(np.eye(3)[labels], -1, 1),
        "flat": labels.ravel(),
    }
    run = read_arrays(saved[form], logits)
    assert run.whole("A test").losses == pytest.approx(losses)
    assert run.origin.shape == labels.shape


def test_a_mask_has_a_row_for_each_pixel(read_arrays, random):
    logits = random.normal(size=(2, 1, 4, 5))
    labels = random.integers(2, size=logits.shape)
    expected = np.logaddexp(0, logits) - labels * logits
    assert read_arrays(labels, logits).losses == pytest.approx(expected.ravel())


@pytest.mark.parametrize("axis", [1, "1", "-2"])
def test_an_open_axis_is_asked_for(read_arrays, random, axis):
    labels, logits, losses = classes_second(random, (40, 4, 4))
    with pytest.raises(AmbiguousInputError, match="class_axis"):
        read_arrays(labels, logits)
    assert read_arrays(labels, logits, class_axis=axis).losses == pytest.approx(losses)


def test_labels_in_a_table_show_the_axis_too(tmp_path, random):
    labels, logits, losses = classes_second(random, (40, 4, 4))
    np.save(tmp_path / "logits.npy", logits)
    np.savetxt(tmp_path / "y.csv", labels.ravel(), "%d", header="label", comments="")
    with pytest.raises(AmbiguousInputError, match="class_axis"):
        dx.read(tmp_path / "logits.npy", labels_file=tmp_path / "y.csv")
    run = dx.read(tmp_path / "logits.npy", labels_file=tmp_path / "y.csv", class_axis=1)
    assert run.losses == pytest.approx(losses)


@pytest.mark.parametrize("axis", [2, "second", 1.5])
def test_an_axis_that_is_none_is_refused(read_arrays, axis):
    with pytest.raises(dx.InputError, match="class_axis"):
        read_arrays([0, 1], np.eye(2), class_axis=axis)


def test_a_table_has_no_class_axis(refusal):
    assert "--class-axis is for scores in a .npy" in refusal("label,p\n1,0.5\n", class_axis=1)


def test_other_arrays_in_an_archive_stop_nothing(tmp_path, random):
    labels, logits, losses = classes_second(random, (6, 3, 5))
    others = {"images": np.ones((6, 3, 8, 8)), "config": {"a": 1}, "phase": labels * 1j}
    np.savez(tmp_path / "a.npz", labels=labels, logits=logits, **others)
    run = dx.read(tmp_path / "a.npz")
    assert run.losses == pytest.approx(losses)
    assert all(name in run.origin.reading for name in others)
