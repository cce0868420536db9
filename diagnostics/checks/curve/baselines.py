"""What the classes say of a loss: ln K, the prior, and the highest healthy start. All in nats."""

import math
from dataclasses import dataclass
from numbers import Integral

import numpy as np

from diagnostics.checks.init import Counts, expected_init_loss
from diagnostics.errors import InputError, Option
from diagnostics.maths.arrays import Array
from diagnostics.runs.curve import Curve

_SMALL_BATCH = 8  # a log seldom gives its batch size, so a first loss may be this noisy
_LARGEST_SCALE = 2.5  # nats
_BALANCED = 0.99  # a prior above this share of ln K cannot be told from ln K on a curve


@dataclass(frozen=True, eq=False)
class Baselines:
    """The losses of a model that ignores its input. `shares` and `prior` need class counts."""

    n_classes: int
    shares: Array | None
    prior: float | None
    highest_start: float

    @property
    def uniform(self) -> float:
        """ln K."""
        return math.log(self.n_classes)

    @property
    def scale(self) -> float:
        """What "near" is a share of: ln K, but no more than for a dozen classes."""
        return min(self.uniform, _LARGEST_SCALE)

    @property
    def guess(self) -> float:
        """The loss of the best guess that is known."""
        return self.prior or self.uniform

    @property
    def is_imbalanced(self) -> bool:
        """Whether the prior is known to lie clearly below ln K."""
        return self.guess < _BALANCED * self.uniform


def baselines_of(curve: Curve, n_classes: int | None, counts: Counts | None) -> Baselines | None:
    """From the arguments, or else from what the curve knows. None if neither has the classes."""
    if curve.other_loss:
        return None
    if n_classes is None and counts is None:
        n_classes = curve.n_classes
    if n_classes is not None:
        n_classes = _checked(n_classes)
    own_counts = curve.class_counts
    if counts is None and own_counts is not None and n_classes in (None, len(own_counts)):
        counts = own_counts
    if n_classes is None and counts is None:
        return None

    expected = expected_init_loss(n_classes, class_counts=counts, batch_size=_SMALL_BATCH)
    shares = expected.setup.shares
    if shares is not None and np.count_nonzero(shares) == 1:
        raise InputError("Only one of the ", Option("class_counts"), " is above 0. Check them.")
    return Baselines(
        n_classes=expected.setup.n_classes,
        shares=shares,
        prior=None if shares is None else expected.prior_loss,
        highest_start=expected.band.high,
    )


def _checked(n_classes: object) -> int:
    """The number of classes, where one output stands for two."""
    if not isinstance(n_classes, Integral) or int(n_classes) < 1:
        raise InputError(
            "The number of classes (",
            Option("n_classes"),
            f") must be a whole number above 0, not {n_classes!r}.",
        )
    return max(int(n_classes), 2)
