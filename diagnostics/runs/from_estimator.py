"""Labels and features that come with a scikit-learn classifier."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from diagnostics.errors import InputError, Message
from diagnostics.maths.arrays import Array, as_floats
from diagnostics.runs.beside import read_beside, stated_in
from diagnostics.runs.containers import require_one_order
from diagnostics.runs.estimators import Estimated, fitted_scores, select_features
from diagnostics.runs.folds import Training, out_of_fold
from diagnostics.runs.from_arrays import (
    DEFAULT_IGNORE_LABEL,
    ArrayOptions,
    Interpreted,
    extra_table,
    interpret,
)
from diagnostics.runs.scoring import GivenRows, checked_weights
from diagnostics.runs.sequences.columns import Known
from diagnostics.tables.cells import take_rows


def interpret_fitted(model: Any, features: Any, labels: Any, options: ArrayOptions) -> Interpreted:
    """The rows as the model scores them."""
    estimated = fitted_scores(model, features)
    reading = [f"{estimated.noun} from {type(model).__name__}"]
    return _interpret(estimated, reading, labels, _defaults(model, features) | options)


def interpret_out_of_fold(
    model: Any, features: Any, labels: Any, options: ArrayOptions, *, cv: Any, groups: Any
) -> Interpreted:
    """The rows that `cv` holds out, as copies of the model score them."""
    options = _defaults(model, features) | options
    training = _training(features, labels, groups, options)
    estimated, held_out, notes = out_of_fold(model, training, cv)
    reading = [f"out-of-fold {estimated.noun} from {type(model).__name__}", *notes]
    found = _interpret(estimated, reading, labels, options)
    return found._replace(given=_only(found.given, np.flatnonzero(held_out)))


def interpret_start(model: Any, features: Any, labels: Any, options: ArrayOptions) -> Interpreted:
    """Some or all of the rows, as a fresh copy of the model scores them before any training."""
    from sklearn.utils import _safe_indexing, indexable

    from diagnostics.runs.fresh.starting import fresh_start

    if hasattr(labels, "toarray"):  # as a MultiLabelBinarizer may give
        labels = labels.toarray()
    training = _training(select_features(model, features), labels, None, options)
    features_of = partial(_safe_indexing, indexable(training.features)[0])
    started = fresh_start(model, features_of, training.labels, training.labelled, training.weights)

    estimated = started.estimated
    rows = started.rows
    options = {"name": type(model).__name__, **_of_model(estimated), **options, "extra": None}
    options |= {"document": None, "position": None, "token": None}
    options["weights"] = None if training.weights is None else training.weights[rows]
    options["group"] = "none" if training.groups is None else training.groups[rows]
    found = interpret(training.labels[rows], estimated.scores, estimated.kind, options)
    reading = "; ".join([f"the start of {started.start.name}", *started.notes])
    return found._replace(origin=replace(found.origin, reading=reading, start=started.start))


def _defaults(model: Any, features: Any) -> ArrayOptions:
    extra = features if hasattr(features, "columns") else None
    return {"name": type(model).__name__, "extra": extra}


def _interpret(
    estimated: Estimated, reading: list[str], labels: Any, options: ArrayOptions
) -> Interpreted:
    found = interpret(labels, estimated.scores, estimated.kind, _of_model(estimated) | options)
    line = Message.joining("; ", [*reading, *estimated.notes, *found.notes])
    origin = replace(found.origin, reading=line, has_margins=estimated.are_margins)
    return found._replace(origin=origin)


def _of_model(estimated: Estimated) -> ArrayOptions:
    if estimated.classes is None:
        return {"classes": None, "task": "multilabel"}
    return {"classes": estimated.classes}


def _training(features: Any, labels: Any, groups: Any, options: ArrayOptions) -> Training:
    weights = options.get("weights")
    given = {"features": features, "labels": labels, "weights": weights, "groups": groups}
    require_one_order(given)
    labels = np.asarray(labels)
    if labels.shape[1:] == (1,):
        labels = labels[:, 0]
    _require_one_a_row(given, len(labels))

    labelled = _labelled(labels, options.get("ignore_label", DEFAULT_IGNORE_LABEL))
    if weights is not None:
        weights = as_floats(weights, "weights").reshape(-1)
        checked_weights(weights, np.flatnonzero(labelled))
    if groups is not None:
        groups = pd.factorize(np.ravel(groups), sort=True)[0]
        if (groups < 0).any():
            raise InputError("Some of the groups are empty. Give each row a group.")
    else:
        extra = extra_table(options.get("extra"), len(labels))
        known = Known(stated_in(options), (len(labels),), has_scores=True, has_tokens=False)
        groups = read_beside(extra, labels, options.get("group"), known).groups.numbers
    return Training(features, labels, labelled, weights, groups)


def _require_one_a_row(given: dict[str, Any], rows: int) -> None:
    for name, values in given.items():
        if values is None:
            continue
        length = values.shape[0] if hasattr(values, "shape") else len(values)
        if length != rows or isinstance(values, str):
            raise InputError(f"The {name} need an entry for each of the {rows:,} labels.")


def _labelled(labels: Array, ignore_label: Any) -> Array:
    """For each row, whether it has a label to fit on."""
    by_row = pd.DataFrame(labels)
    is_no_label = by_row.isna() | by_row.isin([ignore_label, str(ignore_label), ""])
    return ~is_no_label.any(axis=1).to_numpy()


def _only(given: GivenRows, rows: Array) -> GivenRows:
    """These rows, under the numbers that they had among all."""
    return replace(
        given,
        labels=given.labels[rows],
        status=given.status[rows],
        scores=given.scores[rows],
        weights=None if given.weights is None else given.weights[rows],
        groups=None if given.groups is None else given.groups[rows],
        extra=None if given.extra is None else take_rows(given.extra, rows),
        numbers=rows,
    )
