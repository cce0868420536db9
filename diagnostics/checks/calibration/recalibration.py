"""Try each way to recalibrate a run, score it out of fold, and recommend one or none."""

from dataclasses import dataclass

import numpy as np

from diagnostics.checks.calibration.calibrators import Calibrator
from diagnostics.checks.calibration.fit_sigmoids import SigmoidFitter
from diagnostics.checks.calibration.fit_softmax import SoftmaxFitter
from diagnostics.checks.calibration.folds import FOLDS, rows_in_fold
from diagnostics.errors import InputError
from diagnostics.maths.arrays import Array
from diagnostics.maths.inference import Mean
from diagnostics.maths.temperature import LEAST_SLOPE, MOST_SLOPE
from diagnostics.progress import report
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import remembered
from diagnostics.text import listing, quoted

METHODS = {
    "temperature": "Temperature",
    "temperature_bias": "Temperature with a bias per class",
    "platt": "Platt scaling",
    "isotonic": "Isotonic regression",
}

_LEAST_ROWS = 2 * FOLDS  # two for each fold
NEEDS = f"Recalibration needs at least {_LEAST_ROWS} rows, and labels of more than one class."

# A difference in loss counts if it passes both of these.
_CLEAR_ERRORS = 2.0  # standard errors: less may be noise
WORTHWHILE_SHARE = 0.005  # of the loss: less does not pay for one more step in a pipeline

_NEAR_LIMIT = 1.01  # a slope within this factor of a limit was stopped by it


@dataclass(frozen=True, kw_only=True)
class Trial:
    """How one method does. Losses are in nats, and out of fold."""

    calibrator: Calibrator  # fitted on all rows
    held_out: tuple[Calibrator, ...]  # fitted without each fold in turn
    loss: float
    gain: Mean  # each row's loss before, less its loss after


@dataclass(frozen=True)
class Recalibration:
    """The trial of each method that applies, simplest first. With too few rows there is none."""

    before: float  # the mean loss in nats, with infinite losses clipped
    trials: dict[str, Trial]
    recommended: str | None

    def trial(self, method: str | None = None) -> Trial:
        """That method's or, by default, the recommended one, or else the mildest."""
        if not self.trials:
            raise InputError(NEEDS)
        if method is not None and method not in self.trials:
            raise InputError(f"{quoted(method)} does not apply here. Use {listing(self.trials)}.")
        return self.trials[method or self.recommended or "temperature"]


@remembered
def recalibrate(run: Predictions) -> Recalibration:
    """Fit and score every method."""
    before = run.bounded_losses()
    mean_before = run.mean_of(before).value
    if not _can_recalibrate(run):
        return Recalibration(mean_before, {}, None)

    fitter = _fitter(run)
    trials = {}
    losses = {}
    for done, method in enumerate(fitter.methods):
        report(f"Trying {METHODS[method].lower()}", done / len(fitter.methods))
        calibrator = fitter.fit(method)
        held_out = tuple(fitter.refit(calibrator, fold) for fold in range(FOLDS))
        losses[method] = _out_of_fold_losses(run, held_out)
        gain = run.mean_of(before - losses[method])
        trials[method] = Trial(
            calibrator=calibrator, held_out=held_out, loss=mean_before - gain.value, gain=gain
        )
    return Recalibration(mean_before, trials, _recommend(run, trials, losses, mean_before))


def _fitter(run: Predictions) -> SoftmaxFitter | SigmoidFitter:
    if run.head.is_multiclass:
        return SoftmaxFitter(run)
    return SigmoidFitter(run)


def _can_recalibrate(run: Predictions) -> bool:
    # A label that occurs is two classes already: the rows with it, and those without.
    least_classes = 1 if run.head.is_multilabel else 2
    labels_vary = np.count_nonzero(run.label_mass) >= least_classes
    has_rows_enough = np.count_nonzero(run.weights) >= _LEAST_ROWS
    return bool(labels_vary and has_rows_enough)


def _out_of_fold_losses(run: Predictions, held_out: tuple[Calibrator, ...]) -> Array:
    fitter = _fitter(run)
    losses = np.empty(len(run))
    for fold, calibrator in enumerate(held_out):
        positions = rows_in_fold(run, fold)
        losses[positions] = fitter.losses(calibrator, positions)
    return losses


def _recommend(
    run: Predictions, trials: dict[str, Trial], losses: dict[str, Array], mean_before: float
) -> str | None:
    """The simplest method that helps, and that the best does not beat by a margin that counts."""

    def counts(difference: Mean) -> bool:
        is_worthwhile = difference.value > WORTHWHILE_SHARE * mean_before
        return is_worthwhile and difference.is_clearly_above(0, _CLEAR_ERRORS)

    def loss_of(method: str) -> float:
        return trials[method].loss

    helpful = [method for method in trials if counts(trials[method].gain)]
    if not helpful:
        has_infinite_loss = np.isinf(run.losses[run.weights > 0]).any()
        if has_infinite_loss:  # any finite loss is a gain
            return min(trials, key=loss_of)
        return None

    best = min(helpful, key=loss_of)
    for simpler in helpful[: helpful.index(best)]:
        lag = run.mean_of(losses[simpler] - losses[best])
        if not counts(lag):
            return simpler
    return best


def best_temperature(run: Predictions) -> float | None:
    """Fitted on all rows. None where none is best: no row is wrong, or the scores tell nothing."""
    slope = float(_by_temperature(run).slope[0])
    is_flawless = not run.has_soft_labels and (run.hits[run.weights > 0] == 1).all()
    is_within_limits = slope > LEAST_SLOPE * _NEAR_LIMIT and slope < MOST_SLOPE / _NEAR_LIMIT
    if is_flawless or not is_within_limits:
        return None
    return 1 / slope


def temperature_losses(run: Predictions) -> Array:
    """Each row's loss in nats at the best temperature."""
    return _fitter(run).losses(_by_temperature(run), np.arange(len(run)))


@remembered
def _by_temperature(run: Predictions) -> Calibrator:
    return _fitter(run).fit("temperature")
