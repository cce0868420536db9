"""A loss that turned NaN, and was saved as empty cells. pandas and spreadsheets do that."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from diagnostics.errors import InputError
from diagnostics.inputs.logs import naming
from diagnostics.inputs.logs.entries import Entries, Logged
from diagnostics.tables import cells
from diagnostics.text import counted, quoted

_LEAST_CELLS = 2  # after the last loss: a lone count may be of a step that is still under way


def with_lost_losses(loss: Logged, entries: Entries) -> Logged:
    """The loss, with a NaN in each of the last rows in which training goes on without it."""
    end = loss.rows[-1]
    later = {name: own for name, own in entries.logged.items() if own.rows[-1] > end}
    is_another_stage = any(naming.is_loss(name) or own.rows[0] > end for name, own in later.items())
    beside = {name: own for name, own in entries.logged.items() if _stands_beside(own, loss)}
    counters = [own for name, own in beside.items() if naming.is_counter(name)]
    moving = [own for own in counters or beside.values() if _moves_on(own, len(loss))]
    cells_after = sum(len(own) - len(loss) for own in beside.values())
    if is_another_stage or not moving or cells_after < _LEAST_CELLS:
        return loss
    rows = max(moving, key=len).rows
    lost = len(rows) - len(loss)
    entries.notes.append(
        f"the loss is empty in the last {counted(lost, 'row')}, which is taken for NaN, "
        "as pandas saves it so"
    )
    return Logged(rows, np.append(loss.values, np.full(lost, np.nan)))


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
