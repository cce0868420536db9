"""What the init check needs from the logits, as sums that merge. It takes no exponentials."""

from dataclasses import dataclass, replace

import numpy as np

from diagnostics.checks.activations import LogitSigns, logit_signs
from diagnostics.checks.init.label_link import LinkTotals, link_totals
from diagnostics.checks.init.scatter import Scatter
from diagnostics.checks.init.shared_labels import labels_by_group
from diagnostics.maths.arrays import Array, dot, row_dots, row_sums
from diagnostics.maths.inference import Mean
from diagnostics.maths.scores import CLIPPED_LOSS, Scores
from diagnostics.maths.sums import Tally
from diagnostics.runs.predictions import Predictions

# Up to this many classes a block has very many rows, and float32 sums down them would drift.
_MOST_CLASSES_IN_FLOAT64 = 256
# Each label of a multilabel run has sums by group, so its groups are pooled into this many.
_MULTILABEL_GROUPS = 1021


@dataclass(frozen=True, kw_only=True)
class SoftmaxTotals:
    """Sums for one softmax. A single neuron z counts as the two logits (0, z)."""

    loss: Mean  # in nats, with infinite losses clipped; groups count through `labels_by_group`
    infinite_rows: int
    label_mass: Array  # (classes,)
    labels_by_group: Tally | None
    true_logit: float  # the weighted sum of each row's logit on its label
    scatter: Scatter
    link: LinkTotals | None


@dataclass(frozen=True)
class InitTotals:
    """Sums for a run. It has one softmax or, if it is multilabel, one for each label."""

    softmaxes: tuple[SoftmaxTotals, ...]
    signs: LogitSigns


@dataclass(frozen=True)
class _LogitSums:
    """Weighted sums over rows. A gap is a row of logits less the reference row."""

    gaps: Array  # (classes,)
    gap_variances: float  # each taken across the classes
    true_logit: float


def count_soft_rows(part: Predictions) -> int:
    """How many of a part's rows have shares for labels."""
    return len(part) if part.labels.ndim > 1 else 0


def init_totals(part: Predictions, run_mass: Array, run_weight: float) -> InitTotals:
    """The sums for one part of a run, given the whole run's label mass and weight."""
    masses = [run_mass]
    if part.head.is_multilabel:
        masses = [np.array([run_weight - positive, positive]) for positive in run_mass]
        if part.groups is not None:
            part = replace(part, groups=part.groups % _MULTILABEL_GROUPS)
    softmaxes = tuple(map(_softmax_totals, part.softmaxes(), masses))
    return InitTotals(softmaxes, logit_signs(part))


def _softmax_totals(part: Predictions, run_mass: Array) -> SoftmaxTotals:
    infinite = np.isinf(part.losses)
    reference = _reference_row(part.scores)
    sums = _logit_sums(part, reference)
    return SoftmaxTotals(
        loss=Mean.of(np.where(infinite, CLIPPED_LOSS, part.losses), part.weights),
        infinite_rows=int(np.count_nonzero(infinite & (part.weights > 0))),
        label_mass=part.label_mass,
        labels_by_group=labels_by_group(part),
        true_logit=sums.true_logit,
        scatter=_scatter(sums, reference, float(part.weights.sum())),
        link=link_totals(part, run_mass),
    )


def _reference_row(scores: Scores) -> Array:
    """The first row's logits, in the precision in which the sums are taken.

    Rows are measured from it, since a dead network's tiny spread would not survive squaring the
    logits themselves.
    """
    with np.errstate(divide="ignore"):
        reference: Array = scores.class_logits(slice(0, 1))[0]
    if len(reference) <= _MOST_CLASSES_IN_FLOAT64:
        return reference.astype(np.float64)
    return reference


def _logit_sums(part: Predictions, reference: Array) -> _LogitSums:
    classes = len(reference)

    def block(rows: slice) -> _LogitSums:
        z = part.scores.class_logits(rows)
        weights = part.weights[rows]
        gaps = z - reference
        means = row_sums(gaps) / classes
        variances = row_dots(gaps, gaps) / classes - means * means
        return _LogitSums(
            gaps=np.einsum("i,ij->j", weights.astype(gaps.dtype), gaps),
            gap_variances=dot(weights, variances),
            true_logit=dot(weights, _true_logits(z, part.labels[rows])),
        )

    return part.scores.total(block)


def _true_logits(z: Array, labels: Array) -> Array:
    """Each row's logit on its label. A soft label takes a share of each."""
    if labels.ndim == 1:
        return np.asarray(z[np.arange(len(z)), labels])
    return row_dots(z, labels)


def _scatter(sums: _LogitSums, reference: Array, weight: float) -> Scatter:
    """The sums about the reference row, moved to the mean row."""
    mean_gap = sums.gaps.astype(np.float64) / (weight or 1)
    squares = sums.gap_variances - weight * float(mean_gap.var())
    return Scatter(weight=weight, mean=reference + mean_gap, squares=max(squares, 0))
