"""A few of the rows that are read from a source, with the role that each column was given."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import pyarrow as pa

from diagnostics.inputs.roles.loss_plan import LossPlan
from diagnostics.inputs.roles.plan import Plan
from diagnostics.runs.sequences.places import SequenceColumns
from diagnostics.tables import cells
from diagnostics.text import shorten

_ROWS = 5
_MOST_COLUMNS = 60  # of a wider table, those at both ends are kept
_LONGEST_CELL = 24  # characters


@dataclass(frozen=True)
class Preview:
    """`columns` names all columns. `cells` holds text, so that it keeps no table in memory."""

    columns: Sequence[str] = ()
    cells: dict[str, list[str]] = field(default_factory=dict)
    roles: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, table: pa.Table) -> Self:
        """Before any role is known."""
        names = table.column_names
        shown = names
        if len(names) > _MOST_COLUMNS:
            shown = names[: _MOST_COLUMNS // 2] + names[-_MOST_COLUMNS // 2 :]
        return cls(names, {name: _first_cells(table[name]) for name in shown})

    def with_roles(self, plan: Plan) -> Self:
        """With the roles of this plan, beside those of the table's other runs."""
        sequences = plan.origin.sequences or SequenceColumns()
        label = "token" if plan.labels_are_tokens else "true label"
        columns_of: dict[str, Sequence[str | None]] = {
            "picks rows": [condition.column for condition in plan.where],
            "mask": plan.masks,
            "group": [plan.origin.group],
            "document": [sequences.document],
            "position": [sequences.position],
            "text": [sequences.token],
            "best guess": [sequences.expected],
            "loss": [plan.losses] if isinstance(plan, LossPlan) else [],
            "weight": [plan.weight],
            "predicted label": [plan.predicted],
            "score": plan.scores,
            label: plan.labels,
        }
        roles = dict(self.roles)
        for role, names in columns_of.items():
            roles |= {name: role for name in names if name is not None}
        return replace(self, roles=roles)


def _first_cells(column: cells.Column) -> list[str]:
    texts = cells.as_text(column.slice(0, _ROWS)).to_pylist()
    return [shorten(text or "", _LONGEST_CELL) for text in texts]
