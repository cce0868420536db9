"""Are these the outputs of a healthy untrained network?"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, ClassVar, Unpack

import numpy as np
import pandas as pd

from diagnostics.checks.activations import LogitSigns
from diagnostics.checks.findings import (
    INFINITE_LOSS,
    Finding,
    gravest_first,
    may_have_token_faults,
    skipped_rows_findings,
)
from diagnostics.checks.init.batch_band import OUTSIDE_BAND, band_of, outside_band, prior_loss
from diagnostics.checks.init.expectation import Band
from diagnostics.checks.init.fixes import Fix, fix_for
from diagnostics.checks.init.histogram import logit_histogram
from diagnostics.checks.init.leaks import FEW_CLASSES
from diagnostics.checks.init.logit_cost import is_costly
from diagnostics.checks.init.rules import across_labels, softmax_findings, with_activation
from diagnostics.checks.init.statistics import (
    SoftmaxStatistics,
    Split,
    mean_split,
    softmax_statistics,
)
from diagnostics.checks.init.totals import count_soft_rows, init_totals
from diagnostics.checks.init.trial import losses_after, right_bias
from diagnostics.checks.result import RunResult
from diagnostics.checks.unscored import or_unscored
from diagnostics.maths.information import Unit, per_nat
from diagnostics.maths.scores import CLIPPED_LOSS
from diagnostics.runs.from_arrays import ArrayOptions, one_kind
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Run, remembered
from diagnostics.text import counted, number


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class InitResult(RunResult):
    """How a network starts. Losses are in `unit`; for multilabel, figures are means over labels."""

    KEYS: ClassVar[tuple[str, ...]] = (
        *RunResult.KEYS,
        "loss",
        "uniform_loss",
        "prior_loss",
        "band",
        "split",
        "logit_std",
        "row_std",
        "fixes",
    )

    loss: float
    uniform_loss: float  # with all logits equal
    prior_loss: float | None  # with the class frequencies as the output, if the batch shows them
    band: Band  # of healthy starts
    split: Split  # without a prior, its first term is the uniform loss
    logit_std: float  # the standard deviation of a row's logits
    row_std: float  # the part of it that changes from row to row
    softmaxes: tuple[SoftmaxStatistics, ...]  # one or, for multilabel, one for each label
    softmax_findings: tuple[list[Finding], ...]  # of each, before any are merged or overridden

    @property
    def has_few_classes(self) -> bool:
        """Whether there are too few classes for a small leak to be seen."""
        return self.softmaxes[0].classes <= FEW_CLASSES

    @cached_property
    def fixes(self) -> list[Fix]:
        """For each finding that has one: the change, its code, and the loss it gives."""
        fixes = []
        for finding in self.findings:
            fix = fix_for(finding, self.run, self.softmaxes, self.unit)
            if fix is not None:
                fixes.append(fix)
        return fixes

    @property
    def by_label(self) -> pd.DataFrame:
        """For multilabel, a row for each label: its share of positives, losses and findings."""
        scale = per_nat(self.unit)
        labels = self.run.classes if self.run.head.is_multilabel else ["all"]
        return pd.DataFrame(
            {
                "label": labels,
                "positives": [softmax.shares[1] for softmax in self.softmaxes],
                "loss": [softmax.loss * scale for softmax in self.softmaxes],
                "prior_loss": [_prior_or_nan(softmax) * scale for softmax in self.softmaxes],
                "findings": [_codes(findings) for findings in self.softmax_findings],
            }
        )

    @cached_property
    def logit_histogram(self) -> pd.DataFrame:
        """A row for each bar, with its ends `low` and `high` and its count of `logits`."""
        return logit_histogram(self.run)


def _prior_or_nan(softmax: SoftmaxStatistics) -> float:
    return softmax.split.prior if softmax.shows_prior else math.nan


def _codes(findings: Iterable[Finding]) -> str:
    return ", ".join(finding.code for finding in findings)


@or_unscored
def check_init(run: Run, *, unit: Unit = "nats") -> InitResult:
    """Judge the outputs of step 0, and name what is wrong with them.

    `run` holds a network's scores on one batch or more, before any training. Logits show more than
    probabilities do. `unit` is that of every loss in the result: "nats" or "bits".

    If the run was read with `model` or `fit`, a fresh copy of that model is judged in place of its
    scores, as `check_model` does it.

    >>> import diagnostics as dx
    >>> labels = np.arange(200) % 10
    >>> logits = np.random.default_rng(0).normal(0, 5, (200, 10))
    >>> check_init(dx.Predictions.from_logits(labels, logits)).findings[0].code
    'too-confident'
    """
    if run.origin.has_model:
        from diagnostics.checks.model import check_start  # which builds on this check

        return check_start(run, unit)
    run.require_losses("The loss at init")
    run.require_scores("The cause of a first loss", " Or give its mean to expected_init_loss.")
    measured = _measure(run)
    softmaxes = measured.softmaxes
    by_softmax = _findings_by_softmax(run, softmaxes, unit)
    findings = _all_findings(run, _run_findings(run, by_softmax), unit)

    scale = per_nat(unit)
    loss = _mean(softmax.loss for softmax in softmaxes) * scale
    if measured.infinite_cases:
        loss = math.inf
    uniform = math.log(softmaxes[0].classes)
    prior = prior_loss(softmaxes)
    split = mean_split(softmaxes)
    if prior is None:
        split = split.starting_at(uniform)
    band = band_of(softmaxes).scaled(scale)
    if not any(finding.is_problem for finding in findings) and not band.holds(loss):
        findings = (outside_band(loss, band, unit, has_prior=prior is not None), *findings)
    return InitResult(
        headline=init_headline(findings, loss, unit),
        findings=findings,
        unit=unit,
        run=run,
        loss=loss,
        uniform_loss=uniform * scale,
        prior_loss=None if prior is None else prior * scale,
        band=band,
        split=split.scaled(scale),
        logit_std=_mean(softmax.logit_std for softmax in softmaxes),
        row_std=_mean(softmax.row_std for softmax in softmaxes),
        softmaxes=softmaxes,
        softmax_findings=by_softmax,
    )


def assert_init_loss(
    labels: Any, *, logits: Any = None, probabilities: Any = None, **options: Unpack[ArrayOptions]
) -> InitResult:
    """For a test suite: raise AssertionError unless these are healthy outputs of step 0.

    Give either `logits` or `probabilities`. Their shapes, the `labels` and the other keywords are
    those of `Predictions.from_logits`. The error lists the findings and their fixes. A healthy
    start returns the result of `check_init`.
    """
    __tracebackhide__ = True  # pytest then points at the caller
    scores, kind = one_kind(logits, probabilities)
    build = Predictions.from_logits if kind == "logits" else Predictions.from_probabilities
    result = check_init(build(labels, scores, **options))
    require_healthy(result)
    return result


def require_healthy(result: InitResult) -> None:
    """Raise an AssertionError with the findings and their fixes, unless the verdict is a pass."""
    __tracebackhide__ = True
    if result.verdict == "pass":
        return
    lines = [result.headline]
    for finding in result.findings:
        lines.append(f"[{finding.code}] {finding}")
    for fix in result.fixes or ():
        lines.append(f"{fix.action}, for a loss of {number(fix.predicted_loss)}.")
        if fix.is_short:
            lines.append(next(iter(fix.snippets.values()), ""))
    raise AssertionError("\n".join(lines))


@dataclass(frozen=True)
class _Measured:
    """All that the check takes from the scores."""

    softmaxes: tuple[SoftmaxStatistics, ...]
    signs: LogitSigns
    infinite_cases: int  # rows or, for multilabel, cells


@remembered
def _measure(run: Run) -> _Measured:
    run.total_together(count_soft_rows)  # in the pass that counts the labels
    totals = run.add_up(init_totals, run.label_mass, run.census.weight)
    return _Measured(
        softmaxes=tuple(map(softmax_statistics, totals.softmaxes)),
        signs=totals.signs,
        infinite_cases=sum(softmax.infinite_rows for softmax in totals.softmaxes),
    )


def _findings_by_softmax(
    run: Run, softmaxes: Sequence[SoftmaxStatistics], unit: Unit
) -> tuple[list[Finding], ...]:
    rebiased_losses = [math.nan] * len(softmaxes)
    if any(map(is_costly, softmaxes)):  # a healthy start is spared this pass
        change = right_bias(run, softmaxes)
        rebiased_losses = losses_after(change, run, CLIPPED_LOSS).tolist()  # as the loss before
    pairs = zip(softmaxes, rebiased_losses, strict=True)
    return tuple(softmax_findings(run, softmax, loss, unit) for softmax, loss in pairs)


def _run_findings(run: Run, by_softmax: Sequence[list[Finding]]) -> list[Finding]:
    measured = _measure(run)
    if run.head.is_multilabel:
        found = across_labels(by_softmax, run.classes, measured.softmaxes)
    else:
        found = by_softmax[0]
    return with_activation(found, measured.signs, measured.softmaxes[0])


def _all_findings(run: Run, found: list[Finding], unit: Unit) -> tuple[Finding, ...]:
    if may_have_token_faults(run, run.label_mass, found):
        from diagnostics.checks.init.tokens import with_token_faults

        found = with_token_faults(run, found, partial(_judged, unit=unit), unit)
    infinite = _infinite_loss(_measure(run).infinite_cases)
    return gravest_first([infinite, *skipped_rows_findings(run), *found])


def _judged(run: Run, unit: Unit) -> list[Finding]:
    return _run_findings(run, _findings_by_softmax(run, _measure(run).softmaxes, unit))


def _infinite_loss(cases: int) -> Finding | None:
    if not cases:
        return None
    return INFINITE_LOSS.found(
        f"The true class has probability 0 or a masked logit in {counted(cases, 'case')}.",
        "Export raw logits, and check that no mask covers a label.",
    )


def init_headline(findings: Sequence[Finding], loss: float, unit: Unit) -> str:
    """The verdict in a sentence, which names the first of the findings if that is a problem."""
    first_loss = f"the first loss is {number(loss)} {unit}"
    kinds = [finding.kind for finding in findings]
    if findings and findings[0].is_problem:
        return f"{findings[0].title}: {first_loss}."
    if OUTSIDE_BAND in kinds:
        return f"Cannot tell: {first_loss}, outside the healthy range, but no fault shows."
    return f"A healthy start: {first_loss}."


def _mean(values: Iterable[float]) -> float:
    return float(np.mean(list(values)))
