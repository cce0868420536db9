"""Start a fresh copy of a saved model on a table. This runs in the child process."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import pyarrow as pa

from diagnostics.errors import InputError, RowError
from diagnostics.inputs.models.features import ModelOutput, as_pandas_reads, feature_frame
from diagnostics.inputs.models.feeding import feed
from diagnostics.inputs.models.labels import Truth, labels_for, relative_weights
from diagnostics.maths.arrays import Array, renumbering
from diagnostics.runs.estimators import is_fitted, parts_of, require_features
from diagnostics.runs.fresh.starting import fresh_start
from diagnostics.runs.fresh.unwrapping import unwrapped
from diagnostics.tables.names import is_id, is_unnamed
from diagnostics.text import listing


def restart(model: Any, table: pa.Table, free: Sequence[str], truth: Truth) -> ModelOutput:
    """The model's first scores. One that is not fitted takes its features from those `free`."""
    labels, labelled = labels_for(model, table, truth)
    weights = relative_weights(table, truth.weight, labelled)
    feeding = _Feeding(model, table, free)
    try:
        started = fresh_start(model, feeding.features_of, labels, labelled, weights)
    except RowError:
        raise
    except InputError:
        if not feeding.leave_out_text():
            raise
        started = fresh_start(model, feeding.features_of, labels, labelled, weights)
    return ModelOutput.at_start(started, feeding.fed, feeding.notes)


class _Feeding:
    """Gives the features of some rows, and notes in `fed` which columns they came from."""

    def __init__(self, model: Any, table: pa.Table, free: Sequence[str]) -> None:
        self._model = model
        self._table = table
        self._free = list(free)
        self._text_beside_numbers: list[str] = []
        self.fed: list[str] = []
        self.notes: list[str] = []

    def features_of(self, rows: Array) -> Any:
        table = self._table.take(rows)
        with renumbering(rows):
            if not is_fitted(self._model):
                return self._of_unfitted(table)
            output, features = feed(self._model, table, self._free)
        self.fed = output.features
        self.notes = list(output.notes)
        return features

    def leave_out_text(self) -> bool:
        """Stop feeding text to a model that names no columns. False if there is none to stop."""
        text = self._text_beside_numbers
        self._free = [name for name in self._free if name not in text]
        self.notes = [f"without {listing(text)}, as it takes only numbers"]
        return bool(text)

    def _of_unfitted(self, table: pa.Table) -> Any:
        first_step = next(iter(unwrapped(self._model).steps), None)
        named = _columns_named_by(first_step)
        require_features(named, table.column_names)
        self.fed = [name for name in table.column_names if name in named or self._is_feature(name)]
        frame = pd.DataFrame({name: as_pandas_reads(table[name], name) for name in self.fed})
        text = list(frame.select_dtypes(exclude=["number", "bool"]).columns)
        if named:
            return frame
        if _takes_texts(first_step):
            self.fed = _the_one_column(text)
            return frame[self.fed[0]].fillna("").tolist()
        if len(text) < len(self.fed):
            feature_frame(table, text)  # refuses a typo among numbers, which made them text
            self._text_beside_numbers = text
        return frame

    def _is_feature(self, name: str) -> bool:
        return name in self._free and not is_id(name) and not is_unnamed(name)


def _columns_named_by(step: Any) -> list[str]:
    """Those that a ColumnTransformer asks for by name."""
    named = []
    for _, _, columns in getattr(_first_of(step), "transformers", ()):
        if isinstance(columns, str):
            named.append(columns)
        elif pd.api.types.is_list_like(columns):
            named += [column for column in columns if isinstance(column, str)]
    return named


def _first_of(step: Any) -> Any:
    while hasattr(step, "steps"):
        step = step.steps[0][1]
    return step


def _takes_texts(step: Any) -> bool:
    """Whether it is a vectoriser, or a union of them, and picks no column itself."""
    parts = list(parts_of(_first_of(step)))
    picks_columns = any(hasattr(part, "transformers") for part in parts)
    return not picks_columns and any(hasattr(part, "build_analyzer") for part in parts)


def _the_one_column(text: list[str]) -> list[str]:
    if len(text) != 1:
        raise InputError(
            f"It takes one column of text, and the table has {len(text)} beside the labels. Keep "
            "just that one."
        )
    return text
