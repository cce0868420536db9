"""A run's task, described as `expected_init_loss` takes it."""

from typing import NamedTuple

import numpy as np

from diagnostics.checks.init.loss_setup import Activation, Counts
from diagnostics.checks.init.statistics import is_imbalanced
from diagnostics.maths.information import entropy
from diagnostics.runs.run import Run


class Task(NamedTuple):
    """Keywords of `expected_init_loss`. There are no counts if the labels show no imbalance."""

    n_classes: int
    activation: Activation
    class_counts: Counts | None


def task_of(run: Run) -> Task:
    """The outputs and the class counts of a run, whether or not it is trained."""
    if run.origin.start is None:  # a model's start has a task, though it has no predictions
        run.require_losses("The loss at init")
    run.require_scores("The number of classes")
    run.require_scored_rows()
    mass = run.label_mass
    if run.head.is_multilabel:
        negatives = np.maximum(run.census.weight - mass, 0)
        return Task(len(mass), "sigmoid", np.column_stack([negatives, mass]))
    if run.head.sigmoids:
        return Task(1, "sigmoid", mass)

    rows = run.census.rows
    prior_loss = float(entropy(mass / mass.sum()))
    shows_imbalance = rows >= len(mass) and is_imbalanced(prior_loss, len(mass), rows)
    return Task(len(mass), "softmax", mass if shows_imbalance else None)
