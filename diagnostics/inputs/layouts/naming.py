"""A distinct name for each column of a table."""

from collections import Counter
from collections.abc import Sequence

from diagnostics import limits
from diagnostics.tables import names


def require_few_columns(count: int) -> None:
    """Refuse a table with more columns than the limit."""
    remedy = "Save the scores as a .npy array, or as one column of lists."
    limits.require_at_most(count, limits.MAX_COLUMNS, "columns", remedy)


def column_names(header: Sequence[str]) -> list[str]:
    """The header's cells, trimmed, filled in, and made distinct as pandas does it.

    >>> column_names([" p ", "", "p"])
    ['p', '#2', 'p.1']
    """
    require_few_columns(len(header))
    trimmed = [cell.strip() for cell in header]
    if names.is_counting(header):
        return [names.UNNAMED + (cell or "index") for cell in trimmed]
    filled = [cell or f"{names.UNNAMED}{number}" for number, cell in enumerate(trimmed, 1)]
    return _distinct(filled)


def _distinct(header: Sequence[str]) -> list[str]:
    distinct = []
    taken = set()
    repeats = Counter[str]()
    for wanted in header:
        name = wanted
        while name in taken:
            repeats[wanted] += 1
            name = f"{wanted}.{repeats[wanted]}"
        taken.add(name)
        distinct.append(name)
    return distinct
