"""From the numbers in printed lines to a table, with one name for each thing that is counted."""

import numpy as np
import pyarrow as pa

from diagnostics import limits
from diagnostics.inputs.logs import naming
from diagnostics.inputs.logs.entries import Logged, LogTable, Numbers, among, changes
from diagnostics.inputs.logs.printed.bars import without_redraws
from diagnostics.inputs.logs.printed.fields import COUNT, EPOCH, RUN_WORDS, TOTAL
from diagnostics.inputs.logs.printed.shapes import numbers_in_lines
from diagnostics.maths.arrays import Array
from diagnostics.text import quoted

_LEAST_COVER = 0.9  # a counter of steps is printed about as often as the loss
_LEAST_LINES = 2  # a number that is printed once is a setting or a summary
_LEAST_PAIRS = 3  # epochs with two losses each, for that to be no accident
_LINES_OF_A_LOG = 3  # with a loss and a counter, for text to be surely a log


def printed_table(text: bytes) -> LogTable | None:
    """A row for each line with a loss or a counter. None if the UTF-8 text has no such lines."""
    numbers = numbers_in_lines(text)
    measures = [name for name in numbers if not _is_a_counter(name)]
    losses = list(filter(naming.is_loss, measures))
    counted = _rows_of([numbers[name] for name in numbers if _is_a_counter(name)])
    leading = losses or [name for name in measures if _is_counted(numbers[name], counted)]
    if not leading:
        return None
    lead = max(leading, key=lambda name: len(numbers[name]))
    numbers = _of_training(numbers, _rows_of([numbers[name] for name in leading]))
    notes = ["read from printed lines"]
    numbers = without_redraws(_with_closing_epochs(numbers, lead), lead, notes)
    lead = max((name for name in leading if name in numbers), key=lambda name: len(numbers[name]))
    numbers = _with_namesakes_apart(numbers, lead, notes)
    numbers = _with_one_count_of_steps(numbers, lead)
    has_counter = any(map(naming.is_counter, numbers))
    is_a_log = bool(losses) and has_counter and len(numbers[lead]) >= _LINES_OF_A_LOG
    return LogTable(_as_table(numbers), tuple(notes), is_surely_a_log=is_a_log)


def _is_a_counter(name: str) -> bool:
    return name in (COUNT, TOTAL, *RUN_WORDS) or naming.is_counter(name)


def _is_counted(logged: Logged, counted: Array) -> bool:
    return int(among(logged.rows, counted).sum()) >= _LEAST_LINES


def _rows_of(several: list[Logged]) -> Array:
    rows = np.sort(
        np.concatenate([np.zeros(0, int), *(own.rows for own in several)]), kind="stable"
    )
    return rows[np.diff(rows, prepend=-1) > 0]


def _of_training(numbers: Numbers, loss_rows: Array) -> Numbers:
    """Away from a loss, only a counter such as "Epoch 3" counts, and not "epochs: 10"."""
    kept = {}
    for name, logged in numbers.items():
        is_a_heading = name in RUN_WORDS or (naming.is_counter(name) and not name.endswith("s"))
        if not is_a_heading:
            logged = logged.where(among(logged.rows, loss_rows))
        is_needed = naming.is_loss(name) or _is_a_counter(name) or name.endswith("runtime")
        if len(logged) >= (1 if is_needed else min(_LEAST_LINES, len(loss_rows))):
            kept[name] = logged
    return kept


def _with_closing_epochs(numbers: Numbers, lead: str) -> Numbers:
    """Where an epoch is printed after its losses, each of them gets it."""
    epoch = numbers.get(EPOCH)
    if epoch is None:
        return numbers
    rows = numbers[lead].rows
    lacks_an_epoch = ~among(rows, epoch.rows)
    if lacks_an_epoch.mean() <= 1 / 2:
        return numbers
    rows = rows[lacks_an_epoch]
    is_first_after = rows[0] < epoch.rows[0]
    is_last_after = rows[-1] < epoch.rows[-1]
    if not is_first_after or not (is_last_after or (rows < epoch.rows[0]).sum() > 1):
        return numbers
    following = np.append(epoch.values, epoch.values[-1] + 1)[epoch.last_before(rows) + 1]
    return numbers | {EPOCH: _merged([epoch, Logged(rows, following)])}


def _with_namesakes_apart(numbers: Numbers, lead: str, notes: list[str]) -> Numbers:
    """A script may print an epoch's mean, or its validation loss, under the training's name."""
    losses = numbers[lead]
    if not naming.is_loss(lead):
        return numbers
    has_step = among(losses.rows, _rows_of([numbers[name] for name in _counts_of_steps(numbers)]))
    if has_step.all():
        return numbers
    if has_step.mean() > 1 / 2:
        apart = {lead: losses.where(has_step), f"epoch {lead}": losses.where(~has_step)}
        return numbers | apart
    names_data = any(naming.split_of(name) for name in numbers if naming.is_loss(name))
    if has_step.any() or names_data or EPOCH not in numbers:
        return numbers
    epochs = numbers[EPOCH].at(losses.rows)
    is_first = changes(epochs)
    sizes = np.diff(np.flatnonzero(is_first), append=len(losses))
    # The last epoch may be under way, or be followed by a test.
    if len(sizes) < _LEAST_PAIRS or (sizes[:-1] != 2).any():
        return numbers
    is_second = np.append(False, is_first[:-1] & ~is_first[1:])
    if np.array_equal(losses.values[is_second], losses.values[np.roll(is_second, -1)]):
        return numbers  # each line is printed twice
    notes.append(f"each epoch has {quoted(lead)} twice, and the second is assumed to be validation")
    return numbers | {lead: losses.where(is_first), f"validation {lead}": losses.where(is_second)}


def _counts_of_steps(numbers: Numbers) -> list[str]:
    return [name for name in numbers if name == COUNT or naming.is_step(name)]


def _with_one_count_of_steps(numbers: Numbers, lead: str) -> Numbers:
    """Lines may say "iter" for training and "step" for validation, and mean the same."""
    steps = _counts_of_steps(numbers)
    steps.sort(key=lambda name: (name == COUNT, -len(numbers[name])))
    kept = {name: logged for name, logged in numbers.items() if name not in steps}
    usual = [name for name in steps if len(numbers[name]) >= _LEAST_COVER * len(numbers[lead])]
    rare = [numbers[name] for name in steps if name not in usual and name != COUNT]
    for name in usual:
        apart = [own for own in rare if not among(own.rows, numbers[name].rows).any()]
        kept.setdefault("iteration" if name == COUNT else name, _merged([numbers[name], *apart]))
    return kept


def _merged(several: list[Logged]) -> Logged:
    if len(several) == 1:
        return several[0]
    rows, places = np.unique(np.concatenate([own.rows for own in several]), return_index=True)
    return Logged(rows, np.concatenate([own.values for own in several])[places])


def _as_table(numbers: Numbers) -> pa.Table:
    rows = _rows_of(list(numbers.values()))
    limits.require_at_most(len(rows) * len(numbers), limits.MAX_LOG_CELLS, "cells", "Print less.")
    columns = {}
    for name, logged in numbers.items():
        holds_on = name in RUN_WORDS
        is_gap = None if holds_on else ~among(rows, logged.rows)
        columns[name] = pa.array(logged.at(rows), mask=is_gap)
    return pa.table(columns)
