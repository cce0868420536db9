"""Which columns hold the scores."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from diagnostics.inputs.roles.evidence import Trust, all_lean_one_way, is_contested, support
from diagnostics.inputs.roles.label_matrices import matrices_by_name
from diagnostics.inputs.roles.label_values import names_classes
from diagnostics.inputs.roles.score_groups import ClassLists, is_constant, possible_groups
from diagnostics.inputs.roles.score_kind import as_probabilities, kind_of, sums_to
from diagnostics.inputs.roles.survey import Columns
from diagnostics.maths.links import sigmoid
from diagnostics.runs.classes import match_names
from diagnostics.tables import names, token_names
from diagnostics.tables.headers import remainders
from diagnostics.tables.sample import Sample

_SHORT_FOR_PROBABILITY = frozenset({"p", "pr"})  # or for phosphorus, or anything else
_MOSTLY = 0.9  # of a column's values; scoring refuses the others with their line
_MOST_COMPARED = 20  # more candidates than this are not compared with each other
_SAME_PROBABILITY = 1e-3  # three printed decimals


class _Rank(IntEnum):
    """How strongly a candidate is marked as scores."""

    POSSIBLE = 0  # it lies between 0 and 1
    SHAPED = 1  # lists, or columns that belong together
    PARTIAL = 2  # a vague word among others: risk_score
    HINTED = 3  # a vague word alone, or a word for its kind among others: y_pred, baseline_prob
    EXACT = 4  # a word for its kind alone or with a class, or a score for each class: p_spam


class Candidates(NamedTuple):
    """The sets of columns that are equally well marked as scores, and all others that could be."""

    best: list[Columns]
    others: list[Columns]


class _Judged(NamedTuple):
    """Sorts by the evidence for a set of columns, and then by its size."""

    signs: int
    size: int
    columns: Columns
    rank: _Rank


def score_candidates(
    sample: Sample, free: Sequence[str], labels: Sequence[str], normalize: bool
) -> Candidates:
    """What could be the scores among `free`. `labels` may hold the truth."""
    # An empty column counts too: left out, it would pass for a class that does not exist.
    numeric = [name for name in free if sample.numbers(name) is not None or sample.is_empty(name)]
    classes = _class_lists(sample, labels)
    scalars = [name for name in numeric if not sample.is_list(name)]
    groups = possible_groups(sample, scalars, classes)
    groups = {group for group in groups if not _are_several_models(sample, group, labels)}
    ranks = _ranked_groups(sample, groups, classes, normalize)
    grouped = {name for group, rank in ranks.items() if rank > _Rank.SHAPED for name in group}
    for name in numeric:
        rank = None if name in grouped else _rank_alone(sample, name, classes)
        if rank is not None:
            ranks[(name,)] = rank

    in_order = sorted(ranks, key=lambda group: numeric.index(group[0]))
    top = max(ranks.values(), default=_Rank.POSSIBLE)
    best = [group for group in in_order if ranks[group] == top]
    others = [group for group in in_order if ranks[group] < top]
    if top == _Rank.POSSIBLE:
        return Candidates(_unmarked_models(sample, best, numeric, labels), others)
    if len(best) <= _MOST_COMPARED:
        best = _without_restatements(sample, best)
    return Candidates(best, others)


def contesting(
    sample: Sample, scores: Columns, labels: Sequence[str], others: Sequence[Columns]
) -> list[Columns]:
    """The other candidates that predict some labels so well that the scores are in doubt.

    `labels` starts with the scores' own truth. Any that follow could be the truth of a rival.
    """
    label = labels[0]
    own = support(sample, label, as_probabilities(sample, scores))
    is_plain = _is_plain(scores, [sample.labels(label)])
    found = []
    for other in others[:_MOST_COMPARED]:
        if set(other) & {label, *scores} or _restates(sample, other, scores):
            continue
        p = as_probabilities(sample, other)
        theirs = max(support(sample, name, p) for name in labels[:_MOST_COMPARED])
        if is_contested(_trust(scores, other, is_plain), own, theirs):
            found.append(other)
    return found


def _trust(scores: Columns, rival: Columns, is_plain: bool) -> Trust:
    if is_plain and (len(scores) > 1 or _states_kind(scores[0])):
        return Trust.EXACT
    rival_is_worded = bool(names.shared_words(rival) & names.OUTPUT)
    return Trust.EVERYDAY if rival_is_worded else Trust.VAGUE


def _states_kind(name: str) -> bool:
    """Whether it says probability or logit. `p` must say of what, and `p_value` is none."""
    if names.has_word(name, (names.PROBABILITY | names.LOGIT) - _SHORT_FOR_PROBABILITY):
        return True
    says_of_what = names.subject(name) or name[-1].isdigit()
    return names.has_word(name, _SHORT_FOR_PROBABILITY) and bool(says_of_what)


def _is_plain(columns: Columns, classes: ClassLists) -> bool:
    """Whether the names hold nothing but a role and classes, as `y_prob` and `p_spam` do."""
    if len(columns) > 1:
        has_class_names = any(names_classes(own, columns) for own in classes)
        return has_class_names and names.is_plain(" ".join(names.shared_words(columns)))
    name = columns[0]
    other_words = names.subject(name)
    for own in classes:
        if len(own) <= 2:
            for rest in match_names(remainders(name), own):
                other_words -= names.words(rest)
    return not other_words


def _are_several_models(sample: Sample, group: Columns, labels: Sequence[str]) -> bool:
    """The scores of two classes go opposite ways with the label. Two models' go the same way."""
    binary = [name for name in labels if len(sample.labels(name)) == 2]
    if not any(all_lean_one_way(sample, name, group) for name in binary[:_MOST_COMPARED]):
        return False
    # So may logits that share an offset, and the scores of several labels that go together.
    are_logits = names.named_kind(group) == "logits"
    are_class_logits = are_logits and _is_plain(group, _class_lists(sample, labels))
    return not (are_class_logits or matrices_by_name(sample, group, list(sample.columns)))


