"""The child process that loads a saved model and predicts with it."""

import pickle
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.ipc

from diagnostics import limits
from diagnostics.errors import InputError, Option, RowError
from diagnostics.inputs.formats.archives import checked_members
from diagnostics.inputs.models.features import ModelOutput, feature_frame
from diagnostics.runs.from_estimator import fitted_probabilities, require_usable
from diagnostics.tables.names import is_id, is_unnamed
from diagnostics.text import listing, shorten

# In the folder that the two processes share.
JOB_FILE = "job"
TABLE_FILE = "table"
ANSWER_FILE = "answer"

_LONGEST_REASON = 200
_SCHEMA_BYTES = 64 * limits.MB
_SKOPS_VERSION = re.compile(r'"_sklearn_version":.{0,400}?"content": "\\"([^\\"]+)', re.DOTALL)


class Job(NamedTuple):
    """The model's file, and the columns to feed it if it has no feature names."""

    model: Path
    features: list[str]


def main(folder: str) -> None:
    """Do the job in this folder, and leave a `ModelOutput` or an `InputError` there."""
    job: Job = pickle.loads(Path(folder, JOB_FILE).read_bytes())
    table = pyarrow.ipc.open_file(Path(folder, TABLE_FILE)).read_all()
    answer: ModelOutput | InputError
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            answer = _predict(_load(job.model), table, job.features)
        except RowError as error:
            answer = error
        except InputError as error:
            answer = _with_version_clash(error, caught, job.model)
    Path(folder, ANSWER_FILE).write_bytes(pickle.dumps(answer))


@contextmanager
def _models_code(what_failed: str, remedy: str) -> Iterator[None]:
    """A model is someone else's program, so it may raise anything."""
    try:
        yield
    except InputError:
        raise
    except MemoryError:
        raise InputError("This machine's memory ran out. Use fewer rows.") from None
    except ModuleNotFoundError as error:
        raise InputError(f"It needs the package '{error.name}'. Install that here.") from error
    except Exception as error:
        reason = shorten(f"{type(error).__name__}: {error}", _LONGEST_REASON)
        raise InputError(f"{what_failed} ({reason}). {remedy}") from error


def _load(path: Path) -> Any:
    limits.require_size(path.stat().st_size, limits.MAX_DOCUMENT_BYTES, "It", "Pass predictions.")
    with _models_code("It is damaged, or no model", "Save it again."):
        if zipfile.is_zipfile(path):
            import skops.io

            checked_members(path, limits.MAX_UNPACKED_BYTES)
            return skops.io.load(path, trusted=skops.io.get_untrusted_types(file=path))
        import joblib

        return joblib.load(path)


def _predict(model: Any, table: pa.Table, features: list[str]) -> ModelOutput:
    with _models_code("It failed to predict", "Check that it does so in Python."):
        require_usable(model)
        if hasattr(model, "feature_names_in_"):
            fed = _features_by_name(model, table)
        else:
            fed = _features_by_position(model, table, features)
        probabilities, classes = fitted_probabilities(model, fed.values)
    if classes is not None:
        classes = [str(name) for name in classes]
    return ModelOutput(probabilities, classes, fed.columns)


class _Fed(NamedTuple):
    values: Any
    columns: list[str]


def _features_by_name(model: Any, table: pa.Table) -> _Fed:
    known = {name.casefold(): name for name in table.column_names}
    known |= {name: name for name in table.column_names}
    column_of = {}
    for feature in model.feature_names_in_:
        if column := known.get(feature) or known.get(feature.strip().casefold()):
            column_of[feature] = column
    used = list(column_of.values())

    categories = {}
    for feature, seen in _text_features(model):
        if feature in column_of:
            categories[column_of[feature]] = seen
    all_are_there = len(used) == len(model.feature_names_in_)
    # If some are missing, the message that follows lists all of the table's columns.
    frame = feature_frame(table, used if all_are_there else table.column_names, categories)
    frame = frame.rename(columns={column: feature for feature, column in column_of.items()})
    return _Fed(frame, used)


def _features_by_position(model: Any, table: pa.Table, features: list[str]) -> _Fed:
    takes_text = not hasattr(model, "n_features_in_")  # as a vectorizer does
    count = 1 if takes_text else model.n_features_in_
    used = features
    if len(used) != count:
        used = [name for name in features if not is_id(name) and not is_unnamed(name)]
    if len(used) != count:
        raise InputError(
            f"It was fitted on {count} features without names, and the table has "
            f"{len(features)}: {listing(features)}. Keep just those features, in the order of the "
            "fit, and name the truth with ",
            Option("label"),
            ".",
        )
    frame = feature_frame(table, used)
    if takes_text:
        return _Fed(frame.iloc[:, 0].fillna("").tolist(), used)
    return _Fed(frame.to_numpy(), used)


def _text_features(model: Any) -> Iterator[tuple[str, list[str]]]:
    """The features that an encoder inside the model saw as text, such as the postcode 01234."""
    on_all_features = [("", model, list(getattr(model, "feature_names_in_", ())))]
    for _, step, columns in getattr(model, "transformers_", on_all_features):
        parts = [part for _, part in getattr(step, "steps", [("", step)])]
        encoders = [part for part in parts if hasattr(part, "categories_")]
        if not encoders or not isinstance(columns, list):
            continue
        for name, seen in zip(columns, encoders[0].categories_, strict=False):
            if texts := [value for value in seen if isinstance(value, str)]:
                yield name, texts
    for inner in _inner_models(model):
        yield from _text_features(inner)


def _inner_models(model: Any) -> list[Any]:
    """The parts of a pipeline, search or wrapper that see the features as they come."""
    inner = [step for _, step in getattr(model, "steps", ())[:1]]
    inner += [getattr(model, name, None) for name in ("best_estimator_", "estimator_")]
    inner += [part.estimator for part in getattr(model, "calibrated_classifiers_", ())[:1]]
    return [part for part in inner if part is not None]


def _with_version_clash(
    error: InputError, caught: Sequence[warnings.WarningMessage], path: Path
) -> InputError:
    """Where the model's own code failed, another version of scikit-learn is the likely cause."""
    import sklearn

    versions = [getattr(warning.message, "original_sklearn_version", None) for warning in caught]
    versions.append(_skops_version(path))
    others = [version for version in versions if version not in (None, sklearn.__version__)]
    if not others or error.__cause__ is None:
        return error
    return InputError(
        f"It was saved with scikit-learn {others[0]}, and this is {sklearn.__version__}. Install "
        "that version, or fit and save the model again. (",
        error.message,
        ")",
    )


def _skops_version(path: Path) -> str | None:
    try:
        with zipfile.ZipFile(path) as archive, archive.open("schema.json") as schema:
            text = schema.read(_SCHEMA_BYTES).decode()
    except (zipfile.BadZipFile, KeyError, OSError, ValueError):
        return None
    found = _SKOPS_VERSION.search(text)
    return found[1] if found else None
