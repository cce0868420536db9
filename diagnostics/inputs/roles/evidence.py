"""A name proposes a role, and the values confirm it.

The evidence never picks a column: that would hide a broken model. It only decides whether to
trust the best name, or to ask.
"""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
import pandas as pd

from diagnostics.maths.arrays import Array, ratio
from diagnostics.maths.information import entropy, surprise
from diagnostics.maths.noise import corrected, correlation_p
from diagnostics.tables.sample import Sample

_LEVEL = 0.003  # three standard errors, because a table may have many columns
_LEAST_SKILL = 0.02  # of the class prior's loss: less, and a rare flag could pass by luck
_LEAST_PROBABILITY = 1e-3  # so that one rounded 0 does not outweigh all other rows
_LEAST_TELLING = 0.2  # a feature's correlation with a class: a model may well ignore a weaker one
_LEAST_LINK = 0.3  # of that correlation: a feature that merely spreads by class has less
_MOST_CLASSES_COMPARED = 100


class Trust(Enum):
    """How far a name alone may be believed."""

    EXACT = auto()  # it names the role and nothing else: `label`, `y_prob`
    VAGUE = auto()  # as EVERYDAY, but its rival has no name to speak of: `score` beside `ratio`
    EVERYDAY = auto()  # a feature could have the same name: `class`, `score`
    PARTIAL = auto()  # it has the role's word among others: `target_group`


class Support(NamedTuple):
    """How a column of labels and some scores go together."""

    related: bool = False  # beyond chance
    skill: float = 0.0  # the share of the class prior's loss that related scores remove

    @property
    def skilled(self) -> bool:
        """Whether the scores, as probabilities, clearly beat the labels' frequencies."""
        return self.skill > _LEAST_SKILL


def support(sample: Sample, label: str, p: Array) -> Support:
    """The evidence that these sampled probabilities, of shape (rows, width), predict a column."""
    if p.shape[1] == 1:
        p = np.hstack([1 - p, p])
    classes = 2 if sample.has_fractions(label) else len(sample.labels(label))
    if classes < 2 or classes > p.shape[1]:
        return Support()
    flags, p = _complete_rows(sample, label, p)
    correlations = _correlations(flags, p)
    if corrected(correlation_p(correlations.max(), len(p)), correlations.size) > _LEVEL:
        return Support()

    # Whatever the columns are called, each class gets the one that goes with it best.
    column_of_class = correlations.argmax(axis=1)
    costs = surprise(np.maximum(p[:, column_of_class], _LEAST_PROBABILITY))
    loss = (costs * flags).sum(axis=1).mean()
    if len(set(column_of_class)) < classes:
        return Support(related=True)
    return Support(related=True, skill=float(1 - loss / entropy(flags.mean(axis=0))))


def is_contested(trust: Trust, own: Support, rival: Support) -> bool:
    """Whether the values speak for a rival so much that the user must choose."""
    if trust is Trust.EXACT:
        return rival.skilled and not own.related
    if trust is Trust.VAGUE:
        return rival.skilled and rival.skill > own.skill
    if trust is Trust.EVERYDAY:
        return rival.skilled or (rival.related and not own.related)
    return rival.related or not own.related


def all_lean_one_way(sample: Sample, label: str, columns: Sequence[str]) -> bool:
    """Whether all these columns are high for the same one of two classes, as models' scores are."""
    flags, values = _complete_rows(sample, label, sample.matrix(columns))
    if flags.shape[1] != 2:
        return False
    leans = _correlations(flags, values)[0]
    have_one_sign = abs(np.sign(leans).sum()) == len(leans)
    return bool(have_one_sign and correlation_p(abs(leans).min(), len(values)) < _LEVEL)


def goes_against(sample: Sample, label: str, name: str, p: Array) -> bool:
    """Whether these probabilities, of shape (rows,), are clearly low where the label is `name`."""
    flags, values = _complete_rows(sample, label, p[:, None])
    leans = dict(zip(sample.labels(label), _correlations(flags, values)[:, 0], strict=False))
    lean = leans.get(name, 0.0)
    return bool(lean < 0 and correlation_p(-lean, len(values)) < _LEVEL)


def agree(sample: Sample, label: str, predicted: str) -> bool:
    """Whether two columns of classes go together beyond chance."""
    flags, said = _complete_rows(sample, label, _flags(sample, predicted))
    correlations = _correlations(flags, said)
    if not correlations.size:
        return False
    return corrected(correlation_p(correlations.max(), len(said)), correlations.size) < _LEVEL


def is_unlike_a_loss(sample: Sample, label: str, name: str, features: Sequence[str]) -> bool:
    """Whether some features tell the classes apart, and yet this column does not follow them.

    A model's loss is high where a row looks like another class. That of packets or money is not.
    """
    if not features or len(sample.labels(label)) > _MOST_CLASSES_COMPARED:
        return False
    values = sample.matrix([name, *features])
    ranks = pd.DataFrame(values).rank(pct=True).to_numpy() - 0.5
    ranks[:, 1:] = np.nan_to_num(ranks[:, 1:])  # a gap in a feature counts as its median
    flags, ranks = _complete_rows(sample, label, ranks)

    tellings = _correlations(flags, ranks[:, 1:])
    telling = tellings.max(initial=0)
    is_clear = corrected(correlation_p(telling, len(ranks)), tellings.size) < _LEVEL
    if telling < _LEAST_TELLING or not is_clear:
        return False

    class_means = flags.T @ ranks / flags.sum(axis=0).clip(min=1)[:, None]
    usual = flags @ class_means
    deviations = ranks - usual
    towards_other_classes = -(deviations * usual)[:, 1:].sum(axis=1, keepdims=True)
    link = _correlations(deviations[:, :1], towards_other_classes).item()
    return bool(link < _LEAST_LINK * telling or correlation_p(link, len(ranks)) > _LEVEL)


def _flags(sample: Sample, label: str) -> Array:
    """Of shape (rows, classes): 1 where a row has that class, or its share of two classes."""
    if sample.has_fractions(label):
        shares = np.clip(sample.matrix([label])[:, :1], 0, 1)
        return np.hstack([1 - shares, shares])
    texts = np.array(sample.texts(label), object)
    classes = np.array(sample.labels(label), object)
    flags: Array = (texts[:, None] == classes).astype(float)
    return flags


def _complete_rows(sample: Sample, label: str, values: Array) -> tuple[Array, Array]:
    flags = _flags(sample, label)
    complete = (flags.sum(axis=1) > 0) & np.isfinite(values).all(axis=1)
    return flags[complete], values[complete]


def _correlations(left: Array, right: Array) -> Array:
    """Of each column on the left with each on the right. A constant has 0 with all."""
    if len(left) < 2:
        return np.zeros((left.shape[1], right.shape[1]))
    return np.asarray(_standardised(left).T @ _standardised(right) / len(left))


def _standardised(values: Array) -> Array:
    with np.errstate(over="ignore"):
        scores = ratio(values - values.mean(axis=0), values.std(axis=0))
    scores[~np.isfinite(scores)] = 0
    return scores
