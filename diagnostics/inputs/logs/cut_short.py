"""A log that is still being written, or whose run was killed, may end in the middle of a line."""

import re

CUT_SHORT = "the last line is cut short, and left out"

_TAIL_BYTES = 2**16
_LINES_COMPARED = 20
_NUMBER = rb"\d[\d.]*(?:[eE][-+]?\d*)?"
_UNFINISHED = re.compile(rb"\d[eE][-+]?0?\Z")
_LEAST_MISSING = 2  # digits, as a whole number may lack a last 0
_LONGEST_COMPARED = 2_000


def without_cut_line(text: bytes, is_table: bool) -> bytes:
    """The text less its last line, if that has no line break and is plainly unfinished."""
    *earlier, last = re.split(rb"[\r\n]+", text[-_TAIL_BYTES:])
    earlier = earlier[-_LINES_COMPARED:]
    if not last.strip() or len(earlier) < 2:
        return text
    is_cut = _ends_in_a_number(last, earlier) or (is_table and _lacks_cells(last, earlier))
    return text[: -len(last)] if is_cut else text


def _lacks_cells(last: bytes, earlier: list[bytes]) -> bool:
    if last.count(b'"') % 2:
        return True
    for separator in (b"\t", b";", b"|", b","):
        least = min(line.count(separator) for line in earlier[-2:])
        if least:
            return last.count(separator) < least
    return len(last.split()) < min(len(line.split()) for line in earlier[-2:])


def _ends_in_a_number(last: bytes, earlier: list[bytes]) -> bool:
    """Whether its last number is clearly shorter than the same one in each line like it."""
    *between, rest = re.split(_NUMBER, last)
    if rest or len(last) > _LONGEST_COMPARED:
        return False
    if _UNFINISHED.search(last):
        return True
    alike = [line for line in earlier if re.split(_NUMBER, line)[: len(between)] == between]
    place = len(between) - 1
    theirs = [own for line in alike for own in re.findall(_NUMBER, line)[place : place + 1]]
    if len(theirs) < 2:
        return False
    own = re.findall(_NUMBER, last)[place]
    missing = min(map(len, theirs)) - len(own)
    return missing >= _LEAST_MISSING or (own.endswith(b".") and missing > 0)
