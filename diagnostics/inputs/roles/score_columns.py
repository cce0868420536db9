"""Which columns hold the scores."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from diagnostics.inputs.roles.label_columns import names_classes
from diagnostics.inputs.roles.label_matrices import matrices_by_name
from diagnostics.inputs.roles.score_groups import ClassLists, possible_groups
from diagnostics.inputs.roles.score_kind import as_probabilities, kind_of, sums_to
from diagnostics.inputs.roles.survey import Columns
from diagnostics.maths.links import sigmoid
from diagnostics.runs.classes import match_names
from diagnostics.tables import names
from diagnostics.tables.headers import remainders
from diagnostics.tables.sample import Sample

_MOSTLY = 0.9  # of a column's values; scoring refuses the others with their line
_MOST_COMPARED = 20  # more candidates than this are not compared with each other
_SAME_PROBABILITY = 1e-3  # three printed decimals


class _Rank(IntEnum):
    """How strongly a candidate is marked as scores."""

    POSSIBLE = 0  # it lies between 0 and 1
    SHAPED = 1  # lists, or columns that belong together
    HINTED = 2  # by a vague word, such as "pred"
    STATED = 3  # by a word for its kind, or by its sums


class _Judged(NamedTuple):
    """Sorts by the evidence for a set of columns, and then by its size."""

    signs: int
    size: int
    columns: Columns
    rank: _Rank


def score_candidates(
    sample: Sample, free: Sequence[str], labels: Sequence[str], normalize: bool
) -> list[Columns]:
    """The equally likely sets of score columns among `free`. `labels` may hold the truth."""
    # An empty column counts too: left out, it would pass for a class that does not exist.
    numeric = [name for name in free if sample.numbers(name) is not None or not sample.labels(name)]
    classes = _class_lists(sample, labels)
    scalars = [name for name in numeric if not sample.is_list(name)]
    ranks = _ranked_groups(sample, scalars, classes, normalize)
    grouped = {name for group, rank in ranks.items() if rank > _Rank.SHAPED for name in group}
    for name in numeric:
        rank = None if name in grouped else _rank_alone(sample, name, classes)
        if rank is not None:
            ranks[(name,)] = rank

    top = max(ranks.values(), default=_Rank.POSSIBLE)
    best = [group for group, rank in ranks.items() if rank == top]
    best.sort(key=lambda group: numeric.index(group[0]))
    if len(best) < 2:
        return best
    if top == _Rank.POSSIBLE:
        return _with_flags_between(sample, best, numeric, labels)
    if len(best) > _MOST_COMPARED:
        return best
    return _without_restatements(sample, best)


def _class_lists(sample: Sample, labels: Sequence[str]) -> ClassLists:
    """The classes in each of these columns, but for those whose cells are lists."""
    found = [sample.labels(name) for name in labels if not sample.is_list(name)]
    return [own for own in found if not any(map(_is_printed_list, own))]


def _is_printed_list(text: str) -> bool:
    return text.startswith("[") and "," in text


def _ranked_groups(
    sample: Sample, scalars: Sequence[str], classes: ClassLists, normalize: bool
) -> dict[Columns, _Rank]:
    """Sets of columns, one a class. Of sets that overlap, the one with the best evidence stays."""
    groups = possible_groups(sample, scalars, classes)
    judged = [_judge(sample, group, classes, normalize) for group in groups]
    ranks = {}
    used: set[str] = set()
    for group in sorted(filter(None, judged), reverse=True):
        if used.isdisjoint(group.columns):
            ranks[group.columns] = group.rank
            used.update(group.columns)
    return ranks


def _judge(sample: Sample, group: Columns, classes: ClassLists, normalize: bool) -> _Judged | None:
    values = sample.matrix(group)
    shared = names.shared_words(group)
    is_complete = sums_to(values) or sums_to(values, 100)
    has_class_names = any(names_classes(own, group) for own in classes)

    if not shared & names.OUTPUT:
        like_labels = shared & (names.TRUTH | names.LABEL - {"class"})
        is_stated = has_class_names and is_complete and not like_labels
        rank = _Rank.STATED if is_stated else _Rank.SHAPED
        return _Judged(is_complete + has_class_names, len(group), group, rank)

    # Part of a group may sum to 1, so labels that speak for all of it count as much.
    kind = names.named_kind(group)
    matrices = matrices_by_name(sample, group, list(sample.columns))
    has_class_names = has_class_names or bool(matrices)
    has_a_label_each = any(len(labels) == len(group) for labels in matrices)
    is_complete = is_complete or has_a_label_each or (kind is not None and not classes)

    is_binary = any(len(own) <= 2 for own in classes)
    belong_together = is_complete or has_class_names or normalize or kind == "logits"
    if is_binary and not belong_together:
        return None  # one class, as several models see it
    rank = _Rank.STATED if kind or is_complete else _Rank.HINTED
    return _Judged(is_complete + has_class_names, len(group), group, rank)


def _rank_alone(sample: Sample, name: str, classes: ClassLists) -> _Rank | None:
    """As a single score, or as one column of lists."""
    values = sample.matrix([name])
    words = names.words(name)
    fractional = sample.has_fractions(name)
    binary = [own for own in classes if len(own) <= 2]
    is_plain = names.is_plain(name) or any(match_names(remainders(name), own) for own in binary)

    kind_words = words & (names.PROBABILITY | names.LOGIT)
    if kind_words and words != {"p", "value"}:
        spelled_out = kind_words - {"p", "pr"}  # a letter or two may stand for anything
        if is_plain or (fractional and spelled_out):
            return _Rank.STATED
    if not fractional:
        in_whole_percent = is_plain and words & names.CONFIDENCE and np.mean(values > 1) > 0.5
        return _Rank.POSSIBLE if in_whole_percent else None

    in_unit = ((values >= 0) & (values <= 1)).sum() > _MOSTLY * np.isfinite(values).sum()
    could_be_scores = is_plain or in_unit or sample.is_list(name)
    if words & names.OUTPUT and could_be_scores:
        return _Rank.HINTED
    if sample.is_list(name):
        return None if names.truth_rank(name) else _Rank.SHAPED
    if names.is_id(name):
        return None
    return _Rank.POSSIBLE if in_unit or names.is_unnamed(name) else None


def _with_flags_between(
    sample: Sample, models: list[Columns], numeric: list[str], labels: Sequence[str]
) -> list[Columns]:
    """Among several models, one may say only 0 or 1."""
    first = numeric.index(models[0][0])
    last = numeric.index(models[-1][0])
    found: list[Columns] = []
    for name in numeric[first : last + 1]:
        is_a_flag = name not in labels and sample.is_scalar(name) and sample.are_flags([name])
        if is_a_flag or (name,) in models:
            found.append((name,))
    return found


def _without_restatements(sample: Sample, groups: list[Columns]) -> list[Columns]:
    """Logits come before their probabilities, and all classes before one of them."""

    def precedence(group: Columns) -> tuple[bool, int]:
        return kind_of(sample, group).kind != "logits", -len(group)

    kept: list[Columns] = []
    for group in sorted(groups, key=precedence):
        if not any(_restates(sample, group, other) for other in kept):
            kept.append(group)
    return [group for group in groups if group in kept]


def _restates(sample: Sample, group: Columns, other: Columns) -> bool:
    """Whether `group` adds nothing to `other`."""
    own = as_probabilities(sample, group)
    theirs = as_probabilities(sample, other)
    kinds = (kind_of(sample, group).kind, kind_of(sample, other).kind)
    if own.shape != theirs.shape:
        derived = [theirs.max(axis=1, keepdims=True), theirs[:, :1], theirs[:, 1:2]]
    elif kinds == ("probabilities", "logits"):
        derived = [theirs, sigmoid(sample.matrix(other))]
    else:
        return False
    alike = [values for values in derived if values.shape == own.shape]
    return any(np.allclose(own, p, rtol=0, atol=_SAME_PROBABILITY, equal_nan=True) for p in alike)
