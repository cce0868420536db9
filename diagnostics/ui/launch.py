"""Start the dashboard, and hand it what the command line said."""

import json
import os
import shlex
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from ipaddress import ip_address
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from diagnostics.errors import InputError, Option
from diagnostics.maths.information import Unit
from diagnostics.text import quoted

_VARIABLE = "DIAGNOSTICS_LAUNCH"  # Streamlit runs the dashboard as a script, with no arguments
_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_EVERY_INTERFACE = ("0.0.0.0", "::")


@dataclass(frozen=True)
class Launch:
    """The files to open for each visitor, the keywords to `read` them with, and the first unit."""

    files: Sequence[str] = ()
    options: dict[str, Any] = field(default_factory=dict)
    unit: Unit = "nats"

    @classmethod
    def current(cls) -> "Launch":
        """What this server was started with."""
        return cls(**json.loads(os.environ.get(_VARIABLE, "{}")))

    @property
    def trust_pickle(self) -> bool:
        """Whether saved models may be loaded."""
        return bool(self.options.get("trust_pickle"))


def serve(
    launch: Launch, address: str, port: int | None, hosts: Sequence[str], *, open_browser: bool
) -> None:
    """Run the dashboard until it is stopped. `hosts` are the names that visitors type."""
    address = host_name(address)
    names = [host_name(host) for host in hosts]
    is_shared = bool(names) or address not in _LOOPBACK
    if launch.trust_pickle and is_shared:
        raise InputError(
            Option("trust_pickle", True),
            " lets whoever can reach the dashboard run code, so it is accepted only on loopback, "
            "without ",
            Option("allow_host"),
            ".",
        )
    for path in launch.files:
        if not Path(path).expanduser().exists():
            raise InputError(f"{path}: No such file or directory. Check the path.")
    os.environ[_VARIABLE] = json.dumps(asdict(launch))

    flags = _host_flags(address, names)
    if port is not None:
        flags.append(f"--server.port={port}")
    if not open_browser:
        flags.append("--server.headless=true")

    if hasattr(signal, "SIGHUP"):  # closing the terminal must also delete the uploads
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))

    from streamlit.web import cli

    sys.argv = ["streamlit", "run", str(_script()), *flags]
    cli.main(prog_name="streamlit")


def command_to_run(model: str, table: str) -> str:
    """The command that opens a dashboard on a saved model and its table, by their files' names."""
    words = ["diagnostics", "serve", _as_path(table), "--model", _as_path(model), "--trust-pickle"]
    return shlex.join(words)


def command_for_record(model: str) -> str:
    """The command that judges a saved model's own record of its training."""
    return shlex.join(["diagnostics", "curve", _as_path(model), "--trust-pickle"])


def _as_path(name: str) -> str:
    """So that no name is taken for an option."""
    return f"./{name}" if name.startswith("-") else name


def host_name(typed: str) -> str:
    """A host as Streamlit compares it: with no scheme, port or brackets.

    >>> [host_name(typed) for typed in ("Loss.example.com:8443", "https://loss/", "[::1]", "::1")]
    ['loss.example.com', 'loss', '::1', '::1']
    """
    with suppress(ValueError):
        return str(ip_address(typed))
    url = typed if "//" in typed else f"//{typed}"
    with suppress(ValueError):
        if name := urlsplit(url).hostname:
            return name
    raise InputError(f"{quoted(typed)} is not a host. Write it as loss.example.com or 10.0.0.5.")


def _host_flags(address: str, names: Sequence[str]) -> list[str]:
    """Where to listen, which hosts to answer to, and the address to print."""
    if names:
        shown = names[0]
    elif address in _EVERY_INTERFACE:
        shown = "localhost"
    else:
        shown = address
    if ":" in shown:  # a URL has an IPv6 address in brackets
        shown = f"[{shown}]"

    flags = [f"--server.address={address}", f"--browser.serverAddress={shown}"]
    for host in dict.fromkeys([*names, address, *_LOOPBACK]):
        flags.append(f"--server.allowedHosts={host}")
    return flags


def _script() -> Path:
    """Beside the package in a checkout, and inside it when installed."""
    package = Path(__file__).parents[1]
    packed = package / "app" / "dashboard.py"
    if packed.exists():
        return packed
    return package.parent / "dashboard.py"
