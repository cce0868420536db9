"""Fit a temperature, alone or with a bias for each class, to the scores of one softmax."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from diagnostics.maths.arrays import (
    Array,
    column_sums,
    dot,
    flat_positions,
    row_dots,
    row_max,
    row_sums,
)
from diagnostics.maths.blocks import BLOCK_CELLS
from diagnostics.maths.losses import class_mass
from diagnostics.maths.scores import Scores

# A slope is one over the temperature. At these ends, the scores tell nothing or everything.
LEAST_SLOPE = 1e-5
MOST_SLOPE = 1e3
_LARGEST_BIAS = 25.0
_BIAS_PENALTY = 0.05  # in rows: it keeps the bias of a class with no rows finite
_PRECISION = 1e-3  # of the slope; the error after a Newton step this small is about its square
_MOST_STEPS = 60
# A first fit on a few rows saves passes over all, where there are several times as many.
_WARM_UP_CELLS = 2**19
_LEAST_WARM_UP_ROWS = 1000
_WARM_UP_PAYS_FROM = 4
_FIT_CELLS = BLOCK_CELLS // 2  # a fit holds two arrays of a block's size


class SlopeAndBias(NamedTuple):
    """The map softmax(slope * logits + bias), with a bias of shape (classes,)."""

    slope: float
    bias: Array


def floored_logits(scores: Scores, rows: slice, floor: float) -> Array:
    """A logit for each class, of its probability plus the floor."""
    if not floor:
        return scores.class_logits(rows)
    return np.asarray(np.log(scores.class_probabilities(rows) + floor))


class _Block(NamedTuple):
    logits: Array  # less their row's greatest
    shares: Array  # the exponentials of the scaled logits
    sums: Array  # of each row's shares
    own_logit: Array
    losses: Array


@dataclass(frozen=True, eq=False)
class SoftmaxFit:
    """Scores to fit to, with their labels (indices or shares) and weights of about 1 a row."""

    scores: Scores
    labels: Array
    weights: Array
    floor: float = 0.0  # added to every probability

    def take(self, ascending: Array) -> Self:
        """The same on the rows at these positions."""
        return replace(
            self,
            scores=self.scores.take(ascending),
            labels=self.labels[ascending],
            weights=self.weights[ascending],
        )

    def losses(self, slope: float, bias: Array | None = None) -> Array:
        """Each row's loss in nats under softmax(slope * logits + bias)."""
        blocks = self.scores.map(lambda rows: self._scaled(rows, slope, bias).losses)
        return np.concatenate(list(blocks))

    def best_slope(self, start: float | None = None, bias: Array | None = None) -> float:
        """One over the best temperature, by Newton steps in a bracket: the loss is convex in it."""
        slope = start or self._rough_slope()
        low = LEAST_SLOPE
        high = MOST_SLOPE
        for _ in range(_MOST_STEPS):
            gradient, curvature = self._derivatives(slope, bias)
            if gradient <= 0:
                low = slope
            else:
                high = slope
            can_step = curvature > 0 and gradient != 0
            target = slope - gradient / curvature if can_step else np.inf
            if abs(target - slope) < _PRECISION * slope:
                return float(np.clip(target, LEAST_SLOPE, MOST_SLOPE))
            if high / low < 1 + _PRECISION:
                break
            is_inside = target > low and target < high
            slope = target if is_inside else float(np.sqrt(low * high))
        return slope

    def best_slope_and_bias(self, start: SlopeAndBias) -> SlopeAndBias:
        """By L-BFGS, on parameters that are scaled to their standard errors."""
        from scipy.optimize import minimize

        mass = self._label_mass()
        _, curvature = self._derivatives(start.slope, None)
        scales = np.sqrt(np.append(max(curvature, 1e-9), mass / 3 + 1))

        def objective(scaled: Array) -> tuple[float, Array]:
            point = scaled / scales
            loss, gradient = self._loss_and_gradient(point[0], point[1:], mass)
            return loss, gradient / scales

        bounds = [(LEAST_SLOPE * scales[0], MOST_SLOPE * scales[0])]
        bounds += [(-_LARGEST_BIAS * scale, _LARGEST_BIAS * scale) for scale in scales[1:]]
        found = minimize(
            objective,
            np.append(start.slope, start.bias) * scales,
            jac=True,
            method="L-BFGS-B",
            bounds=bounds,
            options={"gtol": 0.02, "ftol": 1e-7, "maxiter": 100},
        )
        best = found.x / scales
        return SlopeAndBias(float(best[0]), best[1:] - best[1:].mean())

    def _rough_slope(self) -> float:
        rows = len(self.labels)
        few = max(_WARM_UP_CELLS // self.scores.width, _LEAST_WARM_UP_ROWS)
        if rows <= _WARM_UP_PAYS_FROM * few:
            return 1.0
        return self.take(np.arange(0, rows, rows // few)).best_slope()

    def _scaled(self, rows: slice, slope: float, bias: Array | None) -> _Block:
        given = floored_logits(self.scores, rows, self.floor)
        logits = given - row_max(given)[:, None]
        shares = logits * logits.dtype.type(slope)
        if bias is not None:
            shares += (bias - bias.max()).astype(logits.dtype)

        truth = self.labels[rows]
        if truth.ndim == 1:
            at_label = flat_positions(logits, truth)
            own_logit = logits.take(at_label)
            own_scaled = shares.take(at_label)
        else:
            own_logit = row_dots(logits, truth)
            own_scaled = row_dots(shares, truth)

        np.exp(shares, out=shares)
        sums = row_sums(shares).astype(np.float64)
        return _Block(logits, shares, sums, own_logit, np.log(sums) - own_scaled)

    def _derivatives(self, slope: float, bias: Array | None) -> tuple[float, float]:
        """The first and second derivative of the summed loss by the slope."""

        def of_block(rows: slice) -> tuple[float, float]:
            block = self._scaled(rows, slope, bias)
            weighted = np.multiply(block.shares, block.logits, out=block.shares)
            mean = row_sums(weighted) / block.sums
            variance = row_dots(weighted, block.logits) / block.sums - mean * mean
            weights = self.weights[rows]
            return dot(weights, mean - block.own_logit), dot(weights, variance)

        return self.scores.total(of_block, _FIT_CELLS)

    def _loss_and_gradient(self, slope: float, bias: Array, mass: Array) -> tuple[float, Array]:
        def of_block(rows: slice) -> tuple[float, float, Array]:
            block = self._scaled(rows, slope, bias)
            weights = self.weights[rows]
            mean = row_dots(block.shares, block.logits) / block.sums
            per_share = (weights / block.sums).astype(block.shares.dtype)
            predicted = column_sums(per_share, block.shares).astype(np.float64)
            return dot(weights, block.losses), dot(weights, mean - block.own_logit), predicted

        loss, by_slope, predicted = self.scores.total(of_block, _FIT_CELLS)
        by_bias = predicted - mass + 2 * _BIAS_PENALTY * bias
        return loss + _BIAS_PENALTY * dot(bias, bias), np.append(by_slope, by_bias)

    def _label_mass(self) -> Array:
        return class_mass(self.labels, self.weights, self.scores.width)
