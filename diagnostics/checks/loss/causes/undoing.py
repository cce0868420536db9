"""A cause is confirmed by undoing it: the labels must side with the scores that this leaves."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from diagnostics.checks.loss.evidence import Evidence
from diagnostics.maths.arrays import Array, dot, row_dots
from diagnostics.maths.inference import Mean
from diagnostics.maths.losses import cell_losses
from diagnostics.maths.scores import CLIPPED_LOSS
from diagnostics.runs.sample import sample_of

_CLEAR_ERRORS = 2.5  # chance passes it once in 160 times
# An overconfident model's labels lie well short of its own scores, so half the way is not asked.
_LEAST_WAY = 0.3
_RECOVERED = 0.9  # of the excess over the prior: a weak or overconfident model keeps a little


@dataclass(frozen=True, kw_only=True)
class Undone:
    """What a remedy does to a sample of the rows."""

    loss: float  # that it leaves, in nats and clipped
    pull: Mean  # of the labels on the probabilities, along the step that the remedy takes
    way: float  # 0 if the labels bear out the scores as they are, and 1 if as they become
    # These two are Brier scores, which a probability of exactly 0 does not upset.
    gain: Mean
    excess: float  # over the prior's, before the remedy
    is_sampled: bool

    @property
    def recovers(self) -> bool:
        """Whether the remedy helps, and leaves the model about as good as the prior, or better."""
        return self.gain.value > max(_RECOVERED * self.excess, 0)

    @property
    def is_borne_out(self) -> bool:
        """Whether the labels lie clearly, and far, in the direction of the remedy."""
        return self.way > _LEAST_WAY and self.pull.is_clearly_above(0, _CLEAR_ERRORS)

    def promise(self, evidence: Evidence) -> str:
        """The loss that the remedy leaves, as it stands in a sentence."""
        amount = evidence.amount(self.loss)
        return f"about {amount}" if self.is_sampled else amount


def undo(evidence: Evidence, remedy: Callable[[Array], Array]) -> Undone:
    """Try a remedy, which maps probabilities of shape (rows, classes) to better ones."""
    sample = sample_of(evidence.run)
    classes = np.arange(len(sample.classes))
    is_multilabel = sample.head.is_multilabel

    def by_row(rows: slice) -> Array:
        labels = sample.label_shares(rows, classes)
        p = sample.scores.class_probabilities(rows)
        mended = remedy(p)
        step = mended - p
        cells = cell_losses(mended, labels, "probabilities", is_multilabel, CLIPPED_LOSS)
        losses = cells.mean(axis=1) if is_multilabel else cells.sum(axis=1)
        gaps = labels - p
        return np.stack([losses, row_dots(gaps, step), row_dots(step, step), row_dots(gaps, gaps)])

    losses, pulls, squared_steps, squared_gaps = np.hstack(list(sample.scores.map(by_row)))
    pull = sample.mean_of(pulls)
    length = sample.mean_of(squared_steps).value
    shares = sample.label_mass / sample.census.weight
    return Undone(
        loss=sample.mean_of(losses).value,
        pull=pull,
        way=pull.value / length if length > 0 else 0.0,
        gain=sample.mean_of(2 * pulls - squared_steps),
        excess=sample.mean_of(squared_gaps).value - dot(shares, 1 - shares),
        is_sampled=len(sample) < evidence.run.census.rows,
    )
