"""Does a live model start well, and if not, which layer is at fault?

`rules` judges measurements of any framework, and `result` joins its findings with those of the
init check.
"""

from diagnostics.checks.model.check import assert_model, check_model
from diagnostics.checks.model.depth import EXPLODING, VANISHING
from diagnostics.checks.model.findings import Advice, LayerFinding
from diagnostics.checks.model.input_scale import UNSCALED_INPUTS
from diagnostics.checks.model.result import ModelResult, UnscoredModel, model_result
from diagnostics.checks.model.rules import layer_findings
from diagnostics.checks.model.sklearn_others import UntestedStart
from diagnostics.checks.model.sklearn_start import check_start
from diagnostics.checks.model.units import DEAD_UNITS, SATURATED

__all__ = [
    "DEAD_UNITS",
    "EXPLODING",
    "SATURATED",
    "UNSCALED_INPUTS",
    "VANISHING",
    "Advice",
    "LayerFinding",
    "ModelResult",
    "UnscoredModel",
    "UntestedStart",
    "assert_model",
    "check_model",
    "check_start",
    "layer_findings",
    "model_result",
]
