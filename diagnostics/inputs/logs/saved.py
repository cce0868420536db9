"""The log in a saved model or a pickled history. It is loaded in a child process."""

import tempfile
from pathlib import Path

from diagnostics.errors import InputError
from diagnostics.inputs.logs.entries import LogTable
from diagnostics.inputs.logs.in_memory import memory_table
from diagnostics.inputs.models.saved import ask_child, trusted_model
from diagnostics.inputs.models.worker import (
    ANSWER_FILE,
    JOB_FILE,
    load,
    models_code,
    received,
    send,
)


def saved_table(path: Path, trust_pickle: bool) -> LogTable:
    """The table of whatever the file holds."""
    model = trusted_model(path, trust_pickle)
    with tempfile.TemporaryDirectory(prefix="diagnostics-") as folder:
        answer: LogTable | InputError = ask_child(__name__, path.resolve(), folder, model)
    if isinstance(answer, InputError):
        raise answer
    return answer


def main(folder: str) -> None:
    """In the child: leave a `LogTable` or an `InputError` in this folder."""
    path = received(folder, JOB_FILE)
    answer: LogTable | InputError
    try:
        with models_code("Its record cannot be read", "Pass the losses as a table."):
            answer = memory_table(load(path))
    except InputError as error:
        answer = error
    send(answer, folder, ANSWER_FILE)
