"""What a model's outputs mean: the task, the kind of score and the classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from diagnostics.errors import InputError
from diagnostics.limits import MAX_CLASSES, require_at_most
from diagnostics.maths.scores import Kind
from diagnostics.runs.tokens.vocabulary import Vocabulary

Task = Literal["binary", "multiclass", "multilabel", "top-label", "losses"]


@dataclass(frozen=True)
class Head:
    """The meaning of a run's score columns. For multilabel, `classes` names the labels.

    The task "losses" has no score columns. Its classes are the labels that occur, if any are given.
    """

    task: Task
    kind: Kind
    classes: Sequence[str]
    positive: int = 1  # of two classes, the one that calibration is about
    one_column: bool = False  # a single score, of class 1 or of the top label
    vocabulary: Vocabulary | None = None  # if the classes are the tokens of a text

    def __post_init__(self) -> None:
        require_at_most(len(self.classes), MAX_CLASSES, "classes", "Check the scores' shape.")
        if self.kind not in ("logits", "probabilities"):
            raise InputError(f"The kind is 'logits' or 'probabilities', not {self.kind!r}.")

    @property
    def width(self) -> int:
        """The number of score columns."""
        if not self.has_scores:
            return 0
        return 1 if self.one_column else len(self.classes)

    @property
    def is_binary(self) -> bool:
        """Whether each row has one of two classes, with one score or with two."""
        return self.task == "binary"

    @property
    def is_multiclass(self) -> bool:
        """Whether one softmax scores three classes or more."""
        return self.task == "multiclass"

    @property
    def is_multilabel(self) -> bool:
        """Whether each label has a sigmoid of its own."""
        return self.task == "multilabel"

    @property
    def has_loss(self) -> bool:
        """False if just the top label is scored, so that the truth's probability is unknown."""
        return self.task != "top-label"

    @property
    def has_scores(self) -> bool:
        """False if just each row's loss is given."""
        return self.task != "losses"

    @property
    def has_all_scores(self) -> bool:
        """Whether every class has a score in every row."""
        return self.has_scores and self.has_loss

    @property
    def has_labels(self) -> bool:
        """False if losses are given without the labels."""
        return len(self.classes) > 0

    @property
    def sigmoids(self) -> bool:
        """Whether each score stands alone, and shares no softmax with others."""
        return self.is_multilabel or self.one_column
