"""Does a live model start well, and if not, which layer is at fault?

`rules` judges measurements of any framework, and `result` joins its findings with those of the
init check.
"""

from diagnostics.checks.model.check import assert_model, check_model
from diagnostics.checks.model.findings import LayerFinding
from diagnostics.checks.model.result import ModelResult, UnscoredModel
from diagnostics.checks.model.sklearn_others import UntestedStart
from diagnostics.checks.model.sklearn_start import check_start

__all__ = [
    "LayerFinding",
    "ModelResult",
    "UnscoredModel",
    "UntestedStart",
    "assert_model",
    "check_model",
    "check_start",
]
