"""A file is opened as what its content says, and unpacked within limits."""

import gzip
import io
import zipfile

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
        (b"ARROW1", "Feather"),
        (zipped(CSV, CSV), "several files"),
        (gzip.compress(gzip.compress(CSV)), "packed more than once"),
        (zipped(zipped(zipped(zipped(CSV)))), "packed more than once"),
    ],
    ids=["pickle", "feather", "two files", "gzip in gzip", "zips in zips"],
)
def test_other_files_are_refused_as_what_they_are(refusal, content, words):
    message = refusal(content)
    assert message.startswith("in.csv")
    assert words in message


@pytest.mark.parametrize("pack", [gzip.compress, zipped])
def test_unpacking_has_a_limit(refusal, monkeypatch, pack):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 10**6)
    assert "Unpacked, it is over the limit" in refusal(pack(CSV * 10**5))


def test_the_limit_holds_where_a_file_understates_its_size(refusal, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 10**6)
    two_members = gzip.compress(CSV * 10**5) + gzip.compress(CSV)  # it states the last one's size
    assert "Unpacked, it is over the limit" in refusal(two_members)
