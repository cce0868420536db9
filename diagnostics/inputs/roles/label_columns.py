"""Which columns hold the truth."""

from collections.abc import Sequence

import numpy as np

from diagnostics.errors import AmbiguousInputError, InputError, Message, Option
from diagnostics.inputs.roles.evidence import Trust, is_contested, support
from diagnostics.inputs.roles.label_matrices import matrices_by_count, matrices_by_name
from diagnostics.inputs.roles.label_values import could_be_labels, spells_classes
from diagnostics.inputs.roles.predicted import echoes, one_to_one
from diagnostics.inputs.roles.survey import Columns
from diagnostics.maths.arrays import Array
from diagnostics.runs.classes import all_among
from diagnostics.tables import mask_names, names
from diagnostics.tables.names import TruthRank
from diagnostics.tables.sample import Sample
from diagnostics.tables.selection import COLUMNS_LISTED, as_option_value
from diagnostics.text import listing, quoted

# In a very wide table, looking at more candidates than these would take long.
_MOST_NAMED = 50
_MOST_UNNAMED = 200
_ROWS_TO_SEE_A_RELATION = 100  # in fewer, even a good model may look unrelated
_TRUST = {
    TruthRank.EXACT: Trust.EXACT,
    TruthRank.EVERYDAY: Trust.EVERYDAY,
    TruthRank.PARTIAL: Trust.PARTIAL,
}

Ranks = dict[str, TruthRank]


def possible_labels(sample: Sample, among: Sequence[str]) -> list[str]:
    """The columns named like a truth and, unless a name is exact, all that could hold classes."""
    named = list(filter(names.truth_rank, among))
    if any(names.truth_rank(name) >= TruthRank.EXACT for name in named):
        return named[:_MOST_NAMED]
    others = [name for name in among if not (names.truth_rank(name) or _has_another_role(name))]
    whole = [name for name in others if not sample.has_fractions(name)]
    return (named + whole)[:_MOST_UNNAMED]


def choose_label(
    sample: Sample, scores: Columns, p: Array, among: Sequence[str], *, in_labels_file: bool
) -> Columns:
    """The truth for these scores, whose sampled probabilities are `p`."""
    taken = set(scores)
    among = [name for name in among if name not in taken]
    best = _likeliest(sample, scores, p, among, in_labels_file)
    if not best:
        raise InputError(
            f"No column holds labels that fit the scores in {listing(scores)}. "
            "Name the truth with ",
            Option("label"),
            ", or add it with ",
            Option("labels_file"),
            f". The columns are {listing(sample.columns, COLUMNS_LISTED)}.",
        )
    if len(best) == 1 and len(best[0]) == 1 and not in_labels_file:
        _require_confirmed(sample, best[0][0], scores, p, among)
    if len(best) > 1:
        choices = [as_option_value(columns, list(sample.columns)) for columns in best]
        raise AmbiguousInputError("Which column holds the true labels?", "label", choices)
    return best[0]


def _require_confirmed(
    sample: Sample, label: str, scores: Columns, p: Array, among: Sequence[str]
) -> None:
    """Ask about a weakly named column that has nothing to do with the scores."""
    rank = max(names.truth_rank(label), _rank_as_subject(label, scores))
    if rank >= TruthRank.EXACT or sample.is_list(label) or spells_classes(sample, label, scores):
        return
    if support(sample, label, p).related:
        return
    # These include columns of words, which fit once the user gives their order.
    rivals = [name for name in possible_labels(sample, among) if support(sample, name, p).skilled]
    is_any_flag = rank == TruthRank.NONE and len(sample.labels(label)) == 2
    if rivals or (is_any_flag and sample.rows >= _ROWS_TO_SEE_A_RELATION):
        raise AmbiguousInputError(
            Message(
                f"{quoted(label)} has nothing to do with the scores. If the truth is in another "
                "file, add it with ",
                Option("labels_file"),
                ". Otherwise, which column holds the true labels?",
            ),
            "label",
            [*rivals, label],
        )


def _likeliest(
    sample: Sample, scores: Columns, p: Array, among: Sequence[str], in_labels_file: bool
) -> list[Columns]:
    width = p.shape[1]
    matrices = matrices_by_name(sample, scores, among)
    matrices = matrices or matrices_by_count(sample, among, width, in_labels_file)
    in_a_matrix = {name for matrix in matrices for name in matrix}
    ranks = _ranks(sample, [name for name in among if name not in in_a_matrix], scores, width)
    one_is_named = max(ranks.values(), default=TruthRank.NONE) >= TruthRank.EVERYDAY
    singles: list[Columns] = [(name,) for name in _plausible(sample, ranks, scores, p)]

    if matrices and not one_is_named:
        return matrices
    if matrices:  # a one-hot matrix only repeats a named label
        is_one_hot = (np.count_nonzero(sample.matrix(matrices[0]), axis=1) == 1).all()
        return singles if is_one_hot else singles + matrices
    unfit = [name for name in among if _is_the_truth_with_a_fault(name, ranks)]
    if unfit:  # scoring will say on which line, unless it is a feature, such as a coordinate y
        rivals = [single for single in singles if support(sample, single[0], p).skilled]
        return [(max(unfit, key=names.truth_rank),), *rivals]
    if not singles and in_labels_file and len(among) == 1:
        return [(among[0],)]
    return singles


