"""The server contacts nobody, and answers to its own names. All in-process: no socket is opened."""

import asyncio
import os
import sys
from pathlib import Path

import pytest
from streamlit import config, logger, net_util
from streamlit.web import bootstrap
from streamlit.web import cli as streamlit_cli
from streamlit.web.server.starlette.starlette_websocket import _is_origin_allowed

from diagnostics.ui import server

DASHBOARD = Path(__file__).parents[2] / "dashboard.py"


@pytest.fixture
def lookups(monkeypatch):
    """The look-ups that Streamlit asks for. None of them is made."""
    asked = []
    monkeypatch.setattr(net_util, "get_internal_ip", lambda: asked.append("internal"))
    monkeypatch.setattr(net_util, "get_external_ip", lambda: asked.append("external"))
    return asked


@pytest.fixture
def unstarted(monkeypatch, lookups):
    """Streamlit reads its settings and prints its address as at a real start, and then stops."""
    monkeypatch.setattr(bootstrap, "run_asgi_app", lambda *_: bootstrap._print_url(False))
    monkeypatch.setattr(streamlit_cli, "check_credentials", lambda: None)
    # Streamlit's log writes to the stream of whichever test imported it.
    monkeypatch.setattr(logger, "update_formatter", lambda: None)
    monkeypatch.setattr(logger.get_logger(config.__name__), "disabled", True)
    monkeypatch.setattr(config, "_main_script_path", None)
    monkeypatch.setattr(config, "_config_options", config.get_config_options())
    monkeypatch.setattr(os, "environ", dict(os.environ))
    monkeypatch.setattr(sys, "argv", ["streamlit"])


@pytest.fixture
def serve(cli, unstarted):
    def serve(*arguments):
        status, text = cli("serve", "--no-browser", *arguments)
        assert status == 0
        return text

    return serve


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--trust-pickle --address 0.0.0.0", "--trust-pickle lets whoever"),
        ("--trust-pickle --allow-host loss.test", "without --allow-host"),
        ("absent.csv", "absent.csv: No such file"),
    ],
)
def test_a_bad_start_gets_one_line(cli, unstarted, arguments, cause):
    status, text = cli("serve", *arguments.split())
    (line,) = text.splitlines()
    assert status == 2
    assert line.startswith("error: ")
    assert cause in line


@pytest.mark.parametrize("address", ["0.0.0.0", "::"])
def test_starting_on_every_interface_looks_nothing_up(serve, lookups, address):
    assert "http://localhost:8501" in serve("--address", address)
    assert lookups == []


def test_streamlit_run_looks_nothing_up(unstarted, lookups, capsys):
    flags = ["--server.address=0.0.0.0", "--server.headless=true"]
    streamlit_cli.main(["run", str(DASHBOARD), *flags], standalone_mode=False)
    assert "http://127.0.0.1:8501" in capsys.readouterr().out
    assert lookups == []


def test_a_foreign_origin_is_refused_without_a_lookup(serve, lookups):
    def lets_in_a_foreign_page():
        return _is_origin_allowed("http://elsewhere.invalid", "localhost:8501")

    async def while_serving():
        async with server.lifespan(None):
            return lets_in_a_foreign_page()

    serve()
    assert not lets_in_a_foreign_page()
    assert lookups == ["internal", "external"]  # what Streamlit does on its own
    lookups.clear()
    assert not asyncio.run(while_serving())
    assert lookups == []


@pytest.mark.parametrize(
    ("arguments", "host"),
    [
        ((), "[::1]:8501"),
        (("--address", "[::1]"), "[::1]:8501"),
        (("--allow-host", "loss.test:8443"), "loss.test:8443"),
        (("--allow-host", "https://Loss.test/"), "loss.test"),
        (("--allow-host", "a.test", "--allow-host", "[fd00::5]:80"), "[fd00::5]"),
    ],
)
def test_each_allowed_host_matches(serve, arguments, host):
    serve(*arguments)
    assert _is_origin_allowed(f"http://{host}", host)
    assert not _is_origin_allowed("http://other.test", "other.test")


def test_the_shipped_settings_answer_to_ipv6_loopback(unstarted):
    streamlit_cli.main(["run", str(DASHBOARD)], standalone_mode=False)
    assert _is_origin_allowed("http://[::1]:8501", "[::1]:8501")
    assert not _is_origin_allowed("http://other.test", "other.test")
