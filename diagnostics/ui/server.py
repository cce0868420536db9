"""What the server does around the pages: headers, warming up, and giving memory back."""

import asyncio
import ctypes
import gc
import platform
import threading
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module

import pyarrow as pa
import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.middleware import Middleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from streamlit import net_util, runtime

from diagnostics.ui.workspace import WORKSPACES

_POLICY = "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'; frame-ancestors 'self'"
_SLOW_IMPORTS = ("altair", "bs4", "scipy.optimize", "scipy.special")
_SWEEP_SECONDS = 1
_M_ARENA_MAX = -8


class _NoOtherHosts:
    """Whatever a page holds, the browser may fetch nothing from anywhere else."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Content-Security-Policy"] = _POLICY
            await send(message)

        await self.app(scope, receive, with_policy)


MIDDLEWARE = [Middleware(_NoOtherHosts)]


def _stop_address_lookups() -> None:
    """To judge a request from another site, Streamlit would ask the internet for our address.

    No setting turns that off. Without an address, it refuses the request.
    """
    for lookup in ("get_internal_ip", "get_external_ip"):
        setattr(net_util, lookup, lambda: None)


@asynccontextmanager
async def lifespan(_: object) -> AsyncIterator[None]:
    _stop_address_lookups()
    pa.set_memory_pool(pa.system_memory_pool())  # the default one keeps much of what is freed
    if platform.libc_ver()[0] == "glibc":  # so does its heap for each of our many threads
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 2)
    threading.Thread(target=lambda: list(map(import_module, _SLOW_IMPORTS)), daemon=True).start()
    sweeper = asyncio.create_task(_sweep())
    yield
    sweeper.cancel()
    for workspace in list(WORKSPACES.values()):
        workspace.clear()


def _release() -> None:
    gc.collect()
    pa.system_memory_pool().release_unused()  # NumPy's freed memory too


async def _sweep() -> None:
    """Frees what departed visitors held. Streamlit would wait until another one leaves."""
    history: list[set[int]] = [set(), set()]
    while True:
        await asyncio.sleep(_SWEEP_SECONDS)
        patience = st.get_option("server.disconnectedSessionTTL") - 3 * _SWEEP_SECONDS
        for session, workspace in list(WORKSPACES.items()):
            if runtime.get_instance().is_active_session(session):
                workspace.seen = time.monotonic()
            elif time.monotonic() - workspace.seen > patience:
                WORKSPACES.pop(session).clear()
                runtime.get_instance().close_session(session)
        now = {
            file.serial
            for space in list(WORKSPACES.values())
            for file in list(space.files.values())
        }
        history = [*history[-2:], now]
        if history[0] != history[1] == history[-1]:  # once things have settled after a change
            await asyncio.to_thread(_release)
