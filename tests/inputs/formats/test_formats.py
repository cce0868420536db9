import csv
import gzip
import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import diagnostics as dx
from diagnostics import limits
from tests.helpers import multilabel, pets

WRITERS = {
    "a.csv": lambda table, path: table.to_csv(path),
    "a.tsv.gz": lambda table, path: table.to_csv(path, sep="\t", index=False),
    "a.zip": lambda table, path: table.to_csv(path, index=False),
    "a.parquet": lambda table, path: table.to_parquet(path),
    "a.xlsx": lambda table, path: table.to_excel(path, startrow=2, startcol=1, index=False),
    "a.jsonl": lambda table, path: table.to_json(
        path, orient="records", lines=True, double_precision=15
    ),
    **{
        f"{orient}.json": lambda table, path, orient=orient: table.to_json(
            path, orient=orient, double_precision=15
        )
        for orient in ("records", "columns", "split", "index")
    },
}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("table", [pets(rows=40).drop(columns="day"), multilabel(rows=40)])
def test_every_format_gives_the_same_losses(tmp_path, table, name):
    WRITERS[name](table, tmp_path / name)
    assert dx.read(tmp_path / name).losses == pytest.approx(dx.read(table).losses)


@given(
    seed=st.integers(0, 999),
    classes=st.lists(
        st.sampled_from(["cat", "NA", "café", "a b", "007", "x,y", 'q"r', ">50K", "=1+1"]),
        min_size=2,
        max_size=4,
        unique=True,
    ),
    rows=st.integers(3, 30),
    dialect=st.sampled_from(
        [(",", "."), (";", ","), (";", "."), ("\t", "."), ("\t", ","), ("|", ".")]
    ),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    header=st.sampled_from(["p_{}", "{}_prob", "P({})", " Prob.{} "]),
    tricks=st.sets(
        st.sampled_from(["title", "blank", "percent", "upper", "quoted", "gzip", "note"])
    ),
)
def test_any_spelling_gives_the_same_losses(
    write, seed, classes, rows, dialect, encoding, ending, header, tricks
):
    random = np.random.default_rng(seed)
    p, labels = (
        random.dirichlet(np.ones(len(classes)), rows),
        random.integers(len(classes), size=rows),
    )
    spell = (lambda v: f"{100 * v:.10f}%") if "percent" in tricks else "{:.12e}".format
    lines = [["Label", *map(header.format, classes), "note"]]
    for label, row in zip(labels, p, strict=True):
        name = classes[label].upper() if "upper" in tricks else classes[label]
        lines.append(
            [
                name,
                *(spell(v).replace(".", dialect[1]) for v in row),
                'two\nlines, "ok"' * ("note" in tricks),
            ]
        )
    if "blank" in tricks:
        lines[2:2] = [[], [""] * len(lines[0])]
    text = io.StringIO()
    quoting = csv.QUOTE_ALL if "quoted" in tricks or "note" in tricks else csv.QUOTE_MINIMAL
    csv.writer(text, delimiter=dialect[0], lineterminator=ending, quoting=quoting).writerows(
        [["Run 7"], []] * ("title" in tricks) + lines
    )
    content = text.getvalue().encode(encoding)
    run = dx.read(write(gzip.compress(content) if "gzip" in tricks else content))
    assert run.losses == pytest.approx(-np.log(p[np.arange(rows), labels]))


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder, table = tmp_path_factory.mktemp("samples"), pets(rows=8).drop(columns="day")
    for name, writer in WRITERS.items():
        writer(table, folder / name)
    np.savez(folder / "a.npz", labels=[0, 1], logits=np.eye(2))
    np.save(folder / "a.npy", np.eye(2))
    return {path.name: path.read_bytes() for path in sorted(folder.iterdir())}


