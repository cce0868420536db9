"""The groups of a file's rows."""

import numpy as np
import pandas as pd
import pytest

import diagnostics as dx
from tests.helpers import visits


def test_the_command_line_says_what_it_assumed(cli):
    visits(0).to_csv("in.csv", index=False)
    assert "in 120 groups" in cli("loss", "in.csv")[1]
    assert "grouped by 'patient_id' (see --group)" in cli("loss", "in.csv")[1]
    assert cli("loss", "in.csv", "--group", "none", "--json")[1]["groups"] is None
    assert cli("loss", "in.csv", "--group", "site", "--json")[1]["groups"] == 5


@pytest.mark.parametrize(("group", "said"), [("ward", "ward"), ("label", "labels or scores")])
def test_a_column_that_cannot_be_the_groups_is_refused(refusal, group, said):
    assert said in refusal(visits(0).to_csv(index=False), group=group)


def test_ids_that_repeat_from_run_to_run_are_no_groups():
    once = visits(0).drop(columns="patient_id").reset_index(names="id")
    table = pd.concat([once.assign(epoch=1), once.assign(epoch=2)], ignore_index=True)
    assert [run.census.groups for run in dx.read_all(table)] == [None, None]
    assert dx.read(table, runs="none").census.groups == len(once)


def test_only_the_groups_of_rows_that_count_are_counted():
    table = visits(0)
    table["label"] = table.label.mask(table.patient_id < 20, -100)
    assert dx.read(table, where="patient_id<100").census.groups == 80


def test_pairs_are_found_in_a_large_sorted_table(random):
    rows = 400_000
    table = pd.DataFrame({"label": random.integers(2, size=rows), "prob": random.random(rows)})
    assert dx.read(table.assign(user_id=np.arange(rows) // 2)).census.groups == rows // 2


def test_the_sequences_of_a_file_are_groups(tmp_path, random):
    arrays = {"labels": random.integers(7, size=(6, 11)), "logits": random.normal(size=(6, 11, 7))}
    np.savez(tmp_path / "in.npz", **arrays)
    from_file = dx.check_loss(dx.read(tmp_path / "in.npz"))
    assert from_file.groups == 6
    assert from_file.interval == dx.check_loss(dx.Predictions.from_logits(**arrays)).interval
    assert dx.read(tmp_path / "in.npz", group="none").census.groups is None
