"""Why a trained model's loss is bad. Each rule stands beside the sentence that reports it."""

from dataclasses import dataclass

import numpy as np

from diagnostics.checks.activations import softmax_on_logits
from diagnostics.checks.findings import Finding
from diagnostics.checks.loss.totals import LossTotals, prior_loss, softmax_cap
from diagnostics.maths.arrays import Array
from diagnostics.maths.information import Unit, per_nat
from diagnostics.runs.run import Run
from diagnostics.text import counted, number, percent, quoted

_ENOUGH_ROWS = 20
_MOST_REMAPPED = 3_000


@dataclass(frozen=True)
class Evidence:
    run: Run
    totals: LossTotals
    unit: Unit

    def amount(self, nats: float) -> str:
        return f"{number(nats * per_nat(self.unit))} {self.unit}"

    @property
    def prior(self) -> float:
        return prior_loss(self.run, self.totals.label_mass)

    @property
    def unseen_entropy(self) -> float:
        """What the prior may lack, where rows are few for the classes: many occur just once."""
        if self.run.head.task == "multilabel":
            return 0.0
        labels, _, rows = self.confusions
        counts = np.bincount(labels, rows)
        return float(
            (counts == 1).sum()
            / rows.sum()
            * np.log(len(self.run.classes) / np.count_nonzero(counts))
        )

    @property
    def confusions(self) -> tuple[Array, Array, Array]:
        """Label, predicted class and rows, for each pair that occurs."""
        labels, predicted = np.divmod(self.totals.pairs.keys, len(self.run.classes))
        return labels, predicted, self.totals.pairs.sums[0]


def infinite_loss(evidence: Evidence) -> Finding | None:
    rows = evidence.totals.rows
    if not rows.infinite_rows:
        return None
    more = " and more" if rows.infinite_rows > len(rows.infinite_examples.rows) else ""
    others = (
        ""
        if np.isnan(rows.finite.value)
        else f" The others average {evidence.amount(rows.finite.value)}."
    )
    return Finding(
        "infinite-loss",
        "fail",
        "The loss is infinite",
        f"The true class has probability 0 in {counted(rows.infinite_rows, 'row')} "
        f"({rows.infinite_examples}{more}).{others} Clipped at 2.2e-16, as scikit-learn does it, "
        f"the mean is {evidence.amount(rows.clipped / evidence.run.census.weight)}.",
        "Export more decimals or logits. If the model itself gives exact zeros, as trees and "
        "neighbours do, recalibrate it.",
    )


def trained_causes(evidence: Evidence, mapping: dict[int, int]) -> list[Finding | None]:
    """The particular causes come first, and the bare symptom last."""
    constant = _constant_output(evidence)
    named = (
        [constant]
        if constant
        else [
            softmax_on_logits(evidence.totals.signs)
            or _sigmoid_twice(evidence)
            or _capped(evidence),
            _permuted(evidence, mapping) if mapping else _misaligned(evidence),
        ]
    )
    return [*named, _against_prior(evidence, explained=any(named))]


def _constant_output(evidence: Evidence) -> Finding | None:
    totals, rows = evidence.totals, evidence.run.census.rows
    if (ranges := totals.column_ranges) is not None:
        constant = np.allclose(ranges.low, ranges.high, rtol=1e-6, atol=0)
    else:
        span, said = totals.rows.confidence_range, evidence.confusions[1]
        constant = span.high - span.low <= 1e-6 * span.high and said.min() == said.max()
    if not constant or rows < 5:
        return None
    return Finding(
        "constant-output",
        "fail",
        "The scores do not depend on the row",
        f"All {rows:,} rows get the same probabilities.",
        "Unless this is a baseline, look for dead units, constant inputs or a diverged training "
        "run.",
    )


def _sigmoid_twice(evidence: Evidence) -> Finding | None:
    ranges = evidence.totals.column_ranges
    if ranges is None or evidence.run.census.rows < _ENOUGH_ROWS:
        return None
    low, high = ranges.low.min(), ranges.high.max()
    if not (0.4995 <= low < 0.52 and 0.69 < high <= softmax_cap(2) + 5e-4):
        return None
    return Finding(
        "sigmoid-twice",
        "fail",
        "Sigmoid is applied twice",
        f"The probabilities run from {low:.3f} to {high:.3f}. They fill, and never leave, the "
        "range from 0.5 to 0.731 to which a second sigmoid confines them.",
        "Remove one sigmoid. If the column holds probabilities under a logit's name, pass "
        "--kind probabilities.",
    )


def _capped(evidence: Evidence) -> Finding | None:
    totals, run = evidence.totals.rows, evidence.run
    count, top, rows = len(run.classes), totals.confidence_range.high, run.census.rows
    cap, share, accuracy = (
        softmax_cap(count),
        totals.at_softmax_cap / rows,
        totals.hits / run.census.weight,
    )
    if run.head.task == "multilabel" or top > cap + min(6e-4, cap / 50):
        return None
    piled = share > 0.25 and totals.at_softmax_cap >= 10 and top > 0.99 * cap
    near = run.head.kind == "probabilities" and top > cap - 0.2 * (cap - 1 / count)
    if not piled and not (near and accuracy > cap + 2 / np.sqrt(rows)):
        return None
    sign = (
        f"{percent(share)} of the rows sit at that cap"
        if piled
        else f"yet {percent(accuracy)} are right. A very timid model would look the same"
    )
    return Finding(
        "softmax-twice",
        "fail" if piled else "warn",
        "Softmax is applied twice" if piled else "Softmax may be applied twice",
        f"No probability exceeds {number(cap, 3)}, the most that a second softmax can give, and "
        f"{sign}. Under that cap, no loss can fall below {evidence.amount(-np.log(cap))}.",
        "Remove the softmax after the last layer, or the one in the export.",
    )


