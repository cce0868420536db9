"""Train, validation and test: the words for each, and labels that two stages cannot share."""

import numpy as np

from diagnostics.maths.arrays import Array
from diagnostics.tables import names

STAGES = (
    frozenset({"train", "training"}),
    frozenset({"val", "valid", "validation", "dev", "eval", "evaluation", "oof"}),
    frozenset({"test", "testing", "holdout", "heldout", "oot"}),
)
TRAINING = 0  # its place among them

_LEAST_CHANGES = 10  # beyond those of sorted labels: with fewer, labels repeat by chance
_LONGEST_PATTERN = 64  # labels that cycle, as 0, 1, 0, 1, repeat in any part of one run
_ROWS_SEARCHED = 16 * _LONGEST_PATTERN


def stage_of(name: str) -> int | None:
    """The place in `STAGES` of the stage that a name mentions, if it mentions just one."""
    found = [place for place, words in enumerate(STAGES) if names.has_word(name, words)]
    return found[0] if len(found) == 1 else None


def is_irregular(labels: Array) -> bool:
    """Whether the labels are neither sorted nor cycling, so that no two folds could share them."""
    changes = np.count_nonzero(labels[1:] != labels[:-1])
    if changes < _LEAST_CHANGES + len(np.unique(labels)):
        return False
    start = labels[:_ROWS_SEARCHED]
    periods = range(1, min(_LONGEST_PATTERN, len(start) // 2) + 1)
    return not any(np.array_equal(start[period:], start[:-period]) for period in periods)
