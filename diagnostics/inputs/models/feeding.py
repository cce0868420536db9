"""Feed a table to a saved model, with each column as it was when the model was fitted."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import pandas as pd
import pyarrow as pa

from diagnostics.errors import InputError, Option
from diagnostics.inputs.models.features import (
    ModelOutput,
    as_pandas_reads,
    as_parsed,
    as_written,
    has_leading_zeros,
)
from diagnostics.inputs.models.tracing import trace
from diagnostics.inputs.models.vocabulary import Respelled, Vocabulary, respelled
from diagnostics.runs.estimators import Estimated, fitted_scores, require_features
from diagnostics.tables import cells
from diagnostics.tables.names import is_id, is_unnamed
from diagnostics.text import listing, quoted

_MOST_NOTES = 4  # the reading is one line

_Reading = Callable[[cells.Column, str], Any]
_READINGS = (as_pandas_reads, as_written)  # the likelier first


@dataclass(frozen=True)
class _Feeder:
    """A model, with the columns and the container that it takes."""

    model: Any
    columns: list[str]
    form: Literal["frame", "array", "texts"]

    def predict(self, frame: pd.DataFrame) -> Estimated:
        return fitted_scores(self.model, self.in_form(frame))

    def in_form(self, frame: pd.DataFrame) -> Any:
        if self.form == "frame":
            return frame.set_axis(list(self.model.feature_names_in_), axis="columns")
        if self.form == "texts":
            return frame.iloc[:, 0].tolist()
        return frame.to_numpy()


class Fed(NamedTuple):
    """What a model said, and the features as it took them."""

    output: ModelOutput
    features: Any


def feed(model: Any, table: pa.Table, free: Sequence[str]) -> Fed:
    """What the model says of each row. One without feature names is fed the `free` columns."""
    if hasattr(model, "feature_names_in_"):
        feeder = _by_name(model, table)
    else:
        feeder = _by_position(model, free)
    known = {}
    for name, vocabulary in _vocabularies(feeder, table).items():
        known[name] = respelled(table[name], name, vocabulary)
    for read in _READINGS:
        with suppress(Exception):  # the model's own code may take only the other reading
            return _output(feeder, table, known, read)
    return _output(feeder, table, known, as_parsed)  # fails, and names the typo if there is one


def _vocabularies(feeder: _Feeder, table: pa.Table) -> dict[str, Vocabulary]:
    """Both readings are traced, since a step on the way may take only one of them."""
    found: dict[str, Vocabulary] = {}
    for read in _READINGS:
        frame = pd.DataFrame({name: read(table[name], name) for name in feeder.columns})
        for name, vocabulary in trace(feeder.model, frame, feeder.predict):
            found[name] = found.get(name, vocabulary) + vocabulary
    return found


def _output(
    feeder: _Feeder, table: pa.Table, known: Mapping[str, Respelled], read: _Reading
) -> Fed:
    features = {}
    notes = []
    for name in feeder.columns:
        if name in known:
            features[name] = known[name].feature
            notes += known[name].notes
            continue
        features[name] = read(table[name], name)
        if features[name].dtype.kind in "if" and has_leading_zeros(table[name]):
            notes.append(f"{quoted(name)} fed as numbers, without its leading zeros")
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES:] = [f"and {len(notes) - _MOST_NOTES:,} more such notes on features"]
    frame = pd.DataFrame(features)
    return Fed(ModelOutput(feeder.predict(frame), feeder.columns, notes), feeder.in_form(frame))


def _by_name(model: Any, table: pa.Table) -> _Feeder:
    column_of = {_loose(name): name for name in table.column_names}
    column_of |= {name: name for name in table.column_names}
    wanted = model.feature_names_in_
    columns = [column_of.get(name) or column_of.get(_loose(name), name) for name in wanted]
    require_features(columns, table.column_names)
    return _Feeder(model, columns, "frame")


def _loose(name: str) -> str:
    return name.strip().casefold().replace(" ", "_")  # LightGBM keeps no spaces


def _by_position(model: Any, free: Sequence[str]) -> _Feeder:
    takes_text = not hasattr(model, "n_features_in_")  # as a vectorizer does
    count = 1 if takes_text else model.n_features_in_
    columns = list(free)
    if len(columns) != count:
        columns = [name for name in free if not is_id(name) and not is_unnamed(name)]
    if len(columns) != count:
        raise InputError(
            f"It was fitted on {count} features without names, and the table has "
            f"{len(free)}: {listing(free)}. Keep just those features, in the order of the "
            "fit, and name the truth with ",
            Option("label"),
            ".",
        )
    return _Feeder(model, columns, "texts" if takes_text else "array")
