"""The usual faults of a model that scores tokens. The loss check and the check at init share them.

Both import this package only for sequences, or for a run that has a problem already.
"""

from diagnostics.checks.token_faults.copying import copies_input
from diagnostics.checks.token_faults.dominant import dominant_output
from diagnostics.checks.token_faults.padding import (
    MAYBE_PADDING,
    PADDING,
    judge_padding,
    signs_of_padding,
)
from diagnostics.checks.token_faults.shift import LABELS_SHIFTED, labels_shifted

__all__ = [
    "LABELS_SHIFTED",
    "MAYBE_PADDING",
    "PADDING",
    "copies_input",
    "dominant_output",
    "judge_padding",
    "labels_shifted",
    "signs_of_padding",
]
