"""From a log's counters to the position of each loss on one axis."""

from dataclasses import dataclass

import numpy as np

from diagnostics.inputs.logs import naming
from diagnostics.inputs.logs.entries import Entries, Logged, Numbers, are_whole, changes
from diagnostics.inputs.logs.options import is_off
from diagnostics.inputs.logs.roles import counts_up, named
from diagnostics.maths.arrays import Array
from diagnostics.tables.names import is_unnamed
from diagnostics.text import quoted

# Validation that interrupts training so often was logged as it happened, and not afterwards.
_LEAST_INTERRUPTIONS = 3


@dataclass(frozen=True, kw_only=True, eq=False)
class Axis:
    """The `positions` of the leading loss, which is the training loss if there is one.

    `counter` gives those of other rows too, where the log has one that does. `epoch` is set if
    the axis counts something finer.
    """

    positions: Logged
    word: str
    reading: str
    counter: Logged | None = None
    epoch: Logged | None = None
    counts_batches: bool = False


def find_axis(entries: Entries, lead: Logged, given: str | None) -> Axis:
    """The axis for this loss. `given` names the counter, or is "none"."""
    step_name = named(given, "step", entries)
    if is_off(given) and step_name is None:
        return _by_count(lead)
    counters = {name: _usable(logged) for name, logged in entries.logged.items()}
    epoch_name = _best_counter(list(filter(naming.is_epoch, counters)), counters, lead)
    if step_name is None:
        step_name = _step_name(counters, lead, epoch_name)
    for name in filter(None, [step_name, epoch_name]):
        if fault := counters[name].fault:
            raise fault

    if step_name and epoch_name and step_name != epoch_name:
        return _by_both(step_name, epoch_name, counters, lead)
    if step_name and len(counters[step_name]):
        return _by_one(step_name, counters[step_name], lead)
    if epoch_name:
        return _by_epoch(epoch_name, counters, lead)
    return _by_count(lead)


def stride(positions: Array) -> float:
    """The usual distance from one position to the next."""
    rises = np.diff(positions)
    rises = rises[rises > 0]
    return float(np.quantile(rises, 0.5, method="lower")) if len(rises) else 1.0


def _usable(counter: Logged) -> Logged:
    is_finite = np.isfinite(counter.values)
    return counter if is_finite.all() else counter.where(is_finite)


def _times_moved(counter: Logged, lead: Logged) -> int:
    return int(np.count_nonzero(np.diff(counter.at(lead.rows))))


def _best_counter(names: list[str], counters: Numbers, lead: Logged) -> str | None:
    """Of those that move with the loss, the one that is most plainly of the whole run."""
    filled = [name for name in names if len(counters[name])]
    moving = [name for name in filled if len(lead) == 1 or _times_moved(counters[name], lead)]

    def demerit(name: str) -> tuple[bool, ...]:
        is_the_loggers_own = name.startswith("_")
        return (not naming.has_word(name, {"global"}), naming.is_batch(name), is_the_loggers_own)

    return min(moving, key=demerit, default=None)


def _step_name(counters: Numbers, lead: Logged, epoch_name: str | None) -> str | None:
    name = _best_counter(list(filter(naming.is_step, counters)), counters, lead)
    if epoch_name is None:
        unnamed = [name for name in counters if is_unnamed(name) and counts_up(counters[name])]
        others = [name for name in unnamed if counters[name].values is not lead.values]
        return name or _best_counter(others, counters, lead)
    epochs = _times_moved(counters[epoch_name], lead)
    is_coarser = name and _times_moved(counters[name], lead) < epochs / 2
    return None if is_coarser else name


def _by_count(lead: Logged) -> Axis:
    positions = Logged(lead.rows, np.arange(len(lead), dtype=float))
    return Axis(positions=positions, word="step", reading="no steps, so the points count from 0")


def _by_one(name: str, counter: Logged, lead: Logged, epoch: Logged | None = None) -> Axis:
    word = naming.step_word(name)
    return Axis(
        positions=Logged(lead.rows, counter.at(lead.rows)),
        word=word,
        reading=f"{word}s from {quoted(name)}",
        counter=counter,
        epoch=epoch,
        counts_batches=naming.is_batch(name),
    )


