"""The dashboard's threads find Altair loaded."""

import subprocess
import sys

from tests.ui.helpers import ROOT

# Streamlit imports dashboard.py once, before it starts any thread. This stands in for that.
SERVE = """
import sys
from streamlit.web import cli
from diagnostics.cli.main import main

def import_the_app(**_):
    print("diagnostics.views.lazy_altair" in sys.modules)
    import dashboard
    print("altair.vegalite" in sys.modules)

cli.main = import_the_app
main(["serve"])
"""


def test_altair_is_loaded_for_real_with_the_app():
    command = [sys.executable, "-c", SERVE]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    lazy_before, loaded_after = done.stdout.split()
    assert lazy_before == "False"
    assert loaded_after == "True"
