"""Start the dashboard, and hand it what the command line said."""

import json
import os
import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from diagnostics.errors import InputError
from diagnostics.information import Unit

_VARIABLE = "DIAGNOSTICS_LAUNCH"
_LOOPBACK = ("127.0.0.1", "localhost", "::1")


@dataclass(frozen=True)
class Launch:
    files: Sequence[str] = ()
    options: dict[str, Any] = field(default_factory=dict)
    unit: Unit = "nats"

    @classmethod
    def current(cls) -> "Launch":
        return cls(**json.loads(os.environ.get(_VARIABLE, "{}")))

    @property
    def trust_pickle(self) -> bool:
        return bool(self.options.get("trust_pickle"))


def serve(
    launch: Launch, address: str, port: int | None, hosts: Sequence[str], *, open_browser: bool
) -> int:
    if launch.trust_pickle and (address not in _LOOPBACK or hosts):
        raise InputError(
            "--trust-pickle lets whoever can reach the dashboard run code, so it is accepted only "
            "on loopback, without --allow-host."
        )
    if missing := [path for path in launch.files if not Path(path).exists()]:
        raise InputError(f"{missing[0]}: No such file or directory. Check the path.")
    os.environ[_VARIABLE] = json.dumps(asdict(launch))
    flags = [f"--server.address={address}"]
    flags += [f"--server.port={port}"] * (port is not None) + ["--server.headless=true"] * (
        not open_browser
    )
    if hosts or address not in _LOOPBACK:
        flags += [
            f"--server.allowedHosts={host}" for host in (*hosts, address, "localhost", "127.0.0.1")
        ]
    if hosts:
        flags.append(f"--browser.serverAddress={hosts[0]}")
    from streamlit.web import cli

    sys.argv = ["streamlit", "run", str(_script()), *flags]
    return int(cli.main(prog_name="streamlit") or 0)


def _script() -> Path:
    """Beside the package in a checkout, and inside it when installed."""
    package = Path(__file__).parents[1]
    packed = package / "app" / "dashboard.py"
    return packed if packed.exists() else package.parent / "dashboard.py"
