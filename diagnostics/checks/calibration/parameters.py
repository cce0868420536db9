"""What each way to recalibrate has fitted, as results show it."""

from dataclasses import dataclass

from diagnostics.maths.arrays import Array


@dataclass(frozen=True, eq=False)
class Temperature:
    """The logits are divided by `temperature`."""

    temperature: float


@dataclass(frozen=True, eq=False)
class TemperatureAndBias:
    """The logits become `logits / temperature + bias`, with a bias of shape (classes,)."""

    temperature: float
    bias: Array


@dataclass(frozen=True, eq=False)
class Platt:
    """Each sigmoid's logit becomes `slope * logit + intercept`. Both have shape (sigmoids,)."""

    slope: Array
    intercept: Array


@dataclass(frozen=True, eq=False)
class FlooredTemperature(Temperature):
    """The logits are those of the probabilities plus `floor`."""

    floor: float


@dataclass(frozen=True, eq=False)
class FlooredTemperatureAndBias(TemperatureAndBias):
    """The logits are those of the probabilities plus `floor`."""

    floor: float


@dataclass(frozen=True, eq=False)
class FlooredPlatt(Platt):
    """Each logit is `log(p + floor) - log(1 - p + floor)`."""

    floor: float


@dataclass(frozen=True, eq=False)
class Curve:
    """Ascending logits, and the probabilities that they map to. Straight lines join them."""

    logits: Array
    probabilities: Array


@dataclass(frozen=True, eq=False)
class Isotonic:
    """Each sigmoid has a curve that never falls."""

    curves: tuple[Curve, ...]


Parameters = Temperature | TemperatureAndBias | Platt | Isotonic
