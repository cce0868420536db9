"""In which slices of the rows is the model biased, or its loss high?

The user's columns become `features`, unless `candidates` passes them over. The `search` tries the
conditions on their `menus` against each of the `targets`, and `remaining` judges the best ones.
"""

from diagnostics.checks.slices.check import SliceResult, find_slices
from diagnostics.checks.slices.figures import Slice

__all__ = ["Slice", "SliceResult", "find_slices"]
