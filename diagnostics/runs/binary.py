"""Two classes: which one is positive, and which one a single score speaks for."""

from collections.abc import Sequence

from diagnostics.errors import AmbiguousInputError, InputError, Option
from diagnostics.runs.classes import class_index, match_names
from diagnostics.tables import names
from diagnostics.tables.headers import remainders
from diagnostics.tables.spelling import (
    MISSING_WORDS,
    as_index,
    is_number,
    loose,
    real_labels,
    tidy,
    truth_value,
)
from diagnostics.text import listing, quoted


def positive_index(classes: Sequence[str], positive: str | None) -> int:
    """Which of two classes is the positive one: the named one, a word for yes, or the second."""
    if positive is not None:
        return class_index(classes, positive)
    yes_comes_first = truth_value(classes[0]) and not truth_value(classes[1])
    return 0 if yes_comes_first else 1


def class_in_name(score: str, label: str, classes: Sequence[str]) -> str | None:
    """The class that a single score's name, such as `p_spam` or `prob_0`, speaks for.

    `label` is the name of the labels' column, and `classes` are those that it holds.
    """
    if len(classes) > 2 or names.is_unnamed(score):
        return None
    if len(classes) == 1 and truth_value(classes[0]) is not None:  # the other one did not occur
        classes = [classes[0], "0" if truth_value(classes[0]) else "1"]
    negative = next((name for name in classes if truth_value(name) is False), None)

    for rest, index in match_names(remainders(score), classes).items():
        other_words = names.words(score) - names.ROLE - names.words(label) - names.words(rest)
        if classes[index] == negative and other_words and as_index(rest) is not None:
            raise _which_class(score, classes)  # the 0 of `prob_fold_0` is no class
        return classes[index]

    if negative is None:
        return None
    own = names.subject(score)
    theirs = names.subject(label)
    if theirs and own - names.NEGATIONS == theirs - names.NEGATIONS:
        # `p_no_show` speaks for `no_show`, and against `show`.
        is_opposite = bool(own & names.NEGATIONS) != bool(theirs & names.NEGATIONS)
        return negative if is_opposite else None
    if own & names.NEGATIONS:
        raise _which_class(score, classes)
    return None


def _which_class(score: str, classes: Sequence[str]) -> AmbiguousInputError:
    question = f"Which label does a high {quoted(score)} stand for?"
    return AmbiguousInputError(question, "positive", sorted(classes))


def classes_of_one_score(
    labels: Sequence[str], positive: str | None, ignore_label: str | None
) -> tuple[str, str]:
    """The negative and the positive class of a single score. `labels` are commonest first."""
    seen = _classes_seen(labels, ignore_label)
    if positive is not None:
        return _with_positive(seen, positive)

    yes = [name for name in seen if truth_value(name)]
    no = [name for name in seen if truth_value(name) is False]
    no.sort(key=lambda name: name == "-1")  # beside another word for no, it marks a missing label
    if len(yes) + len(no) >= min(len(seen), 2):
        return next(iter(no), "0"), next(iter(yes), "1")
    if len(seen) > 2:
        raise InputError(
            f"There is one score column, but the labels have more than two classes: "
            f"{listing(seen)}. Give a score for each class or, if some labels are no class, "
            "leave them out with ",
            Option("ignore_label"),
            ".",
        )
    question = "There is one score column. Which class does it speak for?"
    raise AmbiguousInputError(question, "positive", sorted(seen))


def _classes_seen(labels: Sequence[str], ignore_label: str | None) -> list[str]:
    """One spelling of each class, commonest first."""
    real = [tidy(label) for label in real_labels(labels, ignore_label)]
    lacks_a_class = len(set(map(loose, real))) == 1 and truth_value(real[0]) is None
    if lacks_a_class:  # the other one may be named NA
        real += [tidy(label) for label in labels if loose(label) in MISSING_WORDS]
    name_of: dict[str, str] = {}
    for label in real:
        key = loose(label)
        name_of.setdefault(key, key if is_number(key) else label)
    return list(name_of.values())


def _with_positive(seen: Sequence[str], positive: str) -> tuple[str, str]:
    found = match_names([positive], seen)
    if found:
        positive = seen[found[positive]]
    elif len(seen) > 1:
        raise InputError(
            f"{quoted(positive)} is not a label. Correct ",
            Option("positive"),
            f" to one of {listing(seen)}.",
        )
    others = [name for name in seen if name != positive]
    return next(iter(others), f"not {positive}"), positive
