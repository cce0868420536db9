import numpy as np
import pandas as pd
import pytest

import diagnostics as dx

TABLE = pd.DataFrame(
    {
        "label": [1, 0, 1, 0],
        "prob": [0.9, 0.2, 0.6, 0.4],
        "age": ["9", "65", "", "100"],
        "dose": np.float32([0.1, 0.2, 0.3, 0.1]),
        "income": ["<=50K", ">50K", "<=50K", None],
        "a>b": [True, False, True, False],
        "day": ["2024-01-31 23:00", "2024-02-01 08:00", "2024-02-02 00:00", "NA"],
    }
)


@pytest.mark.parametrize(
    ("where", "rows"),
    [
        ("age>=65", [1, 3]),
        ("age < 65", [0]),
        ("AGE==65.0", [1]),
        ("age!=65", [0, 2, 3]),
        ("dose<=0.1", [0, 3]),
        ("income=<=50K", [0, 2]),
        ("income=>50K", [1]),
        ("a>b=true", [0, 2]),
        ("day<=2024-02-01", [0, 1]),
        ("day>2024-02-01 07:30", [1, 2]),
        (["prob>0.3", "prob<0.7"], [2, 3]),
        ({"label": 0}, [1, 3]),
    ],
)
def test_conditions(where, rows):
    assert dx.read(TABLE, where=where).rows.tolist() == rows


@pytest.mark.parametrize(
    ("where", "words"),
    [
        ("age", "no condition"),
        ("age>old", "neither a number nor a date"),
        ("income>5", "line 2, column 'income': '<=50K' is not a number"),
        ("income>2024-01-01", "line 2, column 'income': '<=50K' is not a date"),
        ("age>200", "No row meets"),
    ],
)
def test_bad_conditions(refusal, where, words):
    assert words in refusal(TABLE.to_csv(index=False), where=where)


def test_weights_can_be_switched_off():
    assert not dx.read(TABLE.assign(sample_weight=[1, 2, 3, 4]), weight="none").is_weighted


def test_zero_and_one_pick_booleans():
    table = pd.DataFrame({"label": [1, 0], "prob": [0.9, 0.2], "is_new": [True, False]})
    assert dx.read(table, where="is_new=0").rows.tolist() == [1]
