"""Whether a table has a row for each sample and class. All rows of a few ids must show it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from diagnostics import limits
from diagnostics.errors import InputError, Option
from diagnostics.inputs.layouts.clues import named_scores
from diagnostics.inputs.layouts.long import BLOCK, LongColumns, with_block_numbers
from diagnostics.inputs.layouts.long_probe import Probe, is_named_class
from diagnostics.inputs.layouts.stacking import concatenate
from diagnostics.inputs.options import Options
from diagnostics.tables import cells, names
from diagnostics.tables.numbers import parse_numbers
from diagnostics.tables.sample import Sample
from diagnostics.tables.selection import split
from diagnostics.text import quoted

# These keep the search short in an ordinary table.
_MOST_COLUMNS = 200
_MOST_SCORES = 4
_IDS_TRIED = 2
_IDS_PROBED = 40
_ROWS_PROBED = 2_000

_ROUNDING = 0.01  # of each score, to two decimals

Tables = Callable[[], Iterable[pa.Table]]


def find_long(sample: Sample, tables: Tables, options: Options) -> LongColumns | None:
    """The roles, if the table is long. `tables` gives all its rows."""
    if len(sample.columns) > _MOST_COLUMNS:
        return None
    scores = _possible_scores(sample, options)
    if not scores or len(scores) > _MOST_SCORES:
        return None
    others = [name for name in sample.columns if _is_discrete(sample, name) and name not in scores]
    needed = 2 if options.labels_file is not None else 3  # an id, a class and a truth
    ids = _possible_ids(sample, others) if len(others) >= needed else []
    for key in ids:
        probe = _rows_of_some_ids(sample, key, tables)
        if probe is None:
            continue
        found = Probe(probe, key, scores, others, options).columns()
        if found is not None:
            return found
    return _in_blocks(next(iter(tables())).slice(0, _ROWS_PROBED), scores, others, options)


def _in_blocks(
    start: pa.Table, scores: list[str], others: list[str], options: Options
) -> LongColumns | None:
    """Without an id, classes that come round in the same order show where each sample starts."""
    for name in filter(is_named_class, others):
        slots = cells.factorize(start[name]).slots
        block = len(np.unique(slots))
        if block == 1 or not np.array_equal(slots[block:], slots[:-block]):
            continue
        found = Probe(with_block_numbers(start, block), BLOCK, scores, others, options).columns()
        if found is not None and (found.flag or found.truths):
            return replace(found, block=block)
    return None


def require_not_long(sample: Sample, table: pa.Table, options: Options) -> None:
    """Refuse a long table whose samples cannot be told apart. Only its totals give it away."""
    if len(sample.columns) > _MOST_COLUMNS or options.id == "none":
        return
    scores = _possible_scores(sample, options)
    if len(scores) != 1:
        return
    for name in filter(is_named_class, sample.columns):
        classes = sample.count_distinct(name)
        # With two classes, a row at a time gives the same loss.
        if classes <= 2 or table.num_rows % classes or not _is_discrete(sample, name):
            continue
        samples = table.num_rows // classes
        sizes = cells.factorize(table[name]).counts()
        total = np.nansum(parse_numbers(table[scores[0]]).values)
        adds_up = abs(total - samples) < _ROUNDING * np.sqrt(table.num_rows)
        if adds_up and (sizes[sizes > 0] == samples).all():
            raise InputError(
                f"It seems to have a row for each sample and class ({quoted(name)}), but no column "
                "tells the samples apart. Add an id column. If each row is a sample, set ",
                Option("id", "none"),
                ".",
            )


def may_go_on_later(sample: Sample, first_rows: pa.Table) -> bool:
    """Whether the first rows of a large table leave it open that it is long.

    They then repeat an id or, if the table is sorted by class, have one class throughout.
    """
    discrete = [name for name in list(sample.columns)[:_MOST_COLUMNS] if _is_discrete(sample, name)]
    if any(sample.count_distinct(name) == 1 for name in discrete):
        return True
    ids = _possible_ids(sample, discrete)[:1]
    return any(len(first_rows[key].unique()) < first_rows.num_rows for key in ids)


def _possible_scores(sample: Sample, options: Options) -> list[str]:
    named = named_scores(sample) or list(filter(sample.has_fractions, sample.columns))
    chosen = [name for name in split(options.scores) if name in sample.columns]
    return list(filter(sample.is_scalar, chosen or named))


def _is_discrete(sample: Sample, name: str) -> bool:
    return not pa.types.is_nested(sample.columns[name].type) and not sample.has_fractions(name)


def _possible_ids(sample: Sample, among: Sequence[str]) -> list[str]:
    def likelihood(name: str) -> tuple[bool, int]:
        return names.is_id(name), sample.count_distinct(name)

    free = [name for name in among if not (names.truth_rank(name) or names.is_unnamed(name))]
    unnamed = list(filter(names.is_unnamed, among))  # pandas may have saved the id as its index
    return sorted(free, key=likelihood, reverse=True)[:_IDS_TRIED] + unnamed[:1]


def _rows_of_some_ids(sample: Sample, key: str, tables: Tables) -> pa.Table | None:
    """None if an id has a single row, or so many that it is rather a category."""
    ids = sample.columns[key].drop_null().unique()[:_IDS_PROBED]
    if pa.types.is_dictionary(ids.type):
        ids = ids.dictionary_decode()
    if not len(ids):
        return None
    class_columns = filter(is_named_class, sample.columns)
    most_classes = max(map(sample.count_distinct, class_columns), default=1)
    most_rows = max(most_classes * limits.MAX_RUNS, _ROWS_PROBED)
    all_were_sampled = sample.count_distinct(key) < sample.rows / 2
    if all_were_sampled and sample.drawn_from > most_rows * sample.count_distinct(key):
        return None  # without a pass over the rows
    rows_each = _rows_with(key, ids[:1], tables).num_rows
    if rows_each > most_rows:
        return None
    others_repeat = sample.count_distinct(key) < sample.rows  # the first may have lost its rows
    if rows_each == 1 and not others_repeat:
        return None
    return _rows_with(key, ids[: max(_ROWS_PROBED // rows_each, 2)], tables)


def _rows_with(key: str, ids: pa.Array, tables: Tables) -> pa.Table:
    found = []
    for table in tables():
        column = table[key].cast(ids.type)
        is_wanted = pc.equal(column, ids[0]) if len(ids) == 1 else pc.is_in(column, ids)
        rows = np.flatnonzero(cells.to_numpy(is_wanted.fill_null(False)))
        found.append(cells.take_rows(table, rows))
    return concatenate(found)
