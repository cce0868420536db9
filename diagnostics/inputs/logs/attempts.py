"""Runs that were logged one after the other, with no column that tells them apart.

The steps start again, and the loss is back where it began. That is also what a run does that
crashed and was started anew, so an attempt that was given up stays a restart.
"""

import numpy as np

from diagnostics import limits
from diagnostics.errors import InputError
from diagnostics.inputs.logs import naming
from diagnostics.inputs.logs.axis import Axis, find_axis
from diagnostics.inputs.logs.entries import Entries, Logged
from diagnostics.inputs.logs.options import LogOptions, is_off
from diagnostics.inputs.logs.restarts import find_stretches
from diagnostics.inputs.logs.roles import find_losses
from diagnostics.maths.arrays import Array
from diagnostics.tables.names import is_unnamed

_LEAST_LENGTH = 0.5  # of the last attempt's: an earlier one that is shorter was given up


def attempts_in(entries: Entries, options: LogOptions) -> list[Entries]:
    """The entries of each run that follows another, or else just these entries."""
    if is_off(options.runs) or not _may_start_again(entries, options):
        return [entries]
    try:
        names = find_losses(Entries(entries.logged), options, file_name="")
        lead, *others = (entries.logged[name] for name in names if name)
        axis = find_axis(entries, lead, options.step)
    except InputError:  # it is raised again when the curve is made
        return [entries]

    firsts = _fresh_starts(axis, lead)
    *earlier, last = np.split(lead.values, firsts)
    if all(_was_given_up(losses, last) for losses in earlier) or len(firsts) >= limits.MAX_RUNS:
        return [entries]

    first_rows = np.array([_first_row(axis, first) for first in firsts])
    if not all(_is_in_every_part(other, first_rows) for other in others):
        return [entries]  # it stands in a block of its own, so its rows cannot be dealt out
    return [_part(entries, first_rows, place) for place in range(len(firsts) + 1)]


def _may_start_again(entries: Entries, options: LogOptions) -> bool:
    """This spares most logs a second search for their axis."""
    counters = [name for name in entries.logged if naming.is_counter(name) or is_unnamed(name)]
    coarsest = list(filter(naming.is_epoch, counters)) or counters
    falls = any((np.diff(entries.logged[name].values) < 0).any() for name in coarsest)
    return falls or options.step is not None


def _fresh_starts(axis: Axis, lead: Logged) -> Array:
    """The numbers of the losses at which training starts anew, after the first time."""
    positions = axis.positions.values
    stretches = find_stretches(positions, lead.values, axis.counts_batches)
    if stretches.carries_on.any():  # then the steps count within epochs, and all starts are alike
        return np.zeros(0, int)
    firsts = stretches.firsts[1:]
    return np.asarray(firsts[positions[firsts] == positions.min()])


def _was_given_up(losses: Array, last: Array) -> bool:
    return len(losses) < _LEAST_LENGTH * len(last) or not np.isfinite(losses[-1])


def _first_row(axis: Axis, first: int) -> int:
    """A heading or a first validation may stand above the loss of this number."""
    previous_row, row = axis.positions.rows[first - 1 : first + 1]
    for counter in filter(None, [axis.counter, axis.epoch]):
        falls = counter.rows[1:][np.diff(counter.values) < 0]
        row = falls[falls > previous_row].min(initial=row)
    return int(row)


def _is_in_every_part(logged: Logged, first_rows: Array) -> bool:
    """The last run may be too young to have it."""
    counts = np.diff(np.searchsorted(logged.rows, [0, *first_rows]))
    return bool(counts.all())


def _part(entries: Entries, first_rows: Array, place: int) -> Entries:
    own = {}
    for name, logged in entries.logged.items():
        start, stop = np.searchsorted(logged.rows, [0, *first_rows, np.inf][place : place + 2])
        if stop > start:
            own[name] = Logged(logged.rows[start:stop], logged.values[start:stop], logged.fault)
    run = ", ".join(filter(None, [entries.run, f"run {place + 1}"]))
    return Entries(own, run, [*entries.notes, "a run for each time that training starts anew"])
