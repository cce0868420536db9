"""Error rates across checkpoints and between unpaired runs, on networks that are really trained.

Each network also scores a large population, which shows what is true of it.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from numpy.random import Generator
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.datasets import make_classification
from sklearn.neural_network import MLPClassifier

import diagnostics as dx
from benchmarks import data
from benchmarks.measure import print_table
from diagnostics.maths.arrays import Array
from diagnostics.maths.inference import Difference

POPULATION = 20_000
CHECKPOINTS = 12
NETWORKS = 15  # of each recipe
SAMPLES = 3  # of each size, from each network's population
SIZES = (300, 3000)
OUTCOMES = ("no finding", "too-few-rows", "calibration-drift", "real-decline", "loss-rises")
MATTERS = 0.02  # of the lowest loss, as in the check
GAP_NETWORKS = 5
GAP_DRAWS = 100  # from each network's population
GAP_SIZES = (100, 500, 3000)
TRAINING_ROWS = 3000


@dataclass(frozen=True)
class Recipe:
    """How a network is trained. `late_rate` multiplies the learning rate in the last third."""

    rows: int
    epochs_apart: int
    rate: float
    wrong_labels: float = 0.0
    late_rate: float = 1.0


RECIPES = {
    "stopped early": Recipe(4000, 1, 0.001),
    "settled by a lower rate": Recipe(4000, 2, 0.003, late_rate=0.1),
    "jittering on a plateau": Recipe(8000, 2, 0.01),
    "trained a little too long": Recipe(2500, 4, 0.005),
    "trained for long": Recipe(1500, 8, 0.005),
    "wrong labels": Recipe(800, 8, 0.005, wrong_labels=0.25),
    "a rate that jumps": Recipe(2000, 2, 0.003, late_rate=60),
}


def trained(random: Generator, recipe: Recipe) -> tuple[Array, list[Array]]:
    """The population's labels, and its logits at each checkpoint."""
    classes = int(random.choice([2, 4, 10]))
    seed = int(random.integers(2**31))
    features, labels = make_classification(
        recipe.rows + POPULATION,
        n_informative=10,
        n_classes=classes,
        weights=random.dirichlet(np.full(classes, 3.0)).tolist(),
        class_sep=random.uniform(1, 2),
        random_state=seed,
    )
    features /= features.std(axis=0)
    taught = data.flipped(random, labels[: recipe.rows], classes, recipe.wrong_labels)
    width = int(random.choice([32, 64, 128]))
    model = MLPClassifier((width,), batch_size=100, learning_rate_init=recipe.rate)
    model.set_params(random_state=np.random.RandomState(seed))
    logits = []
    for checkpoint in range(CHECKPOINTS):
        if checkpoint == 2 * CHECKPOINTS // 3:
            model._optimizer.learning_rate_init *= recipe.late_rate
        for _ in range(recipe.epochs_apart):
            model.partial_fit(features[: recipe.rows], taught, classes=range(classes))
        logits.append(_logits(model, features[recipe.rows :]))
    return labels[recipe.rows :], logits


def _logits(model: MLPClassifier, features: Array) -> Array:
    hidden = np.maximum(features @ model.coefs_[0] + model.intercepts_[0], 0)
    outputs = np.asarray(hidden @ model.coefs_[1] + model.intercepts_[1])
    return np.column_stack([np.zeros(len(outputs)), outputs]) if outputs.shape[1] == 1 else outputs


def _losses(labels: Array, logits: Array) -> Array:
    return np.asarray(-log_softmax(logits, axis=1)[np.arange(len(labels)), labels])


def _recalibrated_loss(labels: Array, logits: Array) -> float:
    """The least loss at any temperature and any bias for each class, found by SciPy."""
    scaled = logits / logits.std()
    truth = np.eye(logits.shape[1])[labels]

    def loss_and_gradient(fit: Array) -> tuple[float, Array]:
        log_p = log_softmax(fit[0] * scaled + fit[1:], axis=1)
        residuals = (np.exp(log_p) - truth) / len(labels)
        gradient = np.append((residuals * scaled).sum(), residuals.sum(axis=0))
        return -(log_p * truth).sum() / len(labels), gradient

    return float(minimize(loss_and_gradient, np.ones(logits.shape[1] + 1), jac=True).fun)


