"""Really train a small network in NumPy, by a recipe that is drawn at random."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.random import Generator

from benchmarks.training_tasks import TASKS, Rows
from diagnostics.maths.arrays import Array

_PROBE_ROWS = 128
_PROBE_EVERY = 4  # steps
_MOST_STEPS = 1500
_BURST_STEPS = 5
_FINE_TUNING_RATE = 0.03  # of the rate of pretraining


@dataclass
class Recipe:
    """All that decides a run. The fields with defaults are those that plant faults."""

    task: str
    classes: int
    train: Rows
    validation: Rows  # the few rows that the log reports on
    held_out: Rows  # all rows that were not trained on
    widths: list[int]
    batch: int
    epochs: int
    optimiser: str
    rate: float
    schedule: str
    warms_up: bool
    dropout: float
    input_noise: float
    smoothing: float
    mixup: bool
    penalty: float  # on the squared weights, and part of the logged loss
    starts_at_prior: bool
    unlogged_epochs: int  # of pretraining
    head_scale: float = 1.0
    hidden_bias: float = 0.0
    softmax_twice: bool = False
    shuffles: bool = True
    runaway: float = 1.0  # what the learning rate grows by, from a third of the way to the end
    burst: float = 1.0  # what it is multiplied by for a few steps

    @property
    def steps_per_epoch(self) -> int:
        return math.ceil(len(self.train) / self.batch)

    @property
    def counts(self) -> Array:
        return np.bincount(self.train.y, minlength=self.classes)


@dataclass
class History:
    """What a run could log, and what only we measure, on fixed rows and without dropout."""

    batch_losses: Array
    validation_losses: Array  # after each epoch
    held_out_losses: Array
    held_out_accuracies: Array
    probe_losses: Array  # on the same training rows, every few steps

    def without_noise(self) -> "History":
        """As if each batch were the same fixed rows."""
        steps = np.arange(len(self.batch_losses))
        losses = np.interp(steps, steps[::_PROBE_EVERY], self.probe_losses)
        return replace(self, batch_losses=losses)


def draw_recipe(random: Generator) -> Recipe:
    """A sound way to train on one of the tasks."""
    task = TASKS[random.integers(len(TASKS))]
    rows = task(random)
    rows = rows[random.permutation(len(rows))]
    split = int(len(rows) * random.uniform(0.5, 0.75))
    batch = min(int(random.choice([1, 4, 8, 16, 32, 32, 64, 64, 128, 256, split])), split)
    split = min(split, batch * _MOST_STEPS // 5)
    epochs = min(int(random.integers(5, 31)), _MOST_STEPS * batch // split)
    optimiser = str(random.choice(["adam", "adam", "momentum", "sgd"]))
    usual_rate = {"adam": 2e-3, "momentum": 0.02, "sgd": 0.15}[optimiser]
    return Recipe(
        task=task.__name__,
        classes=int(rows.y.max()) + 1,
        train=rows[:split],
        validation=rows[split : split + int(random.choice([50, 200, 500, 1000]))],
        held_out=rows[split : split + 2000],
        widths=[int(random.choice([16, 32, 64]))] * int(random.integers(1, 3)),
        batch=batch,
        epochs=epochs * 10 if batch == split else epochs,
        optimiser=optimiser,
        rate=usual_rate * min(batch / 32, 4) ** 0.5 * 3 ** random.uniform(-1, 1),
        schedule=str(random.choice(["constant", "cosine", "drops", "one-cycle", "restarts"])),
        warms_up=random.random() < 0.3,
        dropout=random.choice([0, 0, 0.1, 0.3, 0.5]),
        input_noise=random.choice([0, 0, 0, 0.3]),
        smoothing=random.choice([0, 0, 0, 0, 0, 0.05, 0.1]),
        mixup=random.random() < 0.1,
        penalty=random.choice([0, 0, 0, 1e-4, 1e-3]),
        starts_at_prior=random.random() < 0.15,
        unlogged_epochs=3 if random.random() < 0.1 else 0,
    )


def _softmax(logits: Array) -> Array:
    powers = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=1, keepdims=True))


def _log_softmax(logits: Array) -> Array:
    shifted = logits - logits.max(axis=1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True)))


class _Network:
    """ReLU layers with PyTorch's initialisation. All parameters are views of one flat array."""

    def __init__(self, recipe: Recipe, random: Generator) -> None:
        self.recipe = recipe
        self.random = random
        sizes = [recipe.train.x.shape[1], *recipe.widths, recipe.classes]
        self.shapes = [(inputs + 1, outputs) for inputs, outputs in pairwise(sizes)]
        self.flat = np.zeros(sum(math.prod(shape) for shape in self.shapes), np.float32)
        self.gradient = np.zeros_like(self.flat)
        self.velocity = np.zeros_like(self.flat)
        self.squares = np.zeros_like(self.flat)
        self.updates = 0
        self.layers = self._as_layers(self.flat)
        self.layer_gradients = self._as_layers(self.gradient)
        for layer in self.layers:
            layer[:] = random.uniform(-1, 1, layer.shape) / (len(layer) - 1) ** 0.5
        self.layers[-2][-1] += recipe.hidden_bias
        self.layers[-1][:-1] *= recipe.head_scale
        if recipe.starts_at_prior:
            self.layers[-1][-1] = np.log(recipe.counts + 1)

    def _as_layers(self, flat: Array) -> list[Array]:
        """A matrix for each layer, whose last row is the bias."""
        ends = np.cumsum([math.prod(shape) for shape in self.shapes])
        parts = np.split(flat, ends[:-1])
        return [part.reshape(shape) for part, shape in zip(parts, self.shapes, strict=True)]

    def _forward(self, x: Array, dropout: float) -> tuple[list[Array], Array]:
        """The input of each layer, and what the loss function gets."""
        inputs = [x.astype(np.float32)]
        for layer in self.layers[:-1]:
            hidden = np.maximum(inputs[-1] @ layer[:-1] + layer[-1], 0)
            if dropout:
                hidden *= (self.random.random(hidden.shape) >= dropout) / (1 - dropout)
            inputs.append(hidden)
        logits = inputs[-1] @ self.layers[-1][:-1] + self.layers[-1][-1]
        return inputs, _softmax(logits) if self.recipe.softmax_twice else logits

    def score(self, rows: Rows) -> tuple[float, float]:
        """The plain cross entropy and the accuracy."""
        _, outputs = self._forward(rows.x, dropout=0)
        loss = -_log_softmax(outputs)[np.arange(len(rows)), rows.y].mean()
        return float(loss), float(np.mean(outputs.argmax(axis=1) == rows.y))

    def _augmented(self, batch: Rows) -> tuple[Array, Array]:
        recipe = self.recipe
        x = batch.x
        targets = np.eye(recipe.classes)[batch.y] * (1 - recipe.smoothing)
        targets += recipe.smoothing / recipe.classes
        if recipe.input_noise:
            x = x + self.random.normal(0, recipe.input_noise * x.std(), x.shape)
        if recipe.mixup:
            share = self.random.beta(0.2, 0.2)
            x = share * x + (1 - share) * x[::-1]
            targets = share * targets + (1 - share) * targets[::-1]
        return x, targets

    def step(self, batch: Rows, rate: float) -> float:
        """Learn from a batch, and give the loss that a training loop would log."""
        recipe = self.recipe
        x, targets = self._augmented(batch)
        inputs, outputs = self._forward(x, recipe.dropout)
        log_p = _log_softmax(outputs)
        loss = -(targets * log_p).sum() / len(batch)
        error = ((np.exp(log_p) - targets) / len(batch)).astype(np.float32)
        if recipe.softmax_twice:
            error = outputs * (error - (error * outputs).sum(axis=1, keepdims=True))
        for place in reversed(range(len(self.layers))):
            self.layer_gradients[place][:-1] = inputs[place].T @ error
            self.layer_gradients[place][-1] = error.sum(axis=0)
            if place:
                error = error @ self.layers[place][:-1].T * (inputs[place] > 0)
                error /= 1 - recipe.dropout
        if recipe.penalty:
            loss += recipe.penalty * (self.flat @ self.flat)
            self.gradient += 2 * recipe.penalty * self.flat
        self.flat -= rate * self._direction()
        return float(loss)

    def _direction(self) -> Array:
        if self.recipe.optimiser == "sgd":
            return self.gradient
        self.velocity = 0.9 * self.velocity + self.gradient
        if self.recipe.optimiser == "momentum":
            return self.velocity
        self.updates += 1
        self.squares = 0.999 * self.squares + 0.001 * self.gradient**2
        size = np.sqrt(self.squares / (1 - 0.999**self.updates)) + 1e-8
        return np.asarray(0.1 * self.velocity / (1 - 0.9**self.updates) / size)


