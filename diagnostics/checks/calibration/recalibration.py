"""Try each way to recalibrate a run, score it out of fold, and recommend one or none."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa

from diagnostics.checks.calibration.calibrators import Calibrator
from diagnostics.checks.calibration.fit_sigmoids import SigmoidFit, outcomes
from diagnostics.checks.rows import class_names, with_users_columns
from diagnostics.errors import InputError
from diagnostics.maths.arrays import Array
from diagnostics.maths.inference import Mean
from diagnostics.maths.losses import row_losses
from diagnostics.maths.scores import Scores
from diagnostics.maths.temperature import LEAST_SLOPE, MOST_SLOPE, SlopeAndBias, SoftmaxFit
from diagnostics.progress import report
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.scoring import GivenRows
from diagnostics.text import listing, quoted

METHODS = {
    "temperature": "Temperature",
    "temperature_bias": "Temperature with a bias per class",
    "platt": "Platt scaling",
    "isotonic": "Isotonic regression",
}
FOLDS = 5
NEEDS = f"Recalibration needs at least {2 * FOLDS} rows, and labels of more than one class."
_CLEAR = 2.0  # standard errors
_WORTHWHILE = 0.005  # of the loss


@dataclass(frozen=True)
class Trial:
    """Losses in nats, out of fold. `calibrator` is fitted on all rows."""

    calibrator: Calibrator
    loss: float
    gain: Mean
    held_out: tuple[Calibrator, ...]


@dataclass(frozen=True)
class Recalibration:
    before: float  # with infinite losses clipped
    trials: dict[str, Trial]
    recommended: str | None

    def trial(self, method: str | None) -> Trial:
        """That method's or, by default, the recommended one, or else the mildest."""
        if not self.trials:
            raise InputError(NEEDS)
        if method is not None and method not in self.trials:
            raise InputError(f"{quoted(method)} does not apply here. Use {listing(self.trials)}.")
        return self.trials[method or self.recommended or "temperature"]


def _fold_of_rows(run: Predictions) -> Array:
    return run.remember(
        "folds",
        None,
        lambda: np.random.default_rng(0).permuted(
            np.resize(np.arange(FOLDS, dtype=np.int8), len(run))
        ),
    )


def _sigmoid_fit(run: Predictions) -> SigmoidFit:
    return SigmoidFit(
        run.head,
        FOLDS,
        run.remember("sigmoids", None, lambda: SigmoidFit.pool(run, _fold_of_rows(run), FOLDS)),
    )


def best_slope(run: Predictions) -> float:
    def fit() -> float:
        if run.head.task == "multiclass":
            return SoftmaxFit(run.scores, run.labels, run.weights / run.weights.mean()).best_slope()
        return float(_sigmoid_fit(run).calibrator("temperature").slope[0])

    return run.remember("slope", None, fit)


def temperature(run: Predictions) -> float | None:
    """None where no temperature is best: no row is wrong, or the scores tell nothing."""
    slope = best_slope(run)
    flawless = run.labels.dtype.kind != "f" and (run.hits[run.weights > 0] == 1).all()
    return None if flawless or not LEAST_SLOPE * 1.01 < slope < MOST_SLOPE / 1.01 else 1 / slope


def temperature_losses(run: Predictions) -> Array:
    """Each row's loss at the best temperature."""
    calibrator = Calibrator("temperature", run.head, np.array([best_slope(run)]), np.zeros(1))
    return _losses(run, np.arange(len(run)), calibrator)


def can_recalibrate(run: Predictions) -> bool:
    varied = np.count_nonzero(run.label_mass) > (run.head.task != "multilabel")
    return bool(varied and np.count_nonzero(run.weights) >= 2 * FOLDS)


def recalibrate(run: Predictions) -> Recalibration:
    before = run.bounded_losses()
    mean_before = Mean.of(before, run.weights).value
    fold, trials, losses = _fold_of_rows(run), {}, {}
    fitters = _fitters(run) if can_recalibrate(run) else {}
    for done, (method, fit) in enumerate(fitters.items()):
        report(f"Trying {METHODS[method].lower()}", done / len(fitters))
        whole = fit(-1, None)
        held_out = tuple(fit(index, whole) for index in range(FOLDS))
        after = losses[method] = np.empty(len(run))
        for index, calibrator in enumerate(held_out):
            at = np.flatnonzero(fold == index)
            after[at] = _losses(run, at, calibrator)
        gain = Mean.of(before - after, run.weights)
        trials[method] = Trial(whole, mean_before - gain.value, gain, held_out)
    helpful = [
        m
        for m, t in trials.items()
        if t.gain.value > max(_CLEAR * t.gain.error, _WORTHWHILE * mean_before)
    ]
    if trials and not helpful and np.isinf(run.losses[run.weights > 0]).any():
        helpful = [min(trials, key=lambda method: trials[method].loss)]  # any finite loss is a gain
    best = min(helpful, key=lambda method: trials[method].loss, default="")

    def nearly_best(method: str) -> bool:
        lag = Mean.of(losses[method] - losses[best], run.weights)
        return lag.value <= max(_CLEAR * lag.error, _WORTHWHILE * mean_before)

    return Recalibration(mean_before, trials, next(filter(nearly_best, helpful), None))


