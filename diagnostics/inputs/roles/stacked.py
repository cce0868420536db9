"""Several runs in one table: train and test, epochs, models. Pooled, their loss means nothing."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from diagnostics import limits
from diagnostics.maths.arrays import Array
from diagnostics.maths.noise import corrected, normal_p, share_error
from diagnostics.tables import cells, names
from diagnostics.tables.sample import Sample
from diagnostics.tables.spelling import truth_value
from diagnostics.tables.stages import STAGES, TRAINING, is_irregular

_STAGE_WORDS = frozenset().union(*STAGES)
_FLAG_WORDS = frozenset({"is", "in", "set", "flag", "split"})  # as in is_train
_FLAGS_BY_THEMSELVES = names.word_set("train test holdout heldout")  # `valid` may be a feature
_SPLIT_WORDS = frozenset({"split", "partition", "subset", "set", "dataset", "data"})
_FOLDS_AGREE = 0.8  # in size, as far as a sample shows it
_ROW_WORDS = names.ID | {"row", "sample", "example", "instance"}

_COLUMNS_TRIED = 200
_IDS_TRIED = 5
_SIZES_AGREE = 0.98  # a last, short batch may be dropped
_SAME_IDS = 0.8  # of a run's rows; random splits of one data set share far fewer
_SOME_DOCUMENTS = 0.1  # a stream shows only some of each run
_FEW_RUNS = 8  # more values that change from row to row are the steps of a generation
_UNEVEN_LEVEL = 1e-4
_LEAST_ROWS_WITHOUT_NAME = 10  # in each run: with fewer, labels repeat by chance


def stage_columns(sample: Sample, free: Sequence[str]) -> list[str]:
    """The columns that tell training rows from held-out ones."""
    return [name for name in _few_valued(sample, free) if _tells_stages(sample, name)]


def is_training(value: str) -> bool:
    """Whether a stage's name says that its rows were trained on."""
    return names.has_word(value, STAGES[TRAINING])


def named_like_runs(sample: Sample, free: Sequence[str]) -> list[str]:
    """The columns, such as `epoch`, whose values must still show that they repeat the rows."""
    return [name for name in _few_valued(sample, free) if names.is_run(name)]


def are_equal_sizes(sizes: Sequence[int]) -> bool:
    """Whether runs with so many rows each could be on the same rows."""
    return len(sizes) > 1 and min(sizes) >= max(_SIZES_AGREE * max(sizes), 2)


