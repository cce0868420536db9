"""Which labels are probably wrong?"""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
import pyarrow as pa

from diagnostics.checks.findings import Finding, gravest_first, skipped_rows_findings
from diagnostics.checks.labels.noise import Doubts, find_doubts
from diagnostics.checks.result import Record, RunResult
from diagnostics.checks.rows import with_users_columns
from diagnostics.maths.arrays import dot, largest
from diagnostics.maths.information import Unit
from diagnostics.maths.sums import Tally
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Run
from diagnostics.text import counted, percent, quoted

_WORTH_A_WARNING = 0.02
_OUT_OF_SAMPLE = Finding(
    "out-of-sample",
    "note",
    "This needs out-of-sample predictions",
    "A model agrees with the labels it was trained on, wrong ones included. Use a held-out set or "
    "cross-validation.",
)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class LabelResult(RunResult):
    KEYS: ClassVar[tuple[str, ...]] = (
        *RunResult.KEYS,
        "flagged",
        "estimated_wrong",
        "swaps",
        "suspects",
    )

    run: Predictions
    doubts: Doubts
    flagged: int
    estimated_wrong: int
    listed: int

    def table(self, count: int | None = None, swap: Record | None = None) -> pa.Table:
        """The suspects, likeliest first, with the user's own columns: all, or those of one swap."""
        doubts, top = self.doubts, np.arange(self.listed)
        if swap is not None:
            own, other = doubts.names.index(swap.label), doubts.names.index(swap.suggested)
            top = top[(doubts.label[top] == own) & (doubts.suggested[top] == other)]
        top = top[:count]
        rows, slots = np.unique(doubts.positions[top], return_inverse=True)
        names = pa.array(doubts.names, pa.string())
        ours = {
            "label": names.take(doubts.label[top]),
            "suggested": names.take(doubts.suggested[top]),
            "p_label": doubts.p_label[top],
            "p_suggested": doubts.p_suggested[top],
        }
        table = with_users_columns(
            self.run, rows, {"row": self.run.rows[rows]}, reserved=ours
        ).take(slots)
        for place, (name, column) in enumerate(ours.items(), 1):
            table = table.add_column(place, name, pa.array(column))
        return table

    @cached_property
    def suspects(self) -> list[Record]:
        columns = self.table().select(range(5)).to_pydict()
        return [
            Record(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
        ]

    @property
    def swaps(self) -> list[Record]:
        """The commonest (label, suggested) pairs among the flagged rows."""
        return self.run.remember("swaps", None, lambda: _swaps(self.doubts))


def find_suspect_labels(run: Run, *, top: int | None = None, unit: Unit = "nats") -> LabelResult:
    """Rank the rows whose label is likely wrong. The predictions must be out of sample.

    `suspects` holds the flagged rows or, with `top`, that many of the ranking.

    >>> import diagnostics as dx
    >>> run = dx.Predictions.from_probabilities([0, 0, 1, 1, 0], [0.1, 0.1, 0.9, 0.9, 0.99])
    >>> find_suspect_labels(run).suspects[0].row
    4
    """
    run.require_losses("Suspect labels")
    whole = run.whole("The search for suspect labels")
    doubts = whole.total(find_doubts)
    cells = len(whole) * (len(whole.classes) if whole.head.task == "multilabel" else 1)
    headline, finding = _judge(whole, doubts, cells)
    return LabelResult(
        headline=headline,
        findings=gravest_first([finding, *skipped_rows_findings(whole), _OUT_OF_SAMPLE]),
        unit=unit,
        run=whole,
        doubts=doubts,
        flagged=doubts.flagged,
        estimated_wrong=round(doubts.estimate),
        listed=doubts.flagged if top is None else min(max(top, 0), len(doubts.positions)),
    )


def _judge(run: Predictions, doubts: Doubts, cells: int) -> tuple[str, Finding | None]:
    if not doubts.flagged:
        return "No label looks wrong.", None
    if run.head.task != "multilabel" and _knows_too_little(run):
        title = "The model is too weak to judge the labels"
        message = "It is hardly more often right than chance, so its disagreement says little."
        return f"{title}.", Finding("weak-model", "note", title, message, "Check the loss first.")
    top, seen = (
        _swaps(doubts)[0],
        f"The model clearly disagrees with {counted(doubts.flagged, 'label')}",
    )
    often = f", most often {quoted(top.label)} where it suggests {quoted(top.suggested)}"
    seen += f"{often * (top.rows > 1)}."
    advice = "Review them from the top, and stop when they turn out right."
    if not doubts.by_flips:
        message = (
            f"{seen} Its own uncertainty explains that many, so they may be its mistakes, or "
            "labelling habits that it has learned."
        )
        finding = Finding("suspect-labels", "note", "Some rows are worth a look", message, advice)
        return "There is no sign of randomly wrong labels.", finding
    many = doubts.flagged >= 10 and doubts.estimate >= _WORTH_A_WARNING * cells
    message = f"{seen} That is more than its own uncertainty explains."
    amount = f"{counted(round(doubts.estimate), 'label')} ({percent(doubts.estimate / cells)})"
    return f"About {amount} may be wrong.", Finding(
        "suspect-labels", "warn" if many else "note", "Some labels look wrong", message, advice
    )


def _knows_too_little(run: Predictions) -> bool:
    def chance_and_accuracy() -> tuple[float, float]:
        true, said = (
            np.bincount(c, minlength=len(run.classes)) / len(run)
            for c in (run.label_class, run.details.predicted)
        )
        return dot(true, said), float(np.mean(run.label_class == run.details.predicted))

    chance, accuracy = run.remember("chance", None, chance_and_accuracy)
    return accuracy - chance < 0.1 * (1 - chance)


def _swaps(doubts: Doubts) -> list[Record]:
    count, top = len(doubts.names), slice(doubts.flagged)
    tally = Tally.of(doubts.label[top] * count + doubts.suggested[top], None)
    return [
        Record(
            label=doubts.names[tally.keys[i] // count],
            suggested=doubts.names[tally.keys[i] % count],
            rows=int(tally.sums[0, i]),
        )
        for i in largest(tally.sums[0], 10)
    ]
