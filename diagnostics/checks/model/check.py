"""Check a live model, of whichever framework."""

import sys
from typing import Any, Unpack

from diagnostics.checks.init import require_healthy
from diagnostics.checks.model.result import ModelResult
from diagnostics.checks.model.sklearn_others import UntestedStart
from diagnostics.checks.model.sklearn_start import check_estimator
from diagnostics.errors import InputError
from diagnostics.maths.information import Unit
from diagnostics.runs.from_arrays import ArrayOptions


def check_model(
    model: Any,
    inputs: Any,
    labels: Any = None,
    causal: bool = False,
    *,
    batch_first: bool = True,
    unit: Unit = "nats",
    **options: Unpack[ArrayOptions],
) -> ModelResult:
    """Judge how a model starts on one batch, and name the layer that is at fault.

    `model` is left exactly as it was. For a PyTorch module, `inputs` is a tensor, or a tuple or
    dict of the arguments of its `forward`, and `labels` may be left out if that dict holds them.
    For a scikit-learn classifier, fitted or not, a fresh copy is started on the features `inputs`.

    Keywords:
        causal: also test that no position's output depends on a later token.
        batch_first: False if the inputs are (time, batch, ...), and any labels of positions too.
        unit: that of every loss in the result, "nats" or "bits".

    The other keywords are those of `Predictions.from_logits`.
    """
    torch = sys.modules.get("torch")  # whoever has a module has imported it
    if torch is not None and isinstance(model, torch.nn.Module):
        from diagnostics.checks.model.pytorch import check_module

        return check_module(
            model,
            inputs,
            labels,
            causal=causal,
            batch_first=batch_first,
            unit=unit,
            options=options,
        )
    if not hasattr(model, "get_params"):
        raise InputError(
            f"The model has the type {type(model).__name__}, and is neither a PyTorch module nor a "
            "scikit-learn classifier. For any other network, pass its logits to check_init."
        )
    if causal or not batch_first:
        raise InputError("causal and batch_first are for PyTorch modules alone.")
    return check_estimator(model, inputs, labels, unit, options)


def assert_model(
    model: Any, inputs: Any, labels: Any = None, causal: bool = False, **options: Any
) -> ModelResult:
    """For a test suite: raise AssertionError unless this model starts well on this batch.

    The arguments are those of `check_model`, whose result a healthy start returns. The error lists
    the findings and their fixes.
    """
    __tracebackhide__ = True  # pytest then points at the caller
    result = check_model(model, inputs, labels, causal, **options)
    if isinstance(result, UntestedStart) and result.loss is None:
        raise InputError(f"{result.headline} So there is nothing to assert.")
    require_healthy(result)
    return result
