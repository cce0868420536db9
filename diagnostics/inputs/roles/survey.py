"""What role finding is given, and the roles that it finds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from diagnostics.inputs.options import Options
from diagnostics.runs.choices import Choices
from diagnostics.runs.sequences.columns import token_column
from diagnostics.runs.tokens.vocabulary import Vocabulary
from diagnostics.tables.names import TruthRank, truth_rank
from diagnostics.tables.sample import Sample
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
    vocabulary: Vocabulary | None = None  # the option, or else what an .npz holds
    scores_are_ordered: bool = True  # False where each row had its classes in its own order
    shape: tuple[int, ...] = ()  # of an array's rows; empty for a table

    @property
    def choices(self) -> Choices:
        """What the user, or else the file, says that the labels and scores mean."""
        choices = Choices.of(
            classes=self.options.classes,
            positive=self.options.positive,
            task=self.options.task,
            normalize=self.options.normalize,
            ignore_label=self.options.ignore_label,
        )
        if self.vocabulary is not None:
            return replace(choices, vocabulary=self.vocabulary)
        return replace(choices, classes=choices.classes or self.stored_classes)

    @property
    def has_no_labels(self) -> bool:
        """Whether the user says so, as may be done for a column of losses."""
        return self.options.label == "none" and "none" not in self.sample.columns

    @property
    def label_candidates(self) -> Columns:
        """The columns that may hold the truth: the labels file's, if there is one."""
        return self.from_labels_file or tuple(self.sample.columns)

    @property
    def truth_columns(self) -> list[str]:
        """The columns that are given as the labels, or else those that are named so."""
        if self.has_no_labels:
            return []
        given = self.sample.resolve(self.options.label, "label")
        named = [name for name in self.label_candidates if truth_rank(name) >= TruthRank.EVERYDAY]
        return given or named or list(self.from_labels_file)

    @property
    def has_tokens(self) -> bool:
        """Whether a column holds each row's token, as text or as an id."""
        return token_column(self.sample, self.options.sequences, ()) is not None


@dataclass(frozen=True, kw_only=True)
class Roles:
    """Which columns hold what."""

    labels: Columns
    scores: Columns
    width: int  # the number of scores in a row
    predicted: str | None  # the model's own label, beside a single score
    weight: str | None
    outputs: Columns  # of any model, so they are no features
