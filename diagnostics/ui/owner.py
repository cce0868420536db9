"""The server's owner: whoever can read its terminal. Their browser alone may run a saved model."""

import html
import os
import secrets
import tempfile
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import streamlit as st
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from streamlit.web.server.server_util import get_url

from diagnostics.ui import cookies

_NAME = "owner"  # of the link's parameter, and of the cookie
_SECRET = cookies.new_token()  # it lives in this process alone
_SECONDS_TO_OPEN = 120  # even a slow browser has followed the link by then


def link() -> str:
    """The address that makes a browser the owner's."""
    return f"{get_url(st.get_option('browser.serverAddress'))}/?{_NAME}={_SECRET}"


def is_owner() -> bool:
    """Whether the page is being drawn for a browser that has followed the link."""
    return _is_the_secret(cookies.of_this_visit(_NAME))


def _is_the_secret(token: str | None) -> bool:
    return cookies.is_token(token) and secrets.compare_digest(token or "", _SECRET)


def admit(request: Request) -> Response | None:
    """The answer to the link: the cookie, and the same address without the secret."""
    if not _is_the_secret(request.query_params.get(_NAME)):
        return None
    response = RedirectResponse("./")
    cookies.give(response, request, _NAME, _SECRET)
    return response


@contextmanager
def invited() -> Iterator[None]:
    """Prints the link and, unless the server is headless, opens it."""
    print("  To run saved models, use this link, and keep it to yourself:")
    print(f"  {link()}\n", flush=True)
    if st.get_option("server.headless"):
        yield
        return
    folder = tempfile.TemporaryDirectory(prefix="diagnostics-", dir=_where_browsers_read())
    tidy_up = threading.Timer(_SECONDS_TO_OPEN, folder.cleanup)
    tidy_up.daemon = True
    with folder:
        _open_through(Path(folder.name, "open.html"))
        tidy_up.start()
        yield


def _where_browsers_read() -> Path | None:
    """A sandboxed browser, such as Ubuntu's, can read the home folder but not the temporary one."""
    return Path.home() if os.access(Path.home(), os.W_OK) else None


def _open_through(page: Path) -> None:
    """Any user can see a browser's arguments. So it gets a private file that leads to the link."""
    target = html.escape(link())
    page.write_text(f'<meta http-equiv="refresh" content="0;url={target}">', encoding="utf-8")
    threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
