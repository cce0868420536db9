"""One model's predictions for the same rows, at several points of its training."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, get_args

import numpy as np
import pyarrow as pa

from diagnostics.checks.compare.alignment import (
    distinct_names,
    have_scores,
    in_memory,
    short_names,
)
from diagnostics.checks.compare.leaderboard import Leaderboard, rank_runs
from diagnostics.checks.compare.learning import Fate, Learning
from diagnostics.checks.compare.order import Order, training_order
from diagnostics.checks.compare.rise import Course, Part, follow
from diagnostics.checks.compare.rise_verdict import Judgement
from diagnostics.checks.compare.verdict import clipping_finding
from diagnostics.checks.findings import INFINITE_LOSS, Finding, FindingKind, gravest_first
from diagnostics.checks.result import defined
from diagnostics.errors import InputError, Message, Option
from diagnostics.maths.inference import Interval
from diagnostics.maths.information import Unit, per_nat
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Run, remembered
from diagnostics.text import counted, quoted

TRAINING_ORDER = FindingKind("training-order", "note", "Taken as one model in training")

PERCENTILES = (10, 25, 50, 75, 90, 99)  # the last is the tail that overfitting lifts


@dataclass(frozen=True, kw_only=True)
class Checkpoint:
    """One checkpoint's figures. All but `loss` count an infinite loss as clipped."""

    run: str
    number: float | None  # the epoch or step in its name, if each checkpoint has one
    loss: float
    clipped_loss: float
    recalibrated_loss: float | None  # out of fold
    accuracy: float | None
    percentiles: dict[str, float]  # of the rows' losses


@dataclass(frozen=True, kw_only=True)
class Rise:
    """The last loss minus the best: `total` is `calibration` plus `decline`, given scores."""

    total: float
    total_interval: Interval | None
    calibration: float | None
    calibration_interval: Interval | None
    decline: float | None
    decline_interval: Interval | None


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Checkpoints(Leaderboard):
    """A leaderboard that also has its runs in training order, as `checkpoints`."""

    KEYS: ClassVar[tuple[str, ...]] = (
        *Leaderboard.KEYS,
        "ordered_by",
        "checkpoints",
        "best",
        "rise",
        "recalibrated_by",
        "never_learned",
        "forgotten",
    )

    ordered_by: str
    checkpoints: list[Checkpoint]
    best: str
    rise: Rise | None  # None if the last checkpoint is the best
    recalibrated_by: list[str]
    learning: Learning | None  # without scores, no row is known to be right or wrong

    @property
    def never_learned(self) -> int | None:
        """The number of rows that are wrong at every checkpoint that counts."""
        return len(self.learning.indices("never learned")) if self.learning else None

    @property
    def forgotten(self) -> int | None:
        """The number of rows that were right and end wrong, or went from right to wrong twice."""
        return len(self.learning.indices("forgotten")) if self.learning else None

    def table(self, fate: Fate | None = None, count: int | None = None) -> pa.Table:
        """The rows that are "never learned", "forgotten" or, by default, either.

        The plainest cases come first, and `count` keeps so many of each fate.
        """
        for run in self.runs:
            run.require_scores("The rows that are never learned or forgotten")
        assert self.learning is not None
        fates = get_args(Fate)
        if fate is not None and fate not in fates:
            raise InputError(f"The fate is 'never learned' or 'forgotten', not {quoted(fate)}.")
        chosen = fates if fate is None else [fate]
        return pa.concat_tables(self.learning.table(own, count, self.unit) for own in chosen)


def compare_checkpoints(
    runs: Sequence[Run], *, order: Literal["names", "given"] = "names", unit: Unit = "nats"
) -> Checkpoints:
    """Follow one model's loss through training, and its rows.

    `runs` are two or more on the same rows, as for `rank_runs`. A rise of the loss after the best
    one is split into the part that recalibration removes, and real decline.

    Keywords:
        order: "names" sorts the runs by the number in their names, if they have one. "given"
            keeps the order of the list.
        unit: "nats" or "bits".
    """
    if order not in ("names", "given"):
        raise InputError(f"The order is 'names' or 'given', not {quoted(order)}.")
    return follow_checkpoints(rank_runs(runs, unit=unit), runs, as_given=order == "given")


