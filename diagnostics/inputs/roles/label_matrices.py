"""Sets of columns with a label for each class: one-hot, soft or multilabel truth."""

from collections import defaultdict
from collections.abc import Sequence

from diagnostics.inputs.roles.survey import Columns
from diagnostics.tables import names
from diagnostics.tables.headers import Affix, affixes, likely_namings
from diagnostics.tables.sample import Sample
from diagnostics.tables.spelling import loose

_LABEL_WORDS = names.TRUTH | names.LABEL | {"vote", "votes", "soft"}
_MOSTLY = 0.9  # of a column's cells; the others may be empty or ignored


def matrices_by_name(sample: Sample, scores: Columns, among: Sequence[str]) -> list[Columns]:
    """Sets of columns that pair up with the score columns by name, in the scores' order."""
    taken = set(scores)
    free = [name for name in among if name not in taken and not names.has_word(name, names.OUTPUT)]
    if len(scores) < 2 or len(free) < len(scores):
        return []

    column_of_class: dict[Affix, dict[str, str]] = defaultdict(dict)
    for name in filter(sample.is_scalar, free):
        for affix in [Affix(), *affixes(name)]:
            column_of_class[affix][loose(affix.cut_from(name))] = name

    found = []
    for naming in likely_namings(scores):
        classes = [loose(name) for name in naming]
        for affix, columns in column_of_class.items():
            if len(columns) < len(classes) or not all(name in columns for name in classes):
                continue
            paired = tuple(columns[name] for name in classes)
            if affix.words & _LABEL_WORDS:
                found.append(paired + _without_a_score(sample, list(columns.values()), paired))
            elif sample.are_flags(paired):
                found.append(paired)
    return list(dict.fromkeys(found))


def _without_a_score(sample: Sample, alike: Sequence[str], paired: Columns) -> Columns:
    """Labels that lack a score. They stay in the set, so that it is refused and not cut short."""
    others = [name for name in alike if name not in paired]
    others = [name for name in others if not names.has_word(name, names.FILLER)]
    return tuple(name for name in others if sample.are_flags([name]))


def matrices_by_count(
    sample: Sample, among: Sequence[str], width: int, in_labels_file: bool
) -> list[Columns]:
    """Where names cannot pair them: as many label columns as there are scores."""
    if width == 1:
        return []
    numeric = list(filter(sample.is_scalar, among))
    worded = tuple(filter(names.truth_rank, numeric))
    if len(worded) == width:
        shared = set.intersection(*(set(affixes(name)) for name in worded))
        if any(affix.words & _LABEL_WORDS for affix in shared):
            return [worded]
    if not in_labels_file:
        return []
    shares = tuple(name for name in numeric if _holds_shares(sample, name))
    return [shares] if len(shares) == width else []


def _holds_shares(sample: Sample, name: str) -> bool:
    return not names.is_id(name) and bool((sample.matrix([name]) <= 1).mean() > _MOSTLY)
