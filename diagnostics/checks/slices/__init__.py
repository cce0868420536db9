"""Which groups of rows carry excess loss?"""

from diagnostics.checks.slices.check import SliceResult, find_slices

__all__ = ["SliceResult", "find_slices"]
