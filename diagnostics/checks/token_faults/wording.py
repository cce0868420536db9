"""How the findings of this package name a token and a loss."""

from diagnostics.maths.information import Unit, per_nat
from diagnostics.runs.head import Head
from diagnostics.text import number, quoted


def amount(nats: float, unit: Unit) -> str:
    """A loss as it stands in a sentence, with its unit."""
    return f"{number(nats * per_nat(unit))} {unit}"


def token_named(head: Head, label: int) -> str:
    """A class at the start of a sentence, with its id where that is known."""
    name = head.classes[label]
    if head.vocabulary is None:
        return f"Id {name}" if name.isdecimal() else f"Class {quoted(name)}"
    if head.has_scores:
        return f"Id {label} ({quoted(name)})"
    return f"The token {quoted(name)}"
