"""After a round trip through CSV, a model must say what it says of the frame it was fitted on."""

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, VotingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    OrdinalEncoder,
    StandardScaler,
    TargetEncoder,
)

import diagnostics as dx
from diagnostics.inputs.models.feeding import feed
from diagnostics.inputs.options import Options
from diagnostics.inputs.reader import Reader

ROWS = 240
CHOICES = {
    "code": ["01", "02", "1", "10"],
    "digits": ["1", "2", "3"],
    "flag": [True, False, np.nan],
    "answer": [True, False, None],
    "note": ["", "NA", "good day", "bad day"],
    "city": ["Oslo", "Rome", np.nan],
    "version": ["1.10", "2.50", "3.0"],
    "part": [*map(str, range(100, 140)), "A7"],
}
TEXTS = list(CHOICES)


def untidy_frame():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"row count": random.integers(1, 4, ROWS), "x": random.normal(size=ROWS)})
    signal = frame["x"].to_numpy()
    for name, values in CHOICES.items():
        picks = random.integers(len(values), size=ROWS)
        frame[name] = pd.Series(np.array(values, object)[picks], dtype=object)
        signal = signal + picks % 2 - 0.4
    return frame, (signal + random.normal(size=ROWS) > 0).astype(int)


FRAME, LABELS = untidy_frame()


def one_hot():
    return OneHotEncoder(handle_unknown="ignore")


def linear(*steps):
    return make_pipeline(*steps, LogisticRegression(max_iter=500))


def on_columns(*steps, **keywords):
    return linear(make_column_transformer(*steps, **keywords))


def selecting():
    return on_columns((one_hot(), make_column_selector(dtype_include=object)))


def initials(frame):
    return frame["code"].str[0].to_frame()


def joined(frame):
    return frame["note"] + " " + frame["code"]


def as_text(frame):
    return frame.astype(str)


def filled(texts):
    return texts.where(texts.notna(), "nowhere")


MODELS = {
    "selector": selecting(),
    "positions": on_columns((one_hot(), slice(2, None)), (StandardScaler(), [0, 1])),
    "remainder": on_columns((StandardScaler(), ["x"]), remainder=one_hot()),
    "nested": linear(make_pipeline(make_column_transformer(("passthrough", TEXTS)), one_hot())),
    "imputer": on_columns(
        (make_pipeline(SimpleImputer(strategy="most_frequent"), one_hot()), TEXTS)
    ),
    "imputer of empty text": on_columns(
        (make_pipeline(SimpleImputer(missing_values="", strategy="constant"), one_hot()), ["note"])
    ),
    "one-hot": linear(one_hot()),
    "ordinal": linear(OrdinalEncoder(encoded_missing_value=-1), StandardScaler()),
    "target": linear(TargetEncoder()),
    "tf-idf": on_columns((TfidfVectorizer(), "note"), (TfidfVectorizer(), "code")),
    "filled text": on_columns(
        (make_pipeline(FunctionTransformer(filled), TfidfVectorizer()), "city")
    ),
    "joined text": linear(FunctionTransformer(joined), TfidfVectorizer()),
    "own text method": linear(FunctionTransformer(initials), one_hot()),
    "own conversion": on_columns(
        (make_pipeline(FunctionTransformer(as_text), one_hot()), ["code", "flag", "row count"])
    ),
    "search": GridSearchCV(selecting(), {"logisticregression__C": [1]}, cv=2),
    "calibrated": CalibratedClassifierCV(selecting(), cv=2),
    "voting": VotingClassifier([("a", selecting()), ("b", linear(one_hot()))], voting="soft"),
}


@pytest.fixture
def through_csv(tmp_path):
    def through_csv(model, frame):
        frame.assign(label=LABELS[: len(frame)]).to_csv(tmp_path / "t.csv", index=False)
        table = Reader(tmp_path / "t.csv", Options()).source.table
        return feed(model, table, list(frame)).output

    return through_csv


@pytest.mark.parametrize("name", MODELS)
def test_any_pipeline_gets_the_values_that_it_was_fitted_on(through_csv, name):
    model = MODELS[name].fit(FRAME, LABELS)
    for frame in (FRAME, FRAME[:1]):
        scores = through_csv(model, frame).estimated.scores
        assert scores == pytest.approx(model.predict_proba(frame))


def test_pandas_categories(through_csv):
    frame = FRAME.astype(dict.fromkeys([*TEXTS, "row count"], "category"))
    model = HistGradientBoostingClassifier(max_iter=10).fit(frame, LABELS)
    assert through_csv(model, frame).estimated.scores == pytest.approx(model.predict_proba(frame))


def test_models_without_feature_names(through_csv):
    model = linear(one_hot()).fit(FRAME.to_numpy(), LABELS)
    expected = model.predict_proba(FRAME.to_numpy())
    assert through_csv(model, FRAME).estimated.scores == pytest.approx(expected)
    model = linear(TfidfVectorizer()).fit(FRAME["note"], LABELS)
    expected = model.predict_proba(FRAME["note"])
    assert through_csv(model, FRAME[["note"]]).estimated.scores == pytest.approx(expected)


def test_a_model_that_knows_the_codes_as_numbers_gets_numbers(through_csv):
    numbers = FRAME[["code"]].astype(int)
    for model in (linear(one_hot()), linear(StandardScaler())):
        expected = model.fit(numbers, LABELS).predict_proba(numbers)
        output = through_csv(model, FRAME[["code"]])
        assert output.estimated.scores == pytest.approx(expected)
    assert output.notes == ["'code' fed as numbers, without its leading zeros"]


def test_unseen_categories_stay_unseen_and_are_counted(through_csv):
    model = linear(one_hot()).fit(FRAME[["code"]], LABELS)
    frame = pd.DataFrame({"code": ["02", "002", "002"]})
    output = through_csv(model, frame)
    assert output.estimated.scores == pytest.approx(model.predict_proba(frame))
    assert output.notes == ["'code' is new to the model in 2 rows, such as '002'"]


def test_codes_that_were_read_as_one_number_are_refused(through_csv):
    frame = pd.DataFrame({"version": np.array(["1.1", "1.10"])[LABELS]})
    with pytest.raises(dx.InputError, match=r"'1\.1', '1\.10' apart"):
        through_csv(linear(one_hot()).fit(frame, LABELS), frame)


def test_a_typo_among_numbers_is_still_refused(through_csv):
    model = linear(StandardScaler()).fit(FRAME[["x"]], LABELS)
    frame = FRAME[["x"]].astype(str)
    frame.loc[5, "x"] = "1.2x"
    with pytest.raises(dx.InputError, match=r"'1\.2x' is not a number"):
        through_csv(model, frame)