def _is_the_truth_with_a_fault(name: str, fitting: Ranks) -> bool:
    """Whether a column's values do not fit, though it is better named than any that do."""
    rank = names.truth_rank(name)
    best_fitting = max(fitting.values(), default=TruthRank.NONE)
    if rank >= TruthRank.EXACT:
        return best_fitting < TruthRank.EXACT
    return rank == TruthRank.EVERYDAY and not fitting


def _has_another_role(name: str) -> bool:
    picks_rows = mask_names.is_of_the_input(name) or mask_names.is_of_the_truth(name)
    if picks_rows and not names.truth_rank(name):  # a picture's truth may be its `target_mask`
        return True
    return names.has_word(name, names.OUTPUT) or names.is_id(name)


def _ranks(sample: Sample, among: Sequence[str], scores: Columns, width: int) -> Ranks:
    """The columns whose values fit, with how plainly each is named as the truth."""
    ranks = {}
    for name in among:
        if not _has_another_role(name) and could_be_labels(sample, name, scores, width):
            ranks[name] = max(names.truth_rank(name), _rank_as_subject(name, scores))
    return ranks


def _rank_as_subject(name: str, scores: Columns) -> TruthRank:
    """Scores may name their truth, as `p_churned` and `Attrition.Yes` do."""
    own = names.subject(name) - names.NEGATIONS
    shared = frozenset.intersection(*map(names.subject, scores)) - names.NEGATIONS
    if not own or not own <= shared:
        return TruthRank.NONE
    return TruthRank.EXACT if own == shared else TruthRank.PARTIAL


def _plausible(sample: Sample, ranks: Ranks, scores: Columns, p: Array) -> list[str]:
    """The best named of the columns that fit, and any that the values set against them."""
    independent = [
        name
        for name, rank in ranks.items()
        if rank == TruthRank.STATED or not echoes(sample, name, scores, p)
    ]
    # Labels that spell out the scores' classes are no feature, whatever their column is called.
    by_class_name = [name for name in independent if spells_classes(sample, name, scores)]
    if by_class_name:
        exact = [name for name, rank in ranks.items() if rank >= TruthRank.EXACT]
        ranks = {name: rank for name, rank in ranks.items() if name in by_class_name + exact}

    top = max(ranks.values(), default=TruthRank.NONE)
    best = [name for name, rank in ranks.items() if rank == top]
    others = [name for name in independent if name in ranks and name not in best]
    if set(best) & set(independent):
        best = [name for name in best if name in independent]
        best += [name for name in others if _is_a_rival(sample, name, best[0], top, p)]
        best += [name for name in by_class_name if _say_the_same(sample, name, best[0])]
    else:  # the best named are predictions, so the truth may be a column with the same classes
        rivals = [name for name in others if _has_classes_of_any(sample, name, best)]
        named = [name for name in rivals if ranks[name] >= TruthRank.EVERYDAY]
        rivals += [name for name in others if support(sample, name, p).skilled]
        best = named or best + rivals
    return _without_twins(sample, list(dict.fromkeys(best)), by_class_name)


def _is_a_rival(sample: Sample, name: str, best: str, rank: TruthRank, p: Array) -> bool:
    """Whether the values leave it open that this column is the truth, and not the best named."""
    if rank == TruthRank.STATED:
        return False
    trust = _TRUST[rank]
    if sample.has_fractions(best):  # soft labels are rare, and shares are common features
        trust = Trust.EVERYDAY if trust is Trust.EXACT else Trust.PARTIAL
    says_truth = names.is_plain(name) and names.has_word(name, names.TRUTH)
    if says_truth and _has_classes_of_any(sample, name, [best]):  # `gold` beside `label`
        return True
    return is_contested(trust, support(sample, best, p), support(sample, name, p))


def _without_twins(sample: Sample, columns: Sequence[str], preferred: Sequence[str]) -> list[str]:
    """Of columns that say the same, one stays: a preferred one, or else one of numbers."""
    kept: list[str] = []
    for name in columns:
        twin = next((other for other in kept if _say_the_same(sample, name, other)), None)
        if twin is None:
            kept.append(name)
        elif twin not in preferred and (name in preferred or sample.is_scalar(name)):
            kept[kept.index(twin)] = name
    return kept


def _say_the_same(sample: Sample, one: str, other: str) -> bool:
    """As a label's id and its name do. Two 0/1 columns that are opposites do not."""
    if sample.texts(one) == sample.texts(other):
        return True
    go_together = one_to_one(sample.texts(one), sample.texts(other))
    return go_together and not _has_classes_of_any(sample, one, [other])


def _has_classes_of_any(sample: Sample, name: str, others: Sequence[str]) -> bool:
    return any(all_among(sample.labels(name), sample.labels(other)) for other in others)
