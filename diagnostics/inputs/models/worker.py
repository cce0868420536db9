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
from diagnostics.errors import InputError, RowError, UnfittedError
from diagnostics.inputs.formats.archives import checked_members
from diagnostics.inputs.models.features import ModelOutput
from diagnostics.inputs.models.feeding import feed
from diagnostics.inputs.models.labels import Truth
from diagnostics.inputs.models.restarting import restart
from diagnostics.runs.estimators import is_fitted, require_classifier
from diagnostics.text import quoted, shorten

# In the folder that the two processes share.
JOB_FILE = "job"
TABLE_FILE = "table"
ANSWER_FILE = "answer"

_LONGEST_REASON = 200
_SCHEMA_BYTES = 64 * limits.MB
_SKOPS_VERSION = re.compile(r'"_sklearn_version":.{0,400}?"content": "\\"([^\\"]+)', re.DOTALL)


class Job(NamedTuple):
    """The model's file, and the columns to feed it if it has no feature names.

    With a `truth` to fit on, a fresh copy of the model is started in its place.
    """

    model: Path
    features: list[str]
    truth: Truth | None


def main(folder: str) -> None:
    """Do the job in this folder, and leave a `ModelOutput` or an `InputError` there."""
    job: Job = received(folder, JOB_FILE)
    table = pyarrow.ipc.open_file(Path(folder, TABLE_FILE)).read_all()
    answer: ModelOutput | InputError
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            answer = _run(load(job.model), table, job)
        except (RowError, UnfittedError) as error:
            answer = error
        except InputError as error:
            answer = _with_version_clash(error, caught, job.model)
    send(answer, folder, ANSWER_FILE)


def send(message: object, folder: str, file: str) -> None:
    """Leave this for the other process."""
    Path(folder, file).write_bytes(pickle.dumps(message))


def received(folder: str, file: str) -> Any:
    """What the other process has left."""
    return pickle.loads(Path(folder, file).read_bytes())


@contextmanager
def models_code(what_failed: str, remedy: str) -> Iterator[None]:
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


def load(path: Path) -> Any:
    """What a saved file holds. This runs its code."""
    limits.require_size(path.stat().st_size, limits.MAX_DOCUMENT_BYTES, "It", "Pass predictions.")
    with models_code("It is damaged, or no model", "Save it again."):
        if zipfile.is_zipfile(path):
            import skops.io

            checked_members(path, limits.MAX_UNPACKED_BYTES)
            return skops.io.load(path, trusted=skops.io.get_untrusted_types(file=path))
        import joblib

        return joblib.load(path)


def _run(model: Any, table: pa.Table, job: Job) -> ModelOutput:
    if job.truth is not None:
        with models_code("It failed to start", "Check that it can be fitted in Python."):
            return restart(model, table, job.features, job.truth)
    with models_code("It failed to predict", "Check that it does so in Python."):
        require_classifier(model)
        if not is_fitted(model):
            raise UnfittedError(
                f"The model {quoted(job.model.name)} is not fitted, so it has a start but no "
                "predictions. Call its fit method before you save it, or check its loss at init."
            )
        return feed(model, table, job.features).output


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
