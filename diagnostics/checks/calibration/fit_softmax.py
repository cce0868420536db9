"""Fit a temperature, alone or with a bias for each class, to a multiclass run."""

from dataclasses import replace

import numpy as np

from diagnostics.maths.arrays import Array, dot, row_dots, row_sums
from diagnostics.maths.scores import BLOCK_CELLS, Scores, row_max
from diagnostics.runs.predictions import Predictions

SLOPES = (1e-5, 1e3)
_WARM_UP_CELLS = 2**19
_BIAS_PENALTY = 0.05  # in rows: it keeps the bias of a class with no rows finite


class SoftmaxFit:
    """Some rows of a run. `slope` is one over the temperature."""

    def __init__(self, scores: Scores, labels: Array, weights: Array) -> None:
        self.scores, self.labels, self.weights = scores, labels, weights

    @classmethod
    def of(cls, run: Predictions) -> "SoftmaxFit":
        return cls(run.scores, run.labels, run.weights / run.weights.mean())

    def rows(self, at: Array) -> "SoftmaxFit":
        kept = at if self.scores.kept is None else self.scores.kept[at]
        return SoftmaxFit(replace(self.scores, kept=kept), self.labels[at], self.weights[at])

    def _scaled(
        self, rows: slice, slope: float, bias: Array | None
    ) -> tuple[Array, Array, Array, Array, Array]:
        """Logits less their row's top, their exponentials and sums, the label's logit, the loss."""
        given, truth = self.scores.class_logits(rows), self.labels[rows]
        z = given - row_max(given)[:, None]
        shares = z * z.dtype.type(slope)
        if bias is not None:
            shares += (bias - bias.max()).astype(z.dtype)
        at = np.arange(0, z.size, z.shape[1]) + truth if truth.ndim == 1 else None
        own, scaled = (row_dots(v, truth) if at is None else v.reshape(-1)[at] for v in (z, shares))
        sums = row_sums(np.exp(shares, out=shares)).astype(np.float64)
        return z, shares, sums, own, np.log(sums) - scaled

    def losses(self, slope: float, bias: Array | None) -> Array:
        return np.concatenate(
            list(self.scores.map(lambda rows: self._scaled(rows, slope, bias)[-1]))
        )

    def _derivatives(self, slope: float) -> tuple[float, float]:
        def block(rows: slice) -> tuple[float, float]:
            z, shares, sums, own, _ = self._scaled(rows, slope, None)
            shares *= z
            mean = row_sums(shares) / sums
            variance = row_dots(shares, z) / sums - mean * mean
            return dot(self.weights[rows], mean - own), dot(self.weights[rows], variance)

        return self.scores.total(block, BLOCK_CELLS // 2)

    def temperature(self, start: float | None = None) -> float:
        """The best slope, by Newton steps kept inside a bracket: the loss is convex in it."""
        count = len(self.labels)
        if start is None and count > (some := max(_WARM_UP_CELLS // self.scores.width, 1000)) * 4:
            start = self.rows(np.arange(0, count, count // some)).temperature()
        slope, (low, high) = start or 1.0, SLOPES
        for _ in range(60):
            gradient, curvature = self._derivatives(slope)
            low, high = (slope, high) if gradient <= 0 else (low, slope)
            step = gradient / curvature if curvature > 0 else np.inf
            if abs(step) < 1e-3 * slope and gradient:  # the error after it is about its square
                return float(np.clip(slope - step, *SLOPES))
            if high / low < 1.001:
                break
            slope = (
                slope - step
                if low < slope - step < high and gradient
                else float(np.sqrt(low * high))
            )
        return slope

    def temperature_and_bias(self, slope: float, bias: Array) -> tuple[float, Array]:
        """By L-BFGS from this start, on parameters scaled to their standard errors."""
        from scipy.optimize import minimize

        mass = self._label_mass()
        scales = np.sqrt(np.append(max(self._derivatives(slope)[1], 1e-9), mass / 3 + 1))

        def objective(point: Array) -> tuple[float, Array]:
            slope, bias = (point / scales)[0], (point / scales)[1:]

            def block(rows: slice) -> tuple[float, float, Array]:
                z, shares, sums, own, losses = self._scaled(rows, slope, bias)
                w = self.weights[rows]
                predicted = np.einsum("i,ij->j", (w / sums).astype(z.dtype), shares).astype(
                    np.float64
                )
                return dot(w, losses), dot(w, row_dots(shares, z) / sums - own), predicted

            loss, by_slope, predicted = self.scores.total(block, BLOCK_CELLS // 2)
            gradient = np.append(by_slope, predicted - mass + 2 * _BIAS_PENALTY * bias)
            return loss + _BIAS_PENALTY * dot(bias, bias), gradient / scales

        bounds = [tuple(np.array(SLOPES) * scales[0])] + [(-25 * s, 25 * s) for s in scales[1:]]
        found = (
            minimize(
                objective,
                np.append(slope, bias) * scales,
                jac=True,
                method="L-BFGS-B",
                bounds=bounds,
                options={"gtol": 0.02, "ftol": 1e-7, "maxiter": 100},
            ).x
            / scales
        )
        return float(found[0]), found[1:] - found[1:].mean()

    def _label_mass(self) -> Array:
        if self.labels.ndim == 1:
            return np.bincount(self.labels, self.weights, self.scores.width)
        return np.asarray(np.einsum("i,ij->j", self.weights, self.labels))
