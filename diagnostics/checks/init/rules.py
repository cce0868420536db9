"""Which rules judge a softmax, which findings override others, and how labels' findings merge."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from diagnostics.checks.activations import LogitSigns, activation_on_logits
from diagnostics.checks.findings import Finding, FindingKind
from diagnostics.checks.init.leaks import (
    KNOWS_LABELS,
    LUCK_OR_LEAK,
    knows_labels,
    lean_one_way,
    luck_or_leak,
)
from diagnostics.checks.init.logit_cost import TOO_CONFIDENT, costly_logits, is_costly, prior_unused
from diagnostics.checks.init.lost_signal import VANISHING_SIGNAL, lost_signal
from diagnostics.checks.init.spare_outputs import unused_outputs
from diagnostics.checks.init.statistics import SoftmaxStatistics
from diagnostics.maths.information import Unit
from diagnostics.runs.run import Run
from diagnostics.text import listing, quoted

# An activation on the logits may cause any finding but these.
_BESIDE_AN_ACTIVATION = (KNOWS_LABELS, TOO_CONFIDENT)

# Among many random outputs, one will lean the right way, be faint or be a little large by chance.
# So these kinds, and all warnings, count only if they are widespread.
_ARISE_BY_CHANCE = (KNOWS_LABELS, LUCK_OR_LEAK, VANISHING_SIGNAL)
_WIDESPREAD_ONE_IN = 3  # labels
_LABELS_NAMED = 4


def softmax_findings(
    run: Run, softmax: SoftmaxStatistics, rebiased_loss: float, unit: Unit
) -> list[Finding]:
    """What is wrong with one softmax. If it is costly, the right bias leaves `rebiased_loss`."""
    trained = knows_labels(run, softmax, unit)
    if trained:  # the other rules hold for untrained networks alone
        return [trained]
    costly = costly_logits(softmax, rebiased_loss, unit) if is_costly(softmax) else []
    unused = unused_outputs(softmax)
    found = [lost_signal(softmax), *costly, unused]
    explains_mismatch = bool(costly) or (unused is not None and unused.is_problem)
    if not explains_mismatch:
        found.append(prior_unused(softmax, unit))
    found.append(luck_or_leak(softmax))
    return [finding for finding in found if finding is not None]


def across_labels(
    by_label: Sequence[Sequence[Finding]],
    labels: Sequence[str],
    softmaxes: Sequence[SoftmaxStatistics],
) -> list[Finding]:
    """For multilabel: one finding of each kind, which names its labels and quotes the gravest."""
    by_kind: dict[FindingKind, dict[str, Finding]] = defaultdict(dict)
    for label, findings in zip(labels, by_label, strict=True):
        for finding in findings:
            if not _is_alternative(finding):  # it would outlast a likelier cause that is dropped
                by_kind[finding.kind][label] = finding

    merged = []
    for kind, cases in by_kind.items():
        label = _gravest_label(cases)
        gravest = cases[label]
        may_be_chance = kind in _ARISE_BY_CHANCE or gravest.severity == "warn"
        is_widespread = len(cases) * _WIDESPREAD_ONE_IN >= len(labels)
        is_backed_by_others = kind is KNOWS_LABELS and lean_one_way(softmaxes)
        if may_be_chance and not (is_widespread or is_backed_by_others):
            continue
        message = (
            f"In {len(cases):,} of {len(labels):,} labels ({listing(cases, _LABELS_NAMED)}). "
            f"For {quoted(label)}: {gravest.message}"
        )
        merged.append(replace(gravest, message=message))
    return merged


def _is_alternative(finding: Finding) -> bool:
    return finding.kind.severity != "note" and not finding.is_problem


def _gravest_label(cases: Mapping[str, Finding]) -> str:
    """The first label that fails, or else the first."""
    for label, finding in cases.items():
        if finding.severity == "fail":
            return label
    return next(iter(cases))


def with_activation(
    findings: list[Finding], signs: LogitSigns, softmax: SoftmaxStatistics
) -> list[Finding]:
    """The findings, with any activation on the logits in place of its symptoms."""
    activation = activation_on_logits(signs, softmax.rows / softmax.ungrouped_rows)
    if activation is None:
        return findings
    problems = [finding for finding in findings if finding.is_problem]
    others = [finding for finding in problems if finding.kind in _BESIDE_AN_ACTIVATION]
    return [activation, *others]
