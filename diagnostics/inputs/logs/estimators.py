"""The record that a fitted model keeps of its own training, as a mean loss."""

from typing import Any

import numpy as np
import pyarrow as pa

from diagnostics.errors import InputError
from diagnostics.inputs.logs.entries import LogTable
from diagnostics.inputs.logs.objects import object_table
from diagnostics.text import quoted

_NEGATED_LOSSES = ("loss", "neg_log_loss")  # of the values of `scoring`


def estimator_table(model: Any) -> LogTable:
    """The record of a scikit-learn, LightGBM or XGBoost model, also at the end of a pipeline."""
    model = _innermost(model)
    if hasattr(model, "loss_curve_"):
        opened = _network_table(model)
    elif hasattr(model, "validation_score_"):
        opened = _scored_table(model)
    elif hasattr(model, "train_score_"):
        opened = _boosting_table(model)
    elif getattr(model, "evals_result_", None):
        opened = _watched_table(model)
    else:
        raise InputError(
            f"The {type(model).__name__} has no record of its losses. A fitted MLP has one, "
            "unless its solver is lbfgs, and so has gradient boosting. LightGBM and XGBoost need "
            "an evaluation set."
        )
    other_loss = _other_loss(model)
    if other_loss:
        return opened._replace(other_loss=other_loss, class_counts=None)
    return opened._replace(n_classes=len(model.classes_))


def _innermost(model: Any) -> Any:
    if hasattr(model, "best_estimator_"):
        return _innermost(model.best_estimator_)
    if hasattr(model, "named_steps"):
        return _innermost(model.steps[-1][1])
    return model


def _other_loss(model: Any) -> str:
    if not hasattr(model, "classes_"):
        return "the model is no classifier"
    if getattr(model, "out_activation_", None) == "logistic" and model.n_outputs_ > 1:
        return "the model's loss is a sum over several labels"
    loss = getattr(model, "loss", "log_loss")
    return "" if loss == "log_loss" else f"the model's loss is {quoted(str(loss))}"


def _network_table(model: Any) -> LogTable:
    epochs = np.arange(len(model.loss_curve_)) + 1
    table = pa.table({"epoch": epochs, "loss_curve_": np.asarray(model.loss_curve_, float)})
    has_scores = bool(getattr(model, "validation_scores_", None))
    notes = ("'validation_scores_' left out, as they are no losses",) if has_scores else ()
    return LogTable(table, notes)


def _scored_table(model: Any) -> LogTable:
    """Histogram boosting keeps scores, of which the first is from before any tree."""
    if not len(model.train_score_) or model.scoring not in _NEGATED_LOSSES:
        raise InputError(
            "The model has no record of its losses. Fit it with early_stopping=True and "
            "scoring='loss'."
        )
    columns = {"iteration": np.arange(len(model.train_score_)), "train_loss": -model.train_score_}
    if len(model.validation_score_):
        columns["validation_loss"] = -model.validation_score_
    return LogTable(pa.table(columns), ("the losses are the model's scores, negated",))


def _boosting_table(model: Any) -> LogTable:
    """With two classes, the score is a deviance, which is twice the loss."""
    is_doubled = getattr(model, "n_classes_", None) == 2 and model.loss == "log_loss"
    losses = model.train_score_ / (2 if is_doubled else 1)
    table = pa.table({"iteration": np.arange(len(losses)) + 1, "train_loss": losses})
    note = "the loss is half of 'train_score_'" if is_doubled else "the loss is 'train_score_'"
    shares = getattr(model.init_, "class_prior_", None)
    if shares is None:
        return LogTable(table, (note,))
    rows = model.estimators_[0, 0].tree_.n_node_samples[0] / model.subsample
    return LogTable(table, (note,), class_counts=tuple((shares * rows).tolist()))


def _watched_table(model: Any) -> LogTable:
    """LightGBM and XGBoost keep a list for each set and each metric. LightGBM counts from 1."""
    table = object_table(model.evals_result_).table
    first = 1 if hasattr(model, "booster_") else 0
    iterations = first + np.arange(table.num_rows)
    return LogTable(table.append_column("iteration", pa.array(iterations)))
