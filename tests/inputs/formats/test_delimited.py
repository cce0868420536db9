"""Delimited text is read in any spelling, and a fault is refused with its line."""

import csv
import gzip
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import diagnostics as dx
from diagnostics import limits
from tests.inputs.formats.samples import TWO_LOSSES

CLASS_NAMES = ["cat", "NA", "café", "a b", "007", "x,y", 'q"r', ">50K", "=1+1"]
SEPARATORS_AND_POINTS = [(",", "."), (";", ","), (";", "."), ("\t", "."), ("\t", ","), ("|", ".")]
TRICKS = ["title", "blank", "percent", "upper", "quoted", "gzip", "note"]
GOOD_START = "label,p_1,note\n" + "0,.9,a\n" * 200  # longer than what is judged at first


def spelled_row(label, probabilities, point, tricks):
    if "upper" in tricks:
        label = label.upper()
    numbers = [f"{p:.12e}" for p in probabilities]
    if "percent" in tricks:
        numbers = [f"{100 * p:.10f}%" for p in probabilities]
    note = 'two\nlines, "ok"' if "note" in tricks else ""
    return [label, *(number.replace(".", point) for number in numbers), note]


def as_text(rows, separator, ending, tricks):
    if "blank" in tricks:
        rows = [*rows[:2], [], [""] * len(rows[0]), *rows[2:]]
    if "title" in tricks:
        rows = [["Run 7"], [], *rows]
    quoting = csv.QUOTE_ALL if tricks & {"quoted", "note"} else csv.QUOTE_MINIMAL
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=ending, quoting=quoting).writerows(rows)
    return text.getvalue()


@given(
    seed=st.integers(0, 999),
    classes=st.lists(st.sampled_from(CLASS_NAMES), min_size=2, max_size=4, unique=True),
    count=st.integers(3, 30),
    marks=st.sampled_from(SEPARATORS_AND_POINTS),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    header=st.sampled_from(["p_{}", "{}_prob", "P({})", " Prob.{} "]),
    tricks=st.sets(st.sampled_from(TRICKS)),
)
def test_any_spelling_gives_the_same_losses(
    write, seed, classes, count, marks, encoding, ending, header, tricks
):
    separator, point = marks
    random = np.random.default_rng(seed)
    p = random.dirichlet(np.ones(len(classes)), count)
    labels = random.integers(len(classes), size=count)
    rows = [["Label", *map(header.format, classes), "note"]]
    for label, probabilities in zip(labels, p, strict=True):
        rows.append(spelled_row(classes[label], probabilities, point, tricks))
    content = as_text(rows, separator, ending, tricks).encode(encoding)
    if "gzip" in tricks:
        content = gzip.compress(content)
    assert dx.read(write(content)).losses == pytest.approx(-np.log(p[np.arange(count), labels]))


@pytest.mark.parametrize(
    ("content", "note"),
    [
        ("Run 7\nlabel,prob\n1,0.8\n0,0.4", "1 title line passed over"),
        ("label;prob\n1;0,8\n0;0,4", "semicolons; decimal commas"),
        ("# label prob\n1  0.8\n0  0.4", "spaces"),
        ("label,prob\na,1,0.8\nb,0,0.4", "row names in the first column"),
        ("label,prob,note\n1,0.8,é\n0,0.4,x".encode("cp1252"), "cp1252"),
    ],
)
def test_what_is_unusual_is_noted(write, content, note):
    run = dx.read(write(content))
    assert run.losses == pytest.approx(TWO_LOSSES)
    assert run.origin.reading.endswith(note)


@pytest.mark.parametrize(
    ("content", "line", "words"),
    [
        ("", None, ["empty"]),
        ("label,p_0,p_1\n", None, ["empty"]),
        ("Title\n\nlabel,p_0,p_1\n0,.6,.4\n\n1,.3,oops", 6, ["'p_1'", "'oops'"]),
        ("label,p_0,p_1\n0,.6,oops\n1,.3,.7\n1,.3,.7", 2, ["'oops'"]),
        ("label,p_a,p_b\na,.6,.4\nferret,.5,.5\nb,.1,.9", 3, ["'ferret'", "classes="]),
        ("label,p_0,p_1\n0,.9,.1,7\n1,.2,.8\n1,.2,.8", 2, ["4 fields"]),
        ("label,probs\n0,[.5 .5]\n1,[.5 .5]\n1,[.2 .3 .5]", 4, ["3 values"]),
        (GOOD_START + "1,.2", 202, ["2 fields"]),
        (GOOD_START + '1,.2,"b\n0,.1,c\n', 202, ["quote"]),
        (GOOD_START + '1,.2,"b\n0,.1,c\n0,.1,"d\n1,.5,e', 202, ["quote"]),
        ("label,p_1\n1,.2\n0,\0", 3, ["encoding='utf-16-le'"]),
    ],
    ids=lambda value: repr(value)[-30:],
)
def test_errors_say_where_and_what(write, either_way, content, line, words):
    with pytest.raises(dx.InputError) as caught:
        dx.check_loss(dx.read(write(content)))
    assert caught.value.place.file == "in.csv"
    assert caught.value.place.line == line
    for word in words:
        assert word in str(caught.value)


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("utf-8", "line 2: it is not utf-8 text"),
        ("utf-32", "It is not utf-32 text"),
        ("hex", "no known encoding"),
        ("klingon", "no known encoding"),
    ],
)
def test_a_wrong_encoding_is_refused(refusal, encoding, words):
    message = refusal("label,prob,note\n1,0.8,é\n".encode("cp1252"), encoding=encoding)
    assert words in message
    assert "--encoding" in message


def test_ids_keep_their_zeros(write):
    run = dx.read(write("id,zip,label,probability\n007,01234,1,.1\n1.10,00501,0,.2"))
    worst = dx.check_loss(run).worst_rows()
    assert worst["id"].tolist() == ["007", "1.10"]
    assert worst["zip"].tolist() == ["01234", "00501"]


def test_limits(refusal):
    assert "25,000 columns" in refusal("a," * 25_001 + "\n" + "1," * 25_001)
    assert "characters in a line" in refusal("a" * (limits.MAX_LINE_BYTES + 1))
