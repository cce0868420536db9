"""Find the header, if there is one, among the first rows of a text file or a sheet."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from diagnostics.errors import InputError
from diagnostics.inputs.formats.source import column_names, require_few_columns
from diagnostics.tables.names import LABEL, OUTPUT, TRUTH, is_counting, words
from diagnostics.text import counted

Cells = Sequence[str]
_NUMERIC = re.compile(
    r"(?i)\s*(([\w.]*\()?[\[(]+\s*)?[+\-\u2212]?((\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|inf|nan)"
    r"(?(1)(?s:.*)|\s*%?\s*)"
)
_WHOLE = re.compile(r"\s*-?\d+(\.0)?\s*")


@dataclass(frozen=True)
class Header:
    """`skip` rows come before the data: the titles, and the header if there is one."""

    names: list[str]
    skip: int
    notes: tuple[str, ...]


def is_number(cell: str) -> bool:
    return bool(_NUMERIC.fullmatch(cell))


def is_blank(cells: Cells) -> bool:
    return not any(map(str.strip, cells))


def usual_width(rows: Sequence[Cells]) -> int:
    everywhere = Counter(map(len, rows))
    with_numbers = Counter(len(row) for row in rows if any(map(is_number, row)))
    for row in rows:  # a header speaks for its width, too
        with_numbers[len(row)] += len(row) in with_numbers and _role_words(row) > 1
    return max(everywhere, key=lambda width: (with_numbers[width], everywhere[width], width))


def find_header(rows: Sequence[Cells]) -> Header:
    """`rows` are the first ones that are not blank."""
    if not rows:
        raise InputError("It is empty. Save the predictions in it, and try again.")
    require_few_columns(max(map(len, rows)))
    width = usual_width(rows)
    body = [row for row in rows if len(row) == width]
    late = body[len(body) // 2 :][-20:]
    numeric = [j for j in range(width) if 2 * sum(is_number(row[j]) for row in late) >= len(late)]
    start = next((i for i, row in enumerate(rows) if _is_data(row, body, numeric)), len(rows))
    used = sum(any(row[j].strip() for row in late) for j in range(width))
    fitting = [i for i in range(start) if _could_be_header(rows[i], used)]
    if not numeric:  # only the wording tells a header from the text below it
        fitting = [i for i in fitting if _role_words(rows[i])][:1] or fitting[:1]
    if not fitting:
        return Header(column_names([""] * width), start, (*_titles(start), "no header"))
    best = max(fitting, key=lambda i: (_wordiness(rows[i], width), i))
    names, notes = list(rows[best]), _titles(best)
    names[0] = names[0].removeprefix("# ")
    data = [row for row in rows[best + 1 :] if len(row) == width]
    if len(names) < width and not any(row[-1].strip() for row in data):
        names += [""] * (width - len(names))
    elif len(names) == width - 1 and len({row[0] for row in data}) == len(data) > 1:
        names, notes = ["", *names], (*notes, "row names in the first column")
    while len(names) > width and not names[-1].strip():
        names.pop()
    return Header(column_names(names), best + 1, notes)


def _titles(count: int) -> tuple[str, ...]:
    return (f"{counted(count, 'title line')} passed over",) if count else ()


def _role_words(row: Cells) -> int:
    return sum(bool(words(cell[:80]) & (OUTPUT | TRUTH | LABEL)) for cell in row[:500])


def _wordiness(row: Cells, width: int) -> int:
    text = sum(bool(cell.strip()) and not is_number(cell) for cell in row)
    return min(text, width) + _role_words(row) - abs(len(row) - width)


def _could_be_header(row: Cells, used: int) -> bool:
    filled = sum(bool(cell.strip()) for cell in row)
    return (
        filled >= used
        or (filled > 1 and (2 * filled > used or _role_words(row) > 1))
        or (filled == used - 1 and not row[0].strip())
    )


def _is_data(row: Cells, body: Sequence[Cells], numeric: Sequence[int]) -> bool:
    others = [other for other in body if other is not row]
    if len(row) != len(body[0]):
        return len(row) > 1 and all(map(is_number, row))
    texts = [j for j, cell in enumerate(row) if cell.strip() and not is_number(cell)]
    recurs = any(row[j] == other[j] != "" and other != row for j in texts for other in others)
    if not numeric:
        return bool(others) and (recurs or (row in others and not _role_words(row)))
    numbers = [j for j in numeric if is_number(row[j])]
    if is_counting(row) and row is body[0]:  # a header, unless its cells are written like the data
        fractions = [j for j in numbers if any(not _WHOLE.fullmatch(o[j]) for o in others)]
        alike = all(any(o[j].strip().isdecimal() for o in others) for j in fractions)
        return bool(row[0].strip()) and alike
    if any(not _WHOLE.fullmatch(row[j]) for j in numbers):
        return len(numbers) * 2 >= len(numeric) and not (_role_words(row) > 1 and not recurs)
    if not numbers or set(texts) & set(numeric):
        return False
    # Whole numbers over columns of fractions are class names, as in `label,0,1,2`.
    fractional = [j for j in numbers if any(not _WHOLE.fullmatch(o[j]) for o in others[-20:])]
    names_classes = len(fractional) > 1 and len({row[j] for j in numbers}) == len(numbers)
    counts_up = [row[j].strip() for j in numbers] == [str(i) for i in range(len(numbers))]
    return recurs or not (names_classes and (counts_up or bool(texts)))
