"""A curve: the losses that one training run logged, step by step."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from diagnostics.maths.arrays import Array

WORD_OF_ROLE = {"train": "training", "validation": "validation"}


@dataclass(frozen=True, eq=False)
class Series:
    """One logged loss, under the `name` that the log gives it. It has at least one point.

    `steps` rise strictly. `losses` are as logged: a NaN is one that the training loop gave, and a
    step at which nothing was logged has no point. Both are float64.
    """

    name: str
    steps: Array
    losses: Array

    def __len__(self) -> int:
        return len(self.steps)

    def finite(self) -> "Series":
        """Its points that are neither NaN nor infinite. There may be none."""
        is_finite = np.isfinite(self.losses)
        if is_finite.all():
            return self
        return Series(self.name, self.steps[is_finite], self.losses[is_finite])


@dataclass(frozen=True, kw_only=True, eq=False)
class Curve:
    """The training loss of one run, its validation loss, or both, on one axis of steps.

    Where training went back to an earlier step, the points that it replaced are `abandoned`.
    """

    name: str = "training log"
    reading: str = ""  # how the log was understood, in one line
    train: Series | None = None
    validation: Series | None = None
    step_word: str = "step"  # what the axis counts: "step", "epoch" or "iteration"
    epoch_starts: Array | None = None  # the first step of each epoch, if the log has both
    restarts: tuple[float, ...] = ()  # the steps from which training was taken up again
    abandoned: tuple[Series, ...] = ()
    empty_rows: int = 0  # at its end, with a step and no loss: not trained yet, or NaN
    class_counts: tuple[float, ...] | None = None  # if the source knows its task
    n_classes: int | None = None
    other_loss: str = ""  # why it is not taken for a cross entropy of classes, if it is not
    paths: tuple[Path, ...] = ()  # of every file or folder that was read

    @property
    def series(self) -> dict[str, Series]:
        """Those of "train" and "validation" that it has."""
        both = {"train": self.train, "validation": self.validation}
        return {role: series for role, series in both.items() if series is not None}

    @property
    def lead_role(self) -> str:
        """The role of the series that tells the course of training: "train", if it has that."""
        return "validation" if self.train is None else "train"

    @property
    def lead(self) -> Series:
        """That series."""
        return self.series[self.lead_role]

    def at(self, step: float) -> str:
        """A place on its axis, such as "epoch 12"."""
        return f"{self.step_word} {step:,.10g}"
