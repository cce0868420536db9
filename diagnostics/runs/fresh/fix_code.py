"""Code that changes the scikit-learn model named `model`, and needs no other name."""

from diagnostics.runs.fresh.unwrapping import Unwrapped, can_be_cloned


def add_scaler(model: Unwrapped, scaler: str) -> str:
    """As the last step before the classifier. The other steps keep their names, for a search."""
    imports = [f"from sklearn.preprocessing import {scaler}"]
    if model.pipeline is None:
        imports.append("from sklearn.pipeline import make_pipeline")
        return _snippet(model, imports, [f"model = make_pipeline({scaler}(), model)"])
    name = "scaler"
    while name in model.pipeline.named_steps:
        name = f"last_{name}"
    steps = f"{model.pipeline_address}.steps"
    change = [f"*before, last = {steps}", f'{steps} = [*before, ("{name}", {scaler}()), last]']
    return _snippet(model, imports, change)


def set_activation(model: Unwrapped, activation: str) -> str:
    """Empty where a search chooses the activation, or the whole classifier."""
    if model.address is None or "activation" in model.searched:
        return ""
    return _snippet(model, [], [f'{model.address}.set_params(activation="{activation}")'])


def _snippet(model: Unwrapped, imports: list[str], change: list[str]) -> str:
    """The change is made to a clone, which has no stale weights. A search would forget its best."""
    if model.is_frozen:  # its trained weights would get the change, and never be fitted to it
        return ""
    if not model.searched and all(map(can_be_cloned, model.steps)):
        imports = ["from sklearn.base import clone", *imports]
        change = ["model = clone(model)", *change]
    return "\n".join([*sorted(imports), "", *change, "# Then fit the model again."]).lstrip()
