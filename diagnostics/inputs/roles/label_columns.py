"""Which columns hold the truth."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from diagnostics.errors import AmbiguousInputError, InputError, listing
from diagnostics.maths.arrays import Array
from diagnostics.runs.classes import as_index, distinct_classes, loose, match_names, truth_value
from diagnostics.tables import names as w
from diagnostics.tables.sample import Sample, spelled

Group = tuple[str, ...]
_LABEL_WORDS = w.TRUTH | w.LABEL | {"vote", "votes", "soft"}


def possible_labels(sample: Sample, among: Sequence[str]) -> list[str]:
    """The columns named like a truth or, failing that, all that could hold class labels."""
    named = [name for name in among if w.truth_rank(name)]
    if any(w.truth_rank(name) > 1 for name in named):
        return named[:50]
    others = [n for n in among if not (w.words(n) & w.OUTPUT or w.is_id(n) or w.truth_rank(n))]
    return (named + [name for name in others if not sample.has_fractions(name)])[:200]


def predicted_columns(sample: Sample, labels: Sequence[str]) -> list[str]:
    """Columns that may hold the predicted label: those named so, then one merely called label."""
    named = [name for name in sample.columns if w.words(name) & w.PREDICTED]
    named += [n for n in sample.columns if w.words(n) and w.words(n) <= w.LABEL - {"y"}]
    return [n for n in named if not (n in labels or sample.has_fractions(n) or sample.is_list(n))]


def names_classes(labels: Sequence[str], scores: Group) -> bool:
    """Whether most of these labels are class names in the score columns' headers."""
    namings = w.class_namings(scores)[:8] if 1 < len(scores) > len(labels) / 2 else []
    return any(_mostly_among(labels, naming) for naming in namings)


def _mostly_among(labels: Sequence[str], classes: Sequence[str]) -> bool:
    return 2 * len(match_names(labels, classes)) > len(labels)


def label_matrices(sample: Sample, scores: Group, among: Sequence[str] = ()) -> list[Group]:
    """Sets of columns that pair up with the score columns by name, in the scores' order."""
    own = set(scores)
    free = [n for n in among or sample.columns if n not in own and not w.words(n) & w.OUTPUT]
    if not 1 < len(scores) <= len(free):
        return []
    by_affix: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for name in filter(sample.is_scalar, free):
        for affix in [("", ""), *w.affixes(name)]:
            by_affix[affix][loose(w.without(name, affix))] = name
    found = []
    for naming in w.class_namings(scores)[:8]:
        keys = [loose(name) for name in naming]
        for affix, columns in by_affix.items():
            if len(columns) >= len(keys) and all(key in columns for key in keys):
                group = tuple(columns[key] for key in keys)
                if w.words("".join(affix)) & _LABEL_WORDS:
                    # A label without a score stays in the group, so that it is refused.
                    spare = [
                        n for n in columns.values() if n not in group and not w.words(n) & w.FILLER
                    ]
                    found.append((*group, *(n for n in spare if sample.are_flags([n]))))
                elif sample.are_flags(group):
                    found.append(group)
    return list(dict.fromkeys(found))


def choose_label(
    sample: Sample, scores: Group, p: Array, among: Sequence[str], given_file: bool
) -> Group:
    """The truth for these scores, whose sampled probabilities are `p`."""
    own, width = set(scores), p.shape[1]
    among = [name for name in among if name not in own]
    matrices = label_matrices(sample, scores, among) or _by_count(sample, among, width, given_file)
    taken = {name for group in matrices for name in group}
    subjects = w.remainders(scores[0]) if width == 1 else []  # `churned` beside `p_churned`
    ranks = {
        name: 3 if name in subjects else w.truth_rank(name)
        for name in among
        if not (name in taken or w.words(name) & w.OUTPUT or w.is_id(name))
        if _fits(sample, name, scores, width)
    }
    top = max(ranks.values(), default=0)
    stated = [name for name in among if w.truth_rank(name) > 1 and w.is_plain(name)]
    singles: list[Group] = [(name,) for name in _plausible(sample, ranks, scores, p)]
    if matrices:
        one_hot = (np.count_nonzero(sample.matrix(matrices[0]), axis=1) == 1).all()
        best = matrices if top < 2 else singles if one_hot else singles + matrices
    elif stated and top < 2:  # it does not fit, and scoring will say on which line
        best = [(max(stated, key=w.truth_rank),)]
    else:
        best = singles or [(name,) for name in among if given_file and len(among) == 1]
    if not best:
        raise InputError(
            f"No column holds labels that fit the scores in {listing(scores)}. Name the truth with "
            f"--label, or pass --labels-file. The columns are {listing(sample.columns, 20)}."
        )
    if len(best) > 1:
        choices = [spelled(group, list(sample.columns)) for group in best]
        raise AmbiguousInputError("Which column holds the true labels?", "label", choices)
    return best[0]