def _by_both(step_name: str, epoch_name: str, counters: Numbers, lead: Logged) -> Axis:
    step = counters[step_name]
    epoch = counters[epoch_name]
    steps = step.at(lead.rows)
    epochs = epoch.at(lead.rows)
    at_new_epochs = np.diff(steps)[np.diff(epochs) > 0]
    is_fractional = not are_whole(epochs)
    if is_fractional or np.count_nonzero(at_new_epochs <= 0) <= len(at_new_epochs) / 2:
        return _by_one(step_name, step, lead, epoch)

    length = steps.max() - steps.min() + stride(steps)
    rows = np.union1d(step.rows, epoch.rows)
    counter = Logged(rows, (epoch.at(rows) - epochs.min()) * length + step.at(rows))
    return Axis(
        positions=Logged(lead.rows, counter.at(lead.rows)),
        word="step",
        reading=f"steps from {quoted(step_name)}, counted on through each {quoted(epoch_name)}",
        counter=counter,
        epoch=epoch,
    )


def _by_epoch(name: str, counters: Numbers, lead: Logged) -> Axis:
    """Several different losses in most epochs are those of its steps, unless of several workers."""
    epoch = counters[name]
    epochs = epoch.at(lead.rows)
    is_first = changes(epochs)
    is_another = ~is_first[1:] & (lead.values[1:] != lead.values[:-1])
    is_fractional = not are_whole(epochs)
    least_others = 1 if is_fractional else max(is_first.sum() / 2, 2)
    has_workers = any(naming.words(other)[-1:] == ("rank",) for other in counters)
    if has_workers or is_another.sum() < least_others:
        return _by_one(name, epoch, lead)

    stretch = np.cumsum(is_first) - 1
    within = np.arange(len(lead)) - np.flatnonzero(is_first)[stretch]
    sizes = np.bincount(stretch)
    if is_fractional:  # rounded so far that neighbours are equal
        least_rise = np.diff(np.unique(epochs)).min()
        positions = Logged(lead.rows, epochs + least_rise * within / sizes[stretch])
        return Axis(positions=positions, word="epoch", reading=f"epochs from {quoted(name)}")
    earlier_epochs = np.unique(epochs, return_inverse=True)[1]
    lengths = np.zeros(earlier_epochs.max() + 1)
    np.maximum.at(lengths, earlier_epochs, sizes[stretch])
    starts = np.cumsum(lengths) - lengths
    return Axis(
        positions=Logged(lead.rows, starts[earlier_epochs] + within),
        word="step",
        reading=f"no steps, so the points count from 0 through each {quoted(name)}",
        epoch=epoch,
    )


def positions_beside(axis: Axis, other: Logged, notes: list[str]) -> Array:
    """Where the validation loss stands on the axis of the training loss."""
    lead = axis.positions
    before = lead.last_before(other.rows)
    first = lead.values[0]
    by_order = np.where(before < 0, min(first - 1, 0), lead.values[before])
    interruptions = len(np.unique(before))
    is_interleaved = interruptions >= min(_LEAST_INTERRUPTIONS, len(other) / 2 + 1 / 2)
    if axis.counter is None:
        return by_order if is_interleaved else _logged_apart(axis, other, by_order)

    own = np.where(axis.counter.last_before(other.rows) < 0, by_order, axis.counter.at(other.rows))
    if not is_interleaved:
        return own if np.ptp(own) else _logged_apart(axis, other, own)
    following = np.append(lead.values, np.inf)[before + 1]
    slack = stride(lead.values)
    is_late_enough = own >= np.minimum(by_order, following) - slack
    is_early_enough = own <= np.maximum(by_order, following) + slack
    if np.mean(is_late_enough & is_early_enough) > 1 / 2:
        return own
    notes.append("validation has a count of its own, so it is placed by its order in the log")
    return by_order


def _logged_apart(axis: Axis, other: Logged, otherwise: Array) -> Array:
    """For validation that stands in a block of its own, and has no steps."""
    lead = axis.positions
    if axis.epoch is not None:
        ends = np.searchsorted(axis.epoch.at(lead.rows), axis.epoch.at(other.rows), side="right")
        return np.asarray(lead.values[np.maximum(ends - 1, 0)])
    if axis.counter is None and len(other) == len(lead):
        return lead.values
    return otherwise
