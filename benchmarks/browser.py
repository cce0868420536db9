"""Drive the dashboard in a real Chromium. The browser tests use this too."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from weakref import WeakKeyDictionary

from playwright.sync_api import Browser, Page, sync_playwright
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
_NOTE_FIRST_VERDICT = """new MutationObserver(() => {
  if (document.querySelector(".dx-verdict[role=status]")) window.firstVerdict ??= Date.now() / 1000
}).observe(document.body, {childList: true, subtree: true})"""


@dataclass
class Traffic:
    """What the server has sent a page. A finished run of its script answers an action."""

    size: int = 0
    runs: int = 0

    def receive(self, frame: bytes | str) -> None:
        message = ForwardMsg.FromString(frame if isinstance(frame, bytes) else b"")
        finished = message.HasField("script_finished")
        self.runs += finished and message.script_finished == message.FINISHED_SUCCESSFULLY
        self.size += len(frame)


TRAFFIC: WeakKeyDictionary[Page, Traffic] = WeakKeyDictionary()


@contextmanager
def served(
    *arguments: object,
    command: Sequence[str] = (sys.executable, "-m", "diagnostics"),
    folder: Path | None = None,
    environment: Mapping[str, str] | None = None,
    output: Path = Path(os.devnull),
) -> Iterator[tuple[str, int]]:
    """A server on a free loopback port: its address and its process id. It prints to `output`."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    line = [*command, "serve", "--no-browser", "--port", str(port), *map(str, arguments)]
    variables = {**os.environ, **(environment or {})}
    with (
        output.open("w") as printed,
        subprocess.Popen(line, cwd=folder, env=variables, stdout=printed) as server,
    ):
        try:
            for _ in range(600):
                with socket.socket() as client:
                    if server.poll() is not None or not client.connect_ex(("127.0.0.1", port)):
                        break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}", server.pid
        finally:
            server.terminate()


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


def visit(browser: Browser, url: str) -> Page:
    page = browser.new_context(viewport={"width": 1280, "height": 900}).new_page()
    page.set_default_timeout(120_000)
    traffic = TRAFFIC[page] = Traffic()
    page.on("websocket", lambda connection: connection.on("framereceived", traffic.receive))
    answered(page, lambda: page.goto(url))
    return page


def answered(page: Page, action: Callable[[], object]) -> float:
    """Do it and wait for the page's answer. Returns the seconds that took."""
    before, start = TRAFFIC[page].runs, time.perf_counter()
    action()
    while TRAFFIC[page].runs == before:
        waited = time.perf_counter() - start
        if waited > 120:
            raise TimeoutError("The page did not answer.")
        page.wait_for_timeout(5 + 20 * waited)  # in milliseconds: each look takes a core from it
    page.wait_for_selector('[data-test-script-state="notRunning"]')
    return time.perf_counter() - start


def upload(page: Page, *paths: Path) -> float:
    """Returns the seconds from the end of the transfer to the finished page."""
    arrivals = []

    def send() -> None:
        with page.expect_response(lambda response: response.request.method == "PUT"):
            page.locator(".st-key-drop input[type=file]").set_input_files(paths)
        arrivals.append(time.perf_counter())

    answered(page, send)
    return time.perf_counter() - arrivals[0]


def first_upload(page: Page, path: Path) -> tuple[float, float]:
    """On a page with no verdict yet: the seconds to the first one, and to the finished page."""
    page.evaluate(_NOTE_FIRST_VERDICT)
    finished = upload(page, path)
    end = time.time()
    shown_at: float = page.wait_for_function("window.firstVerdict").json_value()
    return finished - (end - shown_at), finished


def go(page: Page, title: str) -> float:
    link = page.get_by_test_id("stSidebarNav").get_by_text(title, exact=True)
    return answered(page, link.click)


def choose(page: Page, text: str) -> float:
    return answered(page, page.get_by_text(text, exact=True).locator("visible=true").first.click)
