"""Faults to plant in a training run, each with a test of whether it really took effect.

The tests read what no log holds: losses on fixed rows and on all held-out rows, and accuracy.

A fault that took effect need not show in a log: the means of whole epochs are the same in any order
of the batches. So a second test says whether it shows. It reads the log as it would be without the
noise of batches, and knows nothing of the check's rules.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

import diagnostics as dx
from benchmarks.training import History, Recipe
from benchmarks.training_tasks import Rows
from diagnostics.maths.arrays import Array
from diagnostics.runs.curve import Series


class Logged(NamedTuple):
    """A run, one of the ways to log it, and the training losses that gives without noise."""

    recipe: Recipe
    history: History
    interval: str
    clean: Series


class Fault(NamedTuple):
    """Any of the `codes` names it."""

    name: str
    codes: tuple[str, ...]
    plant: Callable[[Recipe, Generator], Recipe]
    took_effect: Callable[[Recipe, History], bool]
    shows: Callable[[Logged], bool] = lambda logged: True


def _prior(recipe: Recipe) -> float:
    return float(dx.entropy(recipe.counts / recipe.counts.sum()))


def _jump(recipe: Recipe, losses: Array) -> float:
    """The most that the loss rose above its lowest so far, as a share of ln K."""
    return float((losses - np.minimum.accumulate(losses)).max()) / math.log(recipe.classes)


def _is_healthy(recipe: Recipe, history: History) -> bool:
    """It beats the prior by 1% on held-out rows, ends within 3% of its best, and never jumps."""
    held_out = history.held_out_losses
    learns = held_out[-1] < 0.99 * _prior(recipe)
    holds = held_out[-1] < 1.03 * held_out.min() + 0.005
    return bool(learns and holds and _jump(recipe, history.probe_losses) < 0.2)


def _always(recipe: Recipe, history: History) -> bool:
    return True


def _plain(recipe: Recipe) -> Recipe:
    """From scratch, and with the cross entropy alone as its loss."""
    return replace(
        recipe, smoothing=0, mixup=False, penalty=0, starts_at_prior=False, unlogged_epochs=0
    )


def _frozen(recipe: Recipe, random: Generator) -> Recipe:
    factor = random.choice([0, 1e-5])
    return replace(recipe, rate=recipe.rate * factor, starts_at_prior=False, unlogged_epochs=0)


def _dead(recipe: Recipe, random: Generator) -> Recipe:
    return replace(_plain(recipe), hidden_bias=-20)


def _softmax_twice(recipe: Recipe, random: Generator) -> Recipe:
    return replace(_plain(recipe), softmax_twice=True)


def _is_accurate(recipe: Recipe, history: History) -> bool:
    """It gets 90% of held-out rows right, and more than the commonest class would."""
    commonest = np.bincount(recipe.held_out.y).max() / len(recipe.held_out)
    return bool(history.held_out_accuracies[-1] >= max(0.9, commonest + 0.01))


def _is_inaccurate(recipe: Recipe, history: History) -> bool:
    return not _is_accurate(recipe, history)


def _large_head(recipe: Recipe, random: Generator) -> Recipe:
    return replace(recipe, head_scale=10 ** random.uniform(1.3, 2.3), unlogged_epochs=0)


def _starts_high(recipe: Recipe, history: History) -> bool:
    return bool(history.probe_losses[0] > math.log(recipe.classes) + 1)


def _runaway(recipe: Recipe, random: Generator) -> Recipe:
    return replace(recipe, schedule="constant", runaway=10 ** random.uniform(2, 5))


def _diverges(recipe: Recipe, history: History) -> bool:
    """It beat the prior by 10%, and its last tenth is NaN or no better than the prior."""
    losses = history.probe_losses
    last = np.median(losses[-len(losses) // 10 :])
    return bool(np.nanmin(losses) < 0.9 * _prior(recipe) and not last < _prior(recipe))


def _burst(recipe: Recipe, random: Generator) -> Recipe:
    return replace(recipe, schedule="constant", burst=10 ** random.uniform(1.3, 2.3))


def _spikes(recipe: Recipe, history: History) -> bool:
    """The loss of fixed rows jumps by half of ln K, and comes back to within a tenth."""
    losses = history.probe_losses
    recovers = losses[-1] < losses.min() + 0.1 * math.log(recipe.classes)
    return bool(_jump(recipe, history.probe_losses) > 0.5 and recovers)


def _few_rows(recipe: Recipe, random: Generator) -> Recipe:
    return replace(
        _plain(recipe),
        train=recipe.train[: int(random.integers(150, 500))],
        batch=int(np.clip(recipe.batch, 16, 64)),
        epochs=int(random.integers(20, 80)),
        widths=[64, 64],
        dropout=0,
        input_noise=0,
    )


def _overfits(recipe: Recipe, history: History) -> bool:
    """The held-out loss ends 20% and 0.05 nats above its best, while training is sound."""
    best = history.held_out_losses.min()
    rises = history.held_out_losses[-1] > max(1.2 * best, best + 0.05)
    return bool(rises and _jump(recipe, history.probe_losses) < 0.2)


def _leak(recipe: Recipe, random: Generator) -> Recipe:
    size = 10 ** random.uniform(0.5, 1.5)

    def with_label(rows: Rows) -> Rows:
        return Rows(np.hstack([rows.x, size * np.eye(recipe.classes)[rows.y]]), rows.y)

    return replace(
        _plain(recipe),
        train=with_label(recipe.train),
        validation=with_label(recipe.validation),
        held_out=with_label(recipe.held_out),
    )


def _uses_leak(recipe: Recipe, history: History) -> bool:
    """After one epoch, it gets 99.9% of held-out rows right."""
    return bool(history.held_out_accuracies[0] >= 0.999)


def _fixed_order(recipe: Recipe, random: Generator) -> Recipe:
    """Half of the time, the rows are also sorted by class."""
    rows = recipe.train
    if random.random() < 0.5:
        rows = rows[np.argsort(rows.y, kind="stable")]
    return replace(recipe, train=rows, shuffles=False)


def _has_batches(recipe: Recipe, history: History) -> bool:
    return recipe.steps_per_epoch > 1


def _shows_high_start(logged: Logged) -> bool:
    return bool(logged.clean.losses[0] > math.log(logged.recipe.classes) + 1)


def _shows_prior(logged: Logged) -> bool:
    """Its last third is within 2% of the prior, so it has a plateau there."""
    losses = logged.history.batch_losses
    return bool(losses[2 * len(losses) // 3 :].mean() < 1.02 * _prior(logged.recipe))


def _shows_floor(logged: Logged) -> bool:
    """Its held-out loss ends within a fifth of the way from the floor up to ln K."""
    classes = logged.recipe.classes
    floor = math.log(math.e + classes - 1) - 1
    return bool(logged.history.held_out_losses[-1] < floor + (math.log(classes) - floor) / 5)


def _shows_spike(logged: Logged) -> bool:
    return _jump(logged.recipe, logged.clean.finite().losses) > 0.5


def _shows_order(logged: Logged) -> bool:
    """An epoch has eight points or more, and they take in the same batches as the next one's."""
    per_epoch = logged.recipe.steps_per_epoch
    apart = logged.clean.steps[1] - logged.clean.steps[0]
    skips_others = logged.interval == "one batch in n" and per_epoch % apart != 0
    return logged.interval != "mean of an epoch" and per_epoch >= 8 * apart and not skips_others


HEALTHY = Fault("nothing", (), lambda recipe, random: recipe, _is_healthy)
FAULTS = (
    Fault("large last layer", ("high-start",), _large_head, _starts_high, _shows_high_start),
    Fault("frozen weights", ("not-learning",), _frozen, _always),
    Fault("dead units", ("stuck-at-prior", "not-learning"), _dead, _always, _shows_prior),
    Fault(
        "softmax twice, accurate model",
        ("softmax-twice",),
        _softmax_twice,
        _is_accurate,
        _shows_floor,
    ),
    Fault(
        "softmax twice, weak model",
        ("softmax-twice",),
        _softmax_twice,
        _is_inaccurate,
        _shows_floor,
    ),
    Fault("runaway learning rate", ("diverged",), _runaway, _diverges),
    Fault("burst of large steps", ("spike",), _burst, _spikes, _shows_spike),
    Fault("few rows", ("overfitting",), _few_rows, _overfits),
    Fault("label among the inputs", ("too-easy",), _leak, _uses_leak),
    Fault("no shuffling", ("unshuffled",), _fixed_order, _has_batches, _shows_order),
)
