"""Follow each feature through a model, to the parts that remember its values.

A file does not say whether 01 was text or a number, but the encoder that was fitted on it does. To
learn which feature reaches which encoder, the model is run on a few rows in which each feature has
a pattern of its own. So it does not matter how the model selects, nests or wraps its steps.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

from diagnostics.inputs.models.memories import remembers_values, vocabularies_of
from diagnostics.inputs.models.vocabulary import Vocabulary
from diagnostics.runs.estimators import parts_of

_PATTERN_ROWS = 64  # no two features share a random pattern of this length

_Heard = list[tuple[pd.Series, Vocabulary]]


def trace(
    model: Any, frame: pd.DataFrame, predict: Callable[[pd.DataFrame], object]
) -> Iterator[tuple[str, Vocabulary]]:
    """The name of a feature and what a part knows of it, wherever one reaches a part unchanged."""
    import joblib

    parts = list(filter(remembers_values, parts_of(model)))
    if not parts:
        return
    random = np.random.default_rng(0)
    probe = pd.DataFrame({name: _patterned(frame[name], random) for name in frame})
    heard: _Heard = []
    with ExitStack() as stack:
        stack.enter_context(joblib.parallel_config(backend="sequential"))  # to hear every call
        for part in parts:
            for method in _entrances(part):
                listener = partial(_listen, heard, part, getattr(part, method))
                stack.enter_context(patch.object(part, method, listener))
        with suppress(Exception):  # a lasting fault shows again on the real rows
            predict(probe)

    name_of = {_pattern(probe[name]): str(name) for name in frame}
    for arrived, vocabulary in heard:
        pattern = _pattern(arrived)
        is_constant = len(set(pattern)) == 1  # which could come from any feature
        if pattern in name_of and not is_constant:
            yield name_of[pattern], vocabulary


def _entrances(part: Any) -> list[str]:
    methods = ("transform", "predict_proba", "decision_function")
    return [method for method in methods if hasattr(part, method)]


def _patterned(feature: pd.Series, random: np.random.Generator) -> pd.Series:
    """Two values of the feature in a random order, and then a gap if it has any."""
    picks = random.integers(2, size=_PATTERN_ROWS + 1)
    patterned = _two_values(feature).iloc[picks].reset_index(drop=True)
    if feature.isna().any():
        return patterned.iloc[:_PATTERN_ROWS].reindex(patterned.index)
    return patterned


def _two_values(feature: pd.Series) -> pd.Series:
    """Real ones where there are two, since a step may parse them."""
    values = feature.dropna()
    if values.empty:
        return pd.Series([0.0, 1.0])
    with suppress(TypeError):  # lists cannot be compared
        values = values.drop_duplicates()
    if len(values) > 1:
        return values.iloc[:2]
    if values.dtype.kind in "biuf":
        return pd.Series([0, 1]).astype(values.dtype)
    if isinstance(values.iloc[0], str):
        return pd.Series([values.iloc[0], values.iloc[0] + " "], dtype=object)
    return values.iloc[[0, 0]]


def _pattern(values: pd.Series) -> tuple[Any, ...]:
    """Equal for 1, 1.0 and True, which a step may turn into each other, but not for "1"."""
    first_rows = values.iloc[:_PATTERN_ROWS]
    return tuple(value if np.isscalar(value) else str(value) for value in first_rows)


def _listen(heard: _Heard, part: Any, method: Callable[..., Any], given: Any, **more: Any) -> Any:
    """Note what arrives at a part, and give it values that it knows, so that the run goes on."""
    is_sparse = hasattr(given, "tocsr")
    if is_sparse:
        return method(given, **more)
    inputs = pd.DataFrame(given).copy()
    for place, vocabulary in vocabularies_of(part, inputs).items():
        heard.append((inputs.iloc[:, place].copy(), vocabulary))
        if vocabulary.is_complete:
            known = pd.Series(vocabulary.values[:1] * len(inputs), dtype=vocabulary.dtype)
            inputs.isetitem(place, known.array)
    if np.ndim(given) == 1:  # texts
        return method([""] * len(inputs), **more)
    return method(inputs if hasattr(given, "columns") else inputs.to_numpy(), **more)
