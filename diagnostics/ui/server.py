"""What the server does around the pages: headers, warming up, and tidying up."""

import asyncio
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module

from starlette.datastructures import MutableHeaders
from starlette.middleware import Middleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from streamlit import net_util

from diagnostics.ui import memory
from diagnostics.ui.workspace import WORKSPACES

_POLICY = "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'; frame-ancestors 'self'"
_SLOW_IMPORTS = ("bs4", "scipy.optimize", "scipy.special")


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


def _warm_up() -> None:
    """Import what the first file will need, while the visitor is still choosing it."""
    for name in _SLOW_IMPORTS:
        import_module(name)


@asynccontextmanager
async def lifespan(_: object) -> AsyncIterator[None]:
    """The server runs inside this block."""
    _stop_address_lookups()
    memory.use_thrifty_allocators()
    threading.Thread(target=_warm_up, daemon=True).start()
    sweeper = asyncio.create_task(memory.sweep())
    yield
    sweeper.cancel()
    for space in list(WORKSPACES.values()):
        space.clear()  # which deletes the uploads
