"""Which reading as a long table, if any, the rows of a few ids bear out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pyarrow as pa

from diagnostics.inputs.layouts.clues import holds_classes
from diagnostics.inputs.layouts.listed import SUM_SLACK, Listed
from diagnostics.inputs.layouts.long import LongColumns, LongTable
from diagnostics.inputs.options import Options
from diagnostics.tables import cells, names
from diagnostics.tables.numbers import parse_numbers
from diagnostics.tables.sample import Sample
from diagnostics.tables.selection import split

_KEYS_TRIED = 5
_MOST_KEYS = 3  # beside the id: a model, a split and an epoch

_NEARLY_ALL = 0.75  # of the samples; the others are refused with their line
_ALL_BUT_FAULTS = 0.95  # of the samples; labels of 0 and 1 mark two rows of one more often
_MOST = 0.5
_MOST_SLACK = 0.15  # with more, any sum would be near a whole number
_LEAST_SAMPLES_WITHOUT_NAME = 5  # with fewer, scores add up by chance
_CLASS_WORDS = names.LABEL - {"y"} | names.PREDICTED | {"classes"}


def is_named_class(name: str) -> bool:
    """Whether the name suits a column that says which class a score is for."""
    return names.has_word(name, _CLASS_WORDS) and not names.has_word(name, names.TRUTH)


@dataclass(frozen=True)
class Probe:
    """`probe` has all rows of some values of `key`. `others` hold no fractions."""

    probe: pa.Table
    key: str
    scores: list[str]
    others: list[str]
    options: Options

    def columns(self) -> LongColumns | None:
        """The first reading that the values bear out, with the fewest keys."""
        by_id = LongTable(self.probe, LongColumns(keys=(self.key,), classes="", scores=()))
        could_add_up = any(self._sums_are_whole(by_id, name) for name in self.scores)
        may_be_stacked = could_add_up or names.is_id(self.key)
        if not may_be_stacked and self._exceeds_one_softmax(by_id):
            return None  # as any feature has, such as an age
        varying = [name for name in self.others if by_id.varies(name).any()]
        sample = Sample(self.probe, None)
        possible = [name for name in varying if could_add_up or self._may_be_class(sample, name)]
        possible.sort(key=lambda name: self._likelihood(sample, name), reverse=True)
        for classes in possible[:_KEYS_TRIED]:
            more_keys = [name for name in varying if name != classes and may_be_stacked]
            for keys in self._keys(sample, more_keys):
                found = self._confirmed(sample, LongColumns(keys=keys, classes=classes, scores=()))
                if found is not None:
                    return found
        return None

    def _sums_are_whole(self, by_id: LongTable, name: str) -> bool:
        """As they are if each id has the probabilities of one run, or of several."""
        sums = np.bincount(by_id.samples, parse_numbers(self.probe[name]).values)
        whole = np.maximum(sums.round(), 1)
        slack = np.minimum(SUM_SLACK * np.sqrt(whole), _MOST_SLACK)
        with np.errstate(invalid="ignore"):  # a sum may be infinite
            return bool(np.mean(~(abs(sums - whole) > slack)) >= _NEARLY_ALL)

    def _exceeds_one_softmax(self, by_id: LongTable) -> bool:
        """Whether the scores are probabilities, too large for those of one sample."""
        values = parse_numbers(self.probe[self.scores[0]]).values
        exceed_one = np.bincount(by_id.samples, values) > 1 + SUM_SLACK
        are_probabilities = not ((values < 0) | (values > 1)).any()
        return bool(are_probabilities and exceed_one.mean() > _MOST)

    def _may_be_class(self, sample: Sample, name: str) -> bool:
        return any(self._likelihood(sample, name)[:2])

    def _likelihood(self, sample: Sample, name: str) -> tuple[bool, bool, bool, int]:
        truths = [own for own in self.others if own != name and self._is_named_truth(own)]
        are_words = not sample.is_scalar(name)
        has_the_truth = any(holds_classes(sample, own, sample.labels(name)) for own in truths)
        fewest = -sample.count_distinct(name)
        is_named = is_named_class(name) and name not in split(self.options.label)
        return are_words and has_the_truth, is_named, are_words, fewest

    def _is_named_truth(self, name: str) -> bool:
        return bool(names.truth_rank(name)) or name in split(self.options.label)

    def _best_named(self, among: list[str]) -> tuple[str, ...]:
        given = [name for name in among if name in split(self.options.label)]
        named = sorted(filter(names.truth_rank, among), key=names.truth_rank, reverse=True)
        return tuple(given or named[:1])

    def _keys(self, sample: Sample, varying: list[str]) -> Iterator[tuple[str, ...]]:
        free = [name for name in varying if not self._is_named_truth(name)]
        free = sorted(free, key=sample.count_distinct)[:_KEYS_TRIED]
        for count in range(_MOST_KEYS + 1):
            for more in combinations(free, count):
                yield (self.key, *more)

    def _confirmed(self, sample: Sample, columns: LongColumns) -> LongColumns | None:
        long = LongTable(self.probe, columns)
        least_samples = 1 if names.is_id(self.key) else _LEAST_SAMPLES_WITHOUT_NAME
        if len(long.first_rows) < least_samples:
            return None
        all_listed = [_as_found(long, name) for name in self.scores]
        if not _lists_classes_once(all_listed[0]):
            return None

        free = [name for name in self.others if name not in (*columns.keys, columns.classes)]
        steady = [name for name in free if _is_steady(long, name)]
        truths = self._best_named(steady)
        flag = self._flag(sample, long, [name for name in free if name not in steady], truths)
        has_truth_elsewhere = self.options.labels_file is not None
        if not (steady or flag or has_truth_elsewhere):
            return None
        scores = tuple(name for name in self.scores if long.varies(name).any())
        found = replace(columns, scores=scores or (self.scores[0],), flag=flag, truths=truths)

        exact = set(filter(_is_exact_truth, free))
        if exact and exact.isdisjoint([*steady, flag]):  # each row has a truth of its own
            return None
        if any(map(_adds_up, all_listed)) or self._fits_without_sums(sample, found, all_listed[0]):
            return found
        return None

    def _flag(
        self, sample: Sample, long: LongTable, varying: list[str], truths: tuple[str, ...]
    ) -> str | None:
        """The column that marks one row of a sample as true, unless another names the truth."""
        if any(map(_is_exact_truth, truths)):
            return None
        flags = []
        for name in filter(sample.is_scalar, varying):
            values = parse_numbers(self.probe[name]).values
            marked = np.bincount(long.samples, values == 1)
            is_a_flag = np.isin(values, (0, 1)).mean() >= _NEARLY_ALL
            marks_one = np.mean(marked <= 1) >= _ALL_BUT_FAULTS and np.mean(marked == 1) > _MOST
            if is_a_flag and marks_one and not names.has_word(name, names.OUTPUT | {"top", "rank"}):
                flags.append(name)
        named = [name for name in flags if name in split(self.options.label)]
        return max(named or flags, key=names.truth_rank, default=None)

    def _fits_without_sums(self, sample: Sample, columns: LongColumns, listed: Listed) -> bool:
        """Logits, or a sample's best few classes, need more evidence than sums of 1 do."""
        is_named = names.has_word(listed.name, names.OUTPUT) or self.options.scores
        if not is_named or not self._may_be_class(sample, columns.classes):
            return False
        are_logits = names.named_kind([listed.name]) == "logits" or (listed.scores < 0).any()
        exceeds_one = (listed.sums > 1 + SUM_SLACK).any()
        if exceeds_one and not (are_logits or listed.is_complete):
            return False
        if columns.truths and not columns.flag:
            truth = columns.truths[0]
            are_words = not sample.is_scalar(truth)
            names_classes = are_words and holds_classes(sample, truth, listed.classes)
            if names_classes or len(sample.labels(truth)) > 2:
                return True
            # This could be one score a row, for a truth of 0 or 1.
            return bool(are_logits) and _are_two_opposed_classes(listed)
        if not columns.flag and self.options.labels_file is None:
            return False
        if listed.is_complete:
            return bool(are_logits)
        return not exceeds_one


