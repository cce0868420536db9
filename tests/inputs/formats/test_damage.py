"""Only a parser's error is called damage, and no file gives a traceback."""

import errno
import gzip
import io
import json
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import diagnostics as dx
from diagnostics import limits
from diagnostics.inputs.formats import parquet
from tests.helpers import pets
from tests.inputs.formats.samples import TWO_ROWS, WRITERS

NAMES = [*WRITERS, "a.npz", "a.npy"]
TELLING_BYTES = [b'"', b",", b"\n", b"-", b"e9", b"[", b"\0", b"\xff"]
JSON_KEYS = ["label", "labels", "prob", "score", "scores", "columns", "data", "classes", "\ud800"]
JSON_VALUES = st.recursive(
    st.sampled_from([0, 1, 0.5, "a", None, True, 10**30, "\ud800"]),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(JSON_KEYS), inner, max_size=3)
    ),
    max_leaves=8,
)


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    for name, writer in WRITERS.items():
        writer(pets(rows=8).drop(columns="day"), folder / name)
    np.savez(folder / "a.npz", labels=[0, 1], logits=np.eye(2))
    np.save(folder / "a.npy", np.eye(2))
    return {name: (folder / name).read_bytes() for name in NAMES}


def raising(error):
    def fail(*arguments, **keywords):
        raise error

    return fail


def refusal_or_none(path):
    try:
        result = dx.check_loss(dx.read(path))
    except dx.InputError as error:
        assert error.place.file == path.name
        return str(error)
    assert len(result.worst_rows()) > 0
    return None


def spoiled(content, random):
    """The bytes cut short, or with a few of them overwritten, removed or added."""
    if random.random() < 0.2:
        return content[: random.integers(len(content))]
    for _ in range(random.integers(1, 4)):
        at = random.integers(len(content))
        new = TELLING_BYTES[random.integers(len(TELLING_BYTES))]
        removed = random.choice([len(new), len(new), 0, 20])
        content = content[:at] + new + content[at + removed :]
    return content


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_spoiled_bytes_give_a_result_or_a_refusal(samples, write, random, either_way, name):
    messages = [refusal_or_none(write(spoiled(samples[name], random), name)) for _ in range(25)]
    assert any(messages)
    if name == "a.csv":  # text always gets a precise message
        assert not any("damaged" in message for message in messages if message)


@given(value=JSON_VALUES, key=st.sampled_from([None, *JSON_KEYS]))
@example(value=[{}], key=None)
def test_any_json_gives_a_result_or_a_refusal(write, value, key):
    if key is not None:
        value = [{"label": 0, "prob": 0.3, key: value}, {"label": 1, "prob": 0.6, key: value}]
    refusal_or_none(write(json.dumps(value), "a.json"))


@pytest.mark.parametrize("name", ["a.tsv.gz", "a.zip", "a.parquet", "a.xlsx", "a.npz", "a.npy"])
def test_a_file_that_is_cut_short_is_called_damaged(samples, refusal, name):
    assert "damaged or cut short" in refusal(samples[name][:-20])


def test_damage_late_in_a_sheet_is_found(samples, refusal):
    book = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(samples["a.xlsx"])) as old, zipfile.ZipFile(book, "w") as new:
        for member in old.namelist():
            new.writestr(member, old.read(member).replace(b'<row r="9"', b'<row r="x"'))
    assert "damaged" in refusal(book.getvalue())


def test_damaged_text_in_parquet_is_found(refusal, either_way):
    content = TWO_ROWS.assign(note="hello").to_parquet(compression=None)
    assert "damaged" in refusal(content.replace(b"hello", b"he\xfflo"))


def test_no_byte_of_a_parquet_footer_ends_the_process(write):
    stored = io.BytesIO()
    table = pa.table({"label": [0, 1], "probs": [[0.8, 0.2], [0.4, 0.6]]})
    pq.write_table(table, stored, store_schema=False)
    content = stored.getvalue()
    footer_bytes = int.from_bytes(content[-8:-4], "little")
    for at in range(len(content) - 8 - footer_bytes, len(content) - 8):
        with suppress(dx.InputError):
            dx.read(write(content[:at] + b"\0" + content[at + 1 :]))


@pytest.mark.parametrize("error", [MemoryError(), pa.ArrowMemoryError("malloc failed")])
def test_a_lack_of_memory_is_no_damage(samples, write, monkeypatch, error):
    monkeypatch.setattr(pq.ParquetFile, "read_row_group", raising(error))
    with pytest.raises(MemoryError):
        dx.read(write(samples["a.parquet"]))


def test_a_bug_of_ours_is_no_damage(samples, write, monkeypatch, either_way):
    monkeypatch.setattr(parquet, "tidy_table", raising(ZeroDivisionError()))
    with pytest.raises(ZeroDivisionError):
        dx.read(write(samples["a.parquet"]))


def test_an_error_in_a_dask_graph_is_the_users_own():
    import dask.dataframe as dd

    frame = dd.from_pandas(TWO_ROWS, npartitions=1)
    with pytest.raises(FileNotFoundError, match="theirs"):
        dx.read(frame.map_partitions(raising(FileNotFoundError("theirs")), meta=TWO_ROWS))


def test_a_path_that_leads_nowhere_is_refused(tmp_path, write):
    loop = tmp_path / "loop"
    loop.symlink_to(loop)
    for path in (tmp_path / "missing.csv", write("a file") / "below.csv", loop):
        with pytest.raises(dx.InputError, match=f"{path.name}: .* Check the path"):
            dx.read(path)
    with pytest.raises(dx.InputError, match="no home folder"):
        dx.read("~$book.xlsx")


def test_a_file_without_permission_is_refused(write, monkeypatch):
    path = write("label,prob\n1,0.5")
    monkeypatch.setattr(Path, "open", raising(PermissionError(errno.EACCES, "")))
    with pytest.raises(dx.InputError, match="Permission denied"):
        dx.read(path)


def test_a_file_that_goes_while_it_is_streamed_is_refused(samples, write, monkeypatch):
    monkeypatch.setattr(limits, "STREAM_ABOVE_BYTES", 0)
    for name in ("a.csv", "a.parquet"):
        path = write(samples[name], name)
        run = dx.read(path)
        path.unlink()
        with pytest.raises(dx.InputError, match=f"{name}: No such file"):
            dx.check_loss(run)


def test_a_full_disk_is_called_that(tmp_path, write, monkeypatch):
    class FullFile(io.BytesIO):
        write = raising(OSError(errno.ENOSPC, ""))

    def open_on_full_disk(path, mode="r", really_open=Path.open, **keywords):
        return FullFile() if mode == "wb" else really_open(path, mode, **keywords)

    path = write(gzip.compress(b"label,prob\n1,0.5"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(Path, "open", open_on_full_disk)
    with pytest.raises(dx.InputError, match="temporary folder: No space left") as caught:
        dx.read(path)
    assert "damaged" not in str(caught.value)
    assert list(tmp_path.iterdir()) == [path]


def test_dask_partitions_may_hold_different_records():
    import dask
    import dask.dataframe as dd

    first = TWO_ROWS.assign(meta=[{"split": "test"}] * 2)
    second = TWO_ROWS.assign(meta=[{"other": 1}] * 2)
    with dask.config.set({"dataframe.convert-string": False}):
        frame = dd.from_pandas(pd.concat([first, second], ignore_index=True), npartitions=2)
    assert dx.check_loss(dx.read(frame, where="meta.split=test")).rows == 2
