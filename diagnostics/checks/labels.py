"""Which labels are probably wrong?"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
import pyarrow as pa

from diagnostics.arrays import Array, dot, ratio
from diagnostics.checks.fit_softmax import SoftmaxFit
from diagnostics.checks.init_totals import heads
from diagnostics.checks.rows import largest, with_users_columns
from diagnostics.errors import counted, quoted
from diagnostics.findings import (
    Finding,
    Record,
    RunResult,
    gravest_first,
    percent,
    skipped_rows_findings,
)
from diagnostics.information import Unit
from diagnostics.predictions import Predictions
from diagnostics.run import Run
from diagnostics.totals import Tally

_FLIPS_EXPLAIN = 0.3  # of the confident disagreements, for the flip model to be believed
_WORTH_A_WARNING = 0.02
_OUT_OF_SAMPLE = Finding(
    "out-of-sample",
    "note",
    "This needs out-of-sample predictions",
    "A model agrees with the labels it was trained on, wrong ones included. Use a held-out set or "
    "cross-validation.",
)


@dataclass(frozen=True)
class _Doubts:
    """The rows on which the model disagrees with the label, the strongest disagreement first.

    `label` and `suggested` index `names`.
    """

    names: list[str]
    positions: Array
    label: Array
    suggested: Array
    p_label: Array
    p_suggested: Array
    flagged: int
    estimate: float
    by_flips: bool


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
    doubts: _Doubts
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
    doubts = whole.total(_doubts)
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


def _judge(run: Predictions, doubts: _Doubts, cells: int) -> tuple[str, Finding | None]:
    if not doubts.flagged:
        return "No label looks wrong.", None
    if run.head.task != "multilabel" and _knows_too_little(run):
        title = "The model is too weak to judge the labels"
        message = "It is hardly more often right than chance, so its disagreement says little."
        return f"{title}.", Finding("weak-model", "note", title, message, "Check the loss first.")
    top = _swaps(doubts)[0]
    seen = (
        f"The model firmly disagrees with {counted(doubts.flagged, 'label')}, most often "
        f"{quoted(top.label)} where it suggests {quoted(top.suggested)}."
    )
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


def _swaps(doubts: _Doubts) -> list[Record]:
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


def _doubts(run: Predictions) -> _Doubts:
    found = [_doubts_of_one_softmax(head) for head in heads(run)]
    if len(found) == 1:
        return found[0]
    columns = [
        np.concatenate(parts)
        for parts in zip(
            *(
                (
                    d.positions,
                    d.label + 2 * j,
                    d.suggested + 2 * j,
                    d.p_label,
                    d.p_suggested,
                    np.arange(len(d.label)) >= d.flagged,
                )
                for j, d in enumerate(found)
            ),
            strict=True,
        )
    ]
    order = np.lexsort((columns[3] - columns[4], columns[5]))
    return _Doubts(
        [name for d in found for name in d.names],
        *(column[order] for column in columns[:5]),
        sum(d.flagged for d in found),
        sum(d.estimate for d in found),
        all(d.by_flips for d in found if d.flagged),
    )


def _doubts_of_one_softmax(run: Predictions) -> _Doubts:
    labels, details = run.label_class, run.details
    fit = SoftmaxFit(run.scores, labels, run.weights)
    p_label = np.exp(-(run.losses if run.labels.ndim == 1 else fit.losses(1, None)))
    at = np.flatnonzero((details.predicted != labels) & (details.confidence > p_label + 1e-6))
    at = at[np.argsort(p_label[at] - details.confidence[at], kind="stable")]
    confident = min(_confident_disagreements(run, p_label, at), len(at))
    wrong = _chances_of_a_flip(fit, len(run.classes)) if confident else np.zeros(len(run))
    by_flips = bool(wrong.sum() >= max(_FLIPS_EXPLAIN * confident, 1))
    flagged = round(confident)
    if by_flips:  # as many as give the best expected F1
        flagged = 1 + int(
            np.argmax(np.cumsum(wrong[at]) / (np.arange(1, len(at) + 1) + wrong.sum()))
        )
    estimate = float(wrong.sum()) if by_flips else flagged
    columns = (
        at,
        labels[at].astype(np.intp),
        details.predicted[at],
        p_label[at],
        details.confidence[at],
    )
    return _Doubts(list(run.classes), *columns, flagged, estimate, by_flips)


def _confident_disagreements(run: Predictions, p_label: Array, disagreeing: Array) -> float:
    """The count of confident learning: a row is sure of a class if it reaches that class's mean."""
    count = len(run.classes)
    usual = ratio(
        np.bincount(run.label_class, p_label, count), np.bincount(run.label_class, None, count)
    )
    sure = run.details.confidence >= np.nan_to_num(usual, nan=0.9)[run.details.predicted] - 1e-9
    return len(run) * int(sure[disagreeing].sum()) / max(int(sure.sum()), 1)


def _chances_of_a_flip(fit: SoftmaxFit, classes: int) -> Array:
    """For each row, the chance that its label was swapped at random.

    The true class is taken to follow the model's softmax at some temperature. That temperature
    and the rate of swaps are fitted together: roughly on some rows, then on all.
    """
    from scipy.optimize import minimize_scalar

    def fitted(rows: SoftmaxFit, log_slope: float) -> tuple[float, float, Array]:
        losses = rows.losses(math.exp(log_slope), None).clip(0, 40)
        counts, summed = Tally.of((np.sqrt(losses) * 300).astype(np.intp), None, losses).sums
        kept = np.exp(-summed / counts)
        found = minimize_scalar(
            lambda rate: -dot(counts, np.log(rate * (1 - kept) / (classes - 1) + (1 - rate) * kept)),
            bounds=(0, 0.49 if classes == 2 else 0.6),
            method="bounded",
            options={"xatol": 1e-6},
        )
        return float(found.fun), float(found.x), losses

    count = len(fit.labels)
    some = fit.rows(np.arange(0, count, max(count // max(2**18 // classes, 5000), 1)))
    rough = minimize_scalar(
        lambda x: fitted(some, x)[0], bounds=(-3, 3), method="bounded", options={"xatol": 0.05}
    ).x
    trials = (fitted(fit, float(rough) + step) for step in (-0.06, 0, 0.06))
    _, rate, losses = min(trials, key=lambda trial: trial[0])
    kept = np.exp(-losses)
    swapped = rate * (1 - kept) / (classes - 1)
    return np.asarray(swapped / (swapped + (1 - rate) * kept))