def _by_count(sample: Sample, among: Sequence[str], width: int, given_file: bool) -> list[Group]:
    """Where names cannot pair them: as many label columns as there are scores."""
    numeric = list(filter(sample.is_scalar, among)) if width > 1 else []
    worded = [name for name in numeric if w.truth_rank(name)]
    if len(worded) == width:
        shared = set.intersection(*(set(w.affixes(name)) for name in worded))
        if any(w.words("".join(affix)) & _LABEL_WORDS for affix in shared):
            return [tuple(worded)]
    shares = [n for n in numeric if not w.is_id(n) and (sample.matrix([n]) <= 1).mean() > 0.9]
    return [tuple(shares)] if given_file and len(shares) == width else []


def _fits(sample: Sample, name: str, scores: Group, width: int) -> bool:
    """Whether the column's values could be the labels for these scores."""
    named = w.truth_rank(name) > 0
    if sample.is_list(name):
        return sample.matrix([name]).shape[1] == width and (named or sample.are_flags([name]))
    if sample.has_fractions(name) and width <= 2:
        shares = sample.matrix([name])
        return named and bool(np.nanmin(shares) >= 0 and np.nanmax(shares) <= 1)
    values = distinct_classes(sample.labels(name))
    if len(values) < (1 if named else min(2, sample.rows)):
        return False
    if width == 1:
        guesses = (sample.labels(column) for column in predicted_columns(sample, [name]))
        return len(values) <= 2 or any(_mostly_among(values, guess) for guess in guesses)
    if names_classes(values, scores):
        return True
    indices = all(as_index(value) in range(width + 1) for value in values)
    yes_and_no = width == 2 and all(truth_value(value) is not None for value in values)
    nameless = (named or len(values) == width) and not w.class_namings(scores)
    return len(values) <= width and (indices or yes_and_no or nameless)


def _plausible(sample: Sample, ranks: dict[str, int], scores: Group, p: Array) -> list[str]:
    """The best named of the columns that fit, unless one of them is really the prediction."""
    top = max(ranks.values(), default=0)
    best = [name for name, rank in ranks.items() if rank == top]
    free = [n for n in ranks if ranks[n] == 3 or not _echoes(sample, n, scores, p)]
    if top == 3:  # beside y_true, `label` is the prediction; beside `target`, it may not be
        vague = all(w.words(name) <= {"target", "targets", "outcome"} for name in best)
        best += [name for name in free if vague and w.words(name) in ({"label"}, {"labels"})]
    elif set(best) & set(free):
        best = [name for name in best if name in free]
    else:
        rivals = [n for n in free if any(_same_classes(sample, n, echo) for echo in best)]
        best = [name for name in rivals if ranks[name]] or best + rivals
    by_name = [name for name in best if names_classes(sample.labels(name), scores)]
    distinct: list[str] = []
    for name in by_name if by_name and not top else best:
        twin = next((other for other in distinct if _say_the_same(sample, name, other)), None)
        if twin is None:
            distinct.append(name)
        elif twin not in by_name and (name in by_name or sample.is_scalar(name)):
            distinct[distinct.index(twin)] = name
    return distinct


def _say_the_same(sample: Sample, one: str, other: str) -> bool:
    """As a label's id and its name do. Two 0/1 columns that are opposites do not."""
    left, right = sample.texts(one), sample.texts(other)
    return left == right or (_one_to_one(left, right) and not _same_classes(sample, one, other))


def _same_classes(sample: Sample, one: str, other: str) -> bool:
    values = sample.labels(one)
    return len(match_names(values, sample.labels(other))) == len(values)


def _one_to_one(left: Sequence[object], right: Sequence[object]) -> bool:
    return len(set(zip(left, right, strict=True))) == len(set(left)) == len(set(right))


def _echoes(sample: Sample, name: str, scores: Group, p: Array) -> bool:
    """Whether the column is what the model predicted, so that every row would be right."""
    if sample.rows < 4 or sample.is_list(name):
        return False
    complete = np.flatnonzero(~np.isnan(p).any(axis=1))
    texts = [sample.texts(name)[row] for row in complete]
    if p.shape[1] > 1:
        return _one_to_one(texts, p[complete].argmax(axis=1).tolist())
    if w.shared_words(scores) & w.CONFIDENCE and (len(set(texts)) > 2 or not (p < 0.5).any()):
        return name in predicted_columns(sample, ())
    ordered = [texts[row] for row in np.argsort(p[complete, 0], kind="stable")]
    thresholded = len(texts) >= 20 and sum(a != b for a, b in pairwise(ordered)) == 1
    return thresholded or _one_to_one(texts, (p[complete, 0] > 0.5).tolist())