def class_mapping(evidence: Evidence) -> dict[int, int]:
    """For each label, the output that really predicts it, if that lifts chance to high accuracy."""
    if evidence.run.head.task == "multilabel":
        return {}
    labels, predicted, rows = evidence.confusions
    sizes = np.bincount(labels, rows)
    taken_for_another = (labels != predicted) & (rows > 0.2 * sizes[labels]) & (rows > 1)
    used = np.union1d(labels, predicted)
    if taken_for_another.sum() < 2 or len(used) > _MOST_REMAPPED:
        return {}
    from scipy.optimize import linear_sum_assignment

    counts = np.zeros((len(used), len(used)))
    counts[np.searchsorted(used, labels), np.searchsorted(used, predicted)] = rows
    own, output = linear_sum_assignment(counts + 1e-3 * np.eye(len(used)), maximize=True)
    moved = (own != output) & (counts.sum(axis=1) > 1)
    size, before, after = (
        counts.sum(axis=1)[moved],
        counts.diagonal()[moved],
        counts[own, output][moved],
    )
    if size.sum() < _ENOUGH_ROWS:
        return {}
    # One row of each class is spent on choosing its output, or any mapping would look good.
    recall, chance = np.mean((after - 1) / (size - 1)), 1 / len(used)
    # An untrained network sends many classes to one output. If each has its own, less will do.
    distinct = (counts.argmax(axis=1) == output)[moved].mean() > 0.9 and moved.sum() > 3
    bar = max(0.25, 2.5 * chance) if distinct else 1
    if recall < min(bar, max(0.5, 0.6 * chance + 0.4)) or np.mean(before / size) > recall / 2.3:
        return {}
    return {int(used[a]): int(used[b]) for a, b in zip(own, output, strict=True) if a != b}


def _permuted(evidence: Evidence, mapping: dict[int, int]) -> Finding:
    labels, predicted, rows = evidence.confusions
    classes = evidence.run.classes
    remapped = np.array([mapping.get(label, label) for label in labels.tolist()])
    before, after = (rows[own == predicted].sum() / rows.sum() for own in (labels, remapped))
    pairs = [f"{quoted(classes[a])} as {quoted(classes[b])}" for a, b in list(mapping.items())[:3]]
    return Finding(
        "classes-permuted",
        "fail",
        "The classes are mixed up",
        f"The model steadily predicts {', '.join(pairs)}{' and so on' * (len(mapping) > 3)}. "
        f"Renaming {len(mapping):,} outputs lifts accuracy from {percent(before)} to "
        f"{percent(after)}.",
        "Use one class order in training and in the export, or name the columns with --classes.",
    )


def _misaligned(evidence: Evidence) -> Finding | None:
    run, totals = evidence.run, evidence.totals.rows
    if run.head.task == "multilabel" or run.census.rows < 2 * _ENOUGH_ROWS:
        return None
    labels, predicted, rows = evidence.confusions
    true, said = (np.bincount(c, rows, len(run.classes)) / rows.sum() for c in (labels, predicted))
    accuracy, chance = rows[labels == predicted].sum() / rows.sum(), float((true * said).sum())
    noise = 3 * np.sqrt(chance * (1 - chance) / rows.sum())
    confidence = totals.confidence / run.census.weight
    independent = abs(accuracy - chance) < max(noise, 0.02)
    sure = confidence - accuracy > max(noise, 0.3 * (1 - accuracy))
    # Shuffled rows keep the mix of classes. An untrained network favours a few of them.
    same_mix = abs(true - said).sum() / 2 < 0.12 + 0.6 * np.sqrt(true).sum() / np.sqrt(rows.sum())
    if not (independent and sure and same_mix and said.max() < 1):
        return None
    return Finding(
        "rows-misaligned",
        "fail",
        "The labels seem to belong to other rows",
        f"The model is {percent(confidence)} sure on average and predicts the right mix of "
        f"classes, yet its accuracy of {percent(accuracy)} is what chance gives "
        f"({percent(chance)}). No "
        "renaming of the classes helps. A model that memorised noise would look the same.",
        "Look for a shuffled data loader, or a sort or join between predicting and saving.",
    )


def _against_prior(evidence: Evidence, explained: bool) -> Finding | None:
    finite, prior = evidence.totals.rows.finite, evidence.prior + evidence.unseen_entropy
    rows, seen = finite.effective_rows, np.count_nonzero(evidence.totals.label_mass)
    if rows < 10 or prior < 1e-12:
        return None
    # The frequencies are fitted to these very rows, which flatters them by about this much.
    flattery = (1 if evidence.run.head.task == "multilabel" else seen - 1) / rows
    compared = (
        f"The loss is {evidence.amount(finite.value)}, and always predicting the class frequencies "
        f"scores {evidence.amount(evidence.prior)}."
    )
    if finite.value - 2 * finite.error > prior * (1 + 1e-3) + flattery:
        advice = (
            ""
            if explained
            else (
                "If accuracy is fair, the probabilities are off: check the calibration. If the "
                "model is untrained, check the loss at init instead."
            )
        )
        return Finding(
            "worse-than-prior", "fail", "Worse than the class frequencies", compared, advice
        )
    if not explained and rows >= 2 * _ENOUGH_ROWS and finite.value > 0.99 * prior:
        advice = "Check the calibration, or, for an untrained model, the loss at init."
        return Finding("no-skill", "warn", "No better than the class frequencies", compared, advice)
    return None
