"""Stock scikit-learn models, for a labelled table that comes without one."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from diagnostics.errors import InputError, listing, quoted
from diagnostics.inputs.models.features import feature_frame
from diagnostics.maths.arrays import Array
from diagnostics.runs import classes as names
from diagnostics.runs.from_estimator import estimator_probabilities
from diagnostics.tables import cells
from diagnostics.tables.names import is_unnamed

STOCK_MODELS = {
    "logistic": "Logistic regression",
    "forest": "Random forest",
    "boosting": "Gradient boosting",
}
_FOLDS = 5


def stock_probabilities(
    choice: str, table: pa.Table, features: Sequence[str], labels: Sequence[str], ignore: str | None
) -> tuple[Array, list[str], list[str]]:
    """Out-of-fold probabilities (NaN for unlabelled rows), their classes, and the features used."""
    if choice not in STOCK_MODELS:
        raise InputError(f"--fit takes one of {listing(STOCK_MODELS)}, not {quoted(choice)}.")
    if len(labels) > 1:
        raise InputError("--fit takes one label column.")
    slots, values = cells.factorize(table[labels[0]])
    classes = names.distinct_classes(names.real_labels(values, ignore))
    code_of = names.encode(values, classes, ignore)
    codes = np.array([code_of[value] for value in values])[slots]
    known = codes >= 0
    if len(classes) < 2 or np.median(np.bincount(codes[known])) < _FOLDS:
        raise InputError(
            f"Column {quoted(labels[0])} has {len(classes):,} classes in {known.sum():,} rows. "
            f"--fit needs two classes or more, most with at least {_FOLDS} rows. Check --label."
        )
    frame = feature_frame(table, [n for n in features if not pa.types.is_nested(table[n].type)])
    frame = frame[[name for name in frame if _is_feature(frame[name])]][known]
    if not len(frame.columns):
        raise InputError("No column is left as a feature: ids and free text do not count.")
    numeric = list(frame.select_dtypes(["number", "bool"]).columns)
    frame = frame.astype({name: float if name in numeric else str for name in frame})
    p = np.full((table.num_rows, len(classes)), np.nan)
    with warnings.catch_warnings(action="ignore"):  # rare classes and slow convergence
        model = _pipeline(choice, numeric, [name for name in frame if name not in numeric])
        p[known] = estimator_probabilities(model, frame, codes[known], _FOLDS)[0]
    return p, classes, list(frame.columns)


def _is_feature(column: pd.Series) -> bool:
    distinct = column.nunique()
    row_number = is_unnamed(str(column.name)) and column.dtype.kind == "i" and column.is_unique
    free_text = column.dtype.kind not in "fiub" and distinct > max(len(column) / 2, 20)
    return distinct > 1 and not (row_number or free_text)


def _pipeline(choice: str, numeric: list[Any], categorical: list[Any]) -> Any:
    from sklearn.compose import make_column_transformer
    from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    encoder = OneHotEncoder(handle_unknown="ignore", max_categories=30, sparse_output=False)
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), numeric),
        (encoder, categorical),
    )
    models = {
        "logistic": LogisticRegression(max_iter=1000),
        "forest": RandomForestClassifier(200, min_samples_leaf=2, n_jobs=-1, random_state=0),
        "boosting": HistGradientBoostingClassifier(random_state=0),
    }
    return make_pipeline(columns, models[choice])
