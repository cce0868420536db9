"""Did training go as it should, from the first loss to the last?"""

from diagnostics.checks.curve.result import CurveResult, Level, Mark

__all__ = ["CurveResult", "Level", "Mark"]
