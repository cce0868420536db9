"""Gates for a CI job: each holds or fails, with one line that says why."""

from diagnostics.checks.gate.check import check_gates
from diagnostics.checks.gate.result import Gates

__all__ = ["Gates", "check_gates"]
