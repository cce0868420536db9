"""What a run's rows and classes are called, which depends on its task."""

from typing import NamedTuple

from diagnostics.runs.run import Run


class Noun(NamedTuple):
    """A word for one thing, and for several."""

    one: str
    many: str


def class_noun(run: Run) -> Noun:
    """What its classes are called."""
    if run.head.vocabulary is not None:
        return Noun("token", "tokens")
    if run.head.is_multilabel:
        return Noun("label", "labels")
    return Noun("class", "classes")


def row_noun(run: Run) -> str:
    """What one of its rows is called."""
    columns = run.origin.sequences
    has_tokens = run.head.vocabulary is not None or (columns and columns.token)
    return "token" if has_tokens else "row"
