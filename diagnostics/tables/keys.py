"""The columns by which two tables of the same rows line up, and signs that they do not."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from diagnostics.errors import AmbiguousInputError, InputError, Option
from diagnostics.maths.arrays import Array, first
from diagnostics.tables import cells, names
from diagnostics.tables.ids import as_ids, overlap
from diagnostics.tables.numbers import parse_numbers
from diagnostics.tables.sample import Sample
from diagnostics.tables.selection import resolve, split
from diagnostics.text import quoted

_COLUMNS_TRIED = 200
_VALUE_IDS_TRIED = 8  # each is compared with each of the other table's
_MOSTLY_DISTINCT = 0.9  # an id with a few repeats is still the id, and is refused for them
_LEAST_DISTINCT = 3  # two values are a flag
_MOSTLY_SHARED = 0.5
_NEARLY_ALL_SHARED = 0.9  # for columns with no name to speak for them
_LEAST_ROWS_TO_SHOW_ORDER = 20  # in fewer, two columns of classes have equal counts by chance


class Keys(NamedTuple):
    """The id column of one table, and that of the other."""

    ours: str
    theirs: str

    @property
    def as_option(self) -> str:
        """The value of the option `id` that names them."""
        return ",".join(dict.fromkeys(self))


def find_keys(ours: pa.Table, theirs: pa.Table, given: str | None) -> Keys | None:
    """The columns that hold both tables' ids, by the option `id` or else by names and values."""
    if given == "none":
        return None
    if given is not None:
        return _as_given(ours, theirs, given)

    def distinctness(keys: Keys) -> tuple[int, bool]:
        return pc.count_distinct(as_ids(ours[keys.ours])).as_py(), names.is_id(keys.ours)

    our_ids = _possible_ids(ours)
    their_ids = _possible_ids(theirs)
    possible = [Keys(*both) for both in product(our_ids, their_ids)]
    named = [keys for keys in possible if _are_named_alike(keys)]
    if not named:
        named = [keys for keys in possible if _are_named_ids(keys, ours, theirs)]
    unnamed = (our_ids[:_VALUE_IDS_TRIED], their_ids[:_VALUE_IDS_TRIED])
    if not named:
        return _by_values(ours, theirs, *unnamed)
    keys = max(named, key=distinctness)
    if _are_in_one_order(keys, ours, theirs):
        _require_no_other_order(keys, ours, theirs, *unnamed)
    return keys


def _are_in_one_order(keys: Keys, ours: pa.Table, theirs: pa.Table) -> bool:
    return bool(as_ids(ours[keys.ours]).equals(as_ids(theirs[keys.theirs])))


def _require_no_other_order(
    keys: Keys, ours: pa.Table, theirs: pa.Table, our_ids: Sequence[str], their_ids: Sequence[str]
) -> None:
    """Each file may have numbered its own rows. Then a real id shows that the orders differ."""
    for other in map(Keys._make, product(our_ids, their_ids)):
        if other == keys or _are_in_one_order(other, ours, theirs) or counts_rows(ours[other.ours]):
            continue
        if overlap(ours[other.ours], theirs[other.theirs]) > _NEARLY_ALL_SHARED:
            question = (
                f"{quoted(keys.ours)} has the rows in the same order, but {quoted(other.ours)} in "
                "different orders. Which is the id?"
            )
            raise AmbiguousInputError(question, "id", [other.as_option, keys.as_option])


def _as_given(ours: pa.Table, theirs: pa.Table, given: str) -> Keys:
    """One name for both tables, or two names with a comma between them."""
    both = [given] if given in ours.column_names else split(given)
    are_in_both = set(both) <= set(ours.column_names) & set(theirs.column_names)
    if len(both) > 2 or (len(both) == 2 and are_in_both):
        raise InputError(
            Option("id"),
            " takes one column of each file. For a key of several columns, save them as one.",
        )
    our_key = resolve(ours.column_names, both[:1], "id")[0]
    return Keys(our_key, resolve(theirs.column_names, both[-1:], "id")[0])


def _possible_ids(table: pa.Table) -> list[str]:
    """The columns that are named like an id, and then those whose values tell rows apart."""
    if not table.num_columns:
        return []
    sample = Sample(table.select(table.column_names[:_COLUMNS_TRIED]), None)
    named = list(filter(names.is_id, sample.columns))
    others = [name for name in sample.columns if name not in named]
    return named + [name for name in others if tells_rows_apart(sample, name)]


