"""A command loads only what it needs."""

import subprocess
import sys


def imported_by(*arguments):
    """The modules that a command imports, and the packages that they belong to."""
    command = [sys.executable, "-X", "importtime", "-m", "diagnostics", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = set()
    for line in log.splitlines():
        module = line.split("|")[-1].strip()
        # A package that is loaded lazily has no line of its own: only its modules show.
        while module:
            imported.add(module)
            module = module.rpartition(".")[0]
    return imported


def test_the_loss_command_loads_no_heavy_library_and_no_other_check(tmp_path):
    imported = imported_by("loss", tmp_path / "good.csv")
    assert {"numpy", "diagnostics.checks.loss"} <= imported
    assert not imported & {"scipy", "sklearn", "altair", "streamlit", "tqdm"}
    assert not imported & {"diagnostics.checks.init", "diagnostics.checks.calibration"}


def test_the_help_loads_no_numpy():
    imported = imported_by("loss", "--help")
    assert "argparse" in imported
    assert "numpy" not in imported
