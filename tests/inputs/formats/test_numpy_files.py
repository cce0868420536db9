"""NumPy's .npy and .npz files."""

import numpy as np
import pytest

import diagnostics as dx


@pytest.fixture(params=["npy", "npz"])
def read_arrays(request, tmp_path):
    def read_npy(labels, logits):
        np.save(tmp_path / "logits.npy", logits)
        np.save(tmp_path / "labels.npy", labels)
        return dx.read(tmp_path / "logits.npy", labels_file=tmp_path / "labels.npy")

    def read_npz(labels, logits):
        np.savez(tmp_path / "both.npz", labels=labels, logits=logits)
        return dx.read(tmp_path / "both.npz")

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
    with pytest.raises(dx.InputError, match="column 'logits': its type, complex128"):
        read_arrays([0, 1], np.eye(2, dtype=complex))


@pytest.mark.parametrize("shape", [(6,), (2, 3), (1, 6), (6, 1), (2, 1, 3)])
@pytest.mark.parametrize("width", [1, 4])
def test_a_run_knows_the_shape_of_its_rows(read_arrays, random, either_way, shape, width):
    labels = np.reshape([0, 1, 0, 1, 1, 0], shape)
    run = read_arrays(labels, random.normal(size=(*shape, width)))
    assert run.origin.shape == shape
    coordinates = np.transpose(run.coordinates(np.arange(6)))
    assert list(map(tuple, coordinates)) == list(np.ndindex(shape))
