"""Are these the outputs of a healthy untrained network?"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Unpack

import numpy as np
import pandas as pd

from diagnostics.checks.activations import activation_on_logits
from diagnostics.checks.findings import Finding, gravest_first, skipped_rows_findings
from diagnostics.checks.init.expectation import Setup
from diagnostics.checks.init.fixes import fix_for
from diagnostics.checks.init.rules import Rules
from diagnostics.checks.init.statistics import HeadStatistics, head_statistics
from diagnostics.checks.init.totals import InitTotals, init_totals
from diagnostics.checks.result import Record, RunResult
from diagnostics.maths.arrays import Array
from diagnostics.maths.information import Unit, per_nat
from diagnostics.maths.sums import Extent
from diagnostics.runs.from_arrays import ArrayOptions, one_kind
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Run
from diagnostics.text import counted, listing, number, quoted

_BARS = 60
_BY_CHANCE = ("knows-labels", "luck-or-leak", "vanishing-signal")


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class InitResult(RunResult):
    """Losses are in `unit`. `split` adds up to the loss."""

    KEYS: ClassVar[tuple[str, ...]] = (
        *RunResult.KEYS,
        *("loss", "uniform_loss", "prior_loss", "band", "split", "logit_std", "row_std", "fixes"),
    )

    heads: tuple[HeadStatistics, ...]
    codes: tuple[tuple[str, ...], ...]  # of each head's findings
    loss: float
    uniform_loss: float
    prior_loss: float
    band: tuple[float, float]
    split: Record
    logit_std: float
    row_std: float

    @cached_property
    def fixes(self) -> list[Record]:
        """For each finding that has one: the change, a line of code, and the loss it gives."""
        width = self.run.head.width
        found = (fix_for(finding.code, self.run, self.heads, width) for finding in self.findings)
        scale = per_nat(self.unit)
        return [Record(fix, predicted_loss=fix.predicted_loss * scale) for fix in found if fix]

    @property
    def by_label(self) -> pd.DataFrame:
        """For multilabel, a row for each label."""
        scale = per_nat(self.unit)
        return pd.DataFrame(
            {
                "label": self.run.classes if self.task == "multilabel" else ["all"],
                "positives": [head.shares[1] for head in self.heads],
                "loss": [head.loss * scale for head in self.heads],
                "prior_loss": [head.prior * scale for head in self.heads],
                "findings": [", ".join(codes) for codes in self.codes],
            }
        )

    @cached_property
    def logit_histogram(self) -> pd.DataFrame:
        extent = self.run.total(_logit_extent)
        margin = max((extent.high - extent.low) * 1e-3, 0.01)
        low, high = extent.low - margin, extent.high + margin
        edges, counts = np.linspace(low, high, _BARS + 1), self.run.total(_logit_counts, low, high)
        return pd.DataFrame({"low": edges[:-1], "high": edges[1:], "logits": counts})


def check_init(run: Run, *, unit: Unit = "nats") -> InitResult:
    """Judge the outputs of step 0, and name what is wrong with them.

    >>> import diagnostics as dx
    >>> labels = np.arange(200) % 10
    >>> logits = np.random.default_rng(0).normal(0, 5, (200, 10))
    >>> check_init(dx.Predictions.from_logits(labels, logits)).findings[0].code
    'too-confident'
    """
    run.require_losses("The loss at init")
    totals, heads = run.remember("init", None, lambda: _measure(run))
    scale = per_nat(unit)
    by_head = [Rules(head, unit).findings() for head in heads]
    found = (
        _across_labels(by_head, run.classes, heads) if run.head.task == "multilabel" else by_head[0]
    )
    if activation := activation_on_logits(totals.signs):
        found = [activation, *(f for f in found if f.code in ("knows-labels", "too-confident"))]
    infinite = sum(head.infinite_rows for head in totals.heads)
    findings = gravest_first([_infinite(infinite), *skipped_rows_findings(run), *found])

    def mean(name: str) -> float:
        return float(np.mean([getattr(head, name) for head in heads]))

    loss = math.inf if infinite else mean("loss") * scale
    problem = next((finding for finding in findings if finding.severity != "note"), None)
    stated = f"the first loss is {number(loss)} {unit}"
    return InitResult(
        headline=f"{problem.title}: {stated}." if problem else f"A healthy start: {stated}.",
        findings=findings,
        unit=unit,
        run=run,
        heads=heads,
        codes=tuple(tuple(finding.code for finding in own) for own in by_head),
        loss=loss,
        uniform_loss=math.log(heads[0].classes) * scale,
        prior_loss=mean("prior") * scale,
        band=_band(heads, scale),
        split=Record(
            {name: mean(name) * scale for name in ("prior", "mismatch", "spread", "alignment")}
        ),
        logit_std=mean("sigma"),
        row_std=mean("sigma_rows"),
    )


def assert_init_loss(
    labels: Any, *, logits: Any = None, probabilities: Any = None, **options: Unpack[ArrayOptions]
) -> InitResult:
    """For a test suite: raise AssertionError unless these are healthy outputs of step 0."""
    __tracebackhide__ = True
    scores, kind = one_kind(logits, probabilities)
    build = Predictions.from_logits if kind == "logits" else Predictions.from_probabilities
    result = check_init(build(labels, scores, **options))
    if result.verdict == "pass":
        return result
    lines = [f"[{finding.code}] {finding}" for finding in result.findings]
    lines += [
        f"{f.action}, for a loss of {number(f.predicted_loss)}: {f.pytorch}" for f in result.fixes
    ]
    raise AssertionError("\n".join([result.headline, *lines]))


def _measure(run: Run) -> tuple[InitTotals, tuple[HeadStatistics, ...]]:
    totals = run.add_up(init_totals, run.label_mass, run.census.weight)
    return totals, tuple(map(head_statistics, totals.heads))


def _across_labels(
    by_label: Sequence[Sequence[Finding]], names: Sequence[str], heads: Sequence[HeadStatistics]
) -> list[Finding]:
    """One finding for each code, which names its labels and quotes the gravest of them."""
    labels: dict[str, dict[str, Finding]] = defaultdict(dict)
    for name, findings in zip(names, by_label, strict=True):
        for finding in findings:
            labels[finding.code][name] = finding
    # Random heads lean both ways. Far more towards the labels than away is no luck.
    leans = [np.sign(head.z_row) for head in heads if abs(head.z_row) > 3]
    leaning, merged = sum(leans) > 3 * math.sqrt(len(leans)), []
    for code, own in labels.items():
        name, gravest = min(own.items(), key=lambda item: item[1].severity != "fail")
        # Among many random outputs, one will lean the right way or be large by chance.
        by_chance = code in _BY_CHANCE or gravest.severity == "warn"
        if not by_chance or len(own) >= len(names) / 3 or (code == "knows-labels" and leaning):
            where = (
                f"In {len(own):,} of {len(names):,} labels ({listing(own, 4)}). For {quoted(name)}:"
            )
            merged.append(replace(gravest, message=f"{where} {gravest.message}"))
    return merged


def _infinite(count: int) -> Finding | None:
    message = f"The true class has probability 0 or a masked logit in {counted(count, 'case')}."
    advice = "Export raw logits, and check that no mask covers a label."
    return (
        Finding("infinite-loss", "fail", "The loss is infinite", message, advice) if count else None
    )


def _band(heads: Sequence[HeadStatistics], scale: float) -> tuple[float, float]:
    """From a start at the class prior to a start at the usual spread."""
    head, rows = heads[0], max(round(heads[0].rows), 1)
    low, high = Setup(n_classes=head.classes, shares=head.shares, batch_size=rows).band(None)
    if len(heads) > 1:
        rates = np.array([head.shares[1] for head in heads])
        low, high = Setup(
            n_classes=len(heads), shares=rates, activation="sigmoid", batch_size=rows
        ).band(None)
    return min(low, float(np.mean([head.prior for head in heads]))) * scale, high * scale


def _logit_extent(part: Predictions) -> Extent:
    return part.scores.total(lambda rows: Extent.of(part.scores.logits(rows)))


def _logit_counts(part: Predictions, low: float, high: float) -> Array:
    def count(rows: slice) -> Array:
        bars = (part.scores.logits(rows) - low) * (_BARS / (high - low))
        return np.bincount(bars.clip(0, _BARS - 1).astype(np.intp).reshape(-1), minlength=_BARS)

    return part.scores.total(count)
