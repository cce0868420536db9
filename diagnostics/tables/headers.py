"""The class names inside headers: `cat` and `dog` in `p_cat` and `p_dog`."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from diagnostics import text
from diagnostics.tables import names

# Beside punctuation, where letters turn into digits, and inside camelCase.
_WORD_BOUNDARY = re.compile(r"(?<=[\W_])|(?=[\W_])|(?<=[^\W\d_])(?=\d)|(?<=[a-z])(?=[A-Z])")
# These keep very long or very many headers from taking long.
_CHARACTERS_CUT = 200
_CUTS_TRIED = 8
_HEADERS_JUDGED = 50
_NAMINGS_TRIED = 8

Naming = tuple[str, ...]  # a class name for each column


class Affix(NamedTuple):
    """The start and the end of a header, around a class name."""

    prefix: str = ""
    suffix: str = ""

    @property
    def words(self) -> frozenset[str]:
        """The words of both parts."""
        return names.words(self.prefix + self.suffix)

    def cut_from(self, name: str) -> str:
        """What is left of the name without them."""
        return name.removeprefix(self.prefix).removesuffix(self.suffix)


def affixes(name: str) -> Iterator[Affix]:
    """Each prefix, and each suffix, that leaves some of the name."""
    for cut in _cuts(name):
        yield Affix(prefix=name[:cut])
        yield Affix(suffix=name[cut:])


def remainders(name: str) -> list[str]:
    """What is left of a score's name without its role words: `spam` of `p_spam` or `P(y=spam)`."""
    rests = [name]
    for affix in affixes(name):
        if affix.words & names.OUTPUT:
            rests.append(affix.cut_from(name).strip(" ()[]"))
    return [rest for rest in rests if rest and names.words(rest) != {"y"}]


@lru_cache(maxsize=16)
def class_namings(headers: tuple[str, ...]) -> list[Naming]:
    """The class names that these headers may hold, once a shared start and end are cut off.

    The likeliest comes first: all role words cut, and nothing else.
    """
    if len(headers) < 2 or any(map(names.is_unnamed, headers)):
        return []
    shortest = min(headers, key=len)
    shared_start = _shared_start(headers)
    shared_end = _shared_start([name[::-1] for name in headers])
    from_start = _cuts(shortest)
    from_end = [len(shortest) - cut for cut in from_start]
    starts = [0, *(cut for cut in from_start if cut <= shared_start)]
    ends = [0, *(cut for cut in from_end if cut <= shared_end)]

    trims = []
    for start in dict.fromkeys(starts[:_CUTS_TRIED] + starts[-_CUTS_TRIED:]):
        for end in ends[: _CUTS_TRIED + 1]:
            if start + end < len(shortest):
                trims.append(_Trim(start, end))
    trims.sort(key=lambda trim: _flaws(trim, headers[:_HEADERS_JUDGED]))
    return [tuple(trim.of(name).strip() for name in headers) for trim in trims]


def likely_namings(headers: tuple[str, ...]) -> list[Naming]:
    """The first few `class_namings`, for work that is done with each."""
    return class_namings(headers)[:_NAMINGS_TRIED]


class _Trim(NamedTuple):
    """How many characters to cut from the start and from the end."""

    start: int
    end: int

    def of(self, name: str) -> str:
        return name[self.start : len(name) - self.end]


def _flaws(trim: _Trim, headers: Sequence[str]) -> tuple[bool, int, int, int]:
    """What speaks against a trim, the gravest first."""
    kept = [trim.of(name) for name in headers]
    are_indices = all(name.isdecimal() for name in kept)
    role_words_left = len(names.shared_words(kept) & names.ROLE)
    edges = [name[0] for name in kept] + [name[-1] for name in kept]
    punctuation_left = sum(not edge.isalnum() for edge in edges)
    return not are_indices, role_words_left, punctuation_left, trim.start + trim.end


def _shared_start(headers: Sequence[str]) -> int:
    """How many characters all start with. The first and last in order differ soonest."""
    return text.shared_start(min(headers), max(headers))


def _cuts(name: str) -> list[int]:
    places = [found.start() for found in _WORD_BOUNDARY.finditer(name[:_CHARACTERS_CUT])]
    return [place for place in places if place not in (0, len(name))]
