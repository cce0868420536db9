"""What one batch shows of a network's inputs and layers, as plain numbers of no framework.

Values come as (samples, units), or as (samples, positions, units) for images and sequences.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from diagnostics.maths.arrays import Array

_FLAT_TANH = 0.99  # beyond this output, its slope is under 2% of that at 0
_GELU_TAIL = -0.03  # a GELU or SiLU that stays between this and 0 is as good as off
_USUAL_SIZE_QUANTILE = 0.9  # ignores an outlier, and sees the ink of a mostly blank image


@dataclass(frozen=True, kw_only=True)
class Layer:
    """One layer's output. A figure that does not apply, or was not measured, is NaN."""

    name: str
    type: str
    spread: float  # the standard deviation of all its values
    signal: float  # the part of it that changes from sample to sample
    units: int
    rows: int  # the values seen of each unit
    gradient: float = math.nan  # the root mean square of the loss's gradient for its parameters
    saturated: float = math.nan  # the share of values on the flat ends of a tanh or a sigmoid
    dead: float = math.nan  # the share of a ReLU's units that fire for no row
    always_on: float = math.nan  # the share that fire for every row
    is_trained: bool = False  # as a pretrained backbone's are
    fed_by: str = ""  # for an activation that is a layer of its own: the last layer with weights

    @property
    def source(self) -> str:
        """The name of the layer whose weights set this one's values."""
        return self.fed_by or self.name

    @classmethod
    def of(cls, name: str, type: str, outputs: Array, activation: str = "") -> Self:
        """Measure a layer. `activation` names the function that `outputs` came out of, if any.

        >>> Layer.of("first", "Dense", np.array([[0.0, 1.0], [0.0, 3.0]]), "relu").dead
        0.5
        """
        values = _by_position(outputs)
        samples, positions, units = values.shape
        layer = cls(
            name=name,
            type=type,
            spread=_spread(values),
            signal=_signal(values),
            units=units,
            rows=samples * positions,
        )
        return layer.with_activation(activation, values)

    def with_activation(self, activation: str, outputs: Array) -> Self:
        """With the shares that the outputs of a "relu", a "gelu", a "tanh" or a "sigmoid" show."""
        values = _by_position(outputs)
        if activation == "tanh":
            return replace(self, saturated=float(np.mean(abs(values) > _FLAT_TANH)))
        if activation == "sigmoid":
            return self.with_activation("tanh", 2 * values - 1)
        if activation in ("relu", "gelu"):
            is_off = (values <= 0) & (values > _GELU_TAIL)
            dead = is_off.all(axis=(0, 1))
            always_on = (values > 0).all(axis=(0, 1))
            return replace(self, dead=float(dead.mean()), always_on=float(always_on.mean()))
        return self


@dataclass(frozen=True, kw_only=True)
class InputScale:
    """The features that enter the layer named `layer`. Each array has a number for each feature."""

    layer: str
    names: Sequence[str]  # empty if the features have none
    means: Array
    spreads: Array
    usual_sizes: Array  # nine values in ten are no farther from 0
    lowest: float
    highest: float
    signal: float  # as a layer's

    @classmethod
    def of(cls, layer: str, inputs: Array, names: Sequence[str] = ()) -> Self:
        """Measure the inputs. An image's features are its channels."""
        values = _by_position(inputs)
        rows = values.reshape(-1, values.shape[-1])
        with np.errstate(all="ignore"):
            return cls(
                layer=layer,
                names=tuple(names),
                means=rows.mean(axis=0),
                spreads=rows.std(axis=0),
                usual_sizes=np.quantile(abs(rows), _USUAL_SIZE_QUANTILE, axis=0, method="lower"),
                lowest=float(rows.min()),
                highest=float(rows.max()),
                signal=_signal(values),
            )


def _by_position(values: Array) -> Array:
    """As (samples, positions, units), in a type whose squares do not overflow."""
    return np.asarray(values, np.float64).reshape(len(values), -1, values.shape[-1])


def _spread(values: Array) -> float:
    """Infinite if any value is infinite or NaN."""
    if not np.isfinite(values).all():
        return math.inf
    with np.errstate(all="ignore"):
        return float(values.std())


def _signal(values: Array) -> float:
    if len(values) < 2:
        return math.nan
    with np.errstate(all="ignore"):
        return math.sqrt(values.var(axis=0).mean())
