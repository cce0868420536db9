"""A file that a visitor has given: where its bytes are kept, and what came of reading it."""

import itertools
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.uploaded_file_manager import UploadedFile

from diagnostics.errors import InputError, Place
from diagnostics.inputs.options import Options
from diagnostics.inputs.reader import Reader
from diagnostics.runs.run import Run
from diagnostics.ui.launch import Launch

OUT_OF_MEMORY = "This server's memory ran out. Close another file, or load a part of the rows."

_LONGEST_NAME = 60  # characters: at four bytes each, it still fits a file system's 255
_serials = itertools.count()


class Upload:
    """An uploaded file, moved out of memory to a private folder that goes when this does."""

    def __init__(self, file: UploadedFile) -> None:
        self.name = _safe_name(file.name)
        self._folder = tempfile.TemporaryDirectory(prefix="diagnostics-")
        self._path = Path(self._folder.name, self.name)
        self._path.write_bytes(file.getvalue())
        _drop_streamlits_copy(file)

    def __fspath__(self) -> str:
        return str(self._path)


def _safe_name(sent: str) -> str:
    """The name that a browser sent, with nothing in it that could lead out of a folder."""
    name = sent.replace("\\", "/").rpartition("/")[2]
    name = name.strip(". ")
    name = name[-_LONGEST_NAME:]  # the end tells the format
    return name.replace("\0", "") or "upload"


def _drop_streamlits_copy(file: UploadedFile) -> None:
    """Streamlit would keep it in memory for the whole visit."""
    context = get_script_run_ctx()
    if context is not None:
        manager: Any = context.uploaded_file_mgr
        manager.remove_file(context.session_id, file.file_id)


@dataclass(eq=False)
class File:
    """A source with the visitor's choices. Once it is read, it has either runs or an error."""

    name: str
    given: Any  # a path, an Upload or a DataFrame
    options: dict[str, Any] = field(default_factory=dict)  # keywords of `read`
    every_model: bool = False  # a run for each model whose scores it holds, and no question
    trained: bool = True  # until the visitor says otherwise

    runs: list[Run] = field(default_factory=list, init=False)
    error: InputError | None = field(default=None, init=False)
    columns: Sequence[str] = field(default=(), init=False)
    size: int = field(default=0, init=False)  # bytes; 0 if it is streamed, and so not in memory
    serial: int = field(default_factory=lambda: next(_serials), init=False)  # for widgets' keys

    @property
    def is_read(self) -> bool:
        """Whether reading was tried, with or without success."""
        return bool(self.runs) or self.error is not None

    def read(self) -> None:
        """Fill in `runs` or `error`, and `columns` if reading got that far."""
        options = dict(self.options)
        options["name"] = self.name
        options["trust_pickle"] = Launch.current().trust_pickle  # never the visitor's to say
        reader = Reader(self.given, Options(**options))
        try:
            self.runs = self._runs_from(reader)
        except InputError as error:
            self.error = _without_frames(error)
        except MemoryError:
            self.error = InputError(OUT_OF_MEMORY, place=Place(file=self.name))
        else:
            self.size = 0 if reader.source.is_large else reader.source.size
        self.columns = reader.columns

    def _runs_from(self, reader: Reader) -> list[Run]:
        runs = reader.runs(("scores", "runs") if self.every_model else ("runs",))
        for run in runs:
            run.census.require_rows(run.origin.ignore_label)  # a streamed run is first read here
        return runs


def _without_frames(error: InputError) -> InputError:
    """The frames of an error and of its causes would keep the whole table in memory."""
    error.__cause__ = None
    error.__context__ = None
    return error.with_traceback(None)
