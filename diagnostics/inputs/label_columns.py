"""Which columns hold the truth."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from diagnostics.arrays import Array
from diagnostics.classes import as_index, loose, match_names, truth_value
from diagnostics.errors import AmbiguousInputError, InputError, listing
from diagnostics.inputs import words as w
from diagnostics.inputs.sample import Sample, spelled

Group = tuple[str, ...]
_QUESTION = "Which column holds the true labels?"


def possible_labels(sample: Sample, among: Sequence[str]) -> list[str]:
    """The columns named like a truth or, failing that, all that could hold class labels."""
    named = [name for name in among if w.truth_rank(name)]
    if any(w.truth_rank(name) > 1 for name in named):
        return named[:50]
    others = [n for n in among if not (w.words(n) & w.OUTPUT or w.is_id(n) or n in named)]
    return (named + [name for name in others if not sample.has_fractions(name)])[:200]


def label_matrices(sample: Sample, scores: Group, among: Sequence[str] = ()) -> list[Group]:
    """Sets of columns that pair up with the score columns by name, in the scores' order."""
    own = set(scores)
    free = [n for n in among or sample.columns if n not in own and not w.words(n) & w.OUTPUT]
    if not 1 < len(scores) <= len(free):
        return []
    templates: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for name in free:
        if sample.numbers(name) is not None and not sample.is_list(name):
            for prefix, suffix in [("", ""), *w.affixes(name)]:
                templates[prefix, suffix][loose(name[len(prefix) : len(name) - len(suffix)])] = name
    found = {
        tuple(columns[key] for key in keys): w.words("".join(affix))
        for naming in w.class_namings(scores)[:8]
        if (keys := [loose(name) for name in naming])
        for affix, columns in templates.items()
        if len(columns) >= len(keys) and all(key in columns for key in keys)
    }
    return [
        group
        for group, affix in found.items()
        if affix & (w.TRUTH | w.LABEL | {"votes", "vote", "soft"}) or _are_flags(sample, group)
    ]


def _are_flags(sample: Sample, group: Sequence[str]) -> bool:
    values = sample.matrix(group)
    return bool(np.isin(values[~np.isnan(values)], (0, 1)).all())


def choose_label(
    sample: Sample, scores: Group, p: Array, among: Sequence[str], given_file: bool
) -> Group:
    """The truth for these scores, whose sampled probabilities are `p`."""
    among = [name for name in among if name not in set(scores)]
    width = p.shape[1]
    ranks = {
        (name,): w.truth_rank(name)
        for name in among
        if not w.words(name) & w.OUTPUT and not w.is_id(name)
        if _fits(sample, name, scores, width)
    }
    matrices = label_matrices(sample, scores, among) or _by_count(sample, among, width, given_file)
    members = {name for group in matrices for name in group}
    ranks = {group: rank for group, rank in ranks.items() if group[0] not in members}
    if not (
        matrices
        and any(ranks.values())
        and (sample.matrix(matrices[0]).sum(axis=1) == sample.matrix(matrices[0]).max(axis=1)).all()
    ):
        ranks |= dict.fromkeys(matrices, max([2, *ranks.values()]))
    clearly_named = [(name,) for name in among if w.truth_rank(name) > 1 and w.is_plain(name)]
    if clearly_named and not any(rank > 1 for rank in ranks.values()):
        return max(clearly_named, key=lambda group: w.truth_rank(group[0]))  # fails with its line
    if not ranks:
        if given_file and len(among) == 1:
            return (among[0],)
        raise InputError(
            f"No column holds labels that fit the scores in {listing(scores)}. Name the truth with "
            f"--label, or pass --labels-file. The columns are {listing(sample.columns, 20)}."
        )
    best = _plausible(sample, ranks, scores, p)
    if len(best) > 1:
        columns = list(sample.columns)
        raise AmbiguousInputError(_QUESTION, "label", [spelled(g, columns) for g in best])
    return best[0]


def _by_count(sample: Sample, among: Sequence[str], width: int, given_file: bool) -> list[Group]:
    """Where names cannot pair them: as many label columns as there are scores."""
    numeric = [n for n in among if sample.numbers(n) is not None and not sample.is_list(n)]
    worded = [name for name in numeric if w.truth_rank(name)]
    if (
        width > 1
        and len(worded) == width
        and all(w.class_namings(worded)[:1])
        and _shares_affix(worded)
    ):
        return [tuple(worded)]
    rest = [n for n in numeric if not w.is_id(n) and (sample.matrix([n]) <= 1).mean() > 0.9]
    return [tuple(rest)] if given_file and len(rest) == width > 1 else []


