"""The two cookies: one tells browsers apart, and one marks the browser of the server's owner."""

import re
import secrets

import streamlit as st
from starlette.requests import Request
from starlette.responses import Response

_TOKEN = re.compile(r"[0-9a-f]{64}")
_SECONDS_KEPT = 30 * 24 * 3600  # it is renewed with each page load, and outlasts any workspace


def new_token() -> str:
    """A value that nobody can guess."""
    return secrets.token_hex(32)


def is_token(value: object) -> bool:
    """Whether this could have come from `new_token`."""
    return isinstance(value, str) and _TOKEN.fullmatch(value) is not None


def _full_name(name: str) -> str:
    """A browser sends its cookies to every port, so two servers on one host need two names."""
    return f"diagnostics-{name}-{st.get_option('server.port')}"


def sent_with(request: Request, name: str) -> str | None:
    """The token that came with a request."""
    value = request.cookies.get(_full_name(name))
    return value if is_token(value) else None


def of_this_visit(name: str) -> str | None:
    """The token of the browser whose page is being drawn."""
    value = st.context.cookies.get(_full_name(name))
    return value if is_token(value) else None


def give(response: Response, request: Request, name: str, token: str) -> None:
    """Set a cookie that no script can read."""
    response.set_cookie(
        _full_name(name),
        token,
        max_age=_SECONDS_KEPT,
        secure=request.url.scheme == "https",
        httponly=True,
        samesite="lax",  # under "strict", a link from another site would start a new workspace
    )
    response.headers["Cache-Control"] = "no-store"  # or a proxy might hand it to someone else
