"""What is known before labels get their meaning: what the scores show, and what the user said."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from diagnostics.errors import InputError, Message, Option
from diagnostics.maths.scores import Kind
from diagnostics.runs.classes import (
    class_list,
)
from diagnostics.runs.tokens.vocabulary import Vocabulary
from diagnostics.tables.spelling import (
    text_or_none,
)


@dataclass(frozen=True)
class ScoreColumns:
    """What the scores show by themselves. `headers` is empty for a bare array."""

    kind: Kind
    width: int
    headers: tuple[str, ...] = ()
    are_ordered: bool = True  # False where each row had its classes in an order of its own


@dataclass(frozen=True)
class Choices:
    """What the user said. These are the options of the same names."""

    classes: Sequence[str] = ()
    positive: str | None = None
    task: str | None = None
    ignore_label: str | None = None
    classes_have_ids: bool = False  # they were given as a dict, such as id2label
    vocabulary: Vocabulary | None = None

    @classmethod
    def of(
        cls, *, classes: Any, positive: Any, task: str | None, normalize: bool, ignore_label: Any
    ) -> Self:
        """From the options as users give them, for a file or for arrays."""
        if task is None and normalize:
            task = "multiclass"
        return cls(
            classes=class_list(classes),
            positive=text_or_none(positive),
            task=task,
            ignore_label=text_or_none(ignore_label),
            classes_have_ids=isinstance(classes, Mapping),
        )

    def require_one_naming(self) -> None:
        """Refuse classes beside a vocabulary."""
        if self.classes and self.vocabulary is not None:
            both = Message("Both ", Option("classes"), " and ", Option("vocabulary"))
            raise InputError(both, " name the classes. Give one.")
