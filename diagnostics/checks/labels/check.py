"""Which labels are probably wrong?"""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np
import pyarrow as pa

from diagnostics.checks.findings import Finding, FindingKind, gravest_first, skipped_rows_findings
from diagnostics.checks.labels.doubts import Doubts, find_doubts
from diagnostics.checks.result import RunResult
from diagnostics.checks.rows import with_users_columns
from diagnostics.checks.unscored import or_unscored
from diagnostics.maths.arrays import Array, dot, largest
from diagnostics.maths.information import Unit
from diagnostics.maths.sums import Tally
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Run, remembered
from diagnostics.text import counted, percent, quoted

_MOST_SWAPS = 10

SUSPECT_LABELS = FindingKind("suspect-labels", "warn", "Some labels look wrong")
# Most data sets have a few wrong labels, so less than this is only a note.
_LEAST_FLAGGED_TO_WARN = 10
_LEAST_SHARE_TO_WARN = 0.02
_REVIEW = "Review them from the top, and stop when they turn out right."

WEAK_MODEL = FindingKind(
    "weak-model", "note", "The model is too weak to judge the labels", cannot_tell=True
)
_LEAST_SKILL = 0.1  # of the way from chance to perfect accuracy (Cohen's kappa)

OUT_OF_SAMPLE = FindingKind("out-of-sample", "note", "This needs out-of-sample predictions")


@dataclass(frozen=True)
class Suspect:
    """A row's number, its label and the class that the model prefers, with their probabilities."""

    row: int
    label: str
    suggested: str
    p_label: float
    p_suggested: float


@dataclass(frozen=True)
class Swap:
    """How many flagged rows have this label where the model suggests that class."""

    label: str
    suggested: str
    rows: int


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class LabelResult(RunResult):
    """`flagged` labels are worth a look, and `estimated_wrong` seem to be flipped at random.

    `suspects` and `table` hold the first `listed` of the ranking.
    """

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

    def table(self, count: int | None = None, swap: Swap | None = None) -> pa.Table:
        """The suspects, likeliest first, with the user's own columns: all, or those of one swap."""
        doubts = self.doubts
        ranks = self._ranks_of(swap)[:count]
        names = pa.array(doubts.names, pa.string())
        ours = {
            "label": names.take(doubts.label[ranks]),
            "suggested": names.take(doubts.suggested[ranks]),
            "p_label": doubts.p_label[ranks],
            "p_suggested": doubts.p_suggested[ranks],
        }
        # The user's columns are fetched in the order of the rows, and once for each.
        ascending, slots = np.unique(doubts.positions[ranks], return_inverse=True)
        numbers = {"row": self.run.rows[ascending]}
        table = with_users_columns(self.run, ascending, numbers, reserved=ours).take(slots)
        for place, (name, column) in enumerate(ours.items(), start=1):
            table = table.add_column(place, name, pa.array(column))
        return table

    def _ranks_of(self, swap: Swap | None) -> Array:
        ranks = np.arange(self.listed)
        if swap is None:
            return ranks
        doubts = self.doubts
        has_label = doubts.label[ranks] == doubts.names.index(swap.label)
        has_suggestion = doubts.suggested[ranks] == doubts.names.index(swap.suggested)
        return np.flatnonzero(has_label & has_suggestion)

    @cached_property
    def suspects(self) -> list[Suspect]:
        """The listed rows, likeliest first."""
        table = self.table()
        columns = [table[field.name].to_pylist() for field in fields(Suspect)]
        return [Suspect(*row) for row in zip(*columns, strict=True)]

    @property
    def swaps(self) -> list[Swap]:
        """The commonest swaps among the flagged rows, commonest first."""
        return _commonest_swaps(self.run)


