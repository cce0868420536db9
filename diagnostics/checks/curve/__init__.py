"""Did training go as it should, from the first loss to the last?

`check` gathers the `evidence`: a `trace` of each series, and the `baselines` of the classes.
It applies the rules in `causes`, and adds `notes`.
"""

from diagnostics.checks.curve.check import check_curve
from diagnostics.checks.curve.result import CurveResult, Level, Mark
from diagnostics.checks.curve.trace import Trace

__all__ = ["CurveResult", "Level", "Mark", "Trace", "check_curve"]
