"""What a user can say about a file, where the file leaves it open."""

from dataclasses import dataclass
from typing import Any, Literal

from diagnostics.errors import InputError, Option
from diagnostics.runs.from_arrays import DEFAULT_IGNORE_LABEL
from diagnostics.runs.sequences.columns import Stated
from diagnostics.tables.selection import Names
from diagnostics.tables.where import Where

StatedKind = Literal["logits", "probabilities", "percentages", "log-probabilities"]

_TAKING_LISTS = ("label", "scores", "losses", "classes", "vocabulary", "mask", "runs")


@dataclass(frozen=True, kw_only=True)
class Options:
    """The keywords of `read`, which describes each."""

    label: Names = None
    scores: Names = None
    kind: StatedKind | None = None
    losses: Names = None
    loss_unit: str | None = None
    document: str | None = None
    position: str | None = None
    token: str | None = None
    classes: Names = None
    vocabulary: Any = None
    class_axis: int | str | None = None
    positive: Any = None
    predicted: str | None = None
    task: str | None = None
    labels_file: Any = None
    id: str | None = None
    weight: str | None = None
    group: str | None = None
    mask: Names = None
    where: Where = None
    runs: Names = None
    ignore_label: Any = DEFAULT_IGNORE_LABEL
    normalize: bool = False
    encoding: str | None = None
    sheet: str | None = None
    model: Any = None
    trust_pickle: bool = False
    fit: str | None = None
    at_start: bool = False
    scheduler: str | None = None
    name: str | None = None

    def __post_init__(self) -> None:
        for option in _TAKING_LISTS:
            given = getattr(self, option)
            if hasattr(given, "tolist"):  # such as a frame's columns, or a model's classes_
                object.__setattr__(self, option, given.tolist())
        for option in ("weight", "group"):  # the constructors for arrays take values
            if getattr(getattr(self, option), "ndim", 0):
                problem = " takes a column's name, and not its values. Add them to the table."
                raise InputError(Option(option), problem)

    @property
    def uses_a_model(self) -> bool:
        """Whether the table holds features, from which a model is to give the scores."""
        return self.model is not None or self.fit is not None

    @property
    def speaks_of_scores(self) -> str | None:
        """The name of an option that was given, and that only scores need."""
        of_scores = ("scores", "kind", "predicted", "class_axis", "model", "fit")
        return next((name for name in of_scores if getattr(self, name) not in (None, [])), None)

    @property
    def sequences(self) -> Stated:
        """What was said about the columns that put the rows in sequences."""
        return Stated(self.document, self.position, self.token)
