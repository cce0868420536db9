import os
import sys

import pytest

from benchmarks import browser


@pytest.fixture(autouse=True)
def _without_keras(monkeypatch):
    """Where Keras is loaded, Streamlit collects all garbage after each page: five times slower."""
    monkeypatch.delitem(sys.modules, "keras", raising=False)


@pytest.fixture(scope="module")
def chromium():
    if browser.CHROMIUM is None and not os.environ.get("REQUIRE_BROWSER"):
        pytest.skip("no chromium on the PATH")
    with browser.chromium() as launched:
        yield launched
