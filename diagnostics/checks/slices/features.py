"""The user's columns as features to slice by: categories, or numbers and dates in bins."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from diagnostics.checks.slices.amounts import as_amounts, looks_like_amounts
from diagnostics.checks.slices.dates import as_days, day_text, looks_like_dates
from diagnostics.checks.slices.rounding import roundest
from diagnostics.maths.arrays import Array
from diagnostics.runs.run import Run
from diagnostics.tables import cells, names
from diagnostics.tables.numbers import parse_numbers
from diagnostics.tables.sample import Sample
from diagnostics.tables.spelling import MISSING_WORDS

FeatureKind = Literal["category", "number", "date"]

_FEW_VALUES = 4  # up to this many distinct numbers, each is a level of its own
_MOST_LEVELS = 1000  # rarer values share one more level
_RARER_VALUES = "(any rarer value)"

# Where numbers are cut. The tails are cut more finely, so that a small slice there can be seen.
_QUANTILES = (0.01, 0.025, *(step / 20 for step in range(1, 20)), 0.975, 0.99)
_ROWS_FOR_QUANTILES = 20_000
# To reach a round number, a cut may move by this share of the rows, and by less in a tail.
_MOST_SLACK = 0.02
_SLACK_OF_A_TAIL = 0.25  # of the rows beyond the cut
_LARGEST_VALUE = 1e300  # stands in for infinity, which no bound could lie beyond
_ROWS_IN_CACHE = 2**15


@dataclass(frozen=True, eq=False)
class Feature:
    """A column with a small code for each row: its level or bin or, last of all, "empty".

    A category has `levels`. Numbers and dates have `values` of shape (rows,) and ascending `cuts`,
    and bin i is (cuts[i - 1], cuts[i]]. Dates are days since 1970.
    """

    name: str
    kind: FeatureKind
    codes: Array
    levels: Sequence[str] = ()
    values: Array = field(default_factory=lambda: np.empty(0))
    cuts: Array = field(default_factory=lambda: np.empty(0))

    @property
    def is_category(self) -> bool:
        """Whether it has levels in no order, rather than bins."""
        return self.kind == "category"

    @property
    def empty_code(self) -> int:
        """The code of an empty cell, which is also the number of levels or bins."""
        if self.is_category:
            return len(self.levels)
        return len(self.cuts) + 1

    @property
    def size(self) -> int:
        """The number of codes."""
        return self.empty_code + 1

    def is_blank(self, indices: Array) -> Array:
        """Whether each of these rows has an empty cell, a word for none, or an amount of 0."""
        codes = self.codes[indices]
        is_empty = codes == self.empty_code
        if not self.is_category:
            return np.asarray(is_empty | (self.values[indices] == 0))
        blanks = MISSING_WORDS
        if len(self.levels) > 2:  # the 0 of a flag is a value like its 1
            blanks |= {"0"}
        is_word = [level.casefold() in blanks for level in self.levels]
        return np.asarray(is_empty | np.isin(codes, np.flatnonzero(is_word)))

    def value_text(self, value: float) -> str:
        """A number or a date as it stands in a rule."""
        if self.kind == "date":
            return day_text(value)
        return f"{value:z.12g}"


def build_feature(run: Run, name: str, column: cells.Column, sample: Sample) -> Feature:
    """The whole column as a feature. Its rows in `sample` decide of which kind."""
    sequences = run.origin.sequences
    if sequences is not None and name in (sequences.token, sequences.expected):
        vocabulary = run.head.vocabulary
        return _category(name, column, vocabulary.name_of if vocabulary else str, fold=str)
    if looks_like_dates(sample.columns[name]):
        return _binned(name, "date", as_days(name, column))
    if _spells_amounts(name, sample):
        return _binned(name, "number", as_amounts(column))
    if _holds_amounts(name, sample):
        values, _ = parse_numbers(column)
        return _binned(name, "number", values.astype(np.float64, copy=False))
    return _category(name, column, str.strip, fold=str.casefold)


def _spells_amounts(name: str, sample: Sample) -> bool:
    if names.is_id(name) or not looks_like_amounts(sample.columns[name]):
        return False
    return sample.count_distinct(name) > _FEW_VALUES


def _holds_amounts(name: str, sample: Sample) -> bool:
    """Whether the column holds numbers whose order means something, unlike ids or postcodes."""
    numbers = sample.numbers(name)
    if numbers is None or sample.is_list(name):
        return False
    is_id = names.is_id(name) and not sample.has_fractions(name)
    if is_id or any(map(_has_leading_zero, sample.texts(name))):
        return False
    return len(np.unique(numbers)) > _FEW_VALUES


def _has_leading_zero(text: str) -> bool:
    return text.startswith("0") and text[1:2].isdigit()


def _category(
    name: str, column: cells.Column, spell: Callable[[str], str], fold: Callable[[str], str]
) -> Feature:
    """The commonest value is level 0. Values whose spellings fold alike are one level."""
    slots, values = cells.factorize(column)
    counts = np.bincount(slots, minlength=len(values))
    levels: list[str] = []
    code_of_text = {"": _MOST_LEVELS + 1}  # beyond any level, until their number is known
    code_of_slot = np.zeros(len(values), np.uint16)
    for slot in np.argsort(-counts, kind="stable").tolist():
        text = spell(values[slot])
        folded = fold(text)
        if folded not in code_of_text and len(levels) < _MOST_LEVELS:
            code_of_text[folded] = len(levels)
            levels.append(text)
        code_of_slot[slot] = code_of_text.get(folded, _MOST_LEVELS)

    if _MOST_LEVELS in code_of_slot:
        levels.append(_RARER_VALUES)
    code_of_slot = np.minimum(code_of_slot, len(levels))
    return Feature(name, "category", code_of_slot[slots], levels=levels)


def _binned(name: str, kind: FeatureKind, values: Array) -> Feature:
    if np.isinf(values).any():
        values = values.clip(-_LARGEST_VALUE, _LARGEST_VALUE)
    cuts = _choose_cuts(values, kind)
    return Feature(name, kind, _bin_codes(values, cuts), values=values, cuts=cuts)


def _choose_cuts(values: Array, kind: FeatureKind) -> Array:
    """A cut after each value if there are few, and else one near each of the quantiles."""
    step = max(len(values) // _ROWS_FOR_QUANTILES, 1)
    some = values[::step]
    ordered = np.sort(some[~np.isnan(some)])
    all_but_greatest = np.unique(ordered)[:-1]
    if len(all_but_greatest) <= len(_QUANTILES):
        return all_but_greatest
    cuts = np.unique([_cut_near(ordered, share, kind) for share in _QUANTILES])
    return np.asarray(cuts[cuts < ordered[-1]])


def _cut_near(ordered: Array, share: float, kind: FeatureKind) -> float:
    def quantile(at: float) -> float:
        return float(ordered[int(at * (len(ordered) - 1))])

    if kind == "date":  # no day is rounder than another
        return quantile(share)
    tail = min(share, 1 - share)
    slack = min(_SLACK_OF_A_TAIL * tail, _MOST_SLACK)
    return roundest(quantile(share - slack), quantile(share + slack))


def _bin_codes(values: Array, cuts: Array) -> Array:
    """The number of cuts below each value. Within the cache, counting beats a binary search."""
    codes = np.zeros(len(values), np.uint8)
    for start in range(0, len(values), _ROWS_IN_CACHE):
        rows = slice(start, start + _ROWS_IN_CACHE)
        block = values[rows]
        block_codes = codes[rows]
        for cut in cuts:
            block_codes += (block > cut).view(np.uint8)
        block_codes[np.isnan(block)] = len(cuts) + 1
    return codes
