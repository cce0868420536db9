"""Giving memory back, as visitors close files and leave.

Pages change the workspaces from other threads, so each loop here goes over a copy.
"""

import asyncio
import ctypes
import gc
import platform
import time

import pyarrow as pa
import streamlit as st
from streamlit import runtime

from diagnostics.ui.workspace import WORKSPACES

_SWEEP_SECONDS = 1
_HEAD_START_SECONDS = 3  # a session is closed this much before Streamlit would give up on it
_M_ARENA_MAX = -8  # glibc's number for the setting that limits its heaps
_MOST_HEAPS = 2


def use_thrifty_allocators() -> None:
    """Arrow's default pool keeps much of what is freed. So does glibc's heap for each thread."""
    pa.set_memory_pool(pa.system_memory_pool())
    library, _ = platform.libc_ver()
    if library == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, _MOST_HEAPS)


async def sweep() -> None:
    """Free what departed visitors held, for as long as the server runs."""
    files_before: set[int] = set()
    is_release_due = False
    while True:
        await asyncio.sleep(_SWEEP_SECONDS)
        _close_departed_sessions()
        files_now = _open_files()
        if files_now != files_before:
            is_release_due = True
        elif is_release_due:  # things have settled after a change
            is_release_due = False
            await asyncio.to_thread(_release)
        files_before = files_now


def _close_departed_sessions() -> None:
    """Streamlit would keep an expired session until another visitor leaves."""
    patience = st.get_option("server.disconnectedSessionTTL") - _HEAD_START_SECONDS
    for session, space in list(WORKSPACES.items()):
        server = runtime.get_instance()
        if server.is_active_session(session):
            space.seen = time.monotonic()
        elif time.monotonic() - space.seen > patience:
            WORKSPACES.pop(session).clear()
            server.close_session(session)


def _open_files() -> set[int]:
    """The serial numbers of all visitors' files."""
    serials = set()
    for space in list(WORKSPACES.values()):
        for file in list(space.files.values()):
            serials.add(file.serial)
    return serials


def _release() -> None:
    gc.collect()
    pa.system_memory_pool().release_unused()  # NumPy's freed memory too