def true_course(labels: Array, logits: list[Array]) -> str:
    """What the population shows."""
    losses = [_losses(labels, z).mean() for z in logits]
    best = int(np.argmin(losses))
    if losses[-1] < (1 + MATTERS) * losses[best]:
        return "it does not rise"
    decline = _recalibrated_loss(labels, logits[-1]) - _recalibrated_loss(labels, logits[best])
    if decline < MATTERS * losses[best]:
        return "it rises by calibration alone"
    if decline < (losses[-1] - losses[best]) / 2:
        return "it rises mostly by calibration"
    return "it rises mostly by decline"


def outcome(labels: Array, logits: list[Array], rows: Array) -> str:
    runs = [dx.Predictions.from_logits(labels[rows], z[rows]) for z in logits]
    codes = [finding.code for finding in dx.compare_checkpoints(runs).findings]
    return next((code for code in codes if code in OUTCOMES), OUTCOMES[0])


def _checkpoint_rows(random: Generator) -> Iterator[list[object]]:
    seen: dict[tuple[str, int], Counter[str]] = {}
    for recipe, _ in product(RECIPES.values(), range(NETWORKS)):
        labels, logits = trained(random, recipe)
        truth = true_course(labels, logits)
        for size, _ in product(SIZES, range(SAMPLES)):
            rows = random.choice(POPULATION, size, replace=False)
            seen.setdefault((truth, size), Counter())[outcome(labels, logits, rows)] += 1
    for (truth, size), counts in sorted(seen.items()):
        shares = [f"{counts[name] / counts.total():.0%}" for name in OUTCOMES]
        yield [truth, f"{size:,}", counts.total(), *shares]


@dataclass(frozen=True)
class Draw:
    """Rows of a population, with their weights and groups."""

    rows: Array
    weights: Array | None = None
    groups: Array | None = None

    def run(self, labels: Array, logits: Array) -> dx.Predictions:
        rows = self.rows
        return dx.Predictions.from_logits(
            labels[rows], logits[rows], weights=self.weights, group=self.groups
        )


def _independent(random: Generator, size: int) -> Draw:
    return Draw(random.integers(POPULATION, size=size))


def _weighted(random: Generator, size: int) -> Draw:
    return replace(_independent(random, size), weights=random.lognormal(size=size))


def _grouped(random: Generator, size: int) -> Draw:
    """`size` groups, each of 1 to 9 copies of a row."""
    groups = np.repeat(np.arange(size), random.integers(1, 10, size))
    return Draw(_independent(random, size).rows[groups], groups=groups)


Sampler = Callable[[Generator, int], Draw]
SAMPLERS: dict[str, Sampler] = {"plain": _independent, "weighted": _weighted, "grouped": _grouped}


def coverage(
    random: Generator, labels: Array, logits: tuple[Array, Array], sampler: Sampler, size: int
) -> float:
    """How often the interval holds the populations' gap. The second sample has this `size`."""
    gap = _losses(labels, logits[1]).mean() - _losses(labels, logits[0]).mean()
    covered = 0
    for _ in range(GAP_DRAWS):
        runs = []
        for z, own_size in zip(logits, (TRAINING_ROWS, size), strict=True):
            runs.append(sampler(random, own_size).run(labels, z))
        interval = Difference(*(run.mean_of(run.losses) for run in runs)).interval
        covered += interval is not None and interval.low <= gap <= interval.high
    return covered / GAP_DRAWS


def _gap_rows(random: Generator) -> Iterator[list[str]]:
    cases: dict[str, list[tuple[Array, tuple[Array, Array]]]] = {"no gap": [], "memorised": []}
    for _ in range(GAP_NETWORKS):
        labels, logits = trained(random, RECIPES["trained for long"])
        held_out = logits[-1]
        # As on its training rows, the network makes no costly mistake here.
        memorised = held_out.copy()
        memorised[np.arange(POPULATION), labels] += 2 * _losses(labels, held_out)
        cases["no gap"].append((labels, (held_out, held_out)))
        cases["memorised"].append((labels, (memorised, held_out)))
    for case, (name, sampler) in product(cases, SAMPLERS.items()):
        cells = []
        for size in GAP_SIZES:
            shares = [coverage(random, *network, sampler, size) for network in cases[case]]
            cells.append(f"{np.mean(shares):.0%}")
        yield [case, name, *cells]


def main(seed: int) -> None:
    random = np.random.default_rng(seed)
    print_table(("the population's loss", "rows", "samples", *OUTCOMES), _checkpoint_rows(random))
    sizes = [f"{size:,} held out" for size in GAP_SIZES]
    print_table(("the interval holds the gap", "rows", *sizes), _gap_rows(random))
