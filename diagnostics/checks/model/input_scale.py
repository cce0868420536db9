"""The rule for inputs that were not scaled."""

import numpy as np

from diagnostics.checks.findings import FindingKind
from diagnostics.checks.model.findings import LayerFinding, found_at, named
from diagnostics.runs.layers import InputScale
from diagnostics.text import number, quoted

UNSCALED_INPUTS = FindingKind("unscaled-inputs", "warn", "The inputs are not scaled")
_LARGEST_USUAL_SIZE = 10.0  # nine standardised values in ten are below 3.2, whatever their shape
# For a feature that is mostly 0. A standardised outlier of 300 gives this in a batch of 9.
_LARGEST_SPREAD = 100.0
_LEAST_PEAK = 0.02  # pixels that were divided by 255 twice reach 0.004, or 0.01 if standardised


def unscaled_inputs(scale: InputScale, advice: str) -> LayerFinding | None:
    """Features that are far larger than 1, or inputs that are all far smaller."""
    seen = _large_features(scale) or _tiny_values(scale)
    if not seen:
        return None
    message = (
        f"The values that enter {named(scale.layer)} run from {number(scale.lowest, 3)} to "
        f"{number(scale.highest, 3)}. {seen}"
    )
    return found_at(scale.layer, UNSCALED_INPUTS, message, advice)


def _large_features(scale: InputScale) -> str:
    is_large = (scale.usual_sizes > _LARGEST_USUAL_SIZE) | (scale.spreads > _LARGEST_SPREAD)
    if not is_large.any():
        return ""
    largest = int(np.nanargmax(np.hypot(scale.means, scale.spreads)))
    name = quoted(scale.names[largest]) if scale.names else f"number {largest} (counting from 0)"
    return (
        f"Features far larger than 1: {is_large.sum():,} of {len(is_large):,}. The largest, "
        f"{name}, has a mean of {number(scale.means[largest], 3)} and a spread of "
        f"{number(scale.spreads[largest], 3)}."
    )


def _tiny_values(scale: InputScale) -> str:
    peak = max(abs(scale.lowest), abs(scale.highest))
    if peak > 0 and peak < _LEAST_PEAK:
        return "All are far smaller than 1, as after scaling twice."
    return ""
