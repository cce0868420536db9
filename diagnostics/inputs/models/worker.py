"""The child process that loads a saved model and predicts with it."""

import json
import re
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.ipc

from diagnostics import limits
from diagnostics.errors import InputError, RowError, listing, shorten
from diagnostics.inputs.formats.opening import checked_members
from diagnostics.inputs.models.features import feature_frame
from diagnostics.runs.from_estimator import estimator_probabilities, require_usable
from diagnostics.tables.names import is_id, is_unnamed


def main(folder: str) -> None:
    job = json.loads(Path(folder, "job.json").read_text())
    table = pyarrow.ipc.open_file(Path(folder, "table.arrow")).read_all()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            model = _load(Path(job["model"]))
            p, answer = _predict(model, table, job["features"])
            np.save(Path(folder, "scores.npy"), p)
        except RowError as error:
            answer = {"row": error.args}
        except Exception as error:
            answer = {"error": _explain(error, caught, Path(job["model"]))}
    Path(folder, "answer.json").write_text(json.dumps(answer))


def _load(path: Path) -> Any:
    limits.require_size(path.stat().st_size, limits.MAX_DOCUMENT_BYTES, "It", "Pass predictions.")
    if zipfile.is_zipfile(path):
        import skops.io

        checked_members(path, limits.MAX_UNPACKED_BYTES)
        return skops.io.load(path, trusted=skops.io.get_untrusted_types(file=path))
    import joblib

    return joblib.load(path)


def _predict(model: Any, table: pa.Table, features: list[str]) -> tuple[Any, dict[str, Any]]:
    require_usable(model)
    wanted = getattr(model, "feature_names_in_", None)
    if wanted is None:
        used = _by_position(features, getattr(model, "n_features_in_", None))
        frame = feature_frame(table, used)
        is_text_model = not hasattr(model, "n_features_in_") and len(used) == 1
        values: Any = frame.iloc[:, 0].fillna("").tolist() if is_text_model else frame.to_numpy()
    else:
        spelled = {name.casefold(): name for name in table.column_names}
        spelled |= {name: name for name in table.column_names}
        own = {n: c for n in wanted if (c := spelled.get(n) or spelled.get(n.strip().casefold()))}
        used = list(own.values())
        text = {own[name]: seen for name, seen in _text_features(model) if name in own}
        columns = used if len(own) == len(wanted) else table.column_names
        values = feature_frame(table, columns, text).rename(columns={c: n for n, c in own.items()})
    p, classes = estimator_probabilities(model, values, None)
    return p, {"classes": classes and [str(name) for name in classes], "used": used}


def _by_position(features: list[str], count: int | None) -> list[str]:
    named = [name for name in features if not is_id(name) and not is_unnamed(name)]
    for columns in (features, named):
        if len(columns) == (count or 1):
            return columns
    raise InputError(
        f"It was fitted on {count or 1} features without names, and the table has "
        f"{len(features)}: {listing(features)}. Keep just those features, in the order of the "
        "fit, and name the truth with --label."
    )


def _text_features(model: Any) -> Iterator[tuple[str, list[str]]]:
    """The features that an encoder inside the model saw as text, such as the postcode 01234."""
    alone = [("", model, list(getattr(model, "feature_names_in_", ())))]
    for _, step, columns in getattr(model, "transformers_", alone):
        parts = [part for _, part in getattr(step, "steps", [("", step)])]
        encoder = next((part for part in parts if hasattr(part, "categories_")), None)
        if encoder is not None and isinstance(columns, list):
            pairs = zip(columns, encoder.categories_, strict=False)
            texts = ((name, [v for v in seen if isinstance(v, str)]) for name, seen in pairs)
            yield from (pair for pair in texts if pair[1])
    inner = [step for _, step in getattr(model, "steps", ())[:1]]
    inner += [getattr(model, name, None) for name in ("best_estimator_", "estimator_")]
    inner += [part.estimator for part in getattr(model, "calibrated_classifiers_", ())[:1]]
    for part in inner:
        if part is not None:
            yield from _text_features(part)


def _explain(error: Exception, caught: list[warnings.WarningMessage], path: Path) -> str:
    import sklearn

    saved = [getattr(w.message, "original_sklearn_version", None) for w in caught]
    if zipfile.is_zipfile(path):
        saved.append(_skops_version(path))
    version = next((v for v in saved if v and v != sklearn.__version__), None)
    is_ours = isinstance(error, InputError)
    reason = str(error) if is_ours else shorten(f"{type(error).__name__}: {error}", 200)
    if version and (not is_ours or error.__cause__):
        return (
            f"It was saved with scikit-learn {version}, and this is {sklearn.__version__}. Install "
            f"that version, or fit and save the model again. ({reason})"
        )
    return reason if is_ours else f"It is damaged, or no model ({reason}). Save it again."


def _skops_version(path: Path) -> str | None:
    try:
        with zipfile.ZipFile(path) as archive, archive.open("schema.json") as schema:
            text = schema.read(2**26).decode()
    except (zipfile.BadZipFile, KeyError, OSError, ValueError):
        return None
    found = re.search(r'"_sklearn_version":.{0,400}?"content": "\\"([^\\"]+)', text, re.DOTALL)
    return found[1] if found else None
