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
from diagnostics.maths.descent import Derivatives, descend
from diagnostics.maths.losses import class_mass
from diagnostics.maths.scores import Scores

# A slope is one over the temperature. At these ends, the scores tell nothing or everything.
LEAST_SLOPE = 1e-5
MOST_SLOPE = 1e3
_LARGEST_BIAS = 25.0
_BIAS_PENALTY = 0.05  # in rows: it keeps the bias of a class with no rows finite
ROWS_PER_BIAS = 10  # with fewer rows a class, the biases would mostly fit noise
_LONGEST_BIAS_STEP = 2.0  # Newton's own is far too long for a class that is hardly ever predicted
_LEAST_CURVATURE = 1e-9
_PRECISION = 1e-3
ROUGH_PRECISION = 1e-2  # for fits whose parameters are not shown
_MOST_STEPS = 60
# A first fit on a few rows saves passes over all, where there are several times as many.
_WARM_UP_CELLS = 2**19
_LEAST_WARM_UP_ROWS = 1000
_WARM_UP_PAYS_FROM = 4
_WARM_UP_ROWS_PER_BIAS = 300  # fewer give a noisier start than no bias at all
_FIT_CELLS = BLOCK_CELLS // 2  # a fit holds two arrays of a block's size


class Fitted(NamedTuple):
    """The map softmax(slope * logits + bias), and its summed loss in nats."""

    slope: float
    bias: Array  # of shape (classes,)
    loss: float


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

    def derivatives(self, slope: float, bias: Array | None = None) -> Derivatives:
        """Of the summed loss, in one pass: by the slope and then, if there is one, by each bias."""
        return self.scores.total(lambda rows: self._of_block(rows, slope, bias), _FIT_CELLS)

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
            here = known or self.derivatives(slope, bias)
            known = None
            gradient = float(here.gradient[0])
            curvature = float(here.curvature[0])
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
        few = self._few_rows()
        if known is None and few and len(few.labels) >= _WARM_UP_ROWS_PER_BIAS * len(bias):
            slope, bias, _ = few.best_slope_and_bias(slope, bias, keep_slope=keep_slope)

        def derivatives_at(point: Array) -> Derivatives:
            return _penalised(self.derivatives(point[0], point[1:]), point[1:])

        widest = np.full(len(bias), _LARGEST_BIAS)
        low = np.append(slope if keep_slope else LEAST_SLOPE, -widest)
        high = np.append(slope if keep_slope else MOST_SLOPE, widest)
        start = np.append(slope, bias)
        here = derivatives_at(start) if known is None else _penalised(known, bias)
        best, loss = descend(
            derivatives_at, start, here, bounds=(low, high), is_small=self._is_small
        )
        return Fitted(float(best[0]), best[1:] - best[1:].mean(), loss)

    def _is_small(self, step: Array, point: Array) -> bool:
        return bool(max(abs(step[0]) / point[0], step[1:].std()) < self.precision)

    def _few_rows(self) -> Self | None:
        """Evenly spaced rows for a first fit, if that pays."""
        rows = len(self.labels)
        few = max(_WARM_UP_CELLS // self.scores.width, _LEAST_WARM_UP_ROWS)
        if rows <= _WARM_UP_PAYS_FROM * few:
            return None
        return replace(self.take(np.arange(0, rows, rows // few)), precision=ROUGH_PRECISION)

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

    def _of_block(self, rows: slice, slope: float, bias: Array | None) -> Derivatives:
        block = self._scaled(rows, slope, bias)
        weights = self.weights[rows]
        weighted = block.shares * block.logits
        mean = row_sums(weighted) / block.sums
        variance = row_dots(weighted, block.logits) / block.sums - mean * mean
        loss = dot(weights, block.losses)
        gradient = np.array([dot(weights, mean - block.own_logit)])
        curvature = np.array([dot(weights, variance)])
        if bias is None:
            return Derivatives(loss, gradient, curvature)

        p = block.shares
        p *= (1 / block.sums).astype(p.dtype)[:, None]
        predicted = column_sums(weights.astype(p.dtype), p)
        squares = column_sums(weights.astype(p.dtype), np.square(p, out=p))
        observed = class_mass(self.labels[rows], weights, len(bias))
        gradient = np.append(gradient, predicted - observed)
        return Derivatives(loss, gradient, np.append(curvature, predicted - squares))


def _penalised(plain: Derivatives, bias: Array) -> Derivatives:
    """With the penalty on the biases, and with curvatures that give safe steps."""
    centred = bias - bias.mean()
    by_bias = plain.gradient[1:] + 2 * _BIAS_PENALTY * centred
    # What one class gains, the others lose. So their steps add up, and each must be shorter.
    coupling = len(bias) / (len(bias) - 1)
    curvature = coupling * plain.curvature[1:].clip(0) + 2 * _BIAS_PENALTY
    curvature = np.maximum(curvature, abs(by_bias) / _LONGEST_BIAS_STEP)
    return Derivatives(
        loss=plain.loss + _BIAS_PENALTY * dot(centred, centred),
        gradient=np.append(plain.gradient[0], by_bias),
        curvature=np.append(max(plain.curvature[0], _LEAST_CURVATURE), curvature),
    )
