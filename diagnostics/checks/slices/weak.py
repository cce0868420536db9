"""The slices that the search finds, with their rules and their figures."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from diagnostics.checks.slices.candidates import find_candidates
from diagnostics.checks.slices.conditions import InRange, SliceCondition, all_hold
from diagnostics.checks.slices.features import Feature
from diagnostics.checks.slices.search import Found, search
from diagnostics.maths.inference import Mean
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import remembered


@dataclass(frozen=True)
class Slice:
    """The rows that meet a rule, such as "region = north and age > 65".

    `loss` is their mean and `others_loss` that of all other rows. The shares are of the run's
    weight and of its summed loss. `p_value` is corrected for the search.
    """

    rule: str
    rows: int
    loss: float
    p_value: float
    others_loss: float
    row_share: float
    loss_share: float

    @property
    def excess_share(self) -> float:
        """The share of the run's loss that it carries beyond its share of the rows."""
        return self.loss_share - self.row_share

    def scaled(self, factor: float) -> "Slice":
        """The slice with its losses in another unit."""
        return replace(self, loss=self.loss * factor, others_loss=self.others_loss * factor)


@dataclass(frozen=True)
class WeakSlices:
    """The outcome of a search, in nats. `loss` is the mean of all rows."""

    slices: list[Slice]
    conditions: list[tuple[SliceCondition, ...]]  # of each slice
    searched: list[str]
    passed_over: dict[str, str]
    loss: float


@remembered
def weak_slices(run: Predictions) -> WeakSlices:
    """Search the run. The slice with the most excess loss comes first."""
    candidates = find_candidates(run)
    overall = run.mean_of(run.bounded_losses())
    measured: dict[Found, Slice] = {}
    for found in search(candidates.features, run.losses):
        if weak := _measure(run, found, overall, candidates.features):
            measured[found] = weak
    worst_first = sorted(measured, key=lambda found: -measured[found].excess_share)
    return WeakSlices(
        slices=[measured[found] for found in worst_first],
        conditions=[found.conditions for found in worst_first],
        searched=[feature.name for feature in candidates.features],
        passed_over=candidates.passed_over,
        loss=overall.value,
    )


def _measure(
    run: Predictions, found: Found, overall: Mean, features: Sequence[Feature]
) -> Slice | None:
    """None if the slice is no worse than the others after all: the search knows no weights."""
    in_slice = all_hold(found.conditions)
    own = run.mean_of(run.bounded_losses(), in_slice)
    own_weight = own.by_weight.weight
    other_weight = run.census.weight - own_weight
    if not (own_weight > 0 and other_weight > 0):
        return None

    own_cost = own.value * own_weight
    total_cost = overall.value * run.census.weight
    others_loss = (total_cost - own_cost) / other_weight
    if not own.value > others_loss:
        return None
    return Slice(
        rule=_rule(found.conditions, features),
        rows=int(in_slice.sum()),
        loss=own.value,
        p_value=found.p_value,
        others_loss=others_loss,
        row_share=own_weight / run.census.weight,
        loss_share=own_cost / total_cost,
    )


def _rule(conditions: Sequence[SliceCondition], features: Sequence[Feature]) -> str:
    """The conditions in words: levels before ranges, and else in the order of the columns."""

    def place(condition: SliceCondition) -> tuple[bool, int]:
        return isinstance(condition, InRange), features.index(condition.feature)

    return " and ".join(str(condition) for condition in sorted(conditions, key=place))
