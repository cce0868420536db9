"""Progress bars, which print a loss many times over. A pass is one bar, from empty to full."""

import numpy as np

from diagnostics.inputs.logs import naming
from diagnostics.inputs.logs.entries import Logged, Numbers, among, changes
from diagnostics.inputs.logs.printed.fields import COUNT, EPOCH, TOTAL
from diagnostics.maths.arrays import Array
from diagnostics.text import counted

_LEAST_PASSES = 3  # to be epochs, where the log names none
_LEAST_POINTS = 8  # of a pass, to tell the losses of its batches from a running mean
_CALMER = 0.4  # a running mean moves less than this share as much at a pass's end as at its start
_LATE = 2 / 3  # of a pass: its end begins here
_LEAST_TURNS = 0.4  # of the points; noise turns at two in three, and a running mean more seldom
_MOST_REPEATS = 0.1  # of the counts, or else the bar's count lags behind its loss


def without_redraws(numbers: Numbers, lead: str, notes: list[str]) -> Numbers:
    """The numbers with each loss once. `lead` names the loss that is printed most."""
    total = numbers.get(TOTAL)
    numbers = {name: logged for name, logged in numbers.items() if name != TOTAL}
    if total is None:
        return numbers
    drawn = numbers[lead].where(among(numbers[lead].rows, total.rows))
    if not len(drawn):
        return numbers

    counts = numbers[COUNT].at(drawn.rows)
    totals = total.at(drawn.rows)
    has_epochs = EPOCH in numbers
    epochs = _shown(numbers[EPOCH], drawn.rows) if has_epochs else np.zeros(len(drawn))
    passes = np.cumsum(changes(epochs) | changes(totals) | (np.diff(counts, prepend=0) < 0))
    is_kept = _is_training(passes, epochs, totals, has_epochs)
    if not is_kept.all():
        others = counted(len(np.unique(passes[~is_kept])), "progress bar")
        notes.append(f"{others} left out, as of other data than the training's")

    are_epochs = len(np.unique(passes[is_kept])) >= (2 if has_epochs else _LEAST_PASSES)
    is_judged = is_kept & changes(drawn.values)
    if are_epochs and not _are_of_batches(drawn.values[is_judged], passes[is_judged]):
        is_kept &= np.append(changes(passes)[1:], True)
        if _has_summaries(numbers, lead, drawn.rows, int(is_kept.sum())):
            numbers[lead] = numbers[lead].where(~among(numbers[lead].rows, drawn.rows))
        else:
            notes.append("each progress bar counts with the loss that it shows last")
        del numbers[COUNT]
    else:
        is_kept &= _shows_a_new_loss(numbers, drawn, counts, totals)
        if _count_lags(counts[is_kept], passes[is_kept]):
            del numbers[COUNT]

    dropped = drawn.rows[~is_kept]
    kept = {name: own.where(~among(own.rows, dropped)) for name, own in numbers.items()}
    return {name: own for name, own in kept.items() if len(own)}


def _shown(logged: Logged, rows: Array) -> Array:
    """The value that holds in each row, and -1 above the first."""
    return np.where(logged.last_before(rows) < 0, -1, logged.at(rows))


def _shows_a_new_loss(numbers: Numbers, drawn: Logged, counts: Array, totals: Array) -> Array:
    is_new = _is_measured(drawn.values, counts, totals)
    for name in filter(naming.is_loss, numbers):
        is_new |= changes(_shown(numbers[name], drawn.rows))
    return is_new


def _count_lags(counts: Array, passes: Array) -> bool:
    is_repeat = ~(changes(counts) | changes(passes))
    return bool(is_repeat.sum() > _MOST_REPEATS * len(is_repeat))


def _is_measured(losses: Array, counts: Array, totals: Array) -> Array:
    """Whether each drawing has a loss of its own. Rounded, two batches may have the same."""
    is_new = changes(losses)
    distances = np.diff(counts[is_new])
    is_held_over = len(distances) > 1 and not np.any((distances >= 0) & (distances <= 1))
    if is_held_over:
        return is_new
    firsts = np.flatnonzero(changes(counts))
    lacks_a_loss = ~np.logical_or.reduceat(is_new, firsts)
    is_midway = (counts[firsts] > 0) & (counts[firsts] < totals[firsts])
    is_new[firsts[lacks_a_loss & is_midway]] = True
    return is_new


def _is_training(passes: Array, epochs: Array, totals: Array, has_epochs: bool) -> Array:
    """An evaluation may print a bar with the same names. It has another length, or comes second."""
    is_first = changes(epochs) & (epochs >= 0)
    if has_epochs and is_first.any():
        is_of_training: Array = among(passes, passes[is_first])
        return is_of_training
    lengths, sizes = np.unique(totals, return_counts=True)
    return np.asarray(totals == lengths[::-1][sizes[::-1].argmax()])


def _has_summaries(numbers: Numbers, lead: str, drawn: Array, bars: int) -> bool:
    """Whether a line of its own gives the training loss after each bar, or all but the last."""
    names = [name for name in numbers if naming.is_loss(name)]
    names = [name for name in names if naming.split_of(name) in (None, "train")]
    alike = [numbers[name] for name in names if naming.subject(name) == naming.subject(lead)]
    return any((~among(own.rows, drawn)).sum() >= max(bars - 1, 2) for own in alike)


def _are_of_batches(losses: Array, passes: Array) -> bool:
    """Whether the bars show each batch's own loss. A running mean would look like a pattern."""
    if len(losses) < _LEAST_POINTS:
        return False
    firsts = np.flatnonzero(changes(passes))
    sizes = np.diff(firsts, append=len(passes))
    if np.median(sizes) < _LEAST_POINTS:
        return False
    with np.errstate(invalid="ignore"):
        moves = np.diff(losses, prepend=np.nan)
    place = np.arange(len(passes)) - np.repeat(firsts, sizes)
    is_known = np.isfinite(moves)
    early = np.abs(moves[is_known & (place <= 1)])
    late = np.abs(moves[is_known & (place >= _LATE * np.repeat(sizes, sizes))])
    if not len(early) or not len(late):
        return False
    turns = changes(np.sign(moves))[is_known & (place > 0)]
    return bool(np.median(late) > _CALMER * np.median(early) and turns.mean() > _LEAST_TURNS)
