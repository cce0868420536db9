"""While a page works on another run, it shows nothing of the last one."""

import sys

from playwright.sync_api import expect

from benchmarks import browser
from tests.helpers import pets

# A server whose calibration check waits for as long as its folder has a file called "hold".
HELD_SERVER = """
import os, runpy, time
import diagnostics as dx

def held(*arguments, check=dx.check_calibration, **keywords):
    while os.path.exists("hold"):
        time.sleep(0.05)
    return check(*arguments, **keywords)

dx.check_calibration = held
runpy.run_module("diagnostics", run_name="__main__")
"""

expect.set_options(timeout=30_000)


def test_the_old_verdict_goes_before_the_new_one_comes(chromium, tmp_path, pytestconfig):
    for name in ("old.csv", "new.csv"):
        pets(rows=300).to_csv(tmp_path / name, index=False)
    server = browser.served(
        "new.csv",
        "old.csv",
        command=[sys.executable, "-c", HELD_SERVER],
        folder=tmp_path,
        environment={"PYTHONPATH": str(pytestconfig.rootpath)},
    )
    hold = tmp_path / "hold"
    with server as (url, _):
        page = browser.visit(chromium, f"{url}/calibration")
        verdict = page.locator(".dx-verdict[role=status]:visible")
        expect(verdict).to_have_count(1)
        hold.touch()
        try:
            page.get_by_role("combobox", name="Run").click()
            page.get_by_role("option", name="new.csv").click()
            expect(page.get_by_text("new.csv: 300 rows")).to_be_visible()
            expect(verdict).to_have_count(0)
            expect(page.get_by_text("Checking…")).to_be_visible()
        finally:
            hold.unlink()
        expect(verdict).to_have_count(1)
        expect(page.get_by_text("Checking…")).to_have_count(0)
