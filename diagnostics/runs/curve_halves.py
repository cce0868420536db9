"""A run whose two losses lie in two files, as TensorBoard exports them."""

from collections.abc import Sequence
from dataclasses import replace

from diagnostics.runs.curve import Curve
from diagnostics.text import quoted

_MOST_LENGTH_RATIO = 2  # of the two last steps: beyond it, one file may count epochs


def find_halves(curves: Sequence[Curve]) -> tuple[int, int] | None:
    """The places of the training half and the validation half, if the curves are just those."""
    if len(curves) != 2:
        return None
    for training, validation in ((0, 1), (1, 0)):
        if _are_halves(curves[training], curves[validation]):
            return training, validation
    return None


def _are_halves(training: Curve, validation: Curve) -> bool:
    """Whether one has just a training loss, and the other just a validation loss of its steps."""
    if list(training.series) != ["train"] or list(validation.series) != ["validation"]:
        return False
    ends = [training.series["train"].steps[-1], validation.series["validation"].steps[-1]]
    end_together = max(ends) <= _MOST_LENGTH_RATIO * min(ends)
    return bool(end_together) and training.step_word == validation.step_word


def with_validation(training: Curve, other: Curve) -> Curve:
    """The curve with the other's validation loss or, if that has none, with its one loss."""
    validation = other.validation or other.lead
    reading = f"{training.reading}; validation loss from {other.name} ({quoted(validation.name)})"
    # A reading starts with the loss that it took. Most of the rest is alike in the two files.
    said = training.reading.split("; ")
    news = [part for part in other.reading.split("; ")[1:] if part not in said]
    paths = (*training.paths, *other.paths)
    return replace(
        training, validation=validation, reading=", ".join([reading, *news]), paths=paths
    )
