"""Whether the arrays of a NumPy file hold each row's loss, and no scores."""

from collections.abc import Mapping

import numpy as np

from diagnostics.inputs.options import Options
from diagnostics.maths.arrays import Array
from diagnostics.runs.sequences.places import are_sequences
from diagnostics.tables import mask_names, names, token_names
from diagnostics.tables.selection import resolve

_VALUES_JUDGED = 100_000
_MOST_VOTES = 20


def losses_key(arrays: Mapping[str, Array], options: Options) -> str | None:
    """The array of losses. Each of its axes is one of rows, where scores have one of classes."""
    if options.speaks_of_scores or options.losses == "none":
        return None
    if options.losses:
        return resolve(list(arrays), options.losses, "losses")[0]
    floats = [key for key, array in arrays.items() if array.dtype.kind == "f"]
    floats = [key for key in floats if not mask_names.is_mask(key)]
    named = [key for key in floats if token_names.is_loss(key)]
    if not named:
        return None
    key = max(named, key=lambda key: arrays[key].size)
    for other in set(floats) - set(named):
        if names.has_word(other, names.OUTPUT) or arrays[other].size > arrays[key].size:
            return None
    if names.has_word(key, names.LOG_PROBABILITY) and not _is_of_tokens(key, arrays):
        return None
    return key


def _is_of_tokens(key: str, arrays: Mapping[str, Array]) -> bool:
    """Log-probabilities of shape (rows, classes) are scores, unless a token stands beside each."""
    shape = arrays[key].shape
    if not are_sequences(shape):
        return False
    alike = [array for array in arrays.values() if array.shape in (shape, _one_longer(shape))]
    return names.has_word(key, {"token"}) or any(map(_holds_tokens, alike))


def _holds_tokens(array: Array) -> bool:
    """Labels of 0 and 1 are a matrix of classes, and so are a few votes for each."""
    if array.dtype.kind not in "iu":
        return array.dtype.kind in "US"
    return bool(array.ravel()[:_VALUES_JUDGED].max() > _MOST_VOTES)


def _one_longer(shape: tuple[int, ...]) -> tuple[int, ...]:
    return (*shape[:-1], shape[-1] + 1)


def shifted_to_losses(arrays: Mapping[str, Array], key: str) -> dict[str, Array]:
    """Those whose sequences are one longer than the losses, less what nothing predicts."""
    shape = arrays[key].shape
    if not are_sequences(shape):
        return {}
    longer = _one_longer(shape)
    return {name: np.asarray(own[:, 1:]) for name, own in arrays.items() if own.shape == longer}
