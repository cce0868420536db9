import pytest

from diagnostics import limits


@pytest.fixture(params=["in memory", "streamed"])
def either_way(request, monkeypatch):
    """Runs a test twice: the second time, whatever can be streamed is."""
    if request.param == "streamed":
        monkeypatch.setattr(limits, "STREAM_ABOVE_BYTES", 0)
