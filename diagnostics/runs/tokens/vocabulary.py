"""A language model's tokens: the name of each, and the bytes that it adds to a text."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from diagnostics.maths.arrays import Array
from diagnostics.runs.tokens.spelling import PLAIN_TEXT, Spelling, spelling_of

# By name, since <b> and [1] are text.
_MARKERS = (
    r"pad|mask|bos|eos|sos|cls|sep|eot|eod|endoftext|(start|end)(_of_\w+)?|(extra_id_|unused)\d+"
)
_SPECIAL = re.compile(rf"<[|\uff5c].+[|\uff5c]>|</?s>|<({_MARKERS})>|\[({_MARKERS})\]", re.I)
_UNKNOWN = re.compile(r"<\|?unk\|?>|\[unk\]|<oov>", re.I)
_BROKEN = re.compile("[\ufffd\ud800-\udfff]")  # what is left of one to three bytes of a character


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The first three have an entry for each token id.

    A byte count is NaN where it is unknown, so a sum over a text's tokens is either right or NaN.
    Where `adds_space` holds, a space at the very start of a text is not the text's own.
    """

    names: Sequence[str]  # distinct, and the run's classes
    pieces: Sequence[bytes]  # a part of a character is one too; a special token's is empty
    byte_counts: Array  # how many bytes of the text each token stands for
    spelling: Spelling

    @classmethod
    def of_pieces(cls, pieces: Sequence[bytes]) -> "Vocabulary":
        """The vocabulary of these exact pieces of a text."""
        byte_counts = np.fromiter(map(len, pieces), np.float64, len(pieces))
        return cls(_distinct(list(map(_readable, pieces))), pieces, byte_counts, PLAIN_TEXT)

    @property
    def adds_space(self) -> bool:
        """Whether the tokenizer puts a space before a text, as SentencePiece does."""
        return self.spelling.adds_space

    def name_of(self, token: str) -> str:
        """The name of any token of the same tokenizer, such as a model's guess: " a" for "Ġa"."""
        if not self.spelling.is_encoded or _SPECIAL.fullmatch(token):
            return token
        return _readable(self.spelling.piece(token))

    def of_ids(self, ids: Sequence[int] | Array) -> "Vocabulary":
        """Just these tokens, in this order. The whole vocabulary has settled their spelling."""
        return replace(
            self,
            names=[self.names[index] for index in ids],
            pieces=[self.pieces[index] for index in ids],
            byte_counts=self.byte_counts[np.asarray(ids, np.intp)],
        )

    def of_width(self, width: int) -> "Vocabulary":
        """With an entry for each of `width` logits. Models round their width up, for speed."""
        if width <= len(self.names):
            return self.of_ids(range(width))
        spare = range(len(self.names), width)
        return replace(
            self,
            names=_distinct([*self.names, *map(unused_token, spare)]),
            pieces=[*self.pieces, *[b""] * len(spare)],
            byte_counts=np.pad(self.byte_counts, (0, len(spare))),
        )


def unused_token(index: int) -> str:
    """A special token for an id that has none."""
    return f"<|id_{index}|>"


def vocabulary_of(
    tokens: Sequence[str], special: Collection[str] = (), changes_text: bool = False
) -> Vocabulary:
    r"""The vocabulary of these tokens, in their order, however their tokenizer spells them.

    A tokenizer may tell more: its `special` tokens, and that it `changes_text`, as by lower-casing.

    >>> vocabulary_of(["Ġthe", "Ċ", "âĢ", "<|endoftext|>"]).names
    [' the', '\n', '\\xe2\\x80', '<|endoftext|>']
    """
    bracketed = [token for token in tokens if token.startswith(("<", "["))]
    unknown = set(filter(_UNKNOWN.fullmatch, bracketed))
    silent = {*filter(_SPECIAL.fullmatch, bracketed), *special} - unknown
    marks = silent | unknown
    spelling = spelling_of([token for token in tokens if token not in marks])

    pieces = [b"" if token in silent else spelling.piece(token) for token in tokens]
    names = list(tokens)
    if spelling.is_encoded:
        names = [_readable(piece) or token for piece, token in zip(pieces, tokens, strict=True)]
    else:
        unknown |= _damaged_by_decoding(tokens) - silent

    byte_counts = np.fromiter(map(len, pieces), np.float64, len(pieces))
    if changes_text or not spelling.keeps_text:
        byte_counts[:] = np.nan
    elif unknown:
        byte_counts[[token in unknown for token in tokens]] = np.nan
    return Vocabulary(_distinct(names), pieces, byte_counts, spelling)


def _readable(piece: bytes) -> str:
    return piece.decode(errors="backslashreplace")


def _damaged_by_decoding(tokens: Sequence[str]) -> set[str]:
    """Parts of characters, and tokens that have become alike, as " ." and "." may."""
    twins = {token for token, count in Counter(tokens).items() if count > 1 and token}
    return twins | set(filter(_BROKEN.search, tokens))


def _distinct(names: list[str]) -> list[str]:
    """Of tokens with one name, the others get their id. Llama has "A" as a byte, then as text."""
    last_with = {name: index for index, name in enumerate(names)}
    if len(last_with) == len(names):
        return names
    distinct = []
    for index, name in enumerate(names):
        while last_with.setdefault(name, index) != index:
            name = f"{name}#{index}"
        distinct.append(name)
    return distinct
