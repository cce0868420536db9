import os

import pytest

from benchmarks import browser


@pytest.fixture(scope="module")
def chromium():
    if browser.CHROMIUM is None and not os.environ.get("REQUIRE_BROWSER"):
        pytest.skip("no chromium on the PATH")
    with browser.chromium() as launched:
        yield launched