def repeats_documents(runs: cells.Column, documents: cells.Column) -> bool:
    """Whether documents stand under several values. Tokenizers may cut them differently."""
    slots, names_of_runs = cells.factorize(runs)
    ids = cells.factorize(documents).slots.astype(np.int64)
    counts = np.bincount(pd.unique(ids * len(names_of_runs) + slots) // len(names_of_runs))
    counts_tokens = np.mean(np.diff(slots) != 0) > 1 / 2 and len(names_of_runs) > _FEW_RUNS
    return bool(np.mean(counts[counts > 0] > 1) >= _SOME_DOCUMENTS) and not counts_tokens


def repeating_columns(
    table: pa.Table, sample: Sample, label: str, free: Sequence[str]
) -> list[str]:
    """The columns under each of whose values the same samples stand again."""
    found = []
    for name in _few_valued(sample, free):
        is_named = names.is_run(name)
        if not (is_named or _could_be_even(sample, name, table[name])):
            continue
        ids = possible_ids(sample, free, name)
        if not is_named and _is_a_panel(sample, name, ids):
            continue
        if _repeats_rows(table, name, label, ids, is_named=is_named):
            found.append(name)
    return found


def _few_valued(sample: Sample, free: Sequence[str]) -> list[str]:
    most = min(limits.MAX_RUNS, max(sample.rows // 2, 2))
    counts = {name: sample.count_distinct(name) for name in free[:_COLUMNS_TRIED]}
    return [name for name, count in counts.items() if count > 1 and count <= most]


def _tells_stages(sample: Sample, name: str) -> bool:
    values = sample.labels(name)
    words = names.words(name)
    names_a_stage = words & _FLAGS_BY_THEMSELVES or (words & _STAGE_WORDS and words & _FLAG_WORDS)
    if names_a_stage and words <= _STAGE_WORDS | _FLAG_WORDS:
        return all(truth_value(value) is not None for value in values)
    if words and words <= _SPLIT_WORDS and _is_an_uneven_split(sample, name):
        return True
    staged = [value for value in values if names.has_word(value, _STAGE_WORDS)]
    stages = [stage for stage in STAGES if any(names.has_word(v, stage) for v in staged)]
    return len(stages) > 1 and 2 * len(staged) > len(values)


def _is_an_uneven_split(sample: Sample, name: str) -> bool:
    """However they are spelled, a few parts of unequal sizes are no folds."""
    sizes = Counter(sample.texts(name)).values()
    return len(sizes) <= len(STAGES) and min(sizes) < _FOLDS_AGREE * max(sizes)


def _could_be_even(sample: Sample, name: str, column: cells.Column) -> bool:
    """Told from the sample and from one value's count, which is quicker than counting all."""
    rows = len(column)
    counts = cells.factorize(sample.columns[name]).counts()
    counts = counts[counts > 0]
    if rows % len(counts):
        return False
    even = 1 / len(counts)
    widest_gap = abs(counts / sample.rows - even).max()
    p_value = normal_p(widest_gap / share_error(even, sample.rows))
    if corrected(p_value, len(counts)) <= _UNEVEN_LEVEL:
        return False
    if not cells.is_text(column) or column.null_count:
        return True
    return bool(pc.sum(pc.equal(column, column[0])).as_py() == rows // len(counts))


def possible_ids(sample: Sample, free: Sequence[str], run: str) -> list[str]:
    """The columns that may tell the samples of one run apart, the likeliest first."""
    least_distinct = sample.rows / sample.count_distinct(run) / 2
    ids = []
    for name in free[:_COLUMNS_TRIED]:
        is_varied = sample.count_distinct(name) > least_distinct and not sample.has_fractions(name)
        if name != run and (names.is_id(name) or is_varied):
            ids.append(name)
    return sorted(ids, key=names.is_id, reverse=True)[:_IDS_TRIED]


def _is_a_panel(sample: Sample, name: str, ids: Sequence[str]) -> bool:
    """Visits 1, 2 and 3 of each `patient_id` are new samples, and not the same ones again."""
    of_subjects = any(names.is_id(key) and names.subject(key) - _ROW_WORDS for key in ids)
    counts_or_dates = all(value[0].isdigit() for value in sample.labels(name))
    return of_subjects and counts_or_dates


def _repeats_rows(
    table: pa.Table, name: str, label: str, ids: Sequence[str], *, is_named: bool
) -> bool:
    runs = cells.factorize(table[name])
    sizes = runs.counts()
    largest = np.argsort(-sizes, kind="stable")
    sizes = sizes[sizes > 0]
    if len(sizes) < 2:
        return False
    if not is_named and sizes.min() < max(sizes.max(), _LEAST_ROWS_WITHOUT_NAME):
        return False

    one = np.flatnonzero(runs.slots == largest[0])
    other = np.flatnonzero(runs.slots == largest[1])
    if _stand_again(table, label, ids, one, other):
        return True
    ids_could_tell = any(map(names.is_id, ids))
    return is_named and not ids_could_tell and are_equal_sizes(sizes.tolist())


def are_same_samples(one: pa.Table, other: pa.Table, label: str, ids: Sequence[str]) -> bool:
    """Whether two tables have the same labels in order, or most of the other's ids recur in one."""
    both = pa.concat_tables(table.select([label, *ids]) for table in (one, other))
    return _stand_again(both, label, ids, *np.split(np.arange(len(both)), [len(one)]))


def _stand_again(table: pa.Table, label: str, ids: Sequence[str], one: Array, other: Array) -> bool:
    labels = cells.factorize(table[label]).slots
    rows = min(len(one), len(other))  # a last epoch may have been cut short
    start = labels[one[:rows]]
    if np.array_equal(start, labels[other[:rows]]) and is_irregular(start):
        return True
    return any(_ids_recur(cells.factorize(table[key]).slots, labels, one, other) for key in ids)


def _ids_recur(ids: Array, labels: Array, one: Array, other: Array) -> bool:
    """Whether most ids of one set of rows recur in the other, each with the same label."""
    label_of_id = np.full(ids.max() + 1, -1)
    label_of_id[ids[one]] = labels[one]
    expected = label_of_id[ids[other]]
    recur = expected >= 0
    return bool(recur.mean() >= _SAME_IDS and (expected[recur] == labels[other][recur]).all())
