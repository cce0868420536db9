"""Sets of columns that may hold a score for each class."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from diagnostics.inputs.roles.score_kind import sums_to
from diagnostics.inputs.roles.survey import Columns
from diagnostics.maths.arrays import Array
from diagnostics.runs.classes import match_names
from diagnostics.tables import names
from diagnostics.tables.headers import Affix, affixes
from diagnostics.tables.names import TruthRank
from diagnostics.tables.sample import Sample

ClassLists = Sequence[Sequence[str]]  # the classes in each column that may hold the truth

_SUMMARIES = frozenset(  # as in pred_label
    {"label", "class", "max", "id", "idx", "index", "score", "predicted", "confidence"}
)
_LARGEST_SCORE = 1e100
_LEAST_ROWS_OF_A_CONSTANT = 5
_OFTEN_NEGATIVE = 0.2  # of a column's values: more than damage to probabilities explains
_TOO_LARGE = 2  # a mean that can be no part of a sum of 1
_MEANS_ADD_UP_WITHIN = 0.05
_NEGLIGIBLE_MEAN = 0.002  # a rare class at the end of a span still belongs to it


def possible_groups(sample: Sample, scalars: Sequence[str], classes: ClassLists) -> set[Columns]:
    """Every set worth judging among these columns. They may overlap."""
    filled = list(filter(sample.is_scalar, scalars))
    return {
        *_sharing_a_score_word(sample, scalars),
        *_summing_neighbours(sample, filled),
        *_without_names(sample, filled),
        *_named_after_classes(sample, filled, classes),
    }


def _sharing_a_score_word(sample: Sample, scalars: Sequence[str]) -> Iterator[Columns]:
    """Columns that share a prefix or a suffix with a word for a score in it."""
    members: dict[Affix, list[str]] = defaultdict(list)
    for name in scalars:
        if not names.has_word(name, names.OUTPUT):
            continue
        for affix in affixes(name):
            if affix.words & names.OUTPUT and not _is_summary(affix.cut_from(name)):
                members[affix].append(name)
    for affix, named in members.items():
        group = _without_strays(sample, named, affix)
        could_be_scores = names.named_kind(group) or any(map(sample.has_fractions, group))
        if len(group) > 1 and could_be_scores:
            yield tuple(group)


def _without_strays(sample: Sample, columns: list[str], affix: Affix) -> list[str]:
    """`logit_scale` is no class beside numbered logits, nor is a constant beside ones that vary."""
    numbered = [name for name in columns if affix.cut_from(name).strip("_.-()[] ").isdecimal()]
    if len(numbered) > 1 and len(columns) - len(numbered) < len(numbered):
        return numbered
    varying = [name for name in columns if not is_constant(sample, name)]
    if names.named_kind(columns) == "logits" and len(varying) > 1:
        # A reference class has a logit of 0, and a masked one a very low one.
        return [name for name in columns if name in varying or sample.matrix([name])[0, 0] <= 0]
    return columns


def is_constant(sample: Sample, name: str) -> bool:
    """Whether a column has the same number in more rows than chance explains."""
    if sample.rows < _LEAST_ROWS_OF_A_CONSTANT or not sample.is_scalar(name):
        return False
    return sample.count_distinct(name) == 1


def _is_summary(rest: str) -> bool:
    """Whether what follows a score word is no class, as `label` is none and `class_2` is one."""
    words = names.words(rest)
    return bool(words) and words <= _SUMMARIES and not rest[-1].isdigit()


def _summing_neighbours(sample: Sample, scalars: Sequence[str]) -> Iterator[Columns]:
    """Neighbouring columns whose rows sum to 1, or to 100."""
    eligible = set(filter(_could_name_a_class, scalars))
    for is_eligible, neighbours in groupby(sample.columns, eligible.__contains__):
        if not is_eligible:
            continue
        columns = tuple(neighbours)
        for total in (1, 100):
            for span in _summing_spans(sample.matrix(columns) / total):
                yield columns[span]


def _could_name_a_class(name: str) -> bool:
    return names.truth_rank(name) < TruthRank.EVERYDAY or name[-1].isdigit()


def _summing_spans(values: Array) -> Iterator[slice]:
    """Spans of columns whose rows sum to 1. Their means, which add up, say where to look."""
    rows = values[(abs(values) < _LARGEST_SCORE).all(axis=1)]
    if not len(rows):
        return
    means = np.minimum(abs(rows), _TOO_LARGE).mean(axis=0)  # so that a huge column costs no digits
    means[(rows < 0).mean(axis=0) > _OFTEN_NEGATIVE] = _TOO_LARGE  # so that no span holds logits
    reach = np.cumsum(np.append(0, means))
    start = 0
    while start < len(means) - 1:
        gaps = abs(reach[start:] - reach[start] - 1)
        end = start + int(np.flatnonzero(gaps <= gaps.min() + _NEGLIGIBLE_MEAN)[-1])
        span = rows[:, start:end]
        is_promising = end - start > 1 and gaps.min() < _MEANS_ADD_UP_WITHIN
        if is_promising and sums_to(span) and (span % 1).any():
            yield slice(start, end)
            start = end
        else:
            start += 1


def _without_names(sample: Sample, scalars: Sequence[str]) -> Iterator[Columns]:
    fractional = tuple(filter(sample.has_fractions, scalars))
    if len(fractional) > 1 and all(map(names.is_unnamed, fractional)):
        yield fractional


def _named_after_classes(
    sample: Sample, scalars: Sequence[str], classes: ClassLists
) -> Iterator[Columns]:
    fractional = set(filter(sample.has_fractions, scalars))
    for own in classes:
        named = {scalars[index] for index in match_names(own, scalars).values()}
        if len(named) < 2 or named.isdisjoint(fractional) or any(map(names.is_unnamed, named)):
            continue
        # A class that never occurs has a column too, so stray neighbours leave it open.
        others = fractional - named
        numbered = set(filter(str.isdecimal, others))
        if numbered == others or sums_to(sample.matrix(list(named))):
            yield tuple(name for name in scalars if name in named or name in numbered)
