"""The scores that a model gives before its first training step."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from diagnostics.errors import InputError
from diagnostics.maths.arrays import Array
from diagnostics.progress import report
from diagnostics.runs.estimators import Estimated, first_line, require_classifier
from diagnostics.runs.fresh import boosting
from diagnostics.runs.fresh.families import family_of
from diagnostics.runs.fresh.network import network_start
from diagnostics.runs.fresh.preparing import prepare, rows_to_start_on
from diagnostics.runs.fresh.start import Start
from diagnostics.runs.fresh.unwrapping import SEED, Unwrapped, unwrapped
from diagnostics.text import counted


class Started(NamedTuple):
    """The first scores of the rows at the positions `rows`, and what was assumed on the way."""

    estimated: Estimated
    rows: Array
    start: Start
    notes: list[str]


def fresh_start(
    model: Any,
    features_of: Callable[[Array], Any],
    labels: Array,
    labelled: Array,
    weights: Array | None = None,
) -> Started:
    """Start a copy of the model, as its `fit` would on these rows. The model stays as it is.

    `features_of` gives the features at some positions, and is called only if they matter. `labels`
    has shape (rows,), or (rows, labels) for multilabel, and `labelled` masks the rows with one.
    A model whose start is zero or does not exist gets logits of zero.
    """
    report("Starting a fresh copy", 0)
    if not labelled.any():
        raise InputError("No row has a label. Check the labels.")
    try:
        inner = unwrapped(model)
        require_classifier(inner.classifier)
        rows = rows_to_start_on(labels, labelled)
        weights = None if weights is None else weights[rows]
        targets = _Targets.of(model, labels[rows], weights)
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            estimated, start = _first_scores(inner, lambda: features_of(rows), targets)
    except InputError:
        raise
    except (ValueError, TypeError, KeyError, IndexError, AttributeError) as error:
        raise InputError(
            f"The fit cannot start on these rows ({first_line(error).rstrip('.')}). Pass the "
            "features that the model is fitted on, or add the step that it lacks."
        ) from error

    notes = list(inner.notes)
    if start.network is not None and inner.classifier.random_state is None:
        notes.append(f"with random_state={SEED}, as it sets none")
    if len(rows) < labelled.sum():
        notes.append(f"on a sample of the {counted(int(labelled.sum()), 'labelled row')}")
    return Started(estimated, rows, start, notes)


class _Targets(NamedTuple):
    labels: Array
    weights: Array | None
    classes: Array  # for multilabel, the numbers of the labels

    @classmethod
    def of(cls, model: Any, labels: Array, weights: Array | None) -> "_Targets":
        """A fitted model keeps its classes, as these rows may be a test set that lacks some."""
        if labels.ndim > 1:
            return cls(labels.astype(int), weights, np.arange(labels.shape[1]))
        labels = np.array(labels.tolist())  # gaps may have made objects of numbers
        classes = np.unique(labels)
        fitted = getattr(model, "classes_", None)
        if isinstance(fitted, np.ndarray) and set(classes.tolist()) <= set(fitted.tolist()):
            classes = np.unique(fitted.tolist())
        if len(classes) < 2:
            raise InputError("The labels hold just one class. Pass rows of two classes or more.")
        if classes.dtype.kind == "f" and (classes % 1).any():
            raise InputError("The labels are fractions. A classifier is fitted on classes.")
        return cls(labels, weights, classes)


def _first_scores(
    model: Unwrapped, features: Callable[[], Any], targets: _Targets
) -> tuple[Estimated, Start]:
    labels, weights, classes = targets
    classifier = model.classifier
    name = type(classifier).__name__
    family = family_of(classifier)
    is_multilabel = labels.ndim > 1
    names = None if is_multilabel else classes.tolist()
    if family == "network":
        prepared = prepare(model.steps, features(), labels, weights)
        network = network_start(model, prepared, labels, classes)
        return Estimated(network.forward.logits, names, "logits"), Start(name, family, network)
    if family == "boosting":
        prepared = prepare(model.steps, features(), labels, weights)
        scores = boosting.first_probabilities(classifier, prepared, classes)
        start = Start(name, family, settings=boosting.settings_that_move(classifier))
        return Estimated(scores, names), start
    return Estimated(np.zeros((len(labels), len(classes))), names, "logits"), Start(name, family)
