"""Ranked classes: each row has its best few classes in some columns, and their scores in others."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from diagnostics.errors import RowError
from diagnostics.inputs.layouts.blanks import read_filled
from diagnostics.inputs.layouts.clues import are_true_classes
from diagnostics.inputs.layouts.listed import Layout, Listed
from diagnostics.maths.arrays import Array, first, renumbering
from diagnostics.tables import cells, lists, names
from diagnostics.tables.numbers import numbers
from diagnostics.tables.sample import Sample
from diagnostics.tables.spelling import is_number
from diagnostics.text import counted, quoted

Family = tuple[str, ...]  # columns whose names differ only in a rank, the best first

_ORDINALS = ("first", "second", "third", "fourth", "fifth")
_RANK = re.compile(rf"(\d{{1,4}})(?:st|nd|rd|th)?|({'|'.join(_ORDINALS)})", re.IGNORECASE)
_RANK_WORDS = names.PREDICTED | {"top", "topk", "rank", "ranked", "best"}
_CLASS_WORDS = _RANK_WORDS | names.LABEL - {"y"} | {"classes"}
_SCORE_WORDS = names.OUTPUT | names.PERCENT
_MOST = 0.5  # of the rows; the others are refused when they are read
_NEARLY_ALL = 0.95  # a few damaged rows must not hide the layout
_LEAST_ROWS_TO_SHOW_ORDER = 10  # in fewer, a column for each class may descend by chance


def ranked_layouts(sample: Sample, chosen: Sequence[str]) -> list[Layout]:
    """The ranked classes in numbered columns, two lists or a record. `chosen` are the scores."""
    in_records = _in_sparse_records(sample, chosen)
    return [*_in_numbered_columns(sample), *_in_two_lists(sample), *in_records]


def _in_numbered_columns(sample: Sample) -> Iterator[Layout]:
    for families in _families_by_ranks(list(sample.columns)):
        for scores in families:
            is_named = names.has_word(scores[0], _SCORE_WORDS)
            if not (is_named and any(map(sample.has_fractions, scores))):
                continue
            fitting = [own for own in families if _rank_classes(sample, own, scores)]
            if not fitting:
                continue
            classes = max(fitting, key=partial(_preference, sample, scores))
            description = f"ranked classes from {quoted(classes[0])} to {quoted(classes[-1])}"
            all_classes = tuple(name for own in fitting for name in own)
            yield Layout(description, scores, all_classes, partial(_read_columns, classes, scores))


def _families_by_ranks(columns: Sequence[str]) -> list[list[Family]]:
    """Sets of families that have the same ranks."""
    by_template: dict[tuple[str, str], dict[int, str]] = defaultdict(dict)
    for name in columns:
        for found in _RANK.finditer(name):
            rank = int(found[1]) if found[1] else _ORDINALS.index(found[2].lower()) + 1
            by_template[name[: found.start()], name[found.end() :]][rank] = name
    by_ranks = defaultdict(list)
    for members in by_template.values():
        ranks = tuple(sorted(members))
        if len(ranks) > 1 and ranks[0] <= 1:
            by_ranks[ranks].append(tuple(members[rank] for rank in ranks))
    return [families for families in by_ranks.values() if len(families) > 1]


def _rank_classes(sample: Sample, classes: Family, scores: Family) -> bool:
    if any(sample.has_fractions(name) or sample.is_list(name) for name in classes):
        return False
    rows = list(zip(*map(sample.texts, classes), strict=True))
    if not _are_mostly_distinct(rows):
        return False
    is_descending = _mostly_descend(sample.matrix(scores))
    seen = list(set().union(*rows) - {""})
    return _are_classes(sample, classes, seen, is_descending=is_descending)


def _are_mostly_distinct(rows: Sequence[Sequence[str]]) -> bool:
    """Whether rows name each class once, as the predictions of two models would not."""
    filled = [list(filter(None, row)) for row in rows]
    distinct = [len(set(row)) == len(row) for row in filled]
    return bool(np.mean(distinct) >= _NEARLY_ALL)


def _are_classes(sample: Sample, columns: Family, seen: list[str], *, is_descending: bool) -> bool:
    """Whether these values are classes beside their scores, and not labels, votes or features."""
    name = columns[0]
    if not seen or names.has_word(name, names.TRUTH):
        return False
    if all(map(is_number, seen)):
        if names.has_word(name, _RANK_WORDS):
            return is_descending
        could_be_one_hot = len(seen) <= 2
        shows_order = is_descending and sample.rows >= _LEAST_ROWS_TO_SHOW_ORDER
        return shows_order and names.has_word(name, _CLASS_WORDS) and not could_be_one_hot
    is_named = names.has_word(name, _CLASS_WORDS)
    return (is_named and is_descending) or are_true_classes(sample, seen, columns)


def _preference(sample: Sample, scores: Family, classes: Family) -> tuple[bool, int, bool]:
    """Classes may be given by name and by number, and for several models."""
    is_of_the_truth = are_true_classes(sample, sample.labels(classes[0]), classes)
    shared = names.subject(classes[0]) & names.subject(scores[0])
    return is_of_the_truth, len(shared), not sample.is_scalar(classes[0])


def _read_columns(classes: Family, scores: Family, table: pa.Table) -> Listed:
    texts = [cells.one_array(cells.as_text(table[name])) for name in classes]
    named = pa.concat_arrays([text.cast(pa.large_string()) for text in texts])
    row_by_row = np.arange(len(named)).reshape(len(classes), -1).T.ravel()
    rows = np.arange(table.num_rows).repeat(len(classes))
    values = lists.matrix(table, scores, len(scores)).ravel()
    name = _RANK.sub("", scores[0]).strip("_.- ")
    return Listed.of(name, table.num_rows, rows, named.take(row_by_row), values)


def _in_two_lists(sample: Sample) -> Iterator[Layout]:
    for scores, column in sample.columns.items():
        is_named = names.has_word(scores, names.OUTPUT)
        if not (is_named and lists.holds_lists(column) and sample.has_fractions(scores)):
            continue
        fitting = [(name,) for name in sample.columns if _lists_classes(sample, name, scores)]
        if fitting:
            (classes,) = max(fitting, key=partial(_list_preference, sample))
            description = f"classes from the lists in {quoted(classes)}"
            all_classes = tuple(name for (name,) in fitting)
            yield Layout(description, (scores,), all_classes, partial(_read_lists, classes, scores))


def _list_preference(sample: Sample, classes: Family) -> tuple[bool, bool]:
    seen = lists.list_members(sample.columns[classes[0]]).labels.values
    return are_true_classes(sample, seen, classes), not all(map(is_number, seen))


def _lists_classes(sample: Sample, name: str, scores: str) -> bool:
    column = sample.columns[name]
    if not lists.holds_lists(column) or sample.has_fractions(name):
        return False
    members = lists.list_members(column)
    lengths = np.bincount(members.rows, minlength=sample.rows)
    score_lengths = lists.list_lengths(lists.as_lists(sample.columns[scores]))
    if np.mean(lengths == score_lengths) <= _MOST:
        return False
    texts = np.array(members.labels.values, object)[members.labels.slots]
    if not _are_mostly_distinct([row.tolist() for row in np.split(texts, np.cumsum(lengths)[:-1])]):
        return False
    seen = members.labels.values
    is_descending = _mostly_descend(sample.matrix([scores]))
    if _names_each_score(name, seen, lengths):
        return True
    return _are_classes(sample, (name,), seen, is_descending=is_descending)


def _names_each_score(name: str, seen: list[str], lengths: Array) -> bool:
    """A list of true labels would not hold every class in every row."""
    has_all = bool((lengths == len(seen)).all())
    return has_all and names.has_word(name, _CLASS_WORDS) and not all(map(is_number, seen))


def _mostly_descend(scores: Array) -> bool:
    rises = (np.diff(scores) > 0).any(axis=1)
    return bool(np.mean(~rises) >= _NEARLY_ALL)


def _read_lists(classes: str, scores: str, table: pa.Table) -> Listed:
    members = lists.list_members(table[classes])
    score_lists = lists.as_lists(table[scores])
    named = pa.array(members.labels.values, pa.string()).take(members.labels.slots)
    is_named = cells.matches(named, r"\S")  # an empty cell of text splits into one empty name
    rows = members.rows[is_named]
    lengths = np.bincount(rows, minlength=table.num_rows)
    score_lengths = lists.list_lengths(score_lists)
    if (lengths != score_lengths).any():
        row = first(lengths != score_lengths)
        problem = (
            f"it lists {counted(lengths[row], 'label')} and "
            f"{counted(score_lengths[row], 'score')}. Give a score for each label."
        )
        raise RowError(row, classes, problem)
    with renumbering(rows):
        values = numbers(score_lists.flatten(), scores)
    return Listed.of(scores, table.num_rows, rows, named.filter(is_named), values)


def _records(sample: Sample, chosen: Sequence[str] = ()) -> dict[str, list[str]]:
    """Dicts of scores that were spread into columns: the fields of each."""
    chosen_records = {name.partition(".")[0] for name in chosen}
    fields = defaultdict(list)
    for name in sample.columns:
        record, dot, _ = name.partition(".")
        is_named_as_scores = names.has_word(record, _SCORE_WORDS)
        if dot and (is_named_as_scores or record in chosen_records):
            fields[record].append(name)
    return fields


def has_sorted_record(sample: Sample) -> bool:
    """A dict's columns come in the order of the first row, which may be that of its scores."""
    for columns in _records(sample).values():
        if len(columns) > 2 and (np.diff(sample.matrix(columns)[0]) < 0).all():
            return True
    return False


def _in_sparse_records(sample: Sample, chosen: Sequence[str]) -> Iterator[Layout]:
    """Dicts of the best few classes, once they are spread into columns with gaps."""
    for record, columns in _records(sample, chosen).items():
        if not any(sample.columns[name].null_count for name in columns):
            continue
        is_filled = ~np.isnan(sample.matrix(columns))
        lengths = is_filled.sum(axis=1)
        is_short = (lengths > 0) & (lengths < np.count_nonzero(is_filled.any(axis=0)))
        classes = [name.partition(".")[2] for name in columns]
        if is_short.mean() > 1 - _NEARLY_ALL and are_true_classes(sample, classes, columns):
            description = f"classes named in the cells of {quoted(record)}"
            read = partial(read_filled, record, columns, classes)
            yield Layout(description, tuple(columns), (), read)
