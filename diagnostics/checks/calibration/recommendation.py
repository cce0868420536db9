"""Which way to recalibrate is worth it: the simplest that helps, and never one that does harm."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from diagnostics.checks.calibration.calibrators import Calibrator
from diagnostics.checks.calibration.standing import Standing
from diagnostics.maths.arrays import Array
from diagnostics.maths.inference import Mean
from diagnostics.runs.predictions import Predictions

# A difference in loss counts if it passes both of these.
_CLEAR_ERRORS = 2.0  # standard errors: less may be noise
WORTHWHILE_SHARE = 0.005  # of the loss: less does not pay for one more step in a pipeline

WITH_A_BIAS = ("temperature_bias", "platt")
_SLOPE_LEFT = 0.5  # if a bias leaves less than this of a temperature's work, the fault is a shift
_LEAST_WORK = 0.02  # a temperature this close to 1 mimics nothing: its floor is what helps


@dataclass(frozen=True, kw_only=True)
class Trial:
    """How one method does. Losses are in nats, and out of fold."""

    calibrator: Calibrator  # fitted on all rows
    held_out: Mapping[int, Calibrator]  # fitted without each fold in turn
    loss: float
    gain: Mean  # each row's loss before, less its loss after


@dataclass(frozen=True, kw_only=True)
class Contest:
    """The trials of a run, simplest first, with each row's loss under each."""

    run: Predictions
    trials: dict[str, Trial]
    losses: dict[str, Array]
    mean_loss: float  # as the run is
    before: Standing
    after: Callable[[str], Standing]  # out of fold; it takes a pass, so is asked for last

    def winner(self) -> str | None:
        """The simplest method that is as good as the best one, if any helps."""
        methods = [method for method in self.trials if not self._mimics_a_shift(method)]
        if self._is_enough(methods[0]):
            return methods[0]
        by_loss = sorted(methods, key=lambda method: self.trials[method].loss)
        best = next(filter(self._helps, by_loss), None)
        if best is None:
            return None
        for method in methods:
            if method == best or self._is_as_good(method, best):
                return method
        return best

    def harmful(self) -> tuple[str, ...]:
        """The methods with a lower loss than the winner's that were passed over as harmful."""
        winner = self.winner()
        if winner is not None and self._is_enough(winner):
            return ()
        bar = self.mean_loss if winner is None else self.trials[winner].loss
        lower = [method for method, trial in self.trials.items() if trial.loss < bar]
        gaining = filter(self._gains_enough, lower)
        return tuple(method for method in gaining if not self._helps(method))

    @property
    def _lowest_loss(self) -> float:
        return min(trial.loss for trial in self.trials.values())

    def _is_enough(self, method: str) -> bool:
        """Whether it leaves nothing to mend or to gain. That spares the others their pass."""
        if self.trials[method].loss > (1 + WORTHWHILE_SHARE) * self._lowest_loss:
            return False
        return self._helps(method) and not self.after(method).has_gap

    def _helps(self, method: str) -> bool:
        return self._gains_enough(method) and not self.after(method).is_worse_than(self.before)

    def _gains_enough(self, method: str) -> bool:
        gain = self.trials[method].gain
        has_infinite_loss = np.isinf(self.run.losses[self.run.weights > 0]).any()
        if has_infinite_loss or _counts(gain, self.mean_loss):  # any finite loss is a gain
            return True
        # A gap in one rare class, or in few rows, is worth closing though the loss hardly moves.
        return self.before.has_gap and gain.value > 0 and not self.after(method).has_gap

    def _lags(self, method: str, other: str) -> bool:
        """Judged beside what is left of the loss: beside a huge raw one, no lag would count."""
        lag = self.run.mean_of(self.losses[method] - self.losses[other])
        return _counts(lag, self._lowest_loss)

    def _is_as_good(self, simpler: str, best: str) -> bool:
        if self._lags(simpler, best) or not self._helps(simpler):
            return False
        return not self.after(simpler).is_graver_than(self.after(best))

    def _mimics_a_shift(self, method: str) -> bool:
        """Where most scores lean one way, a temperature can pass for a change of the prior."""
        biased = next((name for name in WITH_A_BIAS if name in self.trials), None)
        if method != "temperature" or biased is None:
            return False
        work = _work_of_slope(self.trials[method].calibrator)
        if work < _LEAST_WORK:
            return False
        bar = _SLOPE_LEFT * work
        is_taken_over = _work_of_slope(self.trials[biased].calibrator) < bar
        is_lost_in_noise = _slope_error(self.trials[biased]) > bar
        if not (is_taken_over or is_lost_in_noise):
            return False
        return not self._lags(biased, method) and self._helps(biased)


def _counts(difference: Mean, loss: float) -> bool:
    is_worthwhile = difference.value > WORTHWHILE_SHARE * loss
    return is_worthwhile and difference.is_clearly_above(0, _CLEAR_ERRORS)


def _typical_slope(calibrator: Calibrator) -> float:
    return float(np.median(calibrator.slope))


def _work_of_slope(calibrator: Calibrator) -> float:
    """How far its slope is from 1, on the log scale."""
    slope = _typical_slope(calibrator)
    return abs(math.log(slope)) if slope > 0 else math.inf


def _slope_error(trial: Trial) -> float:
    """The standard error of its slope, by the jackknife over the folds."""
    slopes = [_typical_slope(calibrator) for calibrator in trial.held_out.values()]
    return float(np.std(slopes)) * math.sqrt(len(slopes) - 1)
