"""The parts of a model that remember the values of their inputs, known by what they keep."""

from typing import Any

import numpy as np
import pandas as pd

from diagnostics.inputs.models.features import PANDAS_MISSING
from diagnostics.inputs.models.vocabulary import Vocabulary


def vocabularies_of(part: Any, inputs: pd.DataFrame) -> dict[int, Vocabulary]:
    """What this part knows of each of its inputs, by position."""
    if hasattr(part, "categories_"):
        return dict(enumerate(map(_of_encoder, part.categories_)))
    if hasattr(part, "build_analyzer"):
        return {0: _of_vectorizer(inputs.iloc[:, 0])}
    if hasattr(part, "statistics_"):
        return _of_imputer(part)
    if hasattr(part, "booster_"):
        return _of_lightgbm(part.booster_, inputs)
    return _of_xgboost(part.get_booster())


def remembers_values(part: Any) -> bool:
    """Whether `vocabularies_of` can ask this part."""
    signs = ("categories_", "build_analyzer", "statistics_", "booster_", "get_booster")
    return any(hasattr(part, sign) for sign in signs)


def _of_encoder(categories: Any) -> Vocabulary:
    categories = np.asarray(categories)
    dtype = "object" if categories.dtype.kind in "OU" else None
    return Vocabulary(tuple(pd.Index(categories, dtype=dtype)), dtype)


def _of_vectorizer(texts: pd.Series) -> Vocabulary:
    """It takes no gaps. So where one reaches it, that cell was text when the model was fitted."""
    words = PANDAS_MISSING if texts.isna().any() else ()
    return Vocabulary(words, "object", is_complete=False)


def _of_imputer(imputer: Any) -> dict[int, Vocabulary]:
    gap = imputer.missing_values
    if gap is not None and not isinstance(gap, str):
        return {}
    values = (gap,) if gap is None else (gap, *PANDAS_MISSING)  # it refuses NaN beside such a mark
    vocabulary = Vocabulary(values, "object", is_complete=False)
    fills = enumerate(imputer.statistics_)
    return {place: vocabulary for place, fill in fills if isinstance(fill, str)}


def _of_lightgbm(booster: Any, inputs: pd.DataFrame) -> dict[int, Vocabulary]:
    """It keeps the categories in order, but the places of only the unordered ones."""
    categories = booster.pandas_categorical or []
    places = set(booster.params.get("categorical_column", ()))
    if len(places) != len(categories):
        places |= set(np.flatnonzero(~inputs.dtypes.map(pd.api.types.is_numeric_dtype)))
    if len(places) != len(categories):
        return {}  # it then refuses the frame itself
    vocabularies = [Vocabulary(tuple(values), "category") for values in categories]
    return dict(zip(sorted(places), vocabularies, strict=True))


def _of_xgboost(booster: Any) -> dict[int, Vocabulary]:
    if "c" not in (booster.feature_types or ()):
        return {}
    vocabularies = {}
    for place, (_, values) in enumerate(booster.get_categories(export_to_arrow=True).to_arrow()):
        if values is not None:
            vocabularies[place] = Vocabulary(tuple(values.to_pylist()), "category")
    return vocabularies