@given(
    name=st.sampled_from([*WRITERS, "a.npz", "a.npy", *["a.csv"] * 12]),
    edits=st.lists(
        st.tuples(
            st.floats(0, 1),
            st.integers(0, 30),
            st.binary(max_size=3) | st.sampled_from([b'"', b",", b"\n", b"-", b"e9", b"["]),
        ),
        min_size=1,
        max_size=4,
    ),
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_damaged_bytes_give_a_result_or_an_input_error(samples, write, name, edits):
    content = samples[name]
    for place, cut, insert in edits:
        at = int(place * len(content))
        content = content[:at] + insert + content[at + cut :]
    try:
        assert dx.check_loss(dx.read(write(content, name))).rows > 0
    except dx.InputError as error:
        assert str(error).startswith(name)
        assert name != "a.csv" or "damaged" not in str(error)  # text always gets a precise message


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", ["empty"]),
        ("label,p_0,p_1\n", ["empty"]),
        ("Title\n\nlabel,p_0,p_1\n0,.6,.4\n\n1,.3,oops", ["line 6", "'p_1'", "'oops'"]),
        ("label,p_0,p_1\n0,.6,oops\n1,.3,.7\n1,.3,.7", ["line 2", "'oops'"]),
        ("label,p_a,p_b\na,.6,.4\nferret,.5,.5\nb,.1,.9", ["line 3", "'ferret'", "--classes"]),
        ("label,p_0,p_1\n0,.9,.1,7\n1,.2,.8\n1,.2,.8", ["line 2", "4 fields"]),
        ("label,p_0,p_1\n" + "0,.9,.1\n" * 200 + "1,.2", ["line 202", "2 fields"]),
        ("label,p_1,note\n" + "0,.9,a\n" * 200 + '1,.2,"b\n0,.1,c\n', ["line 202", "quote"]),
        (
            "label,p_1,note\n" + "0,.9,a\n" * 200 + '1,.2,"b\n0,.1,c\n0,.1,"d\n1,.5,e',
            ["line 202", "quote"],
        ),
        ("label,probs\n0,[.5 .5]\n1,[.5 .5]\n1,[.2 .3 .5]", ["line 4", "3 values"]),
        ('{"label": 0, "p": 0.5}\n{"label": 1, "p": }', ["line 2", "JSON"]),
        (b"\x80\x04\x95", ["--model"]),
    ],
)
def test_errors_say_where_and_what(refusal, content, words):
    message = refusal(content)
    assert message.startswith("in.csv")
    assert all(word in message for word in words), message


def test_ids_keep_their_zeros(write):
    run = dx.read(write("id,zip,label,probability\n007,01234,1,.1\n1.10,00501,0,.2"))
    assert dx.check_loss(run).worst_rows()[["id", "zip"]].to_numpy().tolist() == [
        ["007", "01234"],
        ["1.10", "00501"],
    ]


@pytest.mark.parametrize("order", ["C", "F"])
def test_padded_arrays(tmp_path, random, order):
    logits, labels = random.normal(size=(3, 5, 7)), random.integers(7, size=(3, 5))
    labels[1, 2:] = -100
    np.save(tmp_path / "z.npy", np.asarray(logits, order=order))
    np.save(tmp_path / "y.npy", np.asarray(labels, order=order))
    np.savez(tmp_path / "both.npz", labels=labels, logits=logits)
    expected = dx.sample_losses(labels, logits=logits)[labels >= 0]
    assert dx.read(tmp_path / "z.npy", labels_file=tmp_path / "y.npy").losses == pytest.approx(
        expected
    )
    assert dx.read(tmp_path / "both.npz").losses == pytest.approx(expected)
    np.savez(tmp_path / "both.npz", labels=labels.T, logits=logits)
    with pytest.raises(dx.InputError, match="Transpose"):
        dx.read(tmp_path / "both.npz")


def test_arrays_are_never_unpickled(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}], object))
    np.savez(tmp_path / "a.npz", labels=np.array([{}], object))
    for name in ("a.npy", "a.npz"):
        with pytest.raises(dx.InputError, match="running code"):
            dx.read(tmp_path / name)


def test_nested_json(loss_of):
    scored = [{"label": "b", "score": 0.8}, {"label": "a", "score": 0.2}]
    for record in ({"probs": {"a": 0.2, "b": 0.8}}, {"output": scored}):
        assert loss_of(json.dumps([{"gold": "b", **record}])) == pytest.approx(-np.log(0.8))


def test_limits(refusal, monkeypatch):
    assert "25,000 columns" in refusal("a," * 25_001 + "\n" + "1," * 25_001)
    assert "characters in a line" in refusal("a" * (limits.MAX_LINE_BYTES + 1))
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 10**6)
    rows, archive = b"label,p\n" + b"1,0.5\n" * 10**6, io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("a.csv", rows)
    for packed in (gzip.compress(rows), archive.getvalue()):
        assert "Unpacked, it is over the limit" in refusal(packed)


def test_a_workbook_with_two_tables_asks(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "a.xlsx") as book:
        for rows in (5, 9):
            pets(rows=rows).to_excel(book, sheet_name=f"n{rows}")
    with pytest.raises(dx.InputError, match="sheet="):
        dx.read(path)
    assert len(dx.read(path, sheet="n9")) == 9
