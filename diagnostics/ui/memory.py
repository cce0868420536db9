"""Giving memory and disk back, as visitors close files, pause and leave.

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

SECONDS_IN_MEMORY = 30 * 60  # for a tab that stays open: longer than anyone reads one page
SECONDS_KEPT = 24 * 3600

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
    """Free what idle visitors hold, for as long as the server runs."""
    files_before: set[int] = set()
    is_release_due = False
    while True:
        await asyncio.sleep(_SWEEP_SECONDS)
        _close_departed_tabs()
        await asyncio.to_thread(free_idle, time.monotonic())  # deleting large files takes time
        files_now = _files_in_memory()
        if files_now != files_before:
            is_release_due = True
        elif is_release_due:  # things have settled after a change
            is_release_due = False
            await asyncio.to_thread(_release)
        files_before = files_now


def free_idle(now: float) -> None:
    """Free the memory of visitors who have left or paused, and delete the files of long ago."""
    for token, space in list(WORKSPACES.items()):
        unused = now - space.used
        if unused > SECONDS_KEPT:
            WORKSPACES.pop(token).clear()
        elif unused > SECONDS_IN_MEMORY or not space.tabs:
            space.rest()


def _close_departed_tabs() -> None:
    """Streamlit would keep an expired session until another visitor leaves."""
    patience = st.get_option("server.disconnectedSessionTTL") - _HEAD_START_SECONDS
    for space in list(WORKSPACES.values()):
        for session, connected in list(space.tabs.items()):
            server = runtime.get_instance()
            if server.is_active_session(session):
                space.tabs[session] = time.monotonic()
            elif time.monotonic() - connected > patience:
                del space.tabs[session]
                server.close_session(session)


def _files_in_memory() -> set[int]:
    """The revisions of all visitors' files that hold runs or curves."""
    revisions = set()
    for space in list(WORKSPACES.values()):
        revisions |= {file.revision for file in space.everything if file.is_in_memory}
    return revisions


def _release() -> None:
    gc.collect()
    pa.system_memory_pool().release_unused()  # NumPy's freed memory too