def follow_checkpoints(
    board: Leaderboard, given: Sequence[Run], *, as_given: bool = False, is_assumed: bool = False
) -> Checkpoints:
    """The runs that the `board` ranks, of those `given`. `is_assumed` if only names say so."""
    entries = {entry.run: entry for entry in board.ranking}
    named = dict(zip(entries, board.runs, strict=True))
    ranked = [name for name in distinct_names(given) if name in entries]
    order = Order.as_given(len(ranked))
    if not as_given:
        order = training_order([named[name].origin.name for name in ranked])
    names = [ranked[place] for place in order.places]
    labels = short_names(names)
    runs = [in_memory(named[name]) for name in names]
    leader = in_memory(board.runs[0])

    course = follow(runs, leader)
    scale = per_nat(board.unit)
    checkpoints = []
    for place, name in enumerate(names):
        checkpoint = Checkpoint(
            run=name,
            number=order.numbers[place] if order.numbers else None,
            loss=entries[name].loss,
            clipped_loss=course.losses[place] * scale,
            recalibrated_loss=defined(course.recalibrated[place] * scale),
            accuracy=entries[name].accuracy,
            percentiles={key: loss * scale for key, loss in _percentiles(runs[place]).items()},
        )
        checkpoints.append(checkpoint)

    infinite_rows = [entries[name].infinite_rows for name in names]
    judgement = Judgement(
        course=course, labels=labels, is_clipped=any(infinite_rows), unit=board.unit
    )
    findings = [
        judgement.finding(),
        *(finding for finding in board.findings if finding.kind is not INFINITE_LOSS),
        clipping_finding(dict(zip(labels, infinite_rows, strict=True))),
        _order_finding(order, labels, is_assumed),
    ]
    return Checkpoints(
        headline=judgement.headline() + _without(board.left_out),
        findings=gravest_first(findings),
        unit=board.unit,
        runs=board.runs,
        rows=board.rows,
        groups=board.groups,
        ranking=board.ranking,
        left_out=board.left_out,
        ordered_by=order.by,
        checkpoints=checkpoints,
        best=names[course.best],
        rise=_rise(course, scale),
        recalibrated_by=course.fitted,
        learning=Learning.of(runs, labels, leader) if have_scores(*runs) else None,
    )


def _without(left_out: Sequence[str]) -> str:
    if not left_out:
        return ""
    return f" This leaves out {counted(len(left_out), 'run')}."


@remembered
def _percentiles(run: Predictions) -> dict[str, float]:
    """In nats: the least loss that so many percent of the weight do not pass."""
    losses = run.bounded_losses()
    ascending = np.argsort(losses)
    reached = np.cumsum(run.weights[ascending])
    places = np.searchsorted(reached, np.array(PERCENTILES) / 100 * reached[-1])
    return dict(zip(map(str, PERCENTILES), losses[ascending[places]].tolist(), strict=True))


def _rise(course: Course, scale: float) -> Rise | None:
    def ends(part: Part) -> Interval | None:
        return part.interval.scaled(scale) if part.interval else None

    if course.best == len(course.losses) - 1:
        return None
    return Rise(
        total=course.total.value * scale,
        total_interval=ends(course.total),
        calibration=defined(course.calibration.value * scale),
        calibration_interval=ends(course.calibration),
        decline=defined(course.decline.value * scale),
        decline_interval=ends(course.decline),
    )


def _order_finding(order: Order, labels: Sequence[str], is_assumed: bool) -> Finding:
    how = "the order given" if order.by == "given" else f"order of the {order.by} in their names"
    message = (
        f"The {len(labels)} runs are in {how}, from {quoted(labels[0])} to {quoted(labels[-1])}."
    )
    if not is_assumed:
        return TRAINING_ORDER.found(message)
    advice = Message(
        "If they are separate models, rank them with ", Option("checkpoints", False), "."
    )
    return TRAINING_ORDER.found(message, advice)
