"""Fit a temperature, alone or with a bias for each class, to the scores of one softmax."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from diagnostics.maths.arrays import (
    Array,
    column_sums,
    dot,
    long_side_first,
    row_dots,
    row_max,
    row_sums,
)
from diagnostics.maths.descent import Surroundings, descend
from diagnostics.maths.losses import class_mass
from diagnostics.maths.scores import Scores

# A slope is one over the temperature. At these ends, the scores tell nothing or everything.
LEAST_SLOPE = 1e-5
MOST_SLOPE = 1e3
_BIAS_PENALTY = 0.05  # in rows: it keeps the bias of a class with no rows finite
ROWS_PER_BIAS = 10  # with fewer rows a class, the biases would mostly fit noise
_LONGEST_BIAS_STEP = 2.0  # Newton's own is far too long for a class that is hardly ever predicted
_WIDEST_SAFE_BIASES = 30.0  # beyond it, a row's shares or their squares may underflow in float32
_LEAST_CURVATURE = 1e-9
_PRECISION = 1e-3
ROUGH_PRECISION = 1e-2  # for a first fit, or where so many rows make the last step all but exact
_MOST_STEPS = 60
# A first fit on a few rows saves passes over all, where there are several times as many.
_WARM_UP_CELLS = 2**19
_LEAST_WARM_UP_ROWS = 1000
_WARM_UP_PAYS_FROM = 4
_WARM_UP_ROWS_PER_BIAS = 300  # fewer give a noisier start than no bias at all


class Fitted(NamedTuple):
    """The map softmax(slope * logits + bias), and its summed loss in nats."""

    slope: float
    bias: Array  # of shape (classes,)
    loss: float


class Derivatives(NamedTuple):
    """A summed loss, with its first and second derivatives. Those of two sets of rows merge."""

    loss: float
    by_slope: float
    curvature: float
    of_biases: Array | None  # of shape (4, classes), as `_surroundings` names them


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
    # A fit ends with a step this small: in a typical bias, and in the slope as a share of it.
    precision: float = _PRECISION

    def take(self, ascending: Array) -> Self:
        """The same on the rows at these indices."""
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

    def derivatives(
        self, slope: float, bias: Array | None, *, by_biases: bool = True
    ) -> Derivatives:
        """Of the summed loss, in one pass. Those by the biases take half as long again."""
        return self.scores.total(lambda rows: self._of_block(rows, slope, bias, by_biases))

    def best_slope(
        self,
        start: float | None = None,
        bias: Array | None = None,
        known: Derivatives | None = None,
    ) -> float:
        """One over the best temperature, by Newton steps in a bracket: the loss is convex in it.

        `known` are the derivatives at the start, which spare the first pass.
        """
        if start is None:
            few = self._few_rows()
            start = 1.0 if few is None else few.best_slope()
        slope = start
        low = LEAST_SLOPE
        high = MOST_SLOPE
        for _ in range(_MOST_STEPS):
            here = known or self.derivatives(slope, bias, by_biases=False)
            known = None
            gradient = here.by_slope
            curvature = here.curvature
            if gradient <= 0:
                low = slope
            else:
                high = slope
            can_step = curvature > 0 and gradient != 0
            target = slope - gradient / curvature if can_step else np.inf
            if abs(target - slope) < self.precision * slope:
                return float(np.clip(target, LEAST_SLOPE, MOST_SLOPE))
            if high / low < 1 + self.precision:
                break
            is_inside = target > low and target < high
            slope = target if is_inside else float(np.sqrt(low * high))
        return slope

    def best_slope_alone(self) -> Fitted:
        """The best map without biases."""
        slope = self.best_slope()
        return Fitted(slope, np.zeros(self.scores.width), dot(self.weights, self.losses(slope)))

    def best_slope_and_bias(
        self,
        slope: float,
        bias: Array,
        known: Derivatives | None = None,
        *,
        keep_slope: bool = False,
    ) -> Fitted:
        """The best map, from this start. `known` are the derivatives there, as above."""
        few = None if known or bias.any() else self._few_rows()
        if few and len(few.labels) >= _WARM_UP_ROWS_PER_BIAS * len(bias):
            slope, bias, _ = few.best_slope_and_bias(slope, bias, keep_slope=keep_slope)

        def look_at(point: Array) -> Surroundings:
            return _surroundings(self.derivatives(point[0], point[1:]), point[1:])

        best, loss = descend(
            look_at,
            np.append(slope, bias),
            _surroundings(known or self.derivatives(slope, bias), bias),
            slopes=(slope, slope) if keep_slope else (LEAST_SLOPE, MOST_SLOPE),
            precision=self.precision,
        )
        return Fitted(float(best[0]), best[1:] - best[1:].mean(), loss)

    def _few_rows(self) -> Self | None:
        """Evenly spaced rows for a first fit, if that pays."""
        rows = len(self.labels)
        few = max(_WARM_UP_CELLS // self.scores.width, _LEAST_WARM_UP_ROWS)
        if rows <= _WARM_UP_PAYS_FROM * few:
            return None
        return replace(self.take(np.arange(0, rows, rows // few)), precision=ROUGH_PRECISION)

    def _scaled(self, rows: slice, slope: float, bias: Array | None) -> _Block:
        given = long_side_first(floored_logits(self.scores, rows, self.floor))
        logits = given - row_max(given)[:, None]
        shares = logits * logits.dtype.type(slope)
        if bias is not None and bias.any():
            shares += (bias - bias.max()).astype(logits.dtype)
            if np.ptp(bias) > _WIDEST_SAFE_BIASES:
                shares -= row_max(shares)[:, None]

        truth = self.labels[rows]
        if truth.ndim == 1:
            at_label = (np.arange(len(truth)), truth)
            own_logit = logits[at_label]
            own_scaled = shares[at_label]
        else:
            own_logit = row_dots(logits, truth)
            own_scaled = row_dots(shares, truth)

        np.exp(shares, out=shares)
        sums = row_sums(shares).astype(np.float64)
        return _Block(logits, shares, sums, own_logit, np.log(sums) - own_scaled)

    def _of_block(
        self, rows: slice, slope: float, bias: Array | None, by_biases: bool
    ) -> Derivatives:
        block = self._scaled(rows, slope, bias)
        weights = self.weights[rows]
        weighted = block.shares * block.logits
        mean = row_sums(weighted) / block.sums
        variance = row_dots(weighted, block.logits) / block.sums - mean * mean
        by_slope = Derivatives(
            loss=dot(weights, block.losses),
            by_slope=dot(weights, mean - block.own_logit),
            curvature=dot(weights, variance),
            of_biases=None,
        )
        if not by_biases:
            return by_slope

        def summed(factors: Array, cells: Array) -> Array:
            return column_sums(factors.astype(cells.dtype), cells).astype(np.float64)

        per_share = weights / block.sums
        predicted = summed(per_share, block.shares)
        observed = class_mass(self.labels[rows], weights, self.scores.width)
        with_slope = summed(per_share, weighted) - summed(per_share * mean, block.shares)
        squares = summed(per_share / block.sums, np.square(block.shares, out=weighted))
        return by_slope._replace(of_biases=np.stack([predicted, observed, squares, with_slope]))


def _surroundings(summed: Derivatives, bias: Array) -> Surroundings:
    """With the penalty on the biases, and with curvatures that give safe steps."""
    assert summed.of_biases is not None
    predicted, observed, squares, with_slope = summed.of_biases
    centred = bias - bias.mean()
    by_bias = predicted - observed + 2 * _BIAS_PENALTY * centred

    # What one class gains, the others lose. So their steps add up, and each must be shorter.
    of_bias = (predicted - squares).clip(0) * len(bias) / (len(bias) - 1) + 2 * _BIAS_PENALTY
    of_bias = np.maximum(of_bias, abs(by_bias) / _LONGEST_BIAS_STEP)
    making_up = -with_slope / (predicted + 2 * _BIAS_PENALTY)
    along_valley = max(summed.curvature + dot(making_up, with_slope), _LEAST_CURVATURE)
    return Surroundings(
        loss=summed.loss + _BIAS_PENALTY * dot(centred, centred),
        gradient=np.append(summed.by_slope, by_bias),
        valley=np.append(1, making_up),
        curvature=np.append(along_valley, of_bias),
    )
