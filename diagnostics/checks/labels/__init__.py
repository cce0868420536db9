"""Which labels are worth reviewing first?"""

from diagnostics.checks.labels.check import LabelResult, find_suspect_labels

__all__ = ["LabelResult", "find_suspect_labels"]