def _rates(recipe: Recipe, random: Generator) -> Array:
    """The learning rate of each step."""
    steps = recipe.epochs * recipe.steps_per_epoch
    way = np.arange(steps) / steps
    factors = {
        "constant": np.ones(steps),
        "cosine": (1 + np.cos(np.pi * way)) / 2,
        "drops": 0.1 ** np.floor(way / 0.4),
        "one-cycle": np.interp(way, [0, 0.3, 1], [0.1, 2.5, 0]),
        "restarts": (1 + np.cos(np.pi * (way * random.uniform(2, 5) % 1))) / 2,
    }[recipe.schedule]
    if recipe.warms_up:
        factors *= np.minimum(way / 0.1, 1)
    if recipe.unlogged_epochs:
        factors *= random.choice([1, _FINE_TUNING_RATE])
    factors *= recipe.runaway ** np.maximum(1.5 * way - 0.5, 0)
    burst_start = int(steps * random.uniform(0.3, 0.7))
    factors[burst_start : burst_start + _BURST_STEPS] *= recipe.burst
    return np.asarray(recipe.rate * factors)


def _batches(recipe: Recipe, random: Generator) -> list[Rows]:
    """Those of one epoch. The last one is usually short."""
    rows = recipe.train
    if recipe.shuffles:
        rows = rows[random.permutation(len(rows))]
    return [rows[start : start + recipe.batch] for start in range(0, len(rows), recipe.batch)]


@np.errstate(all="ignore")
def train(recipe: Recipe, random: Generator) -> History:
    """Run the recipe to its end, even if the loss turns NaN."""
    network = _Network(recipe, random)
    for _ in range(recipe.unlogged_epochs):
        for batch in _batches(recipe, random):
            network.step(batch, recipe.rate)

    rates = _rates(recipe, random)
    probe = recipe.train[random.permutation(len(recipe.train))[:_PROBE_ROWS]]
    losses: list[float] = []
    probe_losses = []
    validation = []
    held_out = []
    for _ in range(recipe.epochs):
        for batch in _batches(recipe, random):
            if len(losses) % _PROBE_EVERY == 0:
                probe_losses.append(network.score(probe)[0])
            losses.append(network.step(batch, float(rates[len(losses)])))
        validation.append(network.score(recipe.validation)[0])
        held_out.append(network.score(recipe.held_out))
    held_out_losses, accuracies = np.transpose(held_out)
    return History(
        np.array(losses), np.array(validation), held_out_losses, accuracies, np.array(probe_losses)
    )
