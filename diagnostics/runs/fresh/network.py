"""An MLP at the weights that its own fit would start from, and what they make of the rows."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from diagnostics.errors import InputError
from diagnostics.maths.arrays import Array, some_indices
from diagnostics.maths.links import sigmoid
from diagnostics.runs.fresh import fix_code
from diagnostics.runs.fresh.preparing import Prepared
from diagnostics.runs.fresh.start import ForwardPass, NetworkStart, Trial
from diagnostics.runs.fresh.unwrapping import Unwrapped, fresh_copy
from diagnostics.runs.layers import InputScale, Layer
from diagnostics.text import number

# The weights are drawn before any of these settings is read, and this step cannot move them.
_ONE_STILL_STEP = {
    "solver": "sgd",
    "learning_rate_init": 1e-300,
    "batch_size": "auto",
    "early_stopping": False,
    "warm_start": False,
    "verbose": False,
}
_ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "identity": lambda values: values,
    "logistic": sigmoid,
    "tanh": np.tanh,
    "relu": lambda values: np.maximum(values, 0),
}
_ROWS_AT_ONCE = 2_000  # and so many are measured: enough to see a rarely firing unit
_LARGEST_VALUE = 1e100  # squares overflow soon after, in a scaler too
_FILLED_SHARE = 0.05  # a sparse feature with fewer values has a usual size of 0


def network_start(model: Unwrapped, rows: Prepared, labels: Array, classes: Array) -> NetworkStart:
    """`rows` hold the MLP's own inputs. For multilabel, `classes` numbers the labels."""
    from sklearn.preprocessing import MaxAbsScaler, StandardScaler
    from sklearn.utils import check_array

    inputs = check_array(rows.features, accept_sparse="csr", dtype=(np.float64, np.float32))
    names = rows.names if len(rows.names) == inputs.shape[1] else []
    _refuse_markers(inputs)
    network = at_first_weights(model.classifier, inputs, labels, classes)

    # Centring would fill in a sparse matrix.
    scaler = StandardScaler() if isinstance(inputs, np.ndarray) else MaxAbsScaler()
    scaler_name = type(scaler).__name__
    scaled = Trial(
        action=f"Put a {scaler_name} before the MLP",
        code=fix_code.add_scaler(model, scaler_name),
        forward=_forward(network, scaler.fit_transform(inputs), names),
    )
    with_tanh = None
    if network.activation != "tanh":
        changed = fresh_copy(model.classifier).set_params(activation="tanh")
        with_tanh = Trial(
            action="Use the activation tanh",
            code=fix_code.set_activation(model, "tanh"),
            forward=_forward(at_first_weights(changed, inputs, labels, classes), inputs, names),
        )
    return NetworkStart(_forward(network, inputs, names), scaled, with_tanh)


def _refuse_markers(inputs: Any) -> None:
    farthest = max(float(inputs.min()), float(inputs.max()), key=abs)
    if abs(farthest) > _LARGEST_VALUE:
        raise InputError(
            f"A feature holds {number(farthest, 3)}, which is too large to scale. If that marks a "
            "missing value, replace it with NaN and add an imputer."
        )


def at_first_weights(mlp: Any, inputs: Any, labels: Array, classes: Array) -> Any:
    """A copy whose `coefs_` and `intercepts_` are those that `fit` would start from."""
    blank_row = np.zeros((1, inputs.shape[1]), inputs.dtype)  # real ones could overflow
    copy = fresh_copy(mlp).set_params(**_ONE_STILL_STEP)
    return copy.partial_fit(blank_row, labels[:1], classes=classes)


def _forward(network: Any, inputs: Any, names: list[str]) -> ForwardPass:
    rows = inputs.shape[0]
    blocks = []
    for start in range(0, rows, _ROWS_AT_ONCE):
        blocks.append(_outputs(network, inputs[start : start + _ROWS_AT_ONCE])[-1])
    logits = np.concatenate(blocks)
    if logits.shape[1] == 1:  # one neuron, for the second class against the first
        logits = np.hstack([-logits, logits]) / 2  # a column of zeros would swamp their histogram

    measured = inputs[some_indices(rows, _ROWS_AT_ONCE)]
    *hidden, output = _outputs(network, measured)
    activation = "sigmoid" if network.activation == "logistic" else network.activation
    layers = []
    for depth, values in enumerate(hidden, start=1):
        layers.append(Layer.of(f"hidden {depth}", network.activation, values, activation))
    layers.append(Layer.of("output", "logits", output))
    return ForwardPass(_input_scale(layers[0].name, measured, names), tuple(layers), logits)


def _outputs(network: Any, inputs: Any) -> list[Array]:
    """Of each layer. Those of the last come before its softmax or sigmoid."""
    activate = _ACTIVATIONS[network.activation]
    outputs = []
    values = inputs.astype(np.float64)
    for weights, bias in zip(network.coefs_[:-1], network.intercepts_[:-1], strict=True):
        values = activate(values @ weights + bias)
        outputs.append(values)
    return [*outputs, values @ network.coefs_[-1] + network.intercepts_[-1]]


def _input_scale(layer: str, inputs: Any, names: list[str]) -> InputScale:
    """Of a sparse matrix, only the well filled features are ever made dense."""
    from sklearn.utils.sparsefuncs import mean_variance_axis

    if isinstance(inputs, np.ndarray):
        return InputScale.of(layer, inputs, names)
    rows, width = inputs.shape
    means, variances = mean_variance_axis(inputs.astype(np.float64), axis=0)
    is_filled = np.bincount(inputs.indices, minlength=width) > _FILLED_SHARE * rows
    is_filled[0] = True  # so that there is something to measure
    filled = InputScale.of(layer, inputs[:, is_filled].toarray(), names)
    usual_sizes = np.zeros(width)
    usual_sizes[is_filled] = filled.usual_sizes
    return replace(
        filled,
        means=means,
        spreads=np.sqrt(variances),
        usual_sizes=usual_sizes,
        lowest=float(inputs.min()),
        highest=float(inputs.max()),
        signal=math.sqrt(variances.mean()),
    )
