"""Numbers and users' text, written for people."""

import math
import re
from collections.abc import Iterable, Sequence

# Control characters, marks that reorder text, and code points that cannot be encoded.
_UNSAFE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_BLANK = r"[\s\x80-\x9f\xad\u200b-\u200f\u2060\ufeff]"  # with the characters that have no width
# U+FE0F shows only after an emoji.
_BLANK_ENDS = re.compile(rf"^(?:{_BLANK}|\ufe0f)+|(?<!{_BLANK}){_BLANK}+\Z")
_BLANK_MARKS = {" ": "␣", "\n": "↵", "\t": "⇥", "\r": "\\r"}
_PRINTED_SCALAR = re.compile(r"(?:tensor|np\.float\d+)\((?P<number>[^,()]+)(?:, [a-z_]+=.*)?\)")
_LONGEST_PLAIN_NUMBER = 1e12  # from here on, an exponent is easier to read
_TINY_SHARE = 1e-3  # one decimal of a percent would show 0.0%
_NEGLIGIBLE_SHARE = 1e-6
_ROUNDS_TO_ALL = 0.9995  # one decimal of a percent would show 100.0%
_LEAST_P_SHOWN = 1e-4
_LONGEST_LISTED_NAME = 36  # characters: they fit a menu or a legend on a phone
_SHARED_SHOWN = 8  # of the characters before those in which two names differ


def printable(text: str) -> str:
    """Users' text with its control characters spelled out, so that it cannot drive a terminal."""
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def visible(text: str) -> str:
    r"""A token or a cell, printable, with a mark for each blank at either end.

    >>> [visible(token) for token in [" the", "the", ".\n", " ", "New York"]]
    ['␣the', 'the', '.↵', '␣', 'New York']
    """
    return printable(_with_blanks_marked(text))


def _with_blanks_marked(text: str) -> str:
    return _BLANK_ENDS.sub(_marks, text)


def _marks(blanks: re.Match[str]) -> str:
    return "".join(_BLANK_MARKS.get(blank, f"\\u{ord(blank):04x}") for blank in blanks[0])


def shorten(text: str, most: int = 60) -> str:
    """The text, cut to `most` characters with an ellipsis if it is longer."""
    if len(text) <= most:
        return text
    return text[: most - 1] + "…"


def told_apart(names: Sequence[str], most: int = _LONGEST_LISTED_NAME) -> list[str]:
    """Names of about `most` characters at most. A long one keeps the parts in which it differs.

    >>> told_apart(["a.csv", *(f"resnet50_imagenet_augmented_cosine_seed{n}.csv" for n in (1, 2))])
    ['a.csv', '…ine_seed1.csv', '…ine_seed2.csv']
    """
    names = list(map(visible, names))
    short = []
    for place, name in enumerate(names):
        others = [*names[:place], *names[place + 1 :]]
        short.append(_where_it_differs(name, others, most))

    labels: list[str] = []
    for place, label in enumerate(short):
        twins = {name for name, other in zip(names, short, strict=True) if other == label}
        twins.remove(names[place])
        if twins:  # the names differ in two places, as those of a grid search do
            earlier_part = _where_it_differs(names[place], list(twins), most // 2)
            label = earlier_part.removesuffix("…") + shorten(label, most // 2)
        labels.append(f"{place + 1}: {label}" if label in labels else label)
    return labels


def _where_it_differs(name: str, others: Sequence[str], most: int) -> str:
    shared = max((shared_start(name, other) for other in others), default=0)
    if len(name) > most and shared > most - _SHARED_SHOWN:
        name = "…" + name[shared - _SHARED_SHOWN :]
    return shorten(name, most)


def shared_start(one: str, other: str) -> int:
    """How many characters both begin with."""
    for place, (ours, theirs) in enumerate(zip(one, other, strict=False)):
        if ours != theirs:
            return place
    return min(len(one), len(other))


def lower_first(sentence: str) -> str:
    """A sentence or a title, to go on from other words."""
    return sentence[:1].lower() + sentence[1:]


def quoted(value: object) -> str:
    """A value in single quotes, shortened, with the blanks at its ends marked."""
    return f"'{shorten(_with_blanks_marked(str(value)))}'"


def listing(values: Iterable[object], most: int = 6) -> str:
    """The first few values, quoted, and a count of the rest."""
    items = list(values)
    shown = ", ".join(quoted(item) for item in items[:most])
    if len(items) <= most:
        return shown
    return f"{shown} and {len(items) - most:,} more"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """A count with its noun, such as "1 row" or "2,000 rows"."""
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {plural or noun + 's'}"


def bare_number(text: str) -> str:
    """A number without what print() puts around a tensor or a NumPy scalar.

    >>> bare_number("tensor(0.9381, device='cuda:0')")
    '0.9381'
    """
    text = text.strip().replace("−", "-")
    printed = _PRINTED_SCALAR.fullmatch(text)
    return printed["number"] if printed else text


def number(value: float | None, digits: int = 4) -> str:
    """A few significant digits, and no exponent in the everyday range."""
    if value is None or math.isnan(value):
        return "n/a"
    if value == math.inf:
        return "∞"
    if value == -math.inf:
        return "-∞"
    if value == 0:
        return "0"
    has_no_decimals = abs(value) >= 10**digits
    if has_no_decimals and abs(value) < _LONGEST_PLAIN_NUMBER:
        return f"{value:,.0f}"
    return f"{value:#.{digits}g}".rstrip(".")


def span(ends: tuple[float, float]) -> str:
    """An interval, with as many digits as it takes to tell its ends apart."""
    low, high = ends
    for digits in range(3, 8):
        if number(low, digits) != number(high, digits):
            return f"{number(low, digits)} to {number(high, digits)}"
    return f"{number(low, 3)} to {number(high, 3)}"


def percent(share: float | None) -> str:
    """A share from 0 to 1 in percent, with more digits where it is close to either end."""
    if share is None or not math.isfinite(share):
        return "n/a"
    if abs(share) < _NEGLIGIBLE_SHARE:
        return "0.0%"
    if abs(share) < _TINY_SHARE:
        return f"{100 * share:.1g}%"
    if share >= _ROUNDS_TO_ALL and share < 1:
        return f"{share:.2%}"
    return f"{share:.1%}"


def p_text(p_value: float | None) -> str:
    """A p-value as it stands in a sentence."""
    if p_value is None:
        return "p undefined"
    if p_value < _LEAST_P_SHOWN:
        return f"p < {_LEAST_P_SHOWN:g}"
    return f"p = {p_value:.2g}"
