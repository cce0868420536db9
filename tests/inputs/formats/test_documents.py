"""JSON and Excel workbooks."""

import json

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook
from sklearn.metrics import log_loss

import diagnostics as dx
from tests.helpers import pets

RANKED = [{"label": "b", "score": 0.8}, {"label": "a", "score": 0.2}]


@pytest.mark.parametrize(
    "document",
    [
        [{"gold": "b", "probs": {"a": 0.2, "b": 0.8}}],
        [{"gold": "b", "output": RANKED}],
        {"model": "v2", "rows": [{"label": 1, "prob": 0.8}]},
        {"model": "v2", "label": ["b"], "probs": [[0.2, 0.8]], "classes": ["a", "b"]},
        {"label": 1, "probs": [0.2, 0.8]},
    ],
)
def test_nested_json(loss_of, document):
    assert loss_of(json.dumps(document)) == pytest.approx(-np.log(0.8))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('{"label": 0, "p": 0.5}\n{"label": 1, "p": }', "in.csv, line 2: it is not valid JSON"),
        ('{"label": [0, 1], "p": [0.5]}', "lists differ in length"),
        ('{"columns": ["label", "p"], "data": [[0, 0.5], [1]]}', "row 1 (counting from 0)"),
        ('{"x": ' + "[" * 40 + "]" * 40 + "}", "'x' was not read: its values are nested"),
        ("[" * 100_000 + "]" * 100_000, "nested too deeply"),
        ("{}\n" + "[" * 100_000, "line 2: It is nested too deeply"),
    ],
    ids=["syntax", "lists", "split", "deep", "deeper", "deeper line"],
)
def test_odd_json_is_refused(refusal, content, words):
    assert words in refusal(content)


def test_a_workbook_with_two_tables_asks(tmp_path):
    path = tmp_path / "a.xlsx"
    with pd.ExcelWriter(path) as book:
        for rows in (5, 9):
            pets(rows=rows).to_excel(book, sheet_name=f"n{rows}")
    with pytest.raises(dx.InputError, match="sheet="):
        dx.read(path)
    assert len(dx.read(path, sheet="n9")) == 9


def workbook(path, rows, merged=()):
    book = Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(path)
    return path


def test_a_merged_cell_belongs_to_all_its_rows(tmp_path, random):
    labels = np.repeat([0, 1], 50)
    p = random.uniform(size=100)
    frame = pd.DataFrame({"label": labels, "id": range(100), "prob": p})
    frame.set_index(["label", "id"]).to_excel(tmp_path / "a.xlsx")
    run = dx.read(tmp_path / "a.xlsx")
    assert len(run) == 100
    assert run.losses.mean() == pytest.approx(log_loss(labels, p))


def test_a_number_merged_across_columns_fills_them_and_a_title_does_not(tmp_path):
    rows = [["Scores of the model"], ["label", "p_a", "p_b"], ["a", 0.8, 0.2], ["b", 0.5], ["a"]]
    path = workbook(tmp_path / "a.xlsx", rows, ["A1:C1", "B4:C5"])
    assert dx.read(path).losses == pytest.approx(-np.log([0.8, 0.5, 0.5]))


@pytest.mark.parametrize("cell", ["A2", "B2", "A4", "B4"])
def test_a_formula_with_no_value_is_named_where_it_is_needed(tmp_path, cell):
    rows = [["label", "prob"], [1, 0.8], [0, 0.3], [1, 0.6], [0, 0.1]]
    rows[int(cell[1]) - 1]["AB".index(cell[0])] = "=1-0"
    with pytest.raises(dx.InputError, match=f"cell {cell} of sheet 'Sheet' is a formula"):
        dx.read(workbook(tmp_path / "a.xlsx", rows))


def test_a_column_of_such_formulas_stops_only_a_read_that_needs_it(tmp_path):
    rows = [[1, 0.8, "=B2"], [0, 0.3, "=B3"]]
    path = workbook(tmp_path / "a.xlsx", [["label", "prob", "pred"], *rows])
    assert dx.read(path).losses == pytest.approx(-np.log([0.8, 0.7]))
    path = workbook(tmp_path / "a.xlsx", [["label", "prob"], [1, "=0.8"], [0, "=0.3"]])
    with pytest.raises(dx.InputError, match="cell B2"):
        dx.read(path)