def _shares_affix(names: Sequence[str]) -> bool:
    shared = set.intersection(*({affix for affix in w.affixes(name)} for name in names))
    return any(w.words(prefix + suffix) & (w.TRUTH | w.LABEL) for prefix, suffix in shared)


def _fits(sample: Sample, name: str, scores: Group, width: int) -> bool:
    named = w.truth_rank(name) > 0
    if sample.is_list(name):
        return sample.matrix([name]).shape[1] == width and (named or _are_flags(sample, [name]))
    if sample.has_fractions(name) and width <= 2:
        values = sample.matrix([name])
        return named and bool(np.nanmin(values) >= 0 and np.nanmax(values) <= 1)
    values = list({loose(value): value for value in sample.labels(name)}.values())
    if not values or (len(values) < 2 and not named and sample.rows > 1):
        return False
    if _named_by(values, scores):
        return True
    if width == 1:
        top_label = any(
            2 * len(match_names(values, sample.labels(p))) > len(values)
            for p in predicted_columns(sample, [name])
        )
        return len(values) <= 2 or top_label
    indices = [as_index(value) for value in values]
    if all(index is not None and 0 <= index <= width for index in indices):
        return len(values) <= width
    if width == 2 and all(truth_value(value) is not None for value in values):
        return True
    return (
        (named or len(values) == width)
        and len(values) <= width
        and (len(scores) == 1 or not w.class_namings(scores))
    )


def _named_by(values: Sequence[str], scores: Group) -> bool:
    namings = w.class_namings(scores)[:8] if len(scores) > 1 else []
    return any(2 * len(match_names(values, naming)) > len(values) for naming in namings)


def predicted_columns(sample: Sample, labels: Sequence[str]) -> list[str]:
    """Columns that may hold the predicted label: those named so, then one merely called label."""
    others = [n for n in sample.columns if n not in labels and not sample.has_fractions(n)]
    named = [name for name in others if w.words(name) & w.PREDICTED and not sample.is_list(name)]
    return named + [n for n in others if w.words(n) and w.words(n) <= w.LABEL - {"y"}]


def _plausible(sample: Sample, ranks: dict[Group, int], scores: Group, p: Array) -> list[Group]:
    singles = [g for g in ranks if len(g) == 1 and not sample.is_list(g[0])]
    echoes = [g for g in singles if ranks[g] < 3 and _echoes(sample, g[0], scores, p)]
    top = max(ranks.values())
    best = [group for group, rank in ranks.items() if rank == top]
    if top == 3:  # beside y_true, `label` is the prediction only if it looks like one
        plain = [g for g in singles if w.words(g[0]) <= {"label", "labels"} and g not in echoes]
        best += [
            g
            for g in plain
            if not any(w.words(b[0]) - {"target", "targets", "outcome"} for b in best)
        ]
    elif set(best) <= set(echoes):
        rivals = [
            g for g in singles if g not in echoes and any(_same_classes(sample, g, b) for b in best)
        ]
        best = [g for g in rivals if ranks[g]] or best + rivals
    else:
        best = [group for group in best if group not in echoes]
    by_name = [g for g in best if g in singles and _named_by(sample.labels(g[0]), scores)]
    if top == 0 and by_name:
        best = by_name
    distinct: list[Group] = []
    for group in sorted(
        best,
        key=lambda g: (g not in by_name, not all(map(_is_whole, g and sample.labels(g[0])[:5]))),
    ):
        if not any(
            group in singles
            and o in singles
            and _one_to_one(sample.texts(group[0]), sample.texts(o[0]))
            and not _same_classes(sample, group, o)
            or sample.texts(group[0]) == sample.texts(o[0])
            for o in distinct
        ):
            distinct.append(group)
    return distinct


def _is_whole(value: str) -> bool:
    return as_index(value) is not None


def _same_classes(sample: Sample, one: Group, other: Group) -> bool:
    values = sample.labels(one[0])
    return len(match_names(values, sample.labels(other[0]))) == len(values)


def _one_to_one(left: Sequence[object], right: Sequence[object]) -> bool:
    return len(set(zip(left, right, strict=True))) == len(set(left)) == len(set(right))


def _echoes(sample: Sample, name: str, scores: Group, p: Array) -> bool:
    """Whether the column is what the model predicted, so that every row would be right."""
    if sample.rows < 4:
        return False
    complete = np.flatnonzero(~np.isnan(p).any(axis=1))
    texts = [sample.texts(name)[row] for row in complete]
    if p.shape[1] > 1:
        return _one_to_one(texts, p[complete].argmax(axis=1).tolist())
    if w.shared_words(scores) & w.CONFIDENCE and (np.nanmin(p) >= 0.5 or len(set(texts)) > 2):
        return w.words(name) <= w.LABEL and bool(w.words(name))
    return _one_to_one(texts, (p[complete, 0] > 0.5).tolist())
