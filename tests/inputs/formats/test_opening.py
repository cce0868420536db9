"""A file is opened as what its content says, and unpacked within limits."""

import gzip
import io
import pickle
import tarfile
import zipfile

import numpy as np
import pytest

import diagnostics as dx
from diagnostics import limits
from tests.helpers import multilabel, pets
from tests.inputs.formats.samples import WRITERS

CSV = b"label,prob\n1,0.5\n"


def zipped(*contents):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as file:
        for number, content in enumerate(contents):
            file.writestr(f"{number}.csv", content)
    return archive.getvalue()


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("table", [pets(rows=40).drop(columns="day"), multilabel(rows=40)])
def test_every_format_gives_the_same_losses(tmp_path, table, name):
    WRITERS[name](table, tmp_path / name)
    assert dx.read(tmp_path / name).losses == pytest.approx(dx.read(table).losses)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"\x80\x04\x95", "--model"),
        (zipped(CSV, CSV), "several files"),
        (gzip.compress(gzip.compress(CSV)), "packed more than once"),
        (zipped(zipped(zipped(zipped(CSV)))), "packed more than once"),
    ],
    ids=["pickle", "two files", "gzip in gzip", "zips in zips"],
)
def test_other_files_are_refused_as_what_they_are(refusal, content, words):
    message = refusal(content)
    assert message.startswith("in.csv")
    assert words in message


def tarred():
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as file:
        file.addfile(tarfile.TarInfo("a.csv"))
    return archive.getvalue()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"%PDF-1.7\n%\xe2\xe3\n", "a PDF"),
        (tarred(), "a tar archive"),
        (b"% about the data\r\n" * 200 + b"\n@RELATION iris\n", "an ARFF file"),
        *[(pickle.dumps(np.ones(3), protocol), "a pickle") for protocol in range(6)],
        (b"\x89HDF\r\n\x1a\n\0", "an HDF5 file"),
        (b"SQLite format 3\0", "an SQLite database"),
        (b"\x89PNG\r\n\x1a\n\0", "an image"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_no_other_format_is_asked_for_an_encoding(refusal, content, words):
    message = refusal(content)
    assert f"It is {words}" in message
    assert "encoding" not in message


@pytest.mark.parametrize("name", ["x^2", "BMI", "% share", "@relations"])
def test_a_header_is_no_signature(loss_of, name):
    assert loss_of(f"{name},label,prob\n7,1,0.5\n") == pytest.approx(np.log(2))


def test_what_file_managers_add_to_an_archive_is_passed_over(loss_of):
    archive = io.BytesIO(zipped(CSV))
    with zipfile.ZipFile(archive, "a") as file:
        for name in (".DS_Store", "a/Thumbs.db", "__MACOSX/._0.csv", "._0.csv"):
            file.writestr(name, b"\0")
    assert loss_of(archive.getvalue()) == pytest.approx(np.log(2))


@pytest.mark.parametrize("pack", [gzip.compress, zipped])
def test_unpacking_has_a_limit(refusal, monkeypatch, pack):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 10**6)
    assert "Unpacked, it is over the limit" in refusal(pack(CSV * 10**5))


def test_the_limit_holds_where_a_file_understates_its_size(refusal, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 10**6)
    two_members = gzip.compress(CSV * 10**5) + gzip.compress(CSV)  # it states the last one's size
    assert "Unpacked, it is over the limit" in refusal(two_members)
