"""Uploaded files. Each is moved out of memory to a private folder, within limits on the disk."""

import re
import tempfile
import threading
from collections.abc import Collection
from pathlib import Path
from typing import Any
from weakref import WeakSet

from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.uploaded_file_manager import UploadedFile

from diagnostics.errors import InputError, Place
from diagnostics.limits import GB
from diagnostics.runs.tokens.tokenizers import as_vocabulary

MOST_BYTES_A_VISITOR = 8 * GB  # four of the largest uploads
MOST_BYTES_IN_ALL = 32 * GB

_LONGEST_NAME = 200  # characters
_LONGEST_NAME_ON_DISK = 60  # at four bytes each, it still fits a file system's 255
_BARRED_ON_WINDOWS = re.compile(r'[<>:"|?*\x00-\x1f]')  # there, "D:a.csv" is on another drive
_MODEL_ENDINGS = (".skops", ".pkl", ".pickle", ".joblib", ".sav")
_TOKENIZER_NAME = re.compile(r"(vocab|tokenizer).*\.(json|txt)$", re.IGNORECASE)

_stored: "WeakSet[Upload]" = WeakSet()
_storing = threading.Lock()  # or two visitors could both take the last of the room


class Upload:
    """A file on this server's disk. `is_trusted` lets it run, if it is a saved model."""

    def __init__(self, name: str, content: bytes) -> None:
        self.name = name
        self.size = len(content)
        self.is_trusted = False
        self._folder = tempfile.TemporaryDirectory(prefix="diagnostics-")
        name_on_disk = _BARRED_ON_WINDOWS.sub("_", name[-_LONGEST_NAME_ON_DISK:])
        self._path = Path(self._folder.name, name_on_disk)
        self._path.write_bytes(content)

    def __fspath__(self) -> str:
        return str(self._path)

    @property
    def is_model(self) -> bool:
        """Whether it is named like a saved model."""
        return self.name.lower().endswith(_MODEL_ENDINGS)

    def is_tokenizer(self) -> bool:
        """Whether it is named like a tokenizer's file, and reads as one."""
        if not _TOKENIZER_NAME.search(self.name):
            return False
        try:
            as_vocabulary(self)
        except InputError:
            return False
        return True

    def delete(self) -> None:
        """Remove it from the disk."""
        self._folder.cleanup()
        self.size = 0


def store(sent: UploadedFile, own: Collection[Upload]) -> Upload:
    """Keep a file that a browser sent."""
    _drop_streamlits_copy(sent)
    return keep(_safe_name(sent.name), sent.getvalue(), own)


def keep(name: str, content: bytes, own: Collection[Upload]) -> Upload:
    """Keep a file, if there is room for it beside this visitor's `own` and everyone else's."""
    with _storing:
        _require_room(name, len(content), own, MOST_BYTES_A_VISITOR, "Your uploads")
        _require_room(name, len(content), _stored, MOST_BYTES_IN_ALL, "All visitors' uploads")
        try:
            upload = Upload(name, content)
        except OSError as error:
            problem = f"The server could not keep it: {error.strerror}. Close another file."
            raise InputError(problem, place=Place(name)) from None
        _stored.add(upload)
    return upload


def _require_room(name: str, size: int, kept: Collection[Upload], limit: int, whose: str) -> None:
    if size + sum(upload.size for upload in kept) > limit:
        raise InputError(
            f"{whose} would pass the limit of {limit / GB:.3g} GB on this server's disk. Close "
            "another file, and drop this one again.",
            place=Place(name),
        )


def _safe_name(sent: str) -> str:
    """The name that a browser sent, with nothing in it that could lead out of a folder."""
    name = sent.replace("\\", "/").rpartition("/")[2]
    name = name.replace("\0", "").strip(". ")
    return name[-_LONGEST_NAME:] or "upload"  # the end tells the format


def _drop_streamlits_copy(file: UploadedFile) -> None:
    """Streamlit would keep it in memory for the whole visit."""
    context = get_script_run_ctx()
    if context is not None:
        manager: Any = context.uploaded_file_mgr
        manager.remove_file(context.session_id, file.file_id)
