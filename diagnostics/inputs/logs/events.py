"""TensorBoard's event files, and folders of them."""

import os
import struct
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from diagnostics import limits
from diagnostics.errors import InputError, in_file
from diagnostics.inputs.formats.archives import is_content
from diagnostics.inputs.formats.damage import accessing, file_size
from diagnostics.inputs.logs import naming
from diagnostics.inputs.logs.entries import LogTable

# A record is its length, a checksum, an event, and another checksum.
_HEAD = struct.Struct("<QI")
_CHECKSUM_BYTES = 4
_FIRST_EVENT = b"brain.Event:"
_FIRST_EVENT_BYTES = 64
_PACKED = {1: struct.Struct("<f"), 2: struct.Struct("<d")}  # by a tensor's type
_MOST_ENTRIES_SEARCHED = 200_000
_SCHEMA = pa.schema({"time": "float64", "step": "int64", "tag": "string", "value": "float64"})


def is_event_file(start: bytes) -> bool:
    """Whether a file with these first bytes is one."""
    return _FIRST_EVENT in start[:_FIRST_EVENT_BYTES] and b"\0" in start[: _HEAD.size]


def event_table(path: Path) -> LogTable:
    """A row for each scalar in one file."""
    return _run_table([_scalars(path)])


def event_files(folder: Path) -> list[Path]:
    """Those in the folder, at any depth."""
    found = []
    searched = 0
    for parent, folders, names in os.walk(folder):
        found += [Path(parent, name) for name in names if "tfevents" in name and is_content(name)]
        searched += len(folders) + len(names)
        limits.require_at_most(searched, _MOST_ENTRIES_SEARCHED, "files", "Pass a run's folder.")
    limits.require_at_most(len(found), limits.MAX_LOG_FILES, "event files", "Pass a run's folder.")
    return sorted(path for path in found if path.is_file())


def folder_tables(folder: Path, files: list[Path]) -> list[LogTable]:
    """A run for each folder that has event files. One such as "train" is a part of its parent's."""
    size = sum(map(file_size, files))
    limits.require_size(size, limits.MAX_LOG_BYTES, "With all its event files, it", "Pass fewer.")
    by_run = defaultdict(list)
    for path in files:
        with in_file(str(path.relative_to(folder.parent))):
            table, is_cut = _scalars(path)
        home = path.parent.relative_to(folder)
        if _is_a_part(home.name, pc.unique(table["tag"]).to_pylist()):
            tags = pc.binary_join_element_wise(table["tag"], naming.words(home.name)[-1], "/")
            table = table.set_column(_SCHEMA.get_field_index("tag"), "tag", tags)
            home = home.parent
        if table.num_rows:
            by_run[home].append((table, is_cut))
    limits.require_at_most(len(by_run), limits.MAX_RUNS, "runs", "Pass a part of it.")
    if len(by_run) < 2:
        return [_run_table(next(iter(by_run.values()), []))]
    names = {home: home.as_posix() if home.name else folder.name for home in by_run}
    return [_run_table(parts)._replace(run=names[home]) for home, parts in by_run.items()]


def _is_a_part(folder: str, tags: list[str]) -> bool:
    """Keras writes to "train" and "validation", and PyTorch's add_scalars to "loss_train"."""
    words = naming.words(folder)
    if not words or not naming.split_of(words[-1]):
        return False
    if any(folder.startswith(tag.replace("/", "_") + "_") for tag in tags):
        return True
    splits = {naming.split_of(tag) for tag in tags if naming.is_loss(tag)}
    return naming.is_only_a_split(folder) and not {"train", "validation"} <= splits


def _run_table(parts: list[tuple[pa.Table, bool]]) -> LogTable:
    """The files of one run as one table, in the order in which all was logged."""
    if not any(table.num_rows for table, _ in parts):
        raise InputError("It holds no scalars. Log the loss with add_scalar, and flush the writer.")
    table = pa.concat_tables([table for table, _ in parts])
    if len(parts) > 1:
        table = table.sort_by("time")
    is_cut = any(is_cut for _, is_cut in parts)
    notes = ("the last event is cut short, and left out",) if is_cut else ()
    return LogTable(table.drop_columns("time"), notes, is_surely_a_log=True)


def _scalars(path: Path) -> tuple[pa.Table, bool]:
    """The file's scalars, and whether it ends within an event."""
    try:
        from google.protobuf.message import DecodeError
        from tensorboard.compat.proto.event_pb2 import Event
    except ImportError:
        raise InputError(
            "It is a TensorBoard event file, which needs the package tensorboard. Run pip install "
            "tensorboard, or download the loss from TensorBoard as CSV."
        ) from None

    limits.require_size(file_size(path), limits.MAX_LOG_BYTES, "It", "Export the loss as CSV.")
    with accessing():
        content = path.read_bytes()
    times, steps, tags, values = [], [], [], []
    end = 0
    try:
        for start, stop in _records(content):
            event = Event.FromString(content[start:stop])
            for entry in event.summary.value:
                value = entry.simple_value if entry.HasField("simple_value") else _in_tensor(entry)
                if value is not None:
                    times.append(event.wall_time)
                    steps.append(event.step)
                    tags.append(entry.tag)
                    values.append(value)
            end = stop + _CHECKSUM_BYTES
    except DecodeError:
        raise _damaged_after(end) from None
    if not _is_a_cut_record(content[end:]):
        raise _damaged_after(end)
    return pa.table([times, steps, tags, values], schema=_SCHEMA), end < len(content)


def _damaged_after(byte: int) -> InputError:
    return InputError(f"It is damaged after byte {byte:,}. Copy it again.")


def _is_a_cut_record(rest: bytes) -> bool:
    """Whether the writer stopped here. After a damaged length, whole events would be lost."""
    if len(rest.rstrip(b"\0")) < _HEAD.size:  # a crash may leave zeros where it meant to write
        return True
    from tensorboard.compat.tensorflow_stub.pywrap_tensorflow import masked_crc32c

    _, checksum = _HEAD.unpack_from(rest)
    return bool(masked_crc32c(rest[: _HEAD.size - _CHECKSUM_BYTES]) == checksum)


def _records(content: bytes) -> Iterator[tuple[int, int]]:
    """Where each whole event starts and stops. TensorBoard's own reader is far slower."""
    start = _HEAD.size
    while start < len(content):
        length, _ = _HEAD.unpack_from(content, start - _HEAD.size)
        stop = start + length
        if not length or stop + _CHECKSUM_BYTES > len(content):
            return
        yield start, stop
        start = stop + _CHECKSUM_BYTES + _HEAD.size


def _in_tensor(entry: Any) -> float | None:
    """TensorFlow 2 writes a scalar as a tensor without axes."""
    tensor = entry.tensor
    packed = _PACKED.get(tensor.dtype)
    if packed is None or tensor.tensor_shape.dim:
        return None
    if len(tensor.tensor_content) == packed.size:
        return float(packed.unpack(tensor.tensor_content)[0])
    return next(iter(tensor.float_val or tensor.double_val), None)
