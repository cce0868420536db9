"""Which labels are worth reviewing first?"""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
import pyarrow as pa

from diagnostics.checks.findings import (
    Finding,
    FindingKind,
    Severity,
    gravest_first,
    skipped_rows_findings,
)
from diagnostics.checks.labels.doubts import Doubts, find_doubts
from diagnostics.checks.labels.suspects import Suspects
from diagnostics.checks.result import RunResult, Verdict
from diagnostics.checks.row_tables import with_users_columns
from diagnostics.checks.unscored import or_unscored
from diagnostics.errors import Message, Option
from diagnostics.maths.arrays import Array, largest
from diagnostics.maths.information import Unit
from diagnostics.maths.sums import Tally
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Run, remembered
from diagnostics.text import quoted

_MOST_SWAPS = 10

# All are notes: predictions alone cannot tell a wrong label from a mistake of the model.
SUSPECT_LABELS = FindingKind("suspect-labels", "note", "Either side may be wrong")
WEAK_MODEL = FindingKind("weak-model", "note", "The model is too weak to judge the labels")
RARE_CLASSES_FAVOURED = FindingKind(
    "rare-classes-favoured", "note", "The ranking allows for a shifted prior"
)
TEXT_IS_TRUTH = FindingKind("text-is-truth", "note", "A text is its own label")
OUT_OF_SAMPLE = FindingKind("out-of-sample", "note", "This needs out-of-sample predictions")


@dataclass(frozen=True)
class Swap:
    """How many flagged rows have this label where the model suggests that class."""

    label: str
    suggested: str
    rows: int


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class LabelResult(RunResult):
    """A ranked list to review. Its first `flagged` entries are worth a look, and need not be wrong.

    `suspects` and `table` hold the first `listed` of the ranking.
    """

    KEYS: ClassVar[tuple[str, ...]] = (*RunResult.KEYS, "flagged", "swaps", "suspects")

    run: Predictions
    doubts: Doubts
    flagged: int
    listed: int

    @property
    def tone(self) -> Verdict | Severity:
        """Never a pass: no list, however short, shows that the labels are right."""
        if self.verdict == "pass":
            return "note"
        return self.verdict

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
        ascending, slots = np.unique(doubts.indices[ranks], return_inverse=True)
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
    def suspects(self) -> Suspects:
        """The listed rows, likeliest first."""
        doubts = self.doubts
        listed = slice(self.listed)
        names = np.array(doubts.names, object)
        return Suspects(
            self.run.rows[doubts.indices[listed]],
            names[doubts.label[listed]],
            names[doubts.suggested[listed]],
            doubts.p_label[listed],
            doubts.p_suggested[listed],
        )

    @property
    def swaps(self) -> list[Swap]:
        """The commonest swaps among the flagged rows, commonest first."""
        return _commonest_swaps(self.run)


@or_unscored
def find_suspect_labels(run: Run, *, top: int | None = None, unit: Unit = "nats") -> LabelResult:
    """Rank the rows on which the model disagrees most with the label, for a person to review.

    `run` must hold out-of-sample predictions, and fit in memory. Rows of weight 0 are left out,
    and the others count alike.

    Keywords:
        top: list this many of the ranking in `suspects`, in place of the flagged rows.
        unit: "nats" or "bits". It is only recorded, as no figure here is a loss.

    >>> import diagnostics as dx
    >>> run = dx.Predictions.from_probabilities([0, 0, 1, 1, 0], [0.1, 0.1, 0.9, 0.9, 0.99])
    >>> find_suspect_labels(run).suspects[0].row
    4
    """
    run.require_losses("Suspect labels")
    run.require_scores("Suspect labels")
    whole = run.whole("The search for suspect labels")
    doubts = find_doubts(whole)
    listed = doubts.flagged
    if top is not None:
        listed = min(max(top, 0), len(doubts.indices))

    findings = [*_notes(whole, doubts), *skipped_rows_findings(whole)]
    if not whole.is_text:
        findings.append(_out_of_sample(whole))
    return LabelResult(
        headline=_headline(whole, doubts, listed),
        findings=gravest_first(findings),
        unit=unit,
        run=whole,
        doubts=doubts,
        flagged=doubts.flagged,
        listed=listed,
    )


def _headline(run: Run, doubts: Doubts, listed: int) -> str:
    if run.is_text and not listed:
        return "Nothing is listed: a word that surprises a language model is no wrong label."
    if doubts.is_too_weak:
        return "Nothing is listed: the model is too weak to judge the labels."
    if listed or doubts.flagged:
        return "Review these rows first: the model disagrees most with their labels."
    return "Nothing is listed: the model clearly disagrees with no label."


def _notes(run: Predictions, doubts: Doubts) -> list[Finding]:
    if run.is_text:
        message = "The classes are taken for tokens, of which many could rightly come next."
        advice: str = Message(
            "The loss check shows the costliest ones. To rank disagreements anyway, set ",
            Option("top"),
            ".",
        )
        return [TEXT_IS_TRUTH.found(message, advice)]
    if doubts.is_too_weak:
        message = (
            "It is wrong so often that nearly all its disagreements would be its own mistakes."
        )
        return [WEAK_MODEL.found(message, "Try again with a better model's predictions.")]
    notes = []
    if doubts.flagged:
        message = "Predictions alone cannot tell a wrong label from a mistake of the model."
        advice = "Review from the top, and stop when the labels turn out right."
        notes.append(SUSPECT_LABELS.found(message + _commonest_swap(run), advice))
    if doubts.corrects_prior:
        message = (
            "The model expects rare classes more often than they occur, as after class weights. "
            "The probabilities shown are its own."
        )
        notes.append(RARE_CLASSES_FAVOURED.found(message))
    return notes


def _commonest_swap(run: Predictions) -> str:
    swap = _commonest_swaps(run)[0]
    if swap.rows == 1:
        return ""
    return f" Most often it suggests {quoted(swap.suggested)} for {quoted(swap.label)}."


def _out_of_sample(run: Predictions) -> Finding:
    message = (
        "A model agrees with the labels it was trained on, wrong ones included. Use a held-out set "
        "or cross-validation."
    )
    if run.groups is not None:
        message += " Hold out whole groups, as a group's rows may share one wrong label."
    return OUT_OF_SAMPLE.found(message)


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
