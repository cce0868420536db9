"""A language model's tokens: the name of each, and the bytes that it adds to a text."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Both sequences have an entry for each token id."""

    names: Sequence[str]  # distinct, and the run's classes
    pieces: Sequence[bytes]  # a part of a character is one too; a special token's is empty
    is_exact: bool  # whether the pieces spell the text itself, so that its bytes can be counted


def vocabulary_of(tokens: Sequence[str]) -> Vocabulary:
    """The vocabulary of these tokens, in their order."""
    pieces = [token.encode(errors="replace") for token in tokens]
    return Vocabulary(tokens, pieces, is_exact=True)
