import io
import sys

import pytest

from diagnostics.cli import streams


@pytest.mark.parametrize(("platform", "written"), [("win32", "▁█ 猫"), ("linux", "?? ?")])
def test_output_in_a_code_page_is_whole_on_windows_and_stops_no_command(
    monkeypatch, platform, written
):
    file = io.TextIOWrapper(io.BytesIO(), encoding="cp1252")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        patch.setattr(sys, "stdout", file)
        streams.accept_any_text()
        streams.print_output("▁█ 猫", end="")
    assert file.buffer.getvalue().decode() == written
