"""A run whose two losses lie in two files, as TensorBoard exports them."""

from dataclasses import replace

from diagnostics.runs.curve import Curve

_MOST_LENGTH_RATIO = 2  # of the two last steps: beyond it, one file may count epochs


def are_halves(training: Curve, validation: Curve) -> bool:
    """Whether one has just a training loss, and the other just a validation loss of its steps."""
    if list(training.series) != ["train"] or list(validation.series) != ["validation"]:
        return False
    ends = [training.series["train"].steps[-1], validation.series["validation"].steps[-1]]
    end_together = max(ends) <= _MOST_LENGTH_RATIO * min(ends)
    return bool(end_together) and training.step_word == validation.step_word


def with_validation(training: Curve, other: Curve) -> Curve:
    """The curve with the other's validation loss or, if that has none, with its one loss."""
    validation = other.validation or other.train
    reading = f"{training.reading}; validation loss from {other.name}, in which: {other.reading}"
    paths = (*training.paths, *other.paths)
    return replace(training, validation=validation, reading=reading, paths=paths)


def halves_joined(curves: list[Curve]) -> list[Curve]:
    """One curve in place of two that are its halves. Any others stay as they are."""
    if len(curves) != 2:
        return curves
    for training, validation in (curves, curves[::-1]):
        if are_halves(training, validation):
            return [with_validation(training, validation)]
    return curves
