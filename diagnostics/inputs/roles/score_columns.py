"""Which columns hold the scores."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from diagnostics.inputs.roles.label_columns import Group, label_matrices, names_classes
from diagnostics.inputs.roles.score_kind import as_probabilities, kind_of, sums_to
from diagnostics.maths.arrays import Array
from diagnostics.maths.scores import sigmoid
from diagnostics.runs.classes import match_names
from diagnostics.tables import names as w
from diagnostics.tables.sample import Sample

# How strongly a candidate is marked as scores: by a kind word or its sums, by a vaguer word, by
# its shape, or merely by lying between 0 and 1.
_STATED, _HINTED, _SHAPED, _POSSIBLE = 3, 2, 1, 0
_SUMMARIES = frozenset({"label", "class", "max", "id", "idx", "index", "score"})
Vocabularies = Sequence[Sequence[str]]


def score_candidates(
    sample: Sample, free: Sequence[str], labels: Sequence[str], normalize: bool
) -> list[Group]:
    """The equally likely sets of score columns among `free`. `labels` may hold the truth."""
    # An empty column counts too: left out, it would pass for a class that does not exist.
    numeric = [n for n in free if sample.numbers(n) is not None or not sample.labels(n)]
    listed = [sample.labels(name) for name in labels if not sample.is_list(name)]
    vocabularies = [
        own for own in listed if not any(label[0] == "[" and "," in label for label in own)
    ]
    ranks = _groups(sample, [n for n in numeric if not sample.is_list(n)], vocabularies, normalize)
    grouped = {name for group, rank in ranks.items() if rank > _SHAPED for name in group}
    for name in numeric:
        if name not in grouped and (rank := _rank_alone(sample, name, vocabularies)) is not None:
            ranks[name,] = rank
    top = max(ranks.values(), default=0)
    best = sorted((g for g in ranks if ranks[g] == top), key=lambda g: numeric.index(g[0]))
    if top == _POSSIBLE and len(best) > 1:  # among several models, one may say only 0 or 1
        between = numeric[numeric.index(best[0][0]) : numeric.index(best[-1][0]) + 1]
        flags = [
            n for n in between if n not in labels and sample.is_scalar(n) and sample.are_flags([n])
        ]
        return [(name,) for name in between if (name,) in best or name in flags]
    if not 1 < len(best) <= 20:
        return best
    kept: list[Group] = []
    for group in sorted(best, key=lambda g: (kind_of(sample, g)[0] != "logits", -len(g))):
        if not any(_restates(sample, group, other) for other in kept):
            kept.append(group)
    return [group for group in best if group in kept]


def _groups(
    sample: Sample, scalars: list[str], vocabularies: Vocabularies, normalize: bool
) -> dict[Group, int]:
    """Sets of columns, one a class. Of sets that overlap, the one with the best evidence stays."""
    judged = []
    binary = any(len(vocabulary) <= 2 for vocabulary in vocabularies)
    for group in {*_worded_groups(sample, scalars), *_bare_groups(sample, scalars, vocabularies)}:
        values, shared, kind = sample.matrix(group), w.shared_words(group), w.named_kind(group)
        summing = sums_to(values) or sums_to(values, 100)
        named = any(names_classes(vocabulary, group) for vocabulary in vocabularies)
        if shared & w.OUTPUT:
            # Part of a group may sum to 1, so labels that speak for all of it count as much.
            paired = label_matrices(sample, group)
            named = named or bool(paired)
            summing = summing or any(len(labels) == len(group) for labels in paired)
            summing = summing or (not vocabularies and kind is not None)
            if binary and not (summing or named or normalize or kind == "logits"):
                continue  # one class, as several models see it
            rank = _STATED if kind or summing else _HINTED
        else:
            like_labels = shared & (w.TRUTH | w.LABEL - {"class"})
            rank = _STATED if named and summing and not like_labels else _SHAPED
        judged.append((summing + named, len(group), group, rank))
    kept: dict[Group, int] = {}
    used: set[str] = set()
    for _, _, group, rank in sorted(judged, reverse=True):
        if used.isdisjoint(group):
            kept[group] = rank
            used.update(group)
    return kept


def _worded_groups(sample: Sample, scalars: list[str]) -> Iterator[Group]:
    """Columns that share a prefix or a suffix with a word for a score in it."""
    members: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name in scalars:
        for affix in w.affixes(name) if w.words(name) & w.OUTPUT else ():
            rest = w.without(name, affix)
            summary = w.words(rest) and w.words(rest) <= _SUMMARIES and not rest[-1].isdigit()
            if w.words("".join(affix)) & w.OUTPUT and not summary:
                members[affix].append(name)
    for group in members.values():
        if len(group) > 1 and (w.named_kind(group) or any(map(sample.has_fractions, group))):
            yield tuple(group)


def _bare_groups(sample: Sample, scalars: list[str], vocabularies: Vocabularies) -> Iterator[Group]:
    """Neighbouring columns that sum to 1, and columns named after the labels or not at all."""
    scalars = list(filter(sample.is_scalar, scalars))
    allowed = {name for name in scalars if w.truth_rank(name) < 2 or name[-1].isdigit()}
    for is_allowed, neighbours in groupby(sample.columns, allowed.__contains__):
        if is_allowed:
            names = tuple(neighbours)
            for total in (1, 100):
                yield from (names[span] for span in _summing_spans(sample.matrix(names) / total))
    fractional = tuple(filter(sample.has_fractions, scalars))
    if len(fractional) > 1 and all(map(w.is_unnamed, fractional)):
        yield fractional
    for vocabulary in vocabularies:
        named = {scalars[index] for index in match_names(vocabulary, scalars).values()}
        if len(named) > 1 and not (named.isdisjoint(fractional) or any(map(w.is_unnamed, named))):
            # A class that never occurs has a column too, so stray neighbours leave it open.
            others = set(fractional) - named
            if all(map(str.isdecimal, others)) or sums_to(sample.matrix(list(named))):
                yield tuple(n for n in scalars if n in named or (n in others and n.isdecimal()))


def _summing_spans(values: Array) -> Iterator[slice]:
    """Runs of columns whose rows sum to 1. Their means, which add up, say where to look."""
    rows = values[(abs(values) < 1e100).all(axis=1)]
    reach = np.cumsum(np.append(0, np.minimum(abs(rows), 2).mean(axis=0))) if len(rows) else ()
    start = 0
    while start < len(reach) - 2:
        gaps = abs(np.asarray(reach[start:]) - reach[start] - 1)
        end = start + int(np.flatnonzero(gaps <= gaps.min() + 0.002)[-1])
        span = rows[:, start:end]
        if end - start > 1 and gaps.min() < 0.05 and sums_to(span) and (span % 1).any():
            yield slice(start, end)
            start = end - 1
        start += 1


def _rank_alone(sample: Sample, name: str, vocabularies: Vocabularies) -> int | None:
    values, words, fractional = sample.matrix([name]), w.words(name), sample.has_fractions(name)
    in_unit = ((values >= 0) & (values <= 1)).sum() > 0.9 * np.isfinite(values).sum()
    about_a_class = any(match_names(w.remainders(name), v) for v in vocabularies if len(v) <= 2)
    plain = w.is_plain(name) or about_a_class
    kind_words = words & (w.PROBABILITY | w.LOGIT) if words != {"p", "value"} else frozenset()
    if kind_words and (plain or (fractional and kind_words - {"p", "pr"})):
        return _STATED
    if not fractional:
        whole_percent = plain and words & w.CONFIDENCE and (values > 1).mean() > 0.5
        return _POSSIBLE if whole_percent else None
    if words & w.OUTPUT and (plain or in_unit or sample.is_list(name)):
        return _HINTED
    if sample.is_list(name):
        return None if w.truth_rank(name) else _SHAPED
    return _POSSIBLE if (in_unit or w.is_unnamed(name)) and not w.is_id(name) else None


def _restates(sample: Sample, group: Group, other: Group) -> bool:
    """Whether `group` adds nothing to `other`, as probabilities add nothing to their logits."""
    mine, theirs = as_probabilities(sample, group), as_probabilities(sample, other)
    if mine.shape != theirs.shape:
        derived = [theirs.max(axis=1, keepdims=True), theirs[:, :1], theirs[:, 1:2]]
    elif kind_of(sample, other)[0] == "logits" != kind_of(sample, group)[0]:
        derived = [theirs, sigmoid(sample.matrix(other))]
    else:
        return False
    return any(d.shape == mine.shape and np.allclose(mine, d, 0, 1e-3, True) for d in derived)
