"""What role finding is given, and the roles that it finds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from diagnostics.inputs.options import Options
from diagnostics.runs.classes import class_list
from diagnostics.runs.meaning import Choices
from diagnostics.tables.sample import Sample
from diagnostics.tables.spelling import text_or_none
from diagnostics.tables.where import Condition

Columns = tuple[str, ...]  # that play one role together, such as a score for each class
Counted = dict[str, list[str]]  # some columns' values over all rows, commonest first


@dataclass(frozen=True)
class Survey:
    """All that is known of a table before it is read in full."""

    sample: Sample
    options: Options
    where: Sequence[Condition] = ()
    from_labels_file: Columns = ()
    stored_classes: Sequence[str] = ()  # an .npz or JSON file may name them
    scores_are_ordered: bool = True  # False where each row had its classes in its own order

    @property
    def choices(self) -> Choices:
        """What the user, or else the file, says that the labels and scores mean."""
        task = self.options.task
        if task is None and self.options.normalize:
            task = "multiclass"
        return Choices(
            classes=class_list(self.options.classes) or self.stored_classes,
            classes_have_ids=isinstance(self.options.classes, Mapping),
            positive=text_or_none(self.options.positive),
            task=task,
            ignore_label=self.sample.ignore_label,
        )

    @property
    def label_candidates(self) -> Columns:
        """The columns that may hold the truth: the labels file's, if there is one."""
        return self.from_labels_file or tuple(self.sample.columns)


@dataclass(frozen=True, kw_only=True)
class Roles:
    """Which columns hold what."""

    labels: Columns
    scores: Columns
    width: int  # the number of scores in a row
    predicted: str | None  # the model's own label, beside a single score
    weight: str | None
    outputs: Columns  # of any model, so they are no features
