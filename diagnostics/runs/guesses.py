"""Two guesses about labels that count the score columns. The scores must bear each one out.

Where they do not, the user is asked. The other reading is never taken for scoring better.
"""

from collections.abc import Sequence

import numpy as np

from diagnostics.errors import AmbiguousInputError, InputError, Option
from diagnostics.maths.arrays import Array
from diagnostics.maths.inference import Mean
from diagnostics.runs.meaning import Meaning
from diagnostics.text import quoted

_CLEAR = 3.0  # standard errors
_LEAST_PROBABILITY = 1e-6  # so that one rounded 0 does not outweigh all other rows


def confirm(settled: Meaning, labels: Array, p: Array) -> None:
    """Refuse a guess that these rows contradict: class indices (rows,), probabilities (rows, K)."""
    usable = (labels >= 0) & np.isfinite(p).all(axis=1)
    if not usable.any():
        return
    labels = labels[usable]
    log_p = np.log(np.maximum(p[usable], _LEAST_PROBABILITY))
    if settled.guesses_order:
        _confirm_order(settled.encoder.head.classes, labels, log_p)
    elif settled.guesses_start:
        _confirm_start(labels, log_p)


def _confirm_order(classes: Sequence[str], labels: Array, log_p: Array) -> None:
    """Beside `p_fraud,p_legit`, a label of 1 may well mean the first column."""
    rows = np.arange(len(labels))
    if log_p[rows, labels].mean() >= log_p[rows, 1 - labels].mean():
        return
    first, second = classes
    question = (
        f"The labels are numbers, and the scores are for {quoted(first)} and {quoted(second)}. "
        "In that order, the model would be mostly wrong. Which class has the lower number, and "
        "which the higher?"
    )
    raise AmbiguousInputError(question, "classes", [f"{second},{first}", f"{first},{second}"])


def _confirm_start(labels: Array, log_p: Array) -> None:
    """A label of K is the last class if they count from 1, and else padding or a mistake."""
    count = log_p.shape[1]
    above_usual = log_p - log_p.mean(axis=0)  # so that a common class does not win everywhere
    rows = np.flatnonzero(labels < count - 1)
    gains = above_usual[rows, labels[rows]] - above_usual[rows, labels[rows] + 1]
    all_gain = gains.size > 0 and gains.min() > 0
    if all_gain or Mean.of(gains, np.ones(len(gains))).is_clearly_above(0, _CLEAR):
        return
    raise InputError(
        f"The label {count} is past the last of {count:,} classes, counted from 0. If it is "
        "padding, set ",
        Option("ignore_label", str(count)),
        ". If the labels count from 1, set ",
        Option("classes", f"1..{count}"),
        ".",
    )
