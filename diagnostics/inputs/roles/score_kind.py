"""Whether score columns hold logits, probabilities or percentages."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from diagnostics.maths.arrays import Array
from diagnostics.maths.scores import Kind, sigmoid, softmax
from diagnostics.tables import names as w
from diagnostics.tables.sample import Sample

Scale = Literal["plain", "percent", "log"]


def sums_to(values: Array, total: float = 1.0) -> bool:
    """Whether most rows do, roughly. Scoring is strict about each of them."""
    sums = values[np.isfinite(values).all(axis=1)].sum(axis=1)
    close = abs(sums / total - 1) <= min(0.002 + 0.005 * values.shape[1], 0.05)
    return bool(sums.size and close.mean() > 0.6 and (values < -0.01).any(axis=1).mean() < 0.3)


def kind_of(sample: Sample, group: Sequence[str], stated: Kind | None = None) -> tuple[Kind, Scale]:
    """The kind of score, and how it is written. A wrong value fails later, with its line."""
    values = sample.matrix(group)
    seen, words, single = values[~np.isnan(values)], w.shared_words(group), values.shape[1] == 1
    kind = stated or w.named_kind(group)
    if not seen.size:
        return kind or "probabilities", "plain"
    if single and not stated and words & w.LOG_PROBABILITY:  # no logit, without the other class's
        return "probabilities", "log"
    if kind == "logits" or (kind is None and _look_like_logits(values, seen)):
        return "logits", "plain"
    if 1.5 < seen.max() <= 100.01:
        named = kind is not None or "confidence" in words
        large = np.mean(seen > 1) > 0.5 and seen.max() > 20
        if words & w.PERCENT or (named and large if single else sums_to(values, 100)):
            return "probabilities", "percent"
    return "probabilities", "plain"


def unscaled(values: Array, scale: Scale) -> Array:
    if scale == "log":
        return np.asarray(np.exp(np.minimum(values, 10)))
    return values / 100 if scale == "percent" else values


def _look_like_logits(values: Array, seen: Array) -> bool:
    negative = (values < -0.01).any(axis=1).mean() > 0.05
    # A regression on 0 and 1 strays a little below 0, and gives neither kind.
    strays = seen.min() > -0.2 and 0.5 < seen.max() < 1.2 and np.mean(seen < 0) < 0.25
    return bool(negative and not strays)


def as_probabilities(sample: Sample, group: Sequence[str], stated: Kind | None = None) -> Array:
    kind, scale = kind_of(sample, group, stated)
    values = sample.matrix(group)
    if kind == "probabilities":
        return unscaled(values, scale)
    with np.errstate(all="ignore"):
        return sigmoid(values) if values.shape[1] == 1 else softmax(values)
