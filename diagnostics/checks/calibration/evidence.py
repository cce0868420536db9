"""Gather what a verdict rests on: one target and, unless the user chose it, every class."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from diagnostics.checks.calibration import flags
from diagnostics.checks.calibration.assessment import Assessment
from diagnostics.checks.calibration.by_class import VERDICT_HALVES, assess_classes, worst_first
from diagnostics.checks.calibration.class_pools import ClassSums, class_sums
from diagnostics.checks.calibration.forecasts import Pooled, Target, pool_on_grid
from diagnostics.checks.calibration.pool_table import PoolTable
from diagnostics.checks.calibration.pools import GRID
from diagnostics.checks.calibration.prior_shift import PriorShift, multiclass_shift, sigmoid_shift
from diagnostics.checks.calibration.sharing import effective_groups, target_sharing
from diagnostics.runs.classes import class_index
from diagnostics.runs.head import Head
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Run, remembered


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """The figures describe `target`. The verdict covers `of_classes` too, if they are there."""

    head: Head
    groups: int | None  # how many of equal size they are worth
    target: Target
    is_chosen: bool  # by the user, so that the verdict is about it alone
    pooled: Pooled
    of_target: Assessment
    of_classes: Assessment | None = None
    is_of_text: bool = False  # a language model as a whole, judged by its top label
    shift: PriorShift | None = None  # if that is the fault's cause; its losses are in nats

    @property
    def judged(self) -> list[Assessment]:
        """What the verdict is about. The worst label is among the labels, so it counts once."""
        if self.of_classes is None:
            return [self.of_target]
        if self.head.is_multilabel:
            return [self.of_classes]
        return [self.of_target, self.of_classes]

    @property
    def p_value(self) -> float:
        """Of all the verdict's tests together."""
        return min(float(assessment.p_value.min()) for assessment in self.judged)

    @property
    def finds_fault(self) -> bool:
        """Whether any gap is both real and large enough to matter."""
        if self.is_of_text and not flags.matters_in_text(self.of_target)[0]:
            return False
        return any(flags.is_flagged(assessment, self.groups).any() for assessment in self.judged)

    @property
    def top_label_is_flagged(self) -> bool:
        """Whether the target is the top label, and is at fault itself."""
        return self.target.is_top_label and bool(flags.is_flagged(self.of_target, self.groups)[0])

    @cached_property
    def flagged_classes(self) -> list[int]:
        """The numbers of the classes or labels that the verdict finds at fault, worst first."""
        if self.of_classes is None:
            return []
        count = np.count_nonzero(flags.is_flagged(self.of_classes, self.groups))
        return list(worst_first(self.of_classes, self.groups)[:count].tolist())


def gather(run: Run, target: Any, bins: int) -> Evidence:
    """The evidence on the target that the user means, or by default on the whole run."""
    return _with_cause(run, None if target is None else _resolved(run, target), bins)


def of_every_class(run: Run, bins: int) -> Assessment:
    """The assessment of each class or label, as the verdict on the whole run has it."""
    evidence = on_whole_run(run, bins)
    if evidence.of_classes is not None:
        return evidence.of_classes
    if run.head.is_multiclass:
        return assess_classes(run, run.total(class_sums))
    return evidence.of_target.take(np.zeros(2, int))  # the same evidence speaks for both of two


@remembered
def _with_cause(run: Run, target: Target | None, bins: int) -> Evidence:
    evidence = on_whole_run(run, bins) if target is None else _on_target(run, target, bins)
    if not evidence.finds_fault:
        return evidence
    return replace(evidence, shift=_prior_shift(run, evidence))


def _prior_shift(run: Run, evidence: Evidence) -> PriorShift | None:
    flagged = evidence.flagged_classes
    if evidence.of_classes is not None and flagged:
        if run.head.is_multiclass:
            return multiclass_shift(run, evidence.of_classes, flagged)
        return sigmoid_shift(run, evidence.of_classes.take(np.array(flagged)), flagged)
    # A temperature on a softmax shifts its classes too, so one of them alone confirms nothing.
    if evidence.target.is_top_label or run.head.is_multiclass:
        return None
    return sigmoid_shift(run, evidence.of_target, [evidence.target.index])


@remembered
def on_whole_run(run: Run, bins: int) -> Evidence:
    """The evidence on every class, without the cause of a fault."""
    head = run.head
    # Every text has its favourite words, so no language model is calibrated for each token.
    if head.is_multiclass and not run.is_text:
        return _on_top_label_and_classes(run, bins)
    if head.is_multilabel:
        of_labels = assess_classes(run, run.total(class_sums))
        worst = int(worst_first(of_labels, effective_groups(run))[0])
        evidence = _on_target(run, class_target(head, worst), bins)
        return replace(evidence, is_chosen=False, of_classes=of_labels)
    evidence = _on_target(run, usual_target(head), bins)
    return replace(evidence, is_chosen=False, is_of_text=head.is_multiclass)


def usual_target(head: Head) -> Target:
    """What the figures of one softmax describe, unless the user chooses."""
    return class_target(head, head.positive) if head.is_binary else Target("top label")


def _on_top_label_and_classes(run: Run, bins: int) -> Evidence:
    target = usual_target(run.head)
    pooled, sums = run.add_up(_top_label_and_classes, target, bins)  # a stream is read once
    evidence = _assessed(run, target, pooled)
    return replace(
        evidence,
        is_chosen=False,
        of_target=replace(evidence.of_target, comparisons=VERDICT_HALVES),
        of_classes=assess_classes(run, sums),
    )


def _top_label_and_classes(
    part: Predictions, target: Target, bins: int
) -> tuple[Pooled, ClassSums]:
    return pool_on_grid(part, target, bins), class_sums(part)


def _on_target(run: Run, target: Target, bins: int) -> Evidence:
    return _assessed(run, target, run.total(pool_on_grid, target, bins))


def _assessed(run: Run, target: Target, pooled: Pooled) -> Evidence:
    pools = pooled.pools.binned(GRID)  # so that the number of bins changes nothing
    assessment = Assessment.of(PoolTable.of(pools), pools.at)
    if run.census.groups is not None:
        sharing = target_sharing(run, target, assessment.reference())
        assessment = replace(assessment, sharing=sharing)
    return Evidence(
        head=run.head,
        groups=effective_groups(run),
        target=target,
        is_chosen=True,
        pooled=pooled,
        of_target=assessment,
    )


def class_target(head: Head, index: int) -> Target:
    """The target that is the class or label with this number."""
    if head.is_multilabel:
        return Target("label", index, head.classes[index])
    if head.is_binary and index == head.positive:
        return Target("positive class", index, head.classes[index])
    return Target("class", index, head.classes[index])


def _resolved(run: Run, target: Any) -> Target:
    if isinstance(target, Target):
        return target
    has_top_label = not run.head.is_multilabel and "top" not in run.classes
    if has_top_label and target == "top":
        return Target("top label")
    run.require_losses("One class's calibration")
    return class_target(run.head, class_index(run.classes, target))
