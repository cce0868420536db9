"""A loss that ends in empty cells.

pandas saves NaN so, and a sheet whose epochs were filled in beforehand looks the same.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from diagnostics.errors import InputError
from diagnostics.inputs.logs import naming
from diagnostics.inputs.logs.entries import Entries, Logged
from diagnostics.maths.arrays import Array
from diagnostics.tables import cells
from diagnostics.tables.names import is_unnamed
from diagnostics.text import counted, quoted

_LEAST_CELLS = 2  # after the last loss: a lone count may be of a step that is still under way


def with_lost_losses(loss: Logged, entries: Entries) -> tuple[Logged, int]:
    """The loss, and the number of last rows that have nothing but a count.

    If something else was measured in such rows, training went on, and the loss gets a NaN in each.
    """
    rows = _rows_without(loss, entries)
    if not len(rows):
        return loss, 0
    empty = f"the loss is empty in the last {counted(len(rows), 'row')}"
    measures = [own for name, own in entries.logged.items() if not _is_known_beforehand(name)]
    if not any(_stands_beside(own, loss) and _moves_on(own, len(loss)) for own in measures):
        entries.notes.append(empty)
        return loss, len(rows)
    entries.notes.append(f"{empty} while training goes on, which is how pandas saves NaN")
    nans = np.full(len(rows), np.nan)
    return Logged(np.append(loss.rows, rows), np.append(loss.values, nans)), 0


def _is_known_beforehand(name: str) -> bool:
    return naming.is_counter(name) or is_unnamed(name) or naming.is_learning_rate(name)


def _rows_without(loss: Logged, entries: Entries) -> Array:
    """Those after the last loss in which its own stage of training goes on."""
    end = loss.rows[-1]
    later = {name: own for name, own in entries.logged.items() if own.rows[-1] > end}
    is_another_stage = any(naming.is_loss(name) or own.rows[0] > end for name, own in later.items())
    beside = {name: own for name, own in entries.logged.items() if _stands_beside(own, loss)}
    counters = [own for name, own in beside.items() if naming.is_counter(name)]
    moving = [own for own in counters or beside.values() if _moves_on(own, len(loss))]
    cells_after = sum(len(own) - len(loss) for own in beside.values())
    if is_another_stage or not moving or cells_after < _LEAST_CELLS:
        return np.zeros(0, int)
    return max(moving, key=len).rows[len(loss) :]


def _stands_beside(other: Logged, loss: Logged) -> bool:
    """Whether it is in the same rows as the loss, for as long as that lasts."""
    return np.array_equal(other.rows[: len(loss)], loss.rows)


def _moves_on(logged: Logged, count: int) -> bool:
    return bool((logged.values[count:] != logged.values[count - 1]).any())


def refuse_empty_losses(table: pa.Table) -> None:
    """Refuse a table that names losses and holds none."""
    losses = list(filter(naming.is_loss, table.column_names))
    if losses and table.num_rows and all(_is_empty(table[name]) for name in losses):
        raise InputError(
            f"{quoted(losses[0])} is empty in every row. pandas saves NaN so, and then the loss "
            "was NaN from the start: look for NaN inputs, or too high a learning rate."
        )


def _is_empty(column: cells.Column) -> bool:
    if cells.is_text(column):
        return not pc.max(column).as_py()
    return bool(column.null_count == len(column))
