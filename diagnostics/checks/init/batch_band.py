"""The healthy band of the batch at hand, and what to say of a loss outside it with no fault."""

from collections.abc import Sequence

import numpy as np

from diagnostics.checks.findings import Finding, FindingKind
from diagnostics.checks.init.expectation import Band, healthy_band
from diagnostics.checks.init.loss_setup import Setup
from diagnostics.checks.init.statistics import SoftmaxStatistics, mean_split
from diagnostics.maths.information import Unit
from diagnostics.text import span

OUTSIDE_BAND = FindingKind(
    "outside-band", "note", "The loss is outside the healthy range", cannot_tell=True
)
# Random weights see the labels through the inputs, so luck may take a start below the prior's loss
# however many rows there are. It seldom gains this many nats, or this share of a small loss.
_LUCKY_GAIN = 0.1
_LUCKY_SHARE = 0.2


def prior_loss(softmaxes: Sequence[SoftmaxStatistics]) -> float | None:
    """The loss of the class frequencies in nats, or None if the batch does not show them."""
    prior = mean_split(softmaxes).prior
    shown = [softmax.shows_prior for softmax in softmaxes]
    is_mostly_shown = 2 * sum(shown) > len(shown)
    return prior if is_mostly_shown and prior > 0 else None


def band_of(softmaxes: Sequence[SoftmaxStatistics]) -> Band:
    """In nats, from a lucky start with a sound bias to a start at the largest usual spread."""
    rows = max(round(float(np.mean([softmax.rows for softmax in softmaxes]))), 1)
    first = softmaxes[0]
    if len(softmaxes) == 1:
        setup = Setup(n_classes=first.classes, shares=first.shares, batch_size=rows)
    else:
        rates = np.array([softmax.shares[1] for softmax in softmaxes])
        setup = Setup(n_classes=len(rates), shares=rates, activation="sigmoid", batch_size=rows)
    usual = healthy_band(setup)
    best_guess = prior_loss(softmaxes) or float(np.log(first.classes))
    lucky = best_guess - min(_LUCKY_GAIN, _LUCKY_SHARE * best_guess)
    return Band(min(usual.low, lucky), usual.high)


def outside_band(loss: float, band: Band, unit: Unit, *, has_prior: bool) -> Finding:
    """For a loss that is off though no rule found a fault. `loss` and `band` are in `unit`."""
    healthy = f"Healthy starts run from {span(band)} {unit}."
    if loss > band.high:
        return OUTSIDE_BAND.found(
            f"{healthy} This one is higher, which may be bad luck or logits that are a little "
            "large.",
            "Check a larger batch, and initialise again with other seeds.",
        )
    if has_prior:
        return OUTSIDE_BAND.found(
            f"{healthy} This one is lower, which may be luck, a little training or a leak.",
            "Initialise again with other seeds: luck goes both ways, a leak does not.",
        )
    return OUTSIDE_BAND.found(
        f"{healthy} This one is lower, as it would be with a bias set from the class frequencies, "
        "but this batch is too small to show them.",
        "If you set such a bias, the start is sound. If not, look for a loaded checkpoint or a "
        "leak.",
    )
