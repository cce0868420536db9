"""How the scores were written where the user has them, so that printed code can start there."""

from dataclasses import dataclass
from typing import Literal

Scale = Literal["plain", "percent", "log"]
Cells = Literal["numbers", "percent signs", "lists", "printed lists"]


@dataclass(frozen=True, kw_only=True)
class ScoreLayout:
    """The steps from the user's scores to the run's. The default is a plain array."""

    columns: tuple[str, ...] = ()  # in the user's order; empty for a bare array
    cells: Cells | None = None  # what they hold, if they are sure to stand in the user's table
    order: tuple[int, ...] = ()  # where each class's score stands, if that is not in its own place
    scale: Scale = "plain"
    normalize: bool = False
    class_axis: int = -1
    predicted: str | None = None  # where a single score belongs to the label in this column
    second_class: tuple[str, ...] = ()  # the ways in which that column spells class 1
