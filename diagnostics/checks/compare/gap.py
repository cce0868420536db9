"""The gap between the losses of two runs that are not paired, and what may lie behind it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from diagnostics.checks.compare.class_mix import ClassMix, at_one_mix
from diagnostics.checks.compare.overlap import Overlap, named_as_stages, overlap
from diagnostics.checks.compare.verdict import with_interval
from diagnostics.checks.findings import Finding, FindingKind, amount
from diagnostics.maths.inference import Difference, Mean
from diagnostics.maths.information import Unit, per_nat
from diagnostics.runs.predictions import Predictions
from diagnostics.tables.stages import TRAINING, stage_of
from diagnostics.text import number, percent, quoted, span

UNPAIRED = FindingKind("unpaired", "note", "The rows are not paired", cannot_tell=True)
SHARED_ROWS = FindingKind("shared-rows", "warn", "These may not be separate samples")
CLASS_MIX = FindingKind("class-mix", "note", "The mix of classes moves the gap")
HELD_OUT_GAP = FindingKind("held-out-gap", "note", "The model does better on its training rows")


@dataclass(frozen=True, kw_only=True)
class Gap:
    """Two runs of one task, and what a sentence calls them."""

    first: Predictions
    second: Predictions
    labels: tuple[str, str]
    unit: Unit

    @cached_property
    def difference(self) -> Difference:
        """The second run's loss minus the first one's, in nats and clipped."""
        means = [run.mean_of(run.bounded_losses()) for run in (self.first, self.second)]
        return Difference(*means)

    @property
    def overlap(self) -> Overlap:
        """Whether they share rows after all."""
        return overlap(self.second, self.first)

    @property
    def mix(self) -> ClassMix | None:
        """The gap at one mix of classes, if they have classes enough in common."""
        return at_one_mix(self.second, self.first)

    def in_words(self) -> str:
        """The gap with its interval, as a clause."""
        first, second = map(quoted, self.labels)
        is_clipped = any(np.isinf(run.losses).any() for run in (self.first, self.second))
        loss = "clipped loss" if is_clipped else "loss"
        interval = self.difference.interval
        if interval is None:
            return f"{first} and {second} have too few rows or groups to judge a gap"
        scale = per_nat(self.unit)
        if not self.difference.is_clear:
            ends = span(interval.scaled(scale))
            return f"the {loss} of {second} is within noise of that of {first} (95%: {ends})"
        size = amount(abs(self.difference.value), self.unit, 3)
        way = "above" if self.difference.value > 0 else "below"
        low, high = sorted(abs(end) * scale for end in interval)
        ends = span((low, high))
        return f"the {loss} of {second} is {size} {way} that of {first} (95%: {ends})"

    def shared_rows_finding(self, was_asked_for: bool) -> Finding | None:
        """What says that the runs have rows in common, and how they compare on those."""
        found = self.overlap
        if found.extent == "none":
            return None
        message = found.seen
        if found.indices is not None:
            change = with_interval(self._paired_change(found), self.unit)
            message += f" On those rows, second minus first is {change}."
        advice = "Rows that were trained on flatter a test loss. Take them out of one run."
        if found.extent == "most" and not named_as_stages(self.first, self.second):
            advice = "If they are the same rows, a paired test sees far smaller differences."
        first, second = map(quoted, self.labels)
        return SHARED_ROWS.found(
            message,
            advice,
            severity="note" if was_asked_for else None,
            title=f"{first} and {second} may not be separate samples",
        )

    def _paired_change(self, found: Overlap) -> Mean:
        assert found.indices is not None
        ours, theirs = found.indices
        changes = np.zeros(len(self.first))
        changes[ours] = self.second.bounded_losses()[theirs] - self.first.bounded_losses()[ours]
        return self.first.mean_of(changes, ours)

    def class_mix_finding(self) -> Finding | None:
        """Whether another mix of classes makes the gap, or hides one."""
        mix = self.mix
        if mix is None or not mix.matters:
            return None
        if not (self.difference.is_clear or mix.gap.is_clear):
            return None
        first, second = map(quoted, self.labels)
        whole = number(self.difference.value * per_nat(self.unit), 3)
        return CLASS_MIX.found(
            f"{mix.leading} are {percent(mix.shares[0])} of {first} and {percent(mix.shares[1])} "
            f"of {second}. At one mix, the gap is {with_interval(mix.gap, self.unit)} in place of "
            f"{whole}.",
            "Judge the model by that figure, or stratify the split.",
            title="The mix of classes explains the gap" if self._is_just_mix else None,
        )

    @property
    def _is_just_mix(self) -> bool:
        """Whether one mix takes most of the gap away, and leaves no more than noise."""
        mix = self.mix
        if mix is None or not mix.matters or mix.gap.is_clear:
            return False
        return 2 * abs(mix.gap.value) < abs(self.difference.value)

    def held_out_finding(self) -> Finding | None:
        """What a gap means, if the runs are named as train and test and it is no matter of mix."""
        stages = [stage_of(run.origin.name) for run in (self.first, self.second)]
        if not named_as_stages(self.first, self.second) or TRAINING not in stages:
            return None
        sign = 1 if stages[0] == TRAINING else -1
        gaps = [self.difference]
        if self.mix is not None and self.mix.matters:
            gaps.append(self.mix.gap)
        if not all(gap.is_clear and sign * gap.value > 0 for gap in gaps):
            return None
        return HELD_OUT_GAP.found(
            "Some gap is usual. A wide one means overfitting, or held-out rows of another kind.",
            "Report the held-out loss. To tell the two apart, score rows that were held out of the "
            "training data at random: only overfitting raises their loss too.",
        )
