"""Lists of numbers as people type them: "9,900, 100", "0,5; 2" or "1%"."""

import math
import re

from diagnostics.errors import InputError
from diagnostics.text import counted, quoted

_WITH_THOUSANDS = re.compile(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_MAY_HOLD_THOUSANDS = re.compile(r"\b[1-9]\d{0,2},\d{3}\b")
_OTHER_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.\s]\d{3})+")  # as in 9.900 or 9 900
_COUNTS_SHOWN = 6
_PERCENT_ROUNDING = 0.5  # each typed percentage may be off by this much


def typed_numbers(text: str) -> list[float] | None:
    """The numbers of a list, or None if there are none."""
    parts = _parts(text)
    if not parts:
        return None
    try:
        return [_number(part, has_decimal_commas=";" in text) for part in parts]
    except ValueError:
        raise _unclear(text, "is not a list of numbers") from None


def typed_counts(text: str) -> list[float] | None:
    """Class counts or percentages. One share alone is that of the positives, of two classes."""
    if any(_OTHER_THOUSANDS.fullmatch(part) for part in _parts(text)):
        raise _unclear(text, "can be read in more than one way")
    counts = typed_numbers(re.sub(r"\s*%", "", text))
    if counts is None:
        return None
    are_percentages = "%" in text
    whole = 100 if are_percentages else 1
    if len(counts) == 1 and counts[0] < whole:
        return [whole - counts[0], counts[0]]
    is_whole = math.isclose(sum(counts), whole, abs_tol=_PERCENT_ROUNDING * len(counts))
    if are_percentages and not is_whole:
        raise InputError(
            f"{quoted(text)} adds up to {sum(counts):g}%. Give every class's share, or just that "
            "of the positives."
        )
    return counts


def counts_as_read(counts: list[float]) -> str:
    """A line by which a misreading would show."""
    shown = [f"{count:,.10g}" for count in counts[:_COUNTS_SHOWN]]
    if len(counts) > _COUNTS_SHOWN:
        shown.append("…")
    return f"Read as {counted(len(counts), 'class', 'classes')}, in the ratio {' : '.join(shown)}."


def _parts(text: str) -> list[str]:
    """Split at the plainest separator that the text has."""
    text = text.strip(" \t,;[]()")
    if not text:
        return []
    for separator in (r"\s*;\s*", r"\s*,\s+", r"\s+,?"):
        if re.search(separator, text):
            return re.split(separator, text)
    parts = text.split(",")
    if len(parts) > 2 and _MAY_HOLD_THOUSANDS.search(text):
        raise _unclear(text, "can be read in more than one way")
    return parts


def _number(part: str, *, has_decimal_commas: bool) -> float:
    if _WITH_THOUSANDS.fullmatch(part):
        return float(part.replace(",", ""))
    if has_decimal_commas:
        return float(part.replace(",", "."))
    return float(part)


def _unclear(text: str, problem: str) -> InputError:
    return InputError(
        f"{quoted(text)} {problem}. Put a comma and a space between the numbers, as in 9900, 100."
    )
