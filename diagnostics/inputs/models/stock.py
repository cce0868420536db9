"""Stock scikit-learn models, for a labelled table that comes without one."""

import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from diagnostics.errors import InputError, Option
from diagnostics.inputs.models.features import ModelOutput, feature_frame
from diagnostics.inputs.models.labels import Truth, class_indices, classes_in, relative_weights
from diagnostics.maths.arrays import Array
from diagnostics.runs.estimators import Estimated
from diagnostics.runs.folds import Training, out_of_fold
from diagnostics.runs.fresh.starting import fresh_start
from diagnostics.runs.labels import LABELLED
from diagnostics.tables.groups import group_numbers
from diagnostics.tables.names import is_unnamed
from diagnostics.text import listing, quoted

STOCK_MODELS = {
    "logistic": "Logistic regression",
    "forest": "Random forest",
    "boosting": "Gradient boosting",
    "mlp": "Neural network",
}
_FOLDS = 5
_MOST_CATEGORIES = 30  # the rarer ones are pooled
_MOST_EPOCHS = 300
_MOST_ROWS_SEEN = 1_000_000  # in all of an MLP's epochs: a large table needs only a few
_ALWAYS_CATEGORIES = 20  # so few distinct texts are no free text, even in a tiny table


def stock_probabilities(
    choice: str, table: pa.Table, features: Sequence[str], truth: Truth, group: str | None
) -> ModelOutput:
    """Out-of-fold probabilities, with NaN for a row that has no label. No fold parts a group."""
    classes, indices, labelled = _labels(choice, table, truth)
    frame = _usable_features(table, features)[labelled]
    weights = relative_weights(table, truth.weight, labelled)
    weights = None if weights is None else weights[labelled]
    groups = None if group is None else group_numbers(table[group])[labelled]
    training = Training(frame, indices[labelled], np.ones(len(frame), bool), weights, groups)
    probabilities = np.full((table.num_rows, len(classes)), np.nan)
    with warnings.catch_warnings(action="ignore"):  # rare classes and slow convergence
        found = out_of_fold(_pipeline(choice, frame), training, _FOLDS)
    probabilities[labelled] = found.estimated.scores
    return ModelOutput(Estimated(probabilities, classes), list(frame.columns), found.notes)


def stock_start(choice: str, table: pa.Table, features: Sequence[str], truth: Truth) -> ModelOutput:
    """The scores of the same model before any training."""
    classes, indices, labelled = _labels(choice, table, truth)
    frame = _usable_features(table, features)
    weights = relative_weights(table, truth.weight, labelled)
    started = fresh_start(_pipeline(choice, frame), frame.take, indices, labelled, weights)
    started = started._replace(estimated=started.estimated._replace(classes=classes))
    return ModelOutput.at_start(started, list(frame.columns))


def _labels(choice: str, table: pa.Table, truth: Truth) -> tuple[list[str], Array, Array]:
    """The classes, each row's place among them, and a mask of the rows that have a label."""
    if choice not in STOCK_MODELS:
        raise InputError(Option("fit"), f" takes {listing(STOCK_MODELS)}, not {quoted(choice)}.")
    if len(truth.labels) > 1:
        raise InputError(Option("fit"), " takes one label column.")
    column = truth.labels[0]
    classes = classes_in(table, truth)
    if len(classes) < 2:
        raise _too_few_rows(column, len(classes), table.num_rows)
    indices, status = class_indices(table, truth, classes)
    labelled = status == LABELLED
    if np.median(np.bincount(indices[labelled])) < _FOLDS:
        raise _too_few_rows(column, len(classes), int(labelled.sum()))
    return classes, indices, labelled


def _too_few_rows(column: str, classes: int, rows: int) -> InputError:
    return InputError(
        f"Column {quoted(column)} has {classes:,} classes in {rows:,} rows. A stock model needs "
        f"two classes or more, most with at least {_FOLDS} rows. Check ",
        Option("label"),
        ".",
    )


def _usable_features(table: pa.Table, features: Sequence[str]) -> pd.DataFrame:
    """The features as floats and as text."""
    frame = feature_frame(table, [name for name in features if _is_simple(table[name].type)])
    for name in frame.select_dtypes("timedelta"):
        frame[name] = frame[name].dt.total_seconds()
    frame = frame[[name for name in frame if _is_feature(frame[name])]]
    if not len(frame.columns):
        raise InputError("No column is left as a feature: ids and free text do not count.")
    numeric = frame.select_dtypes(["number", "bool"]).columns
    return frame.astype({name: float if name in numeric else str for name in frame})


def _is_simple(kind: pa.DataType) -> bool:
    """Lists, records and bytes are nothing that a stock model can learn from."""
    if pa.types.is_dictionary(kind):
        kind = kind.value_type
    is_bytes = kind in (pa.binary(), pa.large_binary()) or pa.types.is_fixed_size_binary(kind)
    return not (is_bytes or pa.types.is_nested(kind))


def _is_feature(column: pd.Series) -> bool:
    distinct = column.nunique()
    is_row_number = is_unnamed(str(column.name)) and column.dtype.kind == "i" and column.is_unique
    mostly_distinct = distinct > max(len(column) / 2, _ALWAYS_CATEGORIES)
    is_free_text = column.dtype.kind not in "fiub" and mostly_distinct
    return distinct > 1 and not (is_row_number or is_free_text)


def _pipeline(choice: str, frame: pd.DataFrame) -> Any:
    from sklearn.compose import make_column_transformer
    from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression
    from sklearn.neural_network import MLPClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    numeric = list(frame.select_dtypes("number").columns)
    categorical = [name for name in frame if name not in numeric]
    scaler = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    encoder = OneHotEncoder(
        handle_unknown="ignore", max_categories=_MOST_CATEGORIES, sparse_output=False
    )
    columns = make_column_transformer((scaler, numeric), (encoder, categorical))
    epochs = min(_MOST_EPOCHS, math.ceil(_MOST_ROWS_SEEN / len(frame)))
    models = {
        "logistic": LogisticRegression(max_iter=1000),
        "forest": RandomForestClassifier(200, min_samples_leaf=2, n_jobs=-1, random_state=0),
        "boosting": HistGradientBoostingClassifier(random_state=0),
        "mlp": MLPClassifier(alpha=1.0, max_iter=epochs, random_state=0),
    }
    return make_pipeline(columns, models[choice])
