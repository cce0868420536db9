"""Which variants give the printed number, and how easily that could be chance."""

import math
from dataclasses import dataclass, replace

import numpy as np

from diagnostics.checks.loss.logged.catalogue import figures_of, rare_variants
from diagnostics.checks.loss.logged.functions import CLIPPED_PROBABILITIES
from diagnostics.checks.loss.logged.printed import Printed
from diagnostics.checks.loss.result import LossResult
from diagnostics.checks.variants import Variant

MOST_CHANCE = 0.05  # above this, a fit is only offered as a guess
_MOST_LONG_SHOT_CHANCE = 0.005  # for a fit that is seldom the truth, such as a rare setting
_MOST_ROUNDED_CHANCE = 0.25  # rounded scores fit much, and more digits would not help
_FLOAT32_SHARE = 2e-6  # what float32 sums of many losses are off by
_FLOAT32_STEP = 6e-8  # a float32 probability near 1 moves in such steps, and a tiny loss with it
_WIDEST_NEIGHBOURHOOD = math.log(2)  # from half the number to twice it


@dataclass(frozen=True)
class Leeway:
    """How far a value may be from the printed number: by `amount`, and by a `share` of itself.

    `reason` names what allows more than the number's own digits and float32 do.
    """

    amount: float
    share: float
    reason: str = ""

    def at(self, value: float) -> float:
        """The leeway for a value of this size."""
        return self.amount + self.share * abs(value)


@dataclass(frozen=True)
class Match:
    """What gives the number. `chance` is how often a number like it would fit something by luck."""

    is_plain: bool  # the loss itself gives it, and then `fits` only holds its rivals
    fits: list[Variant]
    chance: float
    leeway: Leeway

    def holds(self, most_chance: float) -> bool:
        """Whether something fits, with no more than this chance of luck."""
        return bool(self.fits) and self.chance <= most_chance


def best_match(
    result: LossResult, usual: list[Variant], printed: Printed, runs: int
) -> Match | None:
    """The plain loss wins, then `usual` variants, rare settings, and fits to rounded scores.

    `runs` is the number of runs that the number is tried on, each with its own chance of a fit.
    """
    loss = result.loss
    assert loss is not None
    finite_loss = result.clipped_loss if result.infinite_rows else loss
    assert finite_loss is not None

    def match(variants: list[Variant], leeway: Leeway, centre: float = finite_loss) -> Match:
        fits = [each for each in variants if _gives(each.value, printed, leeway)]
        chance = _chance(variants, printed, leeway, centre, runs)
        return Match(is_plain=False, fits=fits, chance=chance, leeway=leeway)

    exact = _exact_leeway(printed, finite_loss)
    clips = [each for each in usual if each.kind is CLIPPED_PROBABILITIES]
    if result.infinite_rows and match(clips, exact).fits:
        # A clip then stands for the plain loss, so only a fault is worth naming beside it.
        faults = [each for each in usual if each.kind.severity == "fail"]
        return match(clips + faults, exact, centre=loss)

    found = match(usual, exact)
    if _gives(loss, printed, exact):
        return replace(found, is_plain=True)
    if found.holds(_MOST_LONG_SHOT_CHANCE):  # scores that look rounded may be exact, as votes are
        return found

    rounded = _leeway_of_rounded_scores(result, exact)
    if rounded and _gives(loss, printed, rounded):
        return replace(found, is_plain=True, leeway=rounded)
    if found.fits:
        return found

    long_shot = match(rare_variants(result), exact)
    if long_shot.holds(_MOST_LONG_SHOT_CHANCE):
        return long_shot
    if rounded is None:
        return None
    roughly = match(usual, rounded)
    return roughly if roughly.holds(_MOST_ROUNDED_CHANCE) else None


def _gives(value: float, printed: Printed, leeway: Leeway) -> bool:
    return abs(value - printed.value) <= leeway.at(printed.value)


def _exact_leeway(printed: Printed, loss: float) -> Leeway:
    step = _FLOAT32_STEP
    if abs(printed.value) < loss:  # dividing a loss divides its error
        step *= abs(printed.value) / loss
    return Leeway(printed.rounding + step, _FLOAT32_SHARE)


def _leeway_of_rounded_scores(result: LossResult, exact: Leeway) -> Leeway | None:
    """The code may have seen scores with more decimals than were saved."""
    figures = figures_of(result)
    if not figures.rounding_share:
        return None
    given = "scores" if result.run.head.has_scores else "losses"
    reason = f"{given} with {figures.totals.scores.rounding.decimals} decimals"
    return Leeway(exact.amount, exact.share + figures.rounding_share, reason)


def _chance(
    variants: list[Variant], printed: Printed, leeway: Leeway, loss: float, runs: int
) -> float:
    """The share of the numbers around the printed one that some variant gives, to its digits.

    Variants crowd around the loss, and so do the numbers that dropout or other rows give. So the
    neighbourhood reaches no further to either side than the loss is away.
    """
    if printed.value == 0:
        return 1.0
    width = leeway.at(printed.value) / abs(printed.value)
    reach = _WIDEST_NEIGHBOURHOOD
    if loss > 0 and printed.value > 0:
        reach = min(abs(math.log(printed.value) - math.log(loss)), reach)
    reach = max(reach, width)

    with np.errstate(all="ignore"):  # a value of the other sign is no neighbour
        distances = np.log(np.array([each.value for each in variants]) / printed.value)
    neighbours = np.unique(distances[abs(distances) <= reach].round(8))
    expected_fits = runs * max(len(neighbours), 1) * width / reach
    return -math.expm1(-expected_fits)
