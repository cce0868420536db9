"""What the calibration check says of a run, without looking for the cause."""

from typing import NamedTuple

from diagnostics.checks.calibration import measures
from diagnostics.checks.calibration.evidence import on_whole_run
from diagnostics.checks.calibration.faults import severity
from diagnostics.checks.calibration.forecasts import Target
from diagnostics.checks.calibration.pools import DEFAULT_BINS, Pools, even_edges
from diagnostics.checks.result import Verdict
from diagnostics.runs.run import Run

_GRAVITY = {"pass": 0, "warn": 1, "fail": 2}


class Standing(NamedTuple):
    """The verdict on a whole run. The figures, and the pools behind them, are of `target`."""

    verdict: Verdict
    ece: float
    ece_floor: float
    target: Target
    pools: Pools

    @property
    def has_gap(self) -> bool:
        """Whether there is miscalibration that is real and matters."""
        return self.verdict != "pass"

    def is_graver_than(self, other: "Standing") -> bool:
        """By the verdict alone."""
        return _GRAVITY[self.verdict] > _GRAVITY[other.verdict]

    def is_worse_than(self, before: "Standing") -> bool:
        """Whether the ECE rose beyond its noise, or rose at all and took the verdict with it."""
        rise = self.ece - max(before.ece, self.ece_floor)
        return rise > before.ece_floor or (rise > 0 and self.is_graver_than(before))


def standing(run: Run) -> Standing:
    """As the check has it by default."""
    evidence = on_whole_run(run, DEFAULT_BINS)
    pools = evidence.pooled.pools
    edges = even_edges(DEFAULT_BINS)
    with_groups = pools.widened(evidence.of_target.sharing.in_bins[0])
    return Standing(
        verdict=severity(evidence) if evidence.finds_fault else "pass",
        ece=measures.ece(pools.binned(edges)),
        ece_floor=measures.ece_floor(with_groups, edges),
        target=evidence.target,
        pools=pools,
    )
