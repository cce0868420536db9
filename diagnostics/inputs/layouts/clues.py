"""What a table's other columns suggest, before any has a role."""

from collections.abc import Sequence

from diagnostics.runs.classes import match_names
from diagnostics.tables import names
from diagnostics.tables.sample import Sample


def named_scores(sample: Sample) -> list[str]:
    """The columns of fractions that are named like a model's output."""
    named = [name for name in sample.columns if names.has_word(name, names.OUTPUT)]
    return list(filter(sample.has_fractions, named))


def holds_classes(sample: Sample, name: str, classes: Sequence[str]) -> bool:
    """Whether most of a column's filled cells name one of these classes."""
    texts = list(filter(None, sample.texts(name)))
    matched = match_names(set(texts), classes)
    return 2 * sum(text in matched for text in texts) > len(texts)


def are_true_classes(sample: Sample, classes: Sequence[str], apart_from: Sequence[str]) -> bool:
    """Whether a column that is named like a truth holds these classes."""
    others = [name for name in sample.columns if name not in apart_from]
    return any(holds_classes(sample, name, classes) for name in filter(names.truth_rank, others))