def _class_lists(sample: Sample, labels: Sequence[str]) -> ClassLists:
    """The classes in each of these columns, but for those whose cells are lists."""
    found = [sample.labels(name) for name in labels if not sample.is_list(name)]
    return [own for own in found if not any(map(_is_printed_list, own))]


def _is_printed_list(text: str) -> bool:
    return text.startswith("[") and "," in text


def _ranked_groups(
    sample: Sample, groups: set[Columns], classes: ClassLists, normalize: bool
) -> dict[Columns, _Rank]:
    """Sets of columns, one a class. Of sets that overlap, the one with the best evidence stays."""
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
        rank = _Rank.EXACT if is_stated else _Rank.SHAPED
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
    rank = _Rank.EXACT if kind or is_complete else _Rank.HINTED
    return _Judged(is_complete + has_class_names, len(group), group, rank)


def _rank_alone(sample: Sample, name: str, classes: ClassLists) -> _Rank | None:
    """As a single score, or as one column of lists."""
    words = names.words(name)
    is_plain = _is_plain((name,), classes)
    if not _has_values_of_scores(sample, name, is_plain):
        return None
    if is_constant(sample, name) and not is_plain:  # a setting, unless there is nothing else
        return _Rank.POSSIBLE
    if _states_kind(name):
        return _Rank.EXACT if is_plain else _Rank.HINTED
    if words & names.OUTPUT and (sample.has_fractions(name) or words & _SHORT_FOR_PROBABILITY):
        return _Rank.HINTED if is_plain else _Rank.PARTIAL
    if sample.is_list(name):
        return None if names.truth_rank(name) else _Rank.SHAPED
    is_a_loss = token_names.is_plain_loss(name) and not is_plain  # unless a class has that name
    return None if names.is_id(name) or is_a_loss else _Rank.POSSIBLE


def _has_values_of_scores(sample: Sample, name: str, is_plain: bool) -> bool:
    """The plainer the name, the more its values may stray. Scoring refuses them with their line."""
    values = sample.matrix([name])
    words = names.words(name)
    seen = values[np.isfinite(values)]
    if not seen.size:  # a model that diverged
        return is_plain and bool(words & names.OUTPUT)
    # Zeros say nothing: an amount of money may be 0 in nearly every row.
    telling = seen[seen != 0] if seen.any() else seen
    in_unit = np.mean((telling >= 0) & (telling <= 1)) > _MOSTLY
    spells_kind = words & (names.PROBABILITY | names.LOGIT) - _SHORT_FOR_PROBABILITY
    if is_plain and (spells_kind or (in_unit and words & _SHORT_FOR_PROBABILITY)):
        return True
    if is_plain and words & names.CONFIDENCE and sample.is_list(name):
        return True  # also if all are 0, as from a last layer of zeros
    if not sample.has_fractions(name):
        in_whole_percent = is_plain and words & names.CONFIDENCE and np.mean(seen > 1) > _MOSTLY
        return bool(in_whole_percent)
    is_called_a_score = is_plain and words & names.OUTPUT - _SHORT_FOR_PROBABILITY
    has_any_range = spells_kind or is_called_a_score or names.is_unnamed(name)
    return bool(in_unit or has_any_range or sample.is_list(name))


def _unmarked_models(
    sample: Sample, models: list[Columns], numeric: list[str], labels: Sequence[str]
) -> list[Columns]:
    """One column that varies is the model. Among several, one may be constant, or say 0 or 1."""
    varying = [model for model in models if not is_constant(sample, model[0])]
    if len(varying) < 2:
        return varying or models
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
