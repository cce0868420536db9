"""From the entries of one run to its curve."""

import numpy as np

from diagnostics.inputs.logs.axis import Axis, find_axis, positions_beside
from diagnostics.inputs.logs.entries import Entries, Logged, among, are_whole, changes
from diagnostics.inputs.logs.lost_losses import with_lost_losses
from diagnostics.inputs.logs.options import LogOptions
from diagnostics.inputs.logs.other_losses import other_loss
from diagnostics.inputs.logs.restarts import Settled, Stretches, find_stretches, limits_of, settle
from diagnostics.inputs.logs.roles import Losses, find_losses
from diagnostics.maths.arrays import Array
from diagnostics.runs.curve import Curve
from diagnostics.text import counted, quoted

_LEAST_HELD = 3  # times that each value stands in a row, for it to be held over and not measured


def curve_of(entries: Entries, options: LogOptions, file_name: str, keeps_nan: bool) -> Curve:
    """The curve of one run. Its `reading` says what was taken, assumed and set aside.

    `keeps_nan` says that the log's format never has an empty cell in place of a NaN.
    """
    names = find_losses(entries, options, file_name)
    lead_name, *others = filter(None, names)
    lead = _losses(lead_name, entries)
    empty_rows = 0
    if not keeps_nan:
        lead, empty_rows = with_lost_losses(lead, entries)
    axis = find_axis(entries, lead, options.step)
    stretches = find_stretches(axis.positions.values, lead.values, axis.counts_batches)
    stretch = stretches.of_entries(len(lead))
    steps = axis.positions.values + stretches.shifts[stretch]
    starts = steps[stretches.firsts]
    settled = [settle(lead_name, steps, lead.values, stretch, limits_of(starts))]
    for name in others:
        settled.append(_validation(name, entries, axis, stretches, starts))

    are_epochs = axis.epoch is None and axis.word != "epoch"
    are_epochs &= stretches.go_round or (axis.counts_batches and len(starts) > 1)
    notes = [*entries.notes, *_notes(settled, stretches, axis.word)]
    return Curve(
        other_loss=other_loss(lead_name, entries),
        name=entries.run,
        reading="; ".join([*_taken(names), axis.reading, *notes]),
        train=settled[0].series if names.train else None,
        validation=settled[-1].series if names.validation else None,
        step_word=axis.word,
        epoch_starts=starts if are_epochs else _epoch_starts(axis, steps, settled[0].is_kept),
        restarts=() if are_epochs else tuple(starts[1:].tolist()),
        empty_rows=empty_rows,
        abandoned=tuple(series for own in settled for series in own.abandoned),
    )


def _losses(name: str, entries: Entries) -> Logged:
    logged = entries.logged[name]
    if logged.fault:
        raise logged.fault
    return logged


def _validation(
    name: str, entries: Entries, axis: Axis, stretches: Stretches, starts: Array
) -> Settled:
    """The validation loss, which goes back or carries on where the training loss does."""
    logged = _without_held_values(_losses(name, entries), axis.positions, entries.notes)
    positions = positions_beside(axis, logged, entries.notes)
    stretch = _stretch_beside(logged.rows, positions, axis.positions, stretches)
    falls_by_itself = (np.diff(positions) < 0) & (np.diff(stretch) == 0)
    if falls_by_itself.any() and not stretches.is_unsorted:
        stretches = find_stretches(positions, logged.values)
        stretch = stretches.of_entries(len(logged))
        starts = positions[stretches.firsts] + stretches.shifts
    steps = positions + stretches.shifts[stretch]
    # What was measured at the very step of a checkpoint holds, unless it is measured again.
    own_starts = np.nextafter(starts, np.inf)
    np.minimum.at(own_starts, stretch, steps)
    return settle(name, steps, logged.values, stretch, limits_of(own_starts))


def _without_held_values(logged: Logged, lead: Logged, notes: list[str]) -> Logged:
    """A progress bar, or a table that is filled downwards, repeats the last validation loss."""
    is_new = changes(logged.values)
    lengths = np.diff(np.flatnonzero(is_new))
    is_held = len(lengths) > 0 and lengths.min() >= _LEAST_HELD
    if not is_held or not among(logged.rows, lead.rows).all():
        return logged
    notes.append("a validation loss that is repeated from row to row counts once")
    return logged.where(is_new)


def _stretch_beside(rows: Array, positions: Array, lead: Logged, stretches: Stretches) -> Array:
    """The stretch of training for each row. Between two, it is that with the nearer position."""
    before = np.maximum(lead.last_before(rows), 0)
    after = np.minimum(before + 1, len(lead) - 1)
    is_nearer_after = abs(lead.values[after] - positions) < abs(lead.values[before] - positions)
    nearest = np.where(is_nearer_after, after, before)
    return np.searchsorted(stretches.firsts, nearest, side="right") - 1


def _epoch_starts(axis: Axis, steps: Array, is_kept: Array) -> Array | None:
    if axis.epoch is None:
        return None
    epochs = axis.epoch.at(axis.positions.rows)[is_kept]
    if not are_whole(epochs):
        epochs = np.maximum(np.ceil(epochs), 1)  # at 1.0, the first epoch has just ended
    order = np.argsort(steps[is_kept], kind="stable")
    is_first = changes(epochs[order])
    return np.unique(steps[is_kept][order][is_first])


def _taken(names: Losses) -> list[str]:
    both = {"training": names.train, "validation": names.validation}
    return [f"{role} loss from {quoted(name)}" for role, name in both.items() if name]


def _notes(settled: list[Settled], stretches: Stretches, word: str) -> list[str]:
    notes = []
    if stretches.is_unsorted:
        notes.append(f"sorted by {word}")
    carried_on = int(stretches.carries_on.sum())
    if carried_on:
        times = counted(carried_on, "time")
        notes.append(f"the count starts again {times} while the loss carries on, so it is added up")
    replaced = sum(int(np.count_nonzero(~own.is_kept)) for own in settled)
    if replaced:
        notes.append(f"{counted(replaced, 'point')} replaced after going back to an earlier {word}")
    merged = sum(own.merged for own in settled)
    if merged:
        notes.append(f"{counted(merged, 'point')} at a repeated {word} averaged with the first")
    return notes
