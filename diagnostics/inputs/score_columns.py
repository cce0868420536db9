"""Which columns hold the scores, and what kind of score they are."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

import numpy as np

from diagnostics.arrays import Array
from diagnostics.classes import match_names
from diagnostics.inputs import words as w
from diagnostics.inputs.label_columns import label_matrices
from diagnostics.inputs.sample import Sample
from diagnostics.scores import Kind, sigmoid, softmax

Group = tuple[str, ...]
_STATED, _HINTED, _SHAPED, _POSSIBLE = 3, 2, 1, 0


def score_candidates(
    sample: Sample, free: Sequence[str], labels: Sequence[str], normalize: bool
) -> list[Group]:
    """The equally likely sets of score columns among `free`. `labels` may hold the truth."""
    numeric = [name for name in free if sample.numbers(name) is not None]
    scalars = [name for name in numeric if not sample.is_list(name)]
    vocabularies = [sample.labels(name) for name in labels if not sample.is_list(name)]
    ranked = _groups(sample, scalars, vocabularies, normalize)
    grouped = {name for group, rank in ranked.items() if rank > _SHAPED for name in group}
    for name in numeric:
        if name not in grouped and (rank := _rank_alone(sample, name, vocabularies)) is not None:
            ranked[name,] = rank
    best = [group for group, rank in ranked.items() if rank == max(ranked.values())]
    if len(best) <= 20:
        best = [g for g in best if not any(_restates(sample, g, o, best) for o in best if o != g)]
    return sorted(best, key=lambda group: numeric.index(group[0]))


def sums_to(values: Array, total: float = 1.0) -> bool:
    sums = values.sum(axis=1)[np.isfinite(values).all(axis=1)]
    close = abs(sums / total - 1) <= min(0.002 + 0.005 * values.shape[1], 0.05)
    return bool(sums.size and np.nanmin(values) > -0.01 and close.mean() > 0.6)


def names_the_labels(group: Group, vocabularies: Iterable[Sequence[str]]) -> bool:
    return any(
        2 * len(match_names(vocabulary, naming)) > len(vocabulary)
        for vocabulary in vocabularies
        if len(vocabulary) < 2 * len(group)
        for naming in w.class_namings(group)[:8]
    )


def _groups(
    sample: Sample, scalars: list[str], vocabularies: list[list[str]], normalize: bool
) -> dict[Group, int]:
    """Sets of columns, one a class. Of sets that overlap, the one with the best evidence stays."""
    evidence: dict[Group, tuple[int, int, int]] = {}
    binary = not normalize and any(len(vocabulary) <= 2 for vocabulary in vocabularies)
    for group in {*_worded_groups(sample, scalars), *_bare_groups(sample, scalars, vocabularies)}:
        values, shared = sample.matrix(group), w.shared_words(group)
        normalised = sums_to(values) or sums_to(values, 100)
        named = names_the_labels(group, vocabularies)
        worded = bool(shared & w.OUTPUT)
        named = named or (worded and bool(label_matrices(sample, group)))
        kind = w.named_kind(group)
        if worded and not (normalised or named or kind == "logits") and binary:
            continue  # the same class as several models see it
        if worded:
            rank = _STATED if kind or normalised else _HINTED
        else:
            rank = (
                _STATED
                if named and normalised and not shared & (w.TRUTH | w.LABEL - {"class"})
                else _SHAPED
            )
        evidence[group] = rank, normalised + named, len(group)
    kept: dict[Group, int] = {}
    for group in sorted(evidence, key=lambda g: (evidence[g][1:], g), reverse=True):
        if not any(set(group) & set(other) for other in kept):
            kept[group] = evidence[group][0]
    return kept


def _worded_groups(sample: Sample, scalars: list[str]) -> Iterator[Group]:
    members: dict[tuple[str, str, object], list[str]] = defaultdict(list)
    for name in scalars:
        if not w.words(name) & w.OUTPUT:
            continue
        for prefix, suffix in w.affixes(name):
            rest = w.words(name[len(prefix) : len(name) - len(suffix)])
            summary = rest and rest <= {"label", "class", "max", "id", "idx", "index", "score"}
            is_class = any(map(str.isdigit, name)) or not summary
            if is_class and w.words(prefix + suffix) & w.OUTPUT:
                members[prefix, suffix, w.words(prefix + suffix) & w.OUTPUT].append(name)
    for group in members.values():
        if len(group) > 1 and (any(map(sample.has_fractions, group)) or w.named_kind(group)):
            yield tuple(group)


def _bare_groups(
    sample: Sample, scalars: list[str], vocabularies: list[list[str]]
) -> Iterator[Group]:
    """Neighbouring columns that sum to 1, are named after the labels, or have no names."""
    allowed = {n for n in scalars if w.truth_rank(n) < 2 or any(map(str.isdigit, n))}
    for is_numeric, neighbours in groupby(sample.columns, allowed.__contains__):
        if is_numeric:
            yield from _summing_windows(sample, list(neighbours))
    fractional = tuple(name for name in scalars if sample.has_fractions(name))
    if len(fractional) > 1 and all(map(w.is_unnamed, fractional)):
        yield fractional
    for vocabulary in vocabularies:
        named = {scalars[index] for index in match_names(vocabulary, scalars).values()}
        if len(named) > 1 and any(name in named for name in fractional):
            # A class that never occurs has a column too, so stray neighbours leave it open.
            others = [name for name in fractional if name not in named]
            if all(name.isdecimal() for name in others) or sums_to(sample.matrix(list(named))):
                yield tuple(n for n in scalars if n in named or (n in others and n.isdecimal()))


def _summing_windows(sample: Sample, names: list[str]) -> Iterator[Group]:
    values = sample.matrix(names)
    complete = values[np.isfinite(values).all(axis=1)]
    if not len(complete):
        return
    reach = np.concatenate([[0], np.cumsum(abs(complete).mean(axis=0))])
    for total in (1, 100):
        start = 0
        while start < len(names) - 1:
            end = int(np.searchsorted(reach, reach[start] + 1.05 * total, "right")) - 1
            while end > start + 1 and reach[end] - reach[start] > 0.95 * total:
                window = complete[:, start:end]
                spare = abs(reach[end - 1] - reach[start] - total) + 0.002 * total < abs(
                    reach[end] - reach[start] - total
                )
                if not spare and sums_to(window, total) and not np.isin(window, (0, 1)).all():
                    yield tuple(names[start:end])
                    start = end - 1
                    break
                end -= 1
            start += 1


def _rank_alone(sample: Sample, name: str, vocabularies: list[list[str]]) -> int | None:
    values, found = sample.matrix([name]), w.words(name)
    finite = values[np.isfinite(values)]
    in_unit = bool(finite.size) and ((finite >= 0) & (finite <= 1)).mean() > 0.9
    fractional = sample.has_fractions(name)
    about_a_class = any(match_names(w.remainders(name), v) for v in vocabularies if len(v) <= 2)
    plain = w.is_plain(name) or about_a_class
    if found & (w.PROBABILITY | w.LOGIT) and found != {"p", "value"}:
        lone_letter = not found & (w.PROBABILITY | w.LOGIT) - {"p", "pr"}
        if plain or (fractional and (in_unit or not lone_letter)):
            return _STATED if plain or not lone_letter else _HINTED
    if not fractional:
        return None
    if found & w.OUTPUT and (plain or in_unit or sample.is_list(name)):
        return _HINTED
    if sample.is_list(name):
        return _SHAPED if not w.truth_rank(name) else None
    return _POSSIBLE if (in_unit or w.is_unnamed(name)) and not w.is_id(name) else None


def _restates(sample: Sample, group: Group, other: Group, order: list[Group]) -> bool:
    """Whether `group` adds nothing to `other`, as probabilities add nothing to their logits."""
    mine, theirs = as_probabilities(sample, group), as_probabilities(sample, other)

    def same(a: Array, b: Array) -> bool:
        return bool(np.allclose(a, b, atol=1e-3, equal_nan=True))

    if mine.shape == theirs.shape:
        logits = [kind_of(sample, g)[0] == "logits" for g in (group, other)]
        equal = same(mine, theirs) or (logits[1] and same(mine, sigmoid(sample.matrix(other))))
        return equal and (
            logits[1] > logits[0]
            or (
                logits[0] == logits[1]
                and np.array_equal(mine, theirs)
                and order.index(other) < order.index(group)
            )
        )
    columns = [theirs.max(axis=1), *theirs.T[:2]]
    return mine.shape[1] == 1 and any(same(mine[:, 0], column) for column in columns)


def as_probabilities(sample: Sample, group: Sequence[str], stated: Kind | None = None) -> Array:
    kind, percent = kind_of(sample, group, stated)
    values = sample.matrix(group)
    if kind == "probabilities":
        return values / 100 if percent else values
    with np.errstate(all="ignore"):
        return sigmoid(values) if values.shape[1] == 1 else softmax(values)


def kind_of(sample: Sample, group: Sequence[str], stated: Kind | None = None) -> tuple[Kind, bool]:
    """The kind of score, and whether it is in percent. A wrong value fails later, with its line."""
    values = sample.matrix(group)
    seen = values[~np.isnan(values)]
    if not seen.size:
        return stated or "probabilities", False
    negative = (values < -0.01).any(axis=1).mean() > 0.05 and not sums_to(values)
    barely = seen.min() > -0.2 and 0.5 < seen.max() < 1.2 and np.mean(seen < 0) < 0.25
    kind = (
        stated or w.named_kind(group) or ("logits" if negative and not barely else "probabilities")
    )
    if kind == "logits" or seen.max() <= 1.5 or seen.max() > 100.01:
        return kind, False
    if w.shared_words(group) & w.PERCENT or (values.shape[1] > 1 and sums_to(values, 100)):
        return kind, True
    called_probability = stated or w.shared_words(group) & (w.PROBABILITY | {"confidence"})
    return kind, bool(
        called_probability and values.shape[1] == 1 and np.mean(seen > 1) > 0.5 and seen.max() > 20
    )