def _fitters(run: Predictions) -> dict[str, Callable[[int, Calibrator | None], Calibrator]]:
    """Simplest first. Each fits without one fold, starting from the fit on all rows."""
    if run.head.task != "multiclass":
        fit = _sigmoid_fit(run)
        return {m: partial(fit.calibrator, m) for m in ("temperature", "platt", "isotonic")}
    everything, no_bias = (
        SoftmaxFit(run.scores, run.labels, run.weights / run.weights.mean()),
        np.zeros(len(run.classes)),
    )

    def without(fold: int) -> SoftmaxFit:
        return SoftmaxFit(run.scores, run.labels, everything.weights * (_fold_of_rows(run) != fold))

    def scaled(fold: int, start: Calibrator | None) -> Calibrator:
        slope = without(fold).best_slope(start.slope[0]) if start else best_slope(run)
        return Calibrator("temperature", run.head, np.array([slope]), no_bias)

    def biased(fold: int, start: Calibrator | None) -> Calibrator:
        first = (start.slope[0], start.bias) if start else (best_slope(run), no_bias)
        slope, bias = without(fold).best_slope_and_bias(SlopeAndBias(*first))
        return Calibrator("temperature_bias", run.head, np.array([slope]), bias)

    enough = len(run) >= 10 * len(run.classes)
    return (
        {"temperature": scaled, "temperature_bias": biased} if enough else {"temperature": scaled}
    )


def _losses(run: Predictions, at: Array, calibrator: Calibrator) -> Array:
    if run.head.task == "multiclass":
        fit = SoftmaxFit(run.scores, run.labels, run.weights).take(at)
        return fit.losses(calibrator.slope[0], calibrator.bias)
    p, truth = _apply(run, at, calibrator), outcomes(run)[at]
    return row_losses(Scores(p[:, -truth.shape[1] :], "probabilities", True), truth)


def out_of_fold_parts(run: Predictions, trial: Trial) -> Iterator[Predictions]:
    """The run as recalibrated by fits that never saw its rows, a part at a time."""
    head, step = replace(run.head, kind="probabilities"), max(2**22 // run.scores.width, 1)
    for index, calibrator in enumerate(trial.held_out):
        fold = np.flatnonzero(_fold_of_rows(run) == index)
        for at in np.split(fold, range(step, len(fold), step)):
            top_class = None if run.top_class is None else run.top_class[at]
            weights = run.weights[at] if run.is_weighted else None
            given = GivenRows(
                run.labels[at],
                np.zeros(len(at), np.int8),
                _apply(run, at, calibrator),
                weights,
                top_class=top_class,
            )
            yield Predictions.score(head, run.origin, given)


def _apply(run: Predictions, at: Array, calibrator: Calibrator) -> Array:
    scores = run.scores.take(at)
    return np.concatenate(list(scores.map(lambda rows: calibrator.apply(scores, rows))))


def recalibrated_tables(run: Predictions, calibrator: Calibrator) -> Iterator[pa.Table]:
    """The recalibrated predictions, in a layout that `read` takes back."""
    step = max(2**22 // run.scores.width, 1)
    for start in range(0, len(run), step):
        at = np.arange(start, min(start + step, len(run)))
        p, columns = _apply(run, at, calibrator), {"row": run.rows[at]}
        if run.labels.ndim == 1:
            columns["label"] = class_names(run, run.labels[at])
        else:
            columns |= {f"label_{name}": run.labels[at, j] for j, name in enumerate(run.classes)}
        if run.top_class is not None:
            columns |= {"predicted": class_names(run, run.top_class[at]), "confidence": p[:, 0]}
        else:
            p = np.hstack([1 - p, p]) if run.head.one_column else p
            columns |= {f"p_{name}": p[:, j] for j, name in enumerate(run.classes)}
        table = with_users_columns(run, at, columns)
        stale = [
            n for n in run.origin.other_outputs if n in table.column_names and n not in columns
        ]
        yield table.drop_columns(stale)
