"""How the findings of this package name a token."""

from diagnostics.runs.head import Head
from diagnostics.text import quoted


def token_named(head: Head, label: int) -> str:
    """A class at the start of a sentence, with its id where that is known."""
    name = head.classes[label]
    if head.vocabulary is None:
        return f"Id {name}" if name.isdecimal() else f"Class {quoted(name)}"
    if head.has_scores:
        return f"Id {label} ({quoted(name)})"
    return f"The token {quoted(name)}"
