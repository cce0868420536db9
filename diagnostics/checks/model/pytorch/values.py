"""A tensor's values in the shape that layers are measured in: (samples, positions, units)."""

import math

import numpy as np
import torch
from torch import Tensor

from diagnostics.maths.arrays import Array
from diagnostics.runs.layers import Layer

_MOST_VALUES = 2**18  # of one tensor: more would change no verdict
_LEAST_POSITIONS = 4


def sampled(tensor: Tensor, samples: int, unit_axis: int = -1) -> Array:
    """A copy of the values, at a fixed random choice of positions if they are very many."""
    values = torch.atleast_1d(tensor.detach())
    if values.is_sparse or values.is_sparse_csr:
        values = values.to_dense()
    if values.ndim == 1:
        values = values[:, None]
    values = values.movedim(unit_axis, -1)
    is_time_major = values.ndim > 2 and values.shape[1] == samples and len(values) != samples
    if is_time_major:
        values = values.transpose(0, 1)
    leading = samples if len(values) % samples == 0 else len(values)
    values = values.reshape(leading, -1, values.shape[-1])

    positions = values.shape[1]
    wanted = max(_MOST_VALUES // (leading * values.shape[-1]), _LEAST_POSITIONS)
    if positions > wanted:  # a stride could follow the border of an image
        chosen = np.random.default_rng(0).choice(positions, wanted, replace=False)
        values = values[:, torch.from_numpy(chosen)]
    return np.asarray(values.cpu().to(torch.float64, copy=True).numpy())


def signal_of(tensor: Tensor, samples: int) -> float:
    """As a layer's. It is NaN for a tensor that is no layer's output."""
    if not is_measurable(tensor):
        return math.nan
    return Layer.of("", "", sampled(tensor, samples)).signal


def size_of(tensor: Tensor) -> float:
    """The root mean square of its values."""
    count = max(tensor.numel(), 1)
    return float(torch.linalg.vector_norm(tensor.detach().float())) / math.sqrt(count)


def is_measurable(tensor: Tensor) -> bool:
    """Whether it holds real numbers in a regular shape."""
    return bool(tensor.is_floating_point() and not tensor.is_nested and tensor.numel())