def tells_rows_apart(sample: Sample, name: str) -> bool:
    """Whether nearly every row has a value of its own, and that is no label, score or measure."""
    if names.truth_rank(name) >= names.TruthRank.EXACT or names.has_word(name, names.OUTPUT):
        return False
    if sample.has_fractions(name) or sample.is_list(name):
        return False
    distinct = sample.count_distinct(name)
    is_text = not sample.is_scalar(name)
    has_enough = distinct >= _LEAST_DISTINCT or (is_text and distinct > 1)
    return has_enough and distinct > _MOSTLY_DISTINCT * sample.rows


def _are_named_alike(keys: Keys) -> bool:
    if names.is_unnamed(keys.ours) or names.is_unnamed(keys.theirs):
        return False
    both_ids = names.is_id(keys.ours) and names.words(keys.ours) == names.words(keys.theirs)
    return both_ids or keys.ours.casefold() == keys.theirs.casefold()


def _are_named_ids(keys: Keys, ours: pa.Table, theirs: pa.Table) -> bool:
    if not all(names.is_id(name) and not names.is_unnamed(name) for name in keys):
        return False
    if counts_rows(ours[keys.ours]) and not _are_in_one_order(keys, ours, theirs):
        return False  # `index` may be left over from reset_index()
    return overlap(ours[keys.ours], theirs[keys.theirs]) > _MOSTLY_SHARED


def _by_values(
    ours: pa.Table, theirs: pa.Table, our_ids: Sequence[str], their_ids: Sequence[str]
) -> Keys | None:
    """Under any names, two columns of the same distinct values are ids, unless they just count."""
    counters = []
    for keys in map(Keys._make, product(our_ids, their_ids)):
        if overlap(ours[keys.ours], theirs[keys.theirs]) <= _NEARLY_ALL_SHARED:
            continue
        if not counts_rows(ours[keys.ours]):
            return keys
        if not _are_in_one_order(keys, ours, theirs):
            counters.append(keys)
    if counters and min(ours.num_columns, theirs.num_columns) > 1:
        keys = counters[0]
        question = (
            f"The columns {quoted(keys.ours)} and {quoted(keys.theirs)} number the rows in "
            "different orders. Are they ids to join on, or is there none?"
        )
        raise AmbiguousInputError(question, "id", [keys.as_option, "none"])
    return None


def counts_rows(column: cells.Column) -> bool:
    """Whether it holds 0 or 1 up to the number of rows, as a rank or a file's own index does."""
    values = parse_numbers(column).values
    return bool(((values >= 0) & (values <= len(column))).all())


def require_same_order(ours: pa.Table, theirs: pa.Table, our_name: str, their_name: str) -> None:
    """Before going by position: refuse if a column of both has the same values in another order."""
    their_columns = {name.casefold(): name for name in theirs.column_names}
    for name in ours.column_names[:_COLUMNS_TRIED]:
        twin = their_columns.get(name.casefold())
        if twin is None or names.is_unnamed(name) or names.has_word(name, names.OUTPUT):
            continue
        row = _first_row_out_of_order(ours[name], theirs[twin])
        if row is not None:
            raise InputError(
                f"Column {quoted(name)} has the same values in {our_name} and {their_name}, but "
                f"in another order from row {row:,} on. Give both an id column and name it with ",
                Option("id"),
                ", or sort them alike. To go by position anyway, set ",
                Option("id", "none"),
                ".",
            )


def _first_row_out_of_order(ours: cells.Column, theirs: cells.Column) -> int | None:
    if len(ours) != len(theirs) or ours.equals(theirs):
        return None
    both = pa.chunked_array([cells.one_array(as_ids(column)) for column in (ours, theirs)])
    our_slots, their_slots = np.split(cells.factorize(both).slots, 2)
    differ: Array = our_slots != their_slots
    counts = np.bincount(our_slots)
    if not differ.any() or not np.array_equal(counts, np.bincount(their_slots)):
        return None
    if np.count_nonzero(counts) > max(len(ours) / 2, _LEAST_DISTINCT - 1):
        return first(differ)
    # A column of predictions may have the truth's counts too, but then agrees with it mostly.
    differing_by_chance = 1 - ((counts / len(ours)) ** 2).sum()
    is_shuffled = differ.mean() > differing_by_chance / 2
    return first(differ) if is_shuffled and len(ours) >= _LEAST_ROWS_TO_SHOW_ORDER else None