def _as_found(long: LongTable, name: str) -> Listed:
    """The scores in this column, whatever faults they have."""
    slots, classes = cells.factorize(long.table[long.columns.classes])
    seen, slots = np.unique(slots, return_inverse=True)
    return Listed(
        name=name,
        samples=len(long.first_rows),
        classes=[classes[slot] for slot in seen],
        rows=long.samples,
        slots=slots,
        scores=parse_numbers(long.table[name]).values,
    )


def _lists_classes_once(listed: Listed) -> bool:
    has_repeats = np.bincount(listed.rows, listed.repeats()) > 0
    recur = len(listed.classes) < len(listed.rows) or listed.samples == 1  # row numbers do not
    has_several = np.mean(listed.lengths > 1) > 1 - _NEARLY_ALL  # small scores may be left out
    return bool(recur and has_several and np.mean(~has_repeats) >= _NEARLY_ALL)


def _adds_up(listed: Listed) -> bool:
    return max(listed.summing_share(1), listed.summing_share(100)) >= _NEARLY_ALL


def _is_steady(long: LongTable, name: str) -> bool:
    varies = np.bincount(long.samples, long.varies(name)) > 0
    return bool(np.mean(~varies) >= _NEARLY_ALL)


def _is_exact_truth(name: str) -> bool:
    return names.truth_rank(name) >= names.TruthRank.EXACT


def _are_two_opposed_classes(listed: Listed) -> bool:
    """The logits of two classes go opposite ways. Two scores of one subject go the same way."""
    if len(listed.classes) != 2 or not listed.is_complete:
        return False
    one, other = (np.nan_to_num(cells.to_numpy(column)) for column in listed.spread().values())
    return bool(np.dot(one - one.mean(), other - other.mean()) <= 0)
