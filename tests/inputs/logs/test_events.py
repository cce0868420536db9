import sys

import pytest

import diagnostics as dx
from diagnostics.errors import NotPredictionsError
from tests.inputs.logs.helpers import points

pytest.importorskip("tensorboard")

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.event_file_writer import EventFileWriter
from tensorboard.util.tensor_util import make_tensor_proto


def write(folder, scalars, as_tensors=False, start=0):
    """Write (tag, step, value) with TensorBoard's own writer, and return the file."""
    before = set(folder.glob("*tfevents*"))
    writer = EventFileWriter(str(folder))
    for tag, step, value in scalars:
        held = {"tensor": make_tensor_proto(value)} if as_tensors else {"simple_value": value}
        summary = {"value": [{"tag": tag, **held}]}
        writer.add_event(Event(wall_time=start + step, step=step, summary=summary))
    writer.close()
    return (set(folder.glob("*tfevents*")) - before).pop()


def falling(tag, first=2.0):
    return [(tag, step, first / step) for step in (1, 2, 4)]


def test_one_file(tmp_path):
    path = write(tmp_path, [*falling("Loss/train"), *falling("lr"), ("Loss/val", 4, 0.75)])
    curve = dx.read_curve(path)
    assert points(curve.train) == {1: 2.0, 2: 1.0, 4: 0.5}
    assert points(curve.validation) == {4: 0.75}
    for source in (path, tmp_path):
        with pytest.raises(NotPredictionsError):
            dx.read(source)


@pytest.mark.parametrize("folders", [("train", "validation"), ("loss_train", "loss_val")])
def test_folders_for_training_and_validation_are_one_run(tmp_path, folders):
    write(tmp_path / folders[0], [*falling("loss"), ("notes", 1, "text")], as_tensors=True)
    write(tmp_path / folders[1], falling("loss", 3.0), as_tensors=True)
    curve = dx.read_curve(tmp_path)
    assert points(curve.train) == {1: 2.0, 2: 1.0, 4: 0.5}
    assert points(curve.validation) == {1: 3.0, 2: 1.5, 4: 0.75}


def test_other_folders_are_runs(tmp_path):
    write(tmp_path / "first", falling("loss"))
    write(tmp_path / "quick_test", falling("loss", 3.0))
    firsts = {curve.name: curve.train.losses[0] for curve in dx.read_curves(tmp_path)}
    assert firsts == {"first": 2.0, "quick_test": 3.0}


def test_a_second_file_takes_the_run_up_again(tmp_path):
    write(tmp_path, falling("loss"))
    write(tmp_path, [("loss", 2, 1.25), ("loss", 5, 0.25)], start=100)
    curve = dx.read_curve(tmp_path)
    assert points(curve.train) == {1: 2.0, 2: 1.25, 5: 0.25}
    assert curve.restarts == (2,)


def last_record(path):
    """The file's bytes, and where its last record starts. All but the first are equally long."""
    content = path.read_bytes()
    tag = content.rindex(b"loss")
    return content, len(content) - (tag - content.rindex(b"loss", 0, tag))


@pytest.mark.parametrize(("kept", "zeros"), [(3, 0), (12, 0), (30, 0), (0, 4096)])
def test_a_last_event_that_is_cut_short_is_left_out(tmp_path, kept, zeros):
    path = write(tmp_path, falling("loss"))
    content, start = last_record(path)
    path.write_bytes(content[: start + kept] + bytes(zeros))
    curve = dx.read_curve(path)
    assert points(curve.train) == {1: 2.0, 2: 1.0}
    assert "cut short" in curve.reading


@pytest.mark.parametrize("damage", [bytes(4096), b"\xff\xff" + bytes(10), b"text in between"])
def test_events_after_damage_are_not_lost_in_silence(tmp_path, damage):
    path = write(tmp_path, falling("loss"))
    content, start = last_record(path)
    path.write_bytes(content[:start] + damage + content[start:])
    with pytest.raises(dx.InputError, match=f"damaged after byte {start}"):
        dx.read_curve(path)


def test_messages(tmp_path, monkeypatch):
    with pytest.raises(dx.InputError, match="folder without"):
        dx.read_curve(tmp_path)
    path = write(tmp_path, [])
    with pytest.raises(dx.InputError, match="no scalars"):
        dx.read_curve(path)
    monkeypatch.setitem(sys.modules, "tensorboard.compat.proto.event_pb2", None)
    with pytest.raises(dx.InputError, match="pip install tensorboard"):
        dx.read_curve(path)
