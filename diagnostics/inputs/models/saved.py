"""Run a saved model in a child process: a damaged one can crash or hang the process it is in."""

import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.ipc

import diagnostics
from diagnostics import limits
from diagnostics.errors import InputError, Option, RowError, UnfittedError
from diagnostics.inputs.models.features import ModelOutput
from diagnostics.inputs.models.labels import Truth
from diagnostics.inputs.models.worker import ANSWER_FILE, JOB_FILE, TABLE_FILE, Job, received, send
from diagnostics.inputs.options import Options
from diagnostics.progress import report
from diagnostics.text import quoted

# With -c, the child can import from the working folder, as a model's own classes may need.
_START_CHILD = """
import importlib, sys
sys.path.append(sys.argv[1])
importlib.import_module(sys.argv[2]).main(sys.argv[3])
"""


def saved_scores(
    table: pa.Table, features: Sequence[str], options: Options, start_on: Truth | None = None
) -> ModelOutput:
    """What `options.model` says of each row or, given `start_on`, what a fresh copy of it says.

    A model without feature names is fed `features`.
    """
    path = Path(options.model).expanduser()
    model = trusted_model(path, options.trust_pickle)
    report("Running the model", 0)
    with tempfile.TemporaryDirectory(prefix="diagnostics-") as folder:
        # Given a path, the writer would leave its file open, and Windows could not delete it.
        with (
            Path(folder, TABLE_FILE).open("wb") as file,
            pyarrow.ipc.new_file(file, table.schema) as writer,
        ):
            writer.write_table(table.unify_dictionaries())
        job = Job(path.resolve(), list(features), start_on)
        answer: ModelOutput | InputError = ask_child(Job.__module__, job, folder, model)
    if isinstance(answer, RowError | UnfittedError):
        raise answer
    if isinstance(answer, InputError):
        raise InputError(f"{model} cannot be used. ", answer.message)
    return answer


def trusted_model(path: Path, trust_pickle: bool) -> str:
    """What messages call the model. It is refused unless the user trusts it."""
    model = f"The model {quoted(path.name)}"
    if not path.is_file():
        raise InputError(f"{model} does not exist. Check the path.")
    # No list of safe types would do: scikit-learn's own are enough to write any file.
    if not trust_pickle:
        raise InputError(
            f"{model} was not loaded. A saved model is a program, whatever its format, and can do "
            "all that you can. If you trust its source, allow it with ",
            Option("trust_pickle", True),
            ".",
        )
    return model


def ask_child(module: str, job: object, folder: str, model: str) -> Any:
    """What the `main` of this module answers. It finds the job in the folder, and answers there."""
    send(job, folder, JOB_FILE)
    run_child(module, folder, model)
    return received(folder, ANSWER_FILE)


def run_child(module: str, folder: str, model: str) -> None:
    """Run the child, and see that it has left an answer."""
    package_home = Path(diagnostics.__file__).parents[1]
    command = [sys.executable, "-c", _START_CHILD, str(package_home), module, folder]
    try:
        subprocess.run(command, timeout=limits.MODEL_SECONDS, capture_output=True, check=False)
    except subprocess.TimeoutExpired:
        raise InputError(
            f"{model} took longer than the limit of {limits.MODEL_SECONDS} seconds. Use fewer "
            "rows, or save its predictions from Python and pass those."
        ) from None
    if not Path(folder, ANSWER_FILE).exists():
        raise InputError(
            f"{model} crashed the process that ran it. It may be damaged, or memory ran out. Save "
            "it again, or use fewer rows."
        )
