"""The loss at init from one number: what to expect, and whether a loss that was seen is healthy."""

import math
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar

import pandas as pd

from diagnostics.checks.findings import Finding, FindingKind
from diagnostics.checks.init.batch_band import OUTSIDE_BAND
from diagnostics.checks.init.expectation import (
    Band,
    expected_loss,
    healthy_band,
    lucky_band,
    spread_for,
)
from diagnostics.checks.init.loss_setup import (
    Activation,
    Counts,
    Reduction,
    Setup,
    is_within,
    sigmoid_outputs,
    softmax_outputs,
)
from diagnostics.checks.init.misfit import TypedLoss
from diagnostics.checks.init.prior_bias import bias_to_set, prior_bias
from diagnostics.checks.init.typed_loss import PRIOR_BIAS, typed_loss_findings
from diagnostics.checks.result import Result
from diagnostics.errors import InputError, Option
from diagnostics.maths.arrays import as_floats
from diagnostics.maths.information import Unit, per_nat
from diagnostics.text import number, span

MOST_LOGIT_STD = 1000  # far beyond any usable start


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Expectation(Result):
    """The first loss of a healthy network, in `unit`. As a float, it is `expected_loss`."""

    KEYS: ClassVar[tuple[str, ...]] = (
        "expected_loss",
        "band",
        "prior_loss",
        "prior_bias",
        "loss",
        "logit_std",
    )

    setup: Setup
    expected_loss: float
    band: Band  # holds 99% of first batches
    prior_loss: float  # with the output bias set to the log of the class frequencies
    loss: float | None  # the one that was seen, if given
    logit_std: float | None  # if given
    run_name: str = ""  # if the loss that was seen is a run's mean

    @property
    def source(self) -> str:
        """The name of that run."""
        return self.run_name

    @property
    def prior_bias(self) -> list[float] | None:
        """The bias of each output that gives `prior_loss`, if there were class counts."""
        bias = prior_bias(self.setup)
        return None if bias is None else list(bias.tolist())

    def __float__(self) -> float:
        return self.expected_loss

    def spread_for(self, loss: float) -> float:
        """The logit spread at which this loss, in `unit`, is expected."""
        return spread_for(self.setup, loss / per_nat(self.unit))

    def by_spread(self, spreads: Iterable[float]) -> pd.DataFrame:
        """A row for each logit `spread`: the expected `loss`, and its band's `low` and `high`."""
        scale = per_nat(self.unit)
        rows = []
        for spread in spreads:
            loss = expected_loss(self.setup, spread) * scale
            band = healthy_band(self.setup, spread).scaled(scale)
            rows.append({"spread": spread, "loss": loss, "low": band.low, "high": band.high})
        return pd.DataFrame(rows)


def expected_init_loss(
    n_classes: int | None = None,
    *,
    class_counts: Counts | None = None,
    class_weights: Sequence[float] | None = None,
    logit_std: float | None = None,
    loss: float | None = None,
    unit: Unit = "nats",
    activation: Activation = "softmax",
    batch_size: int | None = None,
    reduction: Reduction = "mean",
    label_smoothing: float = 0.0,
    positive_weight: float = 1.0,
    focal_gamma: float = 0.0,
) -> Expectation:
    """The first loss of a healthy network, with likely causes if the observed `loss` is off.

    `n_classes` is the number of classes, or of sigmoid outputs. A softmax needs either it or
    `class_counts`.

    Keywords:
        class_counts: the rows of each class; with sigmoids, (negatives, positives), or such a
            pair for each output. The default is balanced classes.
        class_weights: what the loss of each class is multiplied by, under a softmax.
        logit_std: the standard deviation of the logits. Without it, the expected loss is that of
            zero logits, and the band covers all usual initialisations.
        loss: the first loss that you saw, in `unit`.
        unit: "nats" or "bits", for `loss` and for every loss in the result.
        activation: "softmax", or "sigmoid" for binary cross entropy on each output.
        batch_size: the rows that the loss is taken over. Without it, the band is that of 32.
        reduction: "mean" divides by the rows' class weights, "plain-mean" by their number, and
            "sum" by nothing. A sum needs `batch_size`.
        label_smoothing: the share of each label that is spread evenly over the classes.
        positive_weight: what the loss of a positive is multiplied by, under a sigmoid. It needs
            `class_counts`.
        focal_gamma: the exponent of a focal loss. 0 gives plain cross entropy.

    >>> round(expected_init_loss(n_classes=1000).expected_loss, 4)
    6.9078
    """
    if logit_std is not None and not is_within(logit_std, 0, MOST_LOGIT_STD):
        raise InputError(f"The logit spread must be from 0 to {MOST_LOGIT_STD:,}.")
    if activation == "sigmoid":
        outputs = sigmoid_outputs(n_classes, class_counts)
    else:
        outputs = softmax_outputs(n_classes, class_counts)
    weights = None
    if class_weights is not None:
        weights = as_floats(class_weights, "class weights").ravel()
    setup = Setup(
        n_classes=outputs.n_classes,
        shares=outputs.shares,
        activation=activation,
        batch_size=batch_size,
        reduction=reduction,
        label_smoothing=label_smoothing,
        class_weights=weights,
        positive_weight=positive_weight,
        focal_gamma=focal_gamma,
    )
    return expectation_of(setup, logit_std, _one_loss(loss), unit)


def _one_loss(loss: object) -> float | None:
    """A training loop has it as a tensor."""
    if loss is None:
        return None
    values = as_floats(loss, "first loss")
    if values.size != 1:
        raise InputError("Give one number for ", Option("loss"), f", not {values.size:,}.")
    return float(values.flat[0])


def expectation_of(
    setup: Setup,
    logit_std: float | None,
    loss: float | None,
    unit: Unit,
    ruled_out: Container[FindingKind] = (),
) -> Expectation:
    """As `expected_init_loss`, for a settled task. No cause that is `ruled_out` is offered."""
    scale = per_nat(unit)
    expected = expected_loss(setup, logit_std or 0.0)
    band = healthy_band(setup, logit_std)
    findings: tuple[Finding, ...] = ()
    if loss is None:
        headline = f"Expect a first loss near {number(expected * scale)} {unit}."
    else:
        lucky = lucky_band(setup) if logit_std is None else band
        typed = TypedLoss(
            loss=loss / scale, setup=setup, expected=expected, band=band, lucky_band=lucky
        )
        findings = typed_loss_findings(typed, unit, ruled_out)
        headline = _headline(loss, findings, band.scaled(scale), unit)
    if not findings and (note := bias_to_set(setup, unit)):
        findings = (note,)
    return Expectation(
        headline=headline,
        findings=findings,
        unit=unit,
        setup=setup,
        expected_loss=expected * scale,
        band=band.scaled(scale),
        prior_loss=setup.prior_loss * scale,
        loss=loss,
        logit_std=logit_std,
    )


def _headline(loss: float, findings: Sequence[Finding], band: Band, unit: Unit) -> str:
    healthy = span(band)
    seen = f"{loss:g} {unit}"
    if not findings:
        return f"{seen} is a healthy first loss: within {healthy}."
    if findings[0].kind is PRIOR_BIAS:
        return f"Cannot tell: {seen} is below the usual {healthy}, as it is with a prior bias."
    if findings[0].kind is OUTSIDE_BAND:
        return f"Cannot tell: {seen} is outside the usual {healthy}, but that may be luck."
    if not math.isfinite(loss):
        return "The first loss is not a finite number."
    side = "low" if loss < band.low else "high"
    return f"{seen} is too {side} for a first loss: healthy is {healthy}."
