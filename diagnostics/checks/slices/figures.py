"""The slices that the search finds, with their rules and their figures."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from diagnostics.checks.slices.apart import is_biased_apart
from diagnostics.checks.slices.candidates import find_candidates
from diagnostics.checks.slices.conditions import InRange, SliceCondition, all_hold
from diagnostics.checks.slices.features import Feature
from diagnostics.checks.slices.rates import Event, usual_event
from diagnostics.checks.slices.search import Found, search
from diagnostics.maths.arrays import Array, dot
from diagnostics.maths.scores import log_odds_apart
from diagnostics.progress import report
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import remembered

MOST_SLICES = 6
_LEAST_SHIFT_SHOWN = 0.2  # in log odds: nobody could see a fault in two rates that are closer
_TASK = "Searching for slices"
_STEPS_OF_FIRST_COUNT = 3  # for the progress shown, in which each slice is one step


@dataclass(frozen=True, kw_only=True)
class Slice:
    """The rows that meet a rule, such as "region = north and age > 65".

    In a "biased" slice, what happens is not what the model predicts. A "hard" one only has a high
    loss. `observed` and `predicted` are the rates of `target`, such as "class 'cat'".
    `loss` is the rows' mean, `own_entropy` the loss that the model expects on them, and
    `others_loss` the mean of all other rows. The shares are of the run's weight and of its summed
    loss. `p_value` is corrected for the search. Without scores, every slice is "hard", and the
    figures that need them are None.
    """

    rule: str
    kind: Literal["biased", "hard"]
    rows: int
    target: str | None = None
    observed: float | None = None
    predicted: float | None = None
    loss: float
    own_entropy: float | None = None
    p_value: float
    others_loss: float
    row_share: float
    loss_share: float
    event: Event | None = field(default=None, repr=False)
    conditions: tuple[SliceCondition, ...] = field(repr=False, compare=False)

    @property
    def is_biased(self) -> bool:
        """Whether it is a fault of the model's probabilities."""
        return self.kind == "biased"

    @property
    def columns(self) -> list[str]:
        """Those that its rule names."""
        return [condition.feature.name for condition in self.conditions]

    @property
    def excess_share(self) -> float:
        """The share of the run's loss that it carries beyond its share of the rows."""
        return self.loss_share - self.row_share

    def scaled(self, factor: float) -> "Slice":
        """The slice with its losses in another unit."""
        return replace(
            self,
            loss=self.loss * factor,
            own_entropy=None if self.own_entropy is None else self.own_entropy * factor,
            others_loss=self.others_loss * factor,
        )


@dataclass(frozen=True)
class Outcome:
    """The outcome of a search, in nats. `loss` is the mean of all rows."""

    slices: list[Slice]
    has_more: bool  # than `MOST_SLICES`
    searched: list[str]
    dates: list[str]  # those of the searched columns that hold dates
    passed_over: dict[str, str]
    loss: float


@remembered
def search_outcome(run: Predictions) -> Outcome:
    """Biased slices come first, as they were found. Hard ones follow, by their excess loss."""
    report(_TASK, 0)
    candidates = find_candidates(run)
    loss = dot(run.weights, run.bounded_losses()) / run.census.weight
    slices: list[Slice] = []
    has_more = False
    for found in search(run, candidates.features):
        measured = _measure(run, found, loss, candidates.features)
        if not _stands_out_among_all(measured, found):
            continue
        if len(slices) == MOST_SLICES:
            has_more = True
            break
        slices.append(measured)
        steps = _STEPS_OF_FIRST_COUNT + len(slices)
        report(_TASK, steps / (_STEPS_OF_FIRST_COUNT + MOST_SLICES))

    biased = [each for each in slices if each.is_biased]
    hard = [each for each in slices if not each.is_biased]
    return Outcome(
        slices=biased + sorted(hard, key=lambda each: -each.excess_share),
        has_more=has_more,
        searched=[feature.name for feature in candidates.features],
        dates=[feature.name for feature in candidates.features if feature.kind == "date"],
        passed_over=candidates.passed_over,
        loss=loss,
    )


def _stands_out_among_all(measured: Slice, found: Found) -> bool:
    """It stood out among the remaining rows. But its rule and its figures take in all rows."""
    if not measured.is_biased:
        return measured.loss > measured.others_loss
    if found.target.kind != "rate" or measured.observed is None or measured.predicted is None:
        return True
    return bool(log_odds_apart(measured.observed, measured.predicted) > _LEAST_SHIFT_SHOWN)


def _measure(
    run: Predictions, found: Found, overall_loss: float, features: Sequence[Feature]
) -> Slice:
    in_slice = all_hold(found.conditions)
    indices = np.flatnonzero(in_slice)
    weights = run.weights[indices]
    weight = float(weights.sum())

    def mean(values: Array) -> float:
        return dot(weights, values) / weight

    loss = mean(run.bounded_losses()[indices])
    total_cost = overall_loss * run.census.weight
    by_loss = Slice(
        rule=_rule(found.conditions, features),
        kind="hard",
        rows=len(indices),
        loss=loss,
        p_value=found.p_value,
        others_loss=(total_cost - loss * weight) / (run.census.weight - weight),
        row_share=weight / run.census.weight,
        loss_share=loss * weight / total_cost,
        conditions=found.conditions,
    )
    if not run.head.has_scores:
        return by_loss

    entropies = run.details.entropy[indices]
    event = found.target.event or usual_event(run)
    is_biased = found.target.kind != "loss" or is_biased_apart(run, in_slice, entropies)
    rates = event.rates(run)
    return replace(
        by_loss,
        kind="biased" if is_biased else "hard",
        target=event.name(run),
        observed=mean(rates.observed[indices]),
        predicted=mean(rates.predicted[indices]),
        own_entropy=mean(entropies),
        event=event,
    )


def _rule(conditions: Sequence[SliceCondition], features: Sequence[Feature]) -> str:
    """The conditions in words: levels before ranges, and else in the order of the columns."""

    def place(condition: SliceCondition) -> tuple[bool, int]:
        return isinstance(condition, InRange), features.index(condition.feature)

    return " and ".join(str(condition) for condition in sorted(conditions, key=place))
