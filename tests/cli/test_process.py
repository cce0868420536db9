"""In a real process, only a failed gate exits with 1, whatever becomes of the output."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

PASSES = "check good.csv --max-loss 9"
FAILS = "check good.csv --max-loss 0"
PROGRAM = ("-m", "diagnostics")
PROGRAM_WITH_A_BUG = (
    "-c",
    "import diagnostics as dx, runpy; dx.check_gates = None; runpy.run_module('diagnostics')",
)

pytestmark = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")


@pytest.fixture
def shell(tmp_path):
    """Runs a command with the shell's redirections, and with buffered output as users have it."""
    environment = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[2])}
    environment.pop("PYTHONUNBUFFERED", None)

    def shell(line, program=PROGRAM, stdout=subprocess.PIPE):
        return subprocess.run(
            ["sh", "-c", f'exec "$@" {line}', "sh", sys.executable, *program],
            cwd=tmp_path,
            env=environment,
            stdout=stdout,
            stderr=subprocess.PIPE,
            text=True,
            timeout=120,
        )

    return shell


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"{PASSES} > /dev/full", "No space left on device"),
        (f"{FAILS} --json > /dev/full", "No space left on device"),
        ("--help > /dev/full", "No space left on device"),
        (f"{PASSES} >&-", "standard output is closed"),
    ],
)
def test_output_that_cannot_be_written_gets_one_line(shell, line, cause):
    done = shell(line)
    assert done.stderr == f"error: Cannot print the result: {cause}.\n"
    assert done.returncode == 2


@pytest.mark.parametrize(
    "line", [f"{PASSES} > /dev/full 2> /dev/full", f"{PASSES} >&- 2>&-", "check absent.csv 2>&-"]
)
def test_the_status_holds_where_no_message_can_be_given(shell, line):
    done = shell(line)
    assert done.stdout == ""
    assert done.returncode == 2


def test_a_failed_gate_needs_no_standard_error(shell):
    done = shell(f"{FAILS} 2>&-")
    assert done.stdout.startswith("FAIL")
    assert done.returncode == 1


def test_a_reader_that_has_left_gets_no_message(shell):
    reader, writer = os.pipe()
    os.close(reader)
    done = shell(PASSES, stdout=writer)
    os.close(writer)
    assert done.stderr == ""
    assert done.returncode == 141


def test_a_bug_prints_its_traceback_and_asks_for_a_report(shell):
    done = shell(PASSES, PROGRAM_WITH_A_BUG)
    first, *_, cause, request = done.stderr.splitlines()
    assert first.startswith("Traceback")
    assert cause.startswith("TypeError")
    assert "Please report it" in request
    assert done.returncode == 3
    assert shell(f"{PASSES} 2> /dev/full", PROGRAM_WITH_A_BUG).returncode == 3


def test_a_port_in_use_is_no_failed_gate(shell):
    with socket.create_server(("127.0.0.1", 0)) as ours:
        port = ours.getsockname()[1]
        done = shell(f"serve --no-browser --port {port}")
    assert str(port) in done.stderr
    assert done.returncode == 2
