"""Try each way to recalibrate a run, score it out of fold, and recommend one or none."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from diagnostics.checks.calibration.calibrators import Calibrator, unchanged
from diagnostics.checks.calibration.fit_sigmoids import SigmoidFitter
from diagnostics.checks.calibration.fit_softmax import SoftmaxFitter
from diagnostics.checks.calibration.folds import FOLDS, filled_folds, rows_in_fold
from diagnostics.checks.calibration.forecasts import Target, pool_on_grid
from diagnostics.checks.calibration.out_of_fold import OutOfFold
from diagnostics.checks.calibration.pools import DEFAULT_BINS, Pools
from diagnostics.checks.calibration.recommendation import WITH_A_BIAS, Contest, Trial
from diagnostics.checks.calibration.standing import Standing, standing
from diagnostics.errors import InputError
from diagnostics.maths.arrays import Array, dot
from diagnostics.maths.scores import CLIP, CLIPPED_LOSS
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
NEEDS = (
    f"Recalibration needs at least {_LEAST_ROWS} rows, labels of more than one class and, if the "
    "rows come in groups, two of those."
)

_NEAR_LIMIT = 1.01  # a slope within this factor of a limit was stopped by it


@dataclass(frozen=True, kw_only=True)
class Recalibration:
    """The trial of each method that applies, simplest first. With too few rows there is none."""

    before: float  # the mean loss in nats, with infinite losses clipped
    trials: dict[str, Trial]
    recommended: str | None = None
    as_it_is: Standing | None = None
    as_recommended: Standing | None = None  # out of fold
    harmful: tuple[str, ...] = ()  # methods that lower the loss, but make the calibration worse

    def trial(self, method: str) -> Trial:
        """That method's, if it applies."""
        if not self.trials:
            raise InputError(NEEDS)
        if method not in self.trials:
            raise InputError(f"{quoted(method)} does not apply here. Use {listing(self.trials)}.")
        return self.trials[method]


@remembered
def recalibrate(run: Predictions) -> Recalibration:
    """Fit and score every method."""
    before = run.bounded_losses()
    mean_before = run.mean_of(before).value
    if not _can_recalibrate(run):
        return Recalibration(before=mean_before, trials={})

    fitter = _fitter(run)
    trials = {}
    losses = {}
    for done, method in enumerate(fitter.methods):
        report(f"Trying {METHODS[method].lower()}", done / len(fitter.methods))
        calibrator = fitter.fit(method)
        held_out = fitter.without_each_fold(calibrator)
        losses[method] = _out_of_fold_losses(run, held_out)
        gain = run.mean_of(before - losses[method])
        trials[method] = Trial(
            calibrator=calibrator, held_out=held_out, loss=mean_before - gain.value, gain=gain
        )

    @cache
    def after(method: str) -> Standing:
        return standing(OutOfFold.of(run, trials[method].held_out))

    contest = Contest(
        run=run,
        trials=trials,
        losses=losses,
        mean_loss=mean_before,
        before=standing(run),
        after=after,
    )
    winner = contest.winner()
    return Recalibration(
        before=mean_before,
        trials=trials,
        recommended=winner,
        as_it_is=contest.before,
        as_recommended=None if winner is None else after(winner),
        harmful=contest.harmful(),
    )


def chosen_calibrator(run: Predictions, method: str | None) -> Calibrator:
    """By this method, or the recommended one, or else one that changes nothing."""
    tried = recalibrate(run)
    if not tried.trials:
        raise InputError(NEEDS)
    method = method or tried.recommended
    if method is None:
        return unchanged(run)
    return tried.trial(method).calibrator


@remembered
def out_of_fold_pools(run: Predictions, target: Target, method: str) -> Pools:
    """The target's forecasts on the grid, as recalibrated by fits that never saw their rows."""
    tried = recalibrate(run)
    judged = tried.as_recommended
    if judged is not None and method == tried.recommended and target == judged.target:
        return judged.pools
    recalibrated = OutOfFold.of(run, tried.trial(method).held_out)
    return recalibrated.total(pool_on_grid, target, DEFAULT_BINS).pools


def _fitter(run: Predictions) -> SoftmaxFitter | SigmoidFitter:
    if run.head.is_multiclass:
        return SoftmaxFitter(run)
    return SigmoidFitter(run)


def _can_recalibrate(run: Predictions) -> bool:
    # A label that occurs is two classes already: the rows with it, and those without.
    least_classes = 1 if run.head.is_multilabel else 2
    labels_vary = np.count_nonzero(run.label_mass) >= least_classes
    has_rows_enough = np.count_nonzero(run.weights) >= _LEAST_ROWS
    return bool(labels_vary and has_rows_enough and len(filled_folds(run)) > 1)


def _out_of_fold_losses(run: Predictions, held_out: Mapping[int, Calibrator]) -> Array:
    fitter = _fitter(run)
    losses = np.zeros(len(run))  # it stays so in a fold that has no weight
    for fold, calibrator in held_out.items():
        indices = rows_in_fold(run, fold)
        losses[indices] = fitter.losses(calibrator, indices)
    return losses


@remembered
def held_out_losses(run: Predictions, with_bias: bool, with_floor: bool) -> Array:
    """Each row's loss in nats at a temperature that was fitted without it.

    The caller decides on a bias and a floor, so that several runs can be treated alike. Where the
    fit does not lower the mean, nobody would apply it, and the losses stay as they are.
    """
    before = run.bounded_losses()
    if not _can_recalibrate(run):
        return before
    fitter = _fitter(run) if run.head.is_multiclass else SigmoidFitter(run, with_floor)
    has_bias = [method for method in fitter.methods if method in WITH_A_BIAS]
    start = fitter.fit(has_bias[0] if with_bias and has_bias else "temperature")
    floor = start.floor or CLIP  # where the run needs none, each fold fits its own
    start = replace(start, floor=floor if with_floor else 0.0)
    held_out = fitter.without_each_fold(start)
    after = np.nan_to_num(_out_of_fold_losses(run, held_out), posinf=CLIPPED_LOSS)
    return after if dot(run.weights, after - before) < 0 else before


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
