import sys

import pytest


@pytest.fixture(autouse=True)
def same_weights():
    sys.modules["torch"].manual_seed(0)  # a test only runs if its file could import it
