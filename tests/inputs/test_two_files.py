"""Scores and labels in two files. The truth gets 0.9, 0.8 and 0.7 in the rows that count."""

import numpy as np
import pandas as pd
import pytest

import diagnostics as dx

LOSS = -np.log([0.9, 0.8, 0.7]).mean()


@pytest.fixture
def joined(write, loss_of):
    return lambda scores, labels, **options: loss_of(
        scores, labels_file=write(labels, "y.csv"), **options
    )


@pytest.mark.parametrize(
    ("scores", "labels", "options"),
    [
        ("audit,prob\n0,.9\n0,.2\n1,.7", "flag,audit\n0,1\n1,0\n1,1", {"label": "audit"}),
        ("id,label,prob\n1,0,.9\n2,1,.2\n3,0,.7", "id,label\n3,1\n2,0\n1,1", {}),
        ("id,sick\n1,.9\n2,.2\n3,.7", "id,male,sick\n3,0,1\n2,1,0\n1,0,1", {}),
        ("customer,prob\n11,.9\n25,.2\n37,.7", "id,target\n25,0\n37,1\n11,1", {}),
        ("image,prob\na.jpg,.9\nb.jpg,.2\nc.jpg,.7", "image,y\nb.jpg,0\nc.jpg,1\na.jpg,1", {}),
        ("path,prob\nx/a.jpg,.9\nx/b.jpg,.2\nx/c.jpg,.7", "name,y\nb,0\nc,1\na,1", {}),
        ("n,prob\n1,.9\n2,.2\n3,.7", "rank,y\n2,0\n3,1\n1,1", {"id": "n,rank"}),
        (
            "id,prob\n1,.9\n2,.2\n3,.7\n4,.1",
            "id,y,usage\n4,1,public\n3,1,private\n2,0,private\n1,1,private",
            {"where": "usage=private"},
        ),
        (
            "id,age,prob\n1,70,.9\n2,80,.2\n3,65,.7\n4,30,.1\n5,20,.1",
            "id,y\n4,1\n3,1\n2,0\n1,1",
            {"where": "age>=65"},
        ),
        (
            "id,prob\n1,.9\n2,.2\n3,.7",
            "id,rater,y\n1,a,0\n2,a,1\n3,a,0\n1,b,1\n2,b,0\n3,b,1",
            {"where": "rater=b"},
        ),
    ],
)
def test_the_truth_comes_from_the_labels_file(joined, scores, labels, options):
    assert joined(scores, labels, **options) == pytest.approx(LOSS)


@pytest.mark.parametrize(
    ("scores", "labels", "options", "words"),
    [
        ("sick,prob\n1,.9\n0,.2\n1,.7", "sick,male\n1,0\n0,0\n1,1", {}, "'sick', 'male'"),
        ("own,prob\n1,.9\n0,.2", "y\n1\n0", {"label": "own"}, "comes from the labels file"),
        ("index,prob\n0,.9\n1,.2\n2,.7", "id,y\n2,1\n1,0\n0,1", {}, "'index,id', 'none'"),
        ("id,path,prob\n0,0.png,.9\n1,1.png,.2", "id,path,y\n0,1.png,0\n1,0.png,1", {}, "'path'"),
        ("a,b,prob\n1,1,.9\n1,2,.2", "a,b,y\n1,1,1\n1,2,0", {"id": "a,b"}, "several columns"),
        ("n,prob\n1,.9\n2,.2\n3,.7", "rank,y\n2,0\n3,1\n1,1", {}, "'n,rank', 'none'"),
        (
            "bmi,prob\n21.5,.9\n30.1,.2\n25.2,.7",
            "bmi,y\n30.1,0\n25.2,1\n21.5,1",
            {},
            "another order",
        ),
    ],
)
def test_what_is_left_open_is_refused(joined, scores, labels, options, words):
    with pytest.raises(dx.InputError, match=words):
        joined(scores, labels, **options)


def test_two_frames_with_one_index_in_two_orders():
    scores = pd.DataFrame({"prob": [0.9, 0.2, 0.7]})
    labels = pd.DataFrame({"label": [0, 1, 1]}, index=[1, 0, 2])
    with pytest.raises(dx.InputError, match="sort_index"):
        dx.read(scores, labels_file=labels)
    assert dx.read(scores, labels_file=labels.sort_index()).losses.mean() == pytest.approx(LOSS)


def test_a_column_of_few_values_shows_another_order_in_enough_rows(random):
    table = pd.DataFrame({"site": random.choice(list("abc"), 60), "prob": random.random(60)})
    labels = table[["site"]].assign(label=random.integers(2, size=60))
    assert len(dx.read(table, labels_file=labels)) == 60
    with pytest.raises(dx.InputError, match="'site' has the same values"):
        dx.read(table, labels_file=labels[::-1])
    assert len(dx.read(table, labels_file=labels[::-1], id="none")) == 60


def test_runs_are_paired_as_files_are_joined(random):
    table = pd.DataFrame({"label": np.arange(40) // 20, "prob": random.random(40)})
    by_class = ["label", "prob"]
    named = table.assign(image=[f"{row}.png" for row in range(40)])
    result = dx.compare(dx.read(named), dx.read(named.sort_values(by_class)))
    assert (result.paired_by, abs(result.changes).max()) == ("image", 0)
    measured = table.assign(width=random.random(40) + 5)
    with pytest.raises(dx.InputError, match="another order"):
        dx.compare(dx.read(measured), dx.read(measured.sort_values(by_class)))
    patients = dx.read(table.assign(patient_id=np.arange(40) // 4))
    assert dx.compare(patients, patients).paired_by == "position"
