"""The classifier inside pipelines, searches and calibrators, and the steps that lead to it."""

from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

from diagnostics.runs.estimators import is_a, parts_of

SEED = 0  # in place of a random_state of None, so that a check can be repeated
# Each first fits its `estimator` as it would be fitted alone.
_WRAPPERS = (
    "CalibratedClassifierCV",
    "FixedThresholdClassifier",
    "FrozenEstimator",
    "TunedThresholdClassifierCV",
)


@dataclass(frozen=True)
class Unwrapped:
    """A classifier and its preprocessing, in order.

    The addresses are Python expressions from the name `model`, for the code of a fix. An address
    is None where a search would overwrite any change to what it holds.
    """

    classifier: Any
    steps: tuple[Any, ...] = ()
    address: str | None = "model"  # of the classifier
    pipeline: Any = None  # the innermost one that has an address
    pipeline_address: str | None = None
    searched: frozenset[str] = frozenset()  # the last word of each setting that a search chooses
    is_frozen: bool = False  # fitting the whole model leaves the classifier as it is
    notes: tuple[str, ...] = ()


def unwrapped(model: Any) -> Unwrapped:
    """The parts of a model. They may be the user's own objects, so change only a `fresh_copy`."""
    found = Unwrapped(model)
    while inner := _one_level_in(found):
        found = inner
    return found


def fresh_copy(part: Any) -> Any:
    """An unfitted copy that draws nothing from NumPy's global random state."""
    from sklearn.base import clone

    if is_a(part, "FrozenEstimator"):  # it is its own clone, and fitting leaves it as it is
        return part
    copy = clone(part)
    of_the_user = set(map(id, parts_of(part)))
    for inner in parts_of(copy):
        if id(inner) not in of_the_user and getattr(inner, "random_state", SEED) is None:
            inner.random_state = SEED
    return copy


def copy_of_step(step: Any) -> Any:
    """A pipeline also takes home-made steps that break the rules of `clone`."""
    return fresh_copy(step) if can_be_cloned(step) else deepcopy(step)


def can_be_cloned(part: Any) -> bool:
    """Whether it keeps its settings as scikit-learn's own estimators do."""
    from sklearn.base import clone

    try:
        clone(part)
    except (TypeError, AttributeError, RuntimeError):
        return False
    return True


def _one_level_in(found: Unwrapped) -> Unwrapped | None:
    model = found.classifier
    if is_a(model, "Pipeline"):
        return _into_pipeline(found)
    if is_a(model, "BaseSearchCV"):
        return _into_search(found)
    if is_a(model, *_WRAPPERS) and model.estimator is not None:
        if is_a(model, "FrozenEstimator") or str(getattr(model, "cv", "")) == "prefit":
            found = replace(found, is_frozen=True)
        return replace(found, classifier=model.estimator, address=_at(found, ".estimator"))
    return None


def _at(found: Unwrapped, access: str) -> str | None:
    return found.address and found.address + access


def _into_pipeline(found: Unwrapped) -> Unwrapped:
    pipeline = found.classifier
    *before, (last_name, last) = pipeline.steps
    steps = [step for _, step in before if step is not None and not isinstance(step, str)]
    if found.address is not None:
        found = replace(found, pipeline=pipeline, pipeline_address=found.address)
    address = None if last_name in found.searched else _at(found, "[-1]")
    return replace(found, classifier=last, steps=(*found.steps, *steps), address=address)


def _into_search(found: Unwrapped) -> Unwrapped:
    """Its best candidate is built anew, so that a fix to the search's estimator shows in it."""
    from sklearn.base import clone

    search = found.classifier
    if hasattr(search, "best_params_"):
        settings = search.best_params_
        note = "the search's best candidate"
    else:
        settings = _first_candidate(search)
        note = "the search's first candidate alone"
    return replace(
        found,
        classifier=clone(search.estimator).set_params(**clone(settings, safe=False)),
        address=_at(found, ".estimator"),
        searched=found.searched | {name.rpartition("__")[2] for name in settings},
        notes=(*found.notes, note),
    )


def _first_candidate(search: Any) -> dict[str, Any]:
    from sklearn.model_selection import ParameterGrid, ParameterSampler

    if hasattr(search, "param_grid"):
        return dict(next(iter(ParameterGrid(search.param_grid))))
    seed = search.random_state if isinstance(search.random_state, int) else SEED
    count = getattr(search, "n_iter", 1)
    return dict(next(iter(ParameterSampler(search.param_distributions, count, random_state=seed))))
