"""Where does a scikit-learn model start?"""

from dataclasses import replace
from typing import Any, cast

from diagnostics.checks.init import check_init
from diagnostics.checks.model.result import ModelResult
from diagnostics.checks.model.sklearn_network import network_result
from diagnostics.checks.model.sklearn_others import untested_start
from diagnostics.errors import InputError
from diagnostics.maths.information import Unit
from diagnostics.runs.fresh.start import Start
from diagnostics.runs.from_arrays import ArrayOptions
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Run, remembered


def check_estimator(
    model: Any, features: Any, labels: Any, unit: Unit, options: ArrayOptions
) -> ModelResult:
    """Start a fresh copy of a classifier, fitted or not, and judge it."""
    from diagnostics.runs.from_estimator import interpret_start

    if labels is None or isinstance(labels, str):
        raise InputError(
            "Pass the features and the labels as to its fit: check_model(model, X, y)."
        )
    return check_start(Predictions.of(interpret_start(model, features, labels, options)), unit)


def check_start(run: Run, unit: Unit) -> ModelResult:
    """For a run that came from a model. Any but an MLP gets an `UntestedStart` instead."""
    start, first_scores = _at_start(run)
    outputs = check_init(first_scores, unit=unit)
    if start.network is None:
        return cast(ModelResult, untested_start(outputs, start))
    return network_result(outputs, start.network)


@remembered
def _at_start(run: Run) -> tuple[Start, Run]:
    """What the fresh copy showed, and its first scores as a run that is judged like any other."""
    started = run if run.origin.restart is None else run.origin.restart()
    start = started.origin.start
    assert start is not None
    return start, replace(started, origin=replace(started.origin, name=run.origin.name, start=None))
