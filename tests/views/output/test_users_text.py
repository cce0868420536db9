"""Class and column names stay text in a terminal, a spreadsheet and a browser."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import diagnostics as dx
from diagnostics.views.output.spreadsheets import spreadsheet_safe
from tests.helpers import pets

ODD = ("=1+1", "\x1b[31m</script><img src=x>", "**b** ![](a.png)")


@pytest.fixture
def odd_file(tmp_path):
    table = pets(classes=ODD)
    table["@cmd"] = "-2+3"
    table["debt"] = "-5"
    table.to_csv(tmp_path / "odd.csv", index=False)
    return tmp_path / "odd.csv"


@pytest.mark.parametrize("command", ["loss", "labels"])
def test_in_a_terminal_and_a_written_table(cli, odd_file, command):
    _, text = cli(command, odd_file, "--rows", "rows.csv")
    assert r"\x1b[31m" in text
    assert "\x1b" not in text
    rows = pd.read_csv("rows.csv", dtype=str)
    assert "'=1+1" in set(rows.label)
    assert rows["'@cmd"][0] == "'-2+3"
    assert rows.debt[0] == "-5"


def test_in_a_report_and_a_notebook(cli, odd_file):
    cli("report", odd_file)
    report = Path("report.html").read_text(encoding="utf-8")
    notebook = dx.check_loss(dx.read(odd_file))._repr_html_()
    for html in (report, notebook):
        assert "&lt;/script&gt;&lt;img" in html
        assert "</script" not in html
        assert "<img" not in html


def test_a_signed_number_is_no_formula():
    numbers = ["-5", "+1.5e3", "-0,5", " -.5% "]
    formulas = ["-5+1", "+A1", " =1", "\tA1", "-"]
    safe = spreadsheet_safe(pa.table({"cell": numbers + formulas}))
    assert safe["cell"].to_pylist() == numbers + [f"'{formula}" for formula in formulas]


def test_users_numbers_are_not_rounded_in_a_table_of_rows():
    table = pets(rows=50).assign(price=12345.678, dose=np.float32(0.1234567))
    result = dx.check_loss(dx.read(table.filter(regex="^(label|p_|price|dose)")))
    for shown in (str(result), result._repr_html_()):
        assert len(re.findall(r"\b12345\.678\b", shown)) == 10
        assert len(re.findall(r"\b0\.1234567\b", shown)) == 10
    assert str(result.worst_rows().loss.iloc[0]) not in str(result)  # ours are
