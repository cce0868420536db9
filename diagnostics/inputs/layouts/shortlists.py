"""Whether the true classes are among those that each row lists. Only then is the loss known."""

from collections.abc import Sequence

import numpy as np

from diagnostics.inputs.layouts.listed import Listed
from diagnostics.maths.arrays import Array
from diagnostics.runs.classes import match_names
from diagnostics.tables import cells
from diagnostics.tables.spelling import as_index, real_labels, tidy, with_class_none
from diagnostics.text import counted


class Coverage:
    """The listed probability of the true class, in each labelled one of these rows."""

    def __init__(
        self,
        listed: Listed,
        labels: cells.Column,
        rows: Array,
        classes: Sequence[str],
        ignore_label: str | None,
    ) -> None:
        slots, values = cells.factorize(labels)
        real = set(with_class_none(real_labels(values, ignore_label), values))
        slot_of = _slots_of_labels(values, listed.classes, classes)
        are_numbers = all(as_index(tidy(label)) is not None for label in real)
        self.needs_classes = bool(real) and are_numbers and not (slot_of or classes)
        truth = np.array([slot_of.get(value, -1) for value in values])[slots]

        is_counted = np.zeros(listed.samples, bool)
        is_counted[rows] = True
        is_counted &= np.array([value in real or value in slot_of for value in values])[slots]
        is_counted &= (listed.lengths > 0) & ~np.isnan(listed.sums)
        is_truth = listed.slots == truth[listed.rows]
        self._probabilities = listed.scores[is_truth & is_counted[listed.rows]]
        self.rows = int(np.count_nonzero(is_counted))
        self.unlisted = self.rows - len(self._probabilities)

    def why_no_loss(self) -> str:
        """How many rows lack their true class, and what can be said of the others."""
        text = (
            f"The true class is not among the listed ones in {self.unlisted:,} of "
            f"{counted(self.rows, 'row')}."
        )
        if not self.unlisted:
            return text + " It is missing in another run of this table, so read this one alone."
        if self._probabilities.size:
            with np.errstate(divide="ignore"):
                loss = -np.log(self._probabilities).mean()
            text += (
                f" The others have a plain mean loss of {loss:.6g} nats, which leaves out the "
                "rows that the model got most wrong."
            )
        return text + " Export a score for every class."


def _slots_of_labels(
    labels: Sequence[str], listed: Sequence[str], classes: Sequence[str]
) -> dict[str, int]:
    """Labels name the listed classes, or else count the user's `classes` from 0."""
    by_name = match_names(labels, listed)
    if by_name:
        return by_name
    slot_of = match_names(classes, listed)
    by_number = {number: slot_of[own] for number, own in enumerate(classes) if own in slot_of}
    numbers = {label: as_index(tidy(label)) for label in labels}
    return {label: by_number[number] for label, number in numbers.items() if number in by_number}
