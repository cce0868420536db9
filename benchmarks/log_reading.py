"""The CPU time to read a training log of a million steps, in each format."""

import json
import struct
import tempfile
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import diagnostics as dx

STEPS = 1_000_000

Points = list[tuple[int, float]]


def as_csv(points: Points) -> bytes:
    """With a learning rate beside each loss, as in the other text formats."""
    return ("step,loss,lr\n" + "".join(f"{step},{loss},0.001\n" for step, loss in points)).encode()


def as_json_lines(points: Points) -> bytes:
    """A record on each line."""
    lines = (f'{{"step": {step}, "loss": {loss}, "lr": 0.001}}\n' for step, loss in points)
    return "".join(lines).encode()


def as_json(points: Points) -> bytes:
    """As Hugging Face's Trainer saves its state."""
    history = [{"step": step, "loss": loss, "lr": 0.001} for step, loss in points]
    return json.dumps({"log_history": history}, indent=2).encode()


def as_printed(points: Points) -> bytes:
    """As a script prints."""
    return "".join(f"iter {step}: loss {loss}, lr 0.001\n" for step, loss in points).encode()


def as_events(points: Points) -> bytes:
    """As TensorBoard's writer saves them, less the checksums, which are slow to make."""
    from tensorboard.compat.proto.event_pb2 import Event

    events = [Event(file_version="brain.Event:2").SerializeToString()]
    for step, loss in points:
        event = Event(step=step, summary={"value": [{"tag": "loss", "simple_value": loss}]})
        events.append(event.SerializeToString())
    return b"".join(struct.pack("<Q4x", len(event)) + event + bytes(4) for event in events)


def main(seed: int) -> None:
    """Print the time for each format."""
    losses = np.random.default_rng(seed).gamma(20, 0.1, STEPS).round(5)
    points = list(enumerate(losses.tolist()))
    formats: dict[str, Callable[[Points], bytes]] = {
        "CSV": as_csv,
        "JSON Lines": as_json_lines,
        "JSON": as_json,
        "printed lines": as_printed,
    }
    if find_spec("tensorboard"):
        formats["event file"] = as_events
    print("| Format | File, MB | CPU time, s |\n| --- | --- | --- |")
    dx.read_curve([1.0, 0.5])  # the imports do not count
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log")
        for name, written in formats.items():
            path.write_bytes(written(points))
            start = time.process_time()
            curve = dx.read_curve(path)
            seconds = time.process_time() - start
            assert curve.train is not None
            np.testing.assert_allclose(curve.train.losses, losses, rtol=1e-6)
            print(f"| {name} | {path.stat().st_size / 1e6:.0f} | {seconds:.1f} |")
