"""Class names that are short enough to label a bar, and can still be told apart."""

from collections.abc import Iterable

from diagnostics.text import shorten


def short_names(names: Iterable[str], most: int) -> dict[str, str]:
    """Each name in at `most` so many characters. A long one keeps what sets it apart.

    >>> list(short_names(["cat", "billing/refund/late", "billing/refund/lost"], 12).values())
    ['cat', '…refund/late', '…refund/lost']
    """
    distinct = dict.fromkeys(names)
    short = {}
    for name in distinct:
        shared = [_shared_start(name, other) for other in distinct if other != name]
        short[name] = _around(name, max(shared, default=0), most)
    return short


def _shared_start(one: str, other: str) -> int:
    """How many characters both begin with."""
    for place, character in enumerate(one):
        if other[place : place + 1] != character:
            return place
    return len(one)


def _around(name: str, place: int, most: int) -> str:
    """The part of a name that holds this place, and a third of the room or more after it."""
    lead_in = most * 2 // 3
    if len(name) <= most or place <= lead_in:
        return shorten(name, most)
    start = min(place - lead_in, len(name) - most) + 1
    return shorten("…" + name[start:], most)
