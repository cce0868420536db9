"""What the server does around the pages: headers, cookies, warming up, and tidying up."""

import asyncio
import gc
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module

from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import Response
from streamlit import net_util

from diagnostics.ui import cookies, memory, owner
from diagnostics.ui.workspace import VISITOR, WORKSPACES

_POLICY = "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'; frame-ancestors 'self'"
_SLOW_IMPORTS = ("bs4", "pyarrow.parquet", "scipy.optimize", "scipy.special")


async def _around_requests(request: Request, call_next: RequestResponseEndpoint) -> Response:
    response = owner.admit(request) or await call_next(request)
    # Whatever a page holds, the browser may fetch nothing from anywhere else.
    response.headers["Content-Security-Policy"] = _POLICY
    is_a_page_load = request.method == "GET" and "text/html" in request.headers.get("accept", "")
    if is_a_page_load:
        token = cookies.sent_with(request, VISITOR) or cookies.new_token()
        cookies.give(response, request, VISITOR, token)
    return response


MIDDLEWARE = [Middleware(BaseHTTPMiddleware, dispatch=_around_requests)]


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
    gc.freeze()  # or each collection would stop all pages to walk through the libraries
    threading.Thread(target=_warm_up, daemon=True).start()
    sweeper = asyncio.create_task(memory.sweep())
    with owner.invited():
        yield
    sweeper.cancel()
    for space in list(WORKSPACES.values()):
        space.clear()  # which deletes the uploads