@or_unscored
def find_suspect_labels(run: Run, *, top: int | None = None, unit: Unit = "nats") -> LabelResult:
    """Rank the rows whose label is likely wrong.

    `run` must hold out-of-sample predictions, and fit in memory. Its weights are not used.

    Keywords:
        top: list this many of the ranking in `suspects`, in place of the flagged rows.
        unit: "nats" or "bits". It is only recorded, as no figure here is a loss.

    >>> import diagnostics as dx
    >>> run = dx.Predictions.from_probabilities([0, 0, 1, 1, 0], [0.1, 0.1, 0.9, 0.9, 0.99])
    >>> find_suspect_labels(run).suspects[0].row
    4
    """
    run.require_losses("Suspect labels")
    whole = run.whole("The search for suspect labels")
    doubts = find_doubts(whole)
    listed = doubts.flagged
    if top is not None:
        listed = min(max(top, 0), len(doubts.positions))

    headline, finding = _judge(whole, doubts)
    caveat = OUT_OF_SAMPLE.found(
        "A model agrees with the labels it was trained on, wrong ones included. Use a held-out set "
        "or cross-validation."
    )
    return LabelResult(
        headline=headline,
        findings=gravest_first([finding, *skipped_rows_findings(whole), caveat]),
        unit=unit,
        run=whole,
        doubts=doubts,
        flagged=doubts.flagged,
        estimated_wrong=round(doubts.estimate),
        listed=listed,
    )


class _Judgement(NamedTuple):
    headline: str
    finding: Finding | None


def _judge(run: Predictions, doubts: Doubts) -> _Judgement:
    if not doubts.flagged:
        return _Judgement("No label looks wrong.", None)
    if not run.head.is_multilabel and _knows_too_little(run):
        finding = WEAK_MODEL.found(
            "It is hardly more often right than chance, so its disagreement says little.",
            "Check the loss first.",
        )
        return _Judgement(f"{finding.title}.", finding)
    if doubts.by_flips:
        return _flipped_labels(run, doubts)
    finding = SUSPECT_LABELS.found(
        f"{_disagreement(run, doubts)} Its own uncertainty explains that many, so they may be its "
        "mistakes, or labelling habits that it has learned.",
        _REVIEW,
        severity="note",
        title="Some rows are worth a look",
    )
    return _Judgement("There is no sign of randomly wrong labels.", finding)


def _flipped_labels(run: Predictions, doubts: Doubts) -> _Judgement:
    labels = run.labels.size if run.head.is_multilabel else len(run)
    share = doubts.estimate / labels
    are_many = doubts.flagged >= _LEAST_FLAGGED_TO_WARN and share >= _LEAST_SHARE_TO_WARN
    finding = SUSPECT_LABELS.found(
        f"{_disagreement(run, doubts)} That is more than its own uncertainty explains.",
        _REVIEW,
        severity="warn" if are_many else "note",
    )
    amount = f"{counted(round(doubts.estimate), 'label')} ({percent(share)})"
    return _Judgement(f"About {amount} may be wrong.", finding)


def _disagreement(run: Predictions, doubts: Doubts) -> str:
    seen = f"The model clearly disagrees with {counted(doubts.flagged, 'label')}"
    swap = _commonest_swaps(run)[0]
    if swap.rows == 1:
        return f"{seen}."
    return f"{seen}, most often {quoted(swap.label)} where it suggests {quoted(swap.suggested)}."


@remembered
def _knows_too_little(run: Predictions) -> bool:
    """Whether it is hardly more often right than the same predictions in a random order."""
    predicted = run.details.predicted
    label_shares = np.bincount(run.label_class, minlength=len(run.classes)) / len(run)
    predicted_shares = np.bincount(predicted, minlength=len(run.classes)) / len(run)
    chance = dot(label_shares, predicted_shares)
    accuracy = float(np.mean(run.label_class == predicted))
    return accuracy - chance < _LEAST_SKILL * (1 - chance)


@remembered
def _commonest_swaps(run: Predictions) -> list[Swap]:
    doubts = find_doubts(run)
    names = doubts.names
    flagged = slice(doubts.flagged)
    tally = Tally.of(doubts.label[flagged] * len(names) + doubts.suggested[flagged], None)
    rows = tally.sums[0]
    swaps = []
    for index in largest(rows, _MOST_SWAPS):
        label, suggested = divmod(tally.keys[index], len(names))
        swaps.append(Swap(names[label], names[suggested], int(rows[index])))
    return swaps
