"""JSON and Excel workbooks."""

import json

import numpy as np
import pandas as pd
import pytest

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
        ('{"x": ' + "[" * 40 + "]" * 40 + "}", "column 'x': its values are nested"),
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
