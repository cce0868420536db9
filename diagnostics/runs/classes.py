"""Which class a label names, however it is spelled."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from unicodedata import normalize

from diagnostics.errors import AmbiguousInputError, InputError, listing, quoted

UNLABELLED, IGNORED, UNKNOWN = -1, -2, -3
MISSING_WORDS = frozenset({"na", "n/a", "nan", "null", "none", "<na>", "#n/a", "?", "-", "\\n"})
_YES = frozenset({"1", "true", "t", "yes", "y", "pos", "positive"})
_NO = frozenset({"0", "-1", "false", "f", "no", "n", "neg", "negative"})
_WRAPPED = re.compile(
    r"(?:tensor|array|np\.\w+)\(\[?\s*([^,()\[\]]+?)\s*\]?(?:,.*)?\)|\[([^,\s]+)\]"
)
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?")


def tidy(value: object) -> str:
    """A label's text, without stray spaces or a wrapper such as tensor(...)."""
    text = "" if value is None or value != value else str(value).strip()
    wrapped = _WRAPPED.fullmatch(text)
    return (wrapped[1] or wrapped[2]).strip("'\"") if wrapped else text


@lru_cache(maxsize=2**14)
def loose(name: str) -> str:
    """One spelling for names that differ in letter case or in how a number is written."""
    text = " ".join(normalize("NFKC", name).casefold().replace("\N{MINUS SIGN}", "-").split())
    if len(text) > 30 or not _NUMBER.fullmatch(text):
        return text
    if text.lstrip("+-").isdecimal():
        return str(int(text))
    number = float(text.replace(",", "."))
    return str(int(number)) if number.is_integer() else repr(number)


def truth_value(name: str) -> bool | None:
    text = loose(name)
    return True if text in _YES else False if text in _NO else None


def as_index(name: str) -> int | None:
    text = loose(name)
    return int(text) if re.fullmatch(r"-?\d{1,18}", text) else None


def are_shares(labels: Iterable[str]) -> bool:
    """Whether these are soft labels: all numbers, and one of them between 0 and 1."""
    texts = [loose(tidy(label)) for label in labels]
    return all(map(_NUMBER.fullmatch, texts)) and any(
        0 < float(text.replace(",", ".")) < 1 for text in texts
    )


def numbered(count: int, start: int = 0) -> tuple[str, ...]:
    return tuple(map(str, range(start, start + count)))


@lru_cache(maxsize=2**14)
def _letters_and_digits(name: str) -> str | None:
    # Exporters rewrite punctuation in headers. A sign or a point is part of a number, though.
    if _NUMBER.fullmatch(name):
        return loose(name)
    return (
        re.sub(
            r"[\W_]+", "", re.sub(r"^X(?=[\d.])|^LABEL_(?=\d)", "", normalize("NFKC", name))
        ).casefold()
        or None
    )


def match_names(values: Iterable[str], classes: Sequence[str]) -> dict[str, int]:
    """The class of each value that names one, by the strictest spelling that fits."""
    spellings: list[Callable[[str], object]] = [str, loose, _letters_and_digits]
    if len(classes) == 2:
        spellings.append(truth_value)
    pending = list(values)
    matched: dict[str, int] = {}
    for spell in spellings:
        if not pending:
            break
        slots: dict[object, int | None] = {}
        for index, name in enumerate(classes):
            key = spell(name)
            slots[key] = None if key in slots or key is None else index
        found = {v: slot for v in pending if (slot := slots.get(spell(tidy(v)))) is not None}
        # Beside 0 and 1, a label of -1 marks an unlabelled row. It is no second word for "no".
        if spell is truth_value and any(loose(tidy(v)) == "0" for v in [*matched, *found]):
            found = {v: slot for v, slot in found.items() if loose(tidy(v)) != "-1"}
        matched |= found
        pending = [value for value in pending if value not in matched]
    return matched


def real_labels(values: Iterable[str], ignore_label: str | None) -> list[str]:
    """The values that are neither empty, nor a word for missing, nor to be ignored."""
    ignored = None if ignore_label is None else loose(ignore_label)
    return [v for v in values if (key := loose(tidy(v))) and key not in MISSING_WORDS | {ignored}]


def distinct_classes(labels: Iterable[str]) -> list[str]:
    """One name for each class among these labels, in natural order. The earliest spelling wins."""
    spelled: dict[str, str] = {}
    for label in map(tidy, labels):
        key = loose(label)
        spelled.setdefault(key, key if as_index(key) is not None and "." in label else label)
    return sorted(spelled.values(), key=lambda v: (as_index(v) or 0, bool(truth_value(v)), v))


def encode(
    values: Sequence[str], classes: Sequence[str], ignore_label: str | None
) -> dict[str, int]:
    """Each value's class index, or UNLABELLED, IGNORED or UNKNOWN."""
    ignored = None if ignore_label is None else loose(ignore_label)
    codes = {v: IGNORED for v in values if loose(tidy(v)) == ignored}
    codes |= {v: UNLABELLED for v in values if not tidy(v)}
    codes |= match_names([v for v in values if v not in codes], classes)
    real = real_labels(values, ignore_label)
    if not any(v in codes for v in real) and any(as_index(name) is None for name in classes):
        codes |= _by_position(real, classes)
    return {v: codes.get(v, UNLABELLED if loose(v) in MISSING_WORDS else UNKNOWN) for v in values}


def _by_position(values: Sequence[str], classes: Sequence[str]) -> dict[str, int]:
    """Whole-number labels beside named columns count those columns, from 0 or from 1."""
    indices = {v: index for v in values if (index := as_index(tidy(v))) is not None}
    seen = set(indices.values())
    if not seen:
        return {}
    if 0 not in seen and len(classes) not in seen and seen <= set(range(len(classes))):
        choices = [",".join(numbered(len(classes), start)) for start in (0, 1)]
        question = f"Do the labels count the columns {listing(classes)} from 0 or from 1?"
        raise AmbiguousInputError(question, "classes", choices)
    start = int(0 not in seen and len(classes) in seen)
    return {v: i - start for v, i in indices.items() if 0 <= i - start < len(classes)}


def classes_of_unnamed_columns(labels: Sequence[str], count: int) -> tuple[str, ...]:
    indices = {as_index(tidy(label)) for label in labels}
    if count == 2 and labels and all(truth_value(tidy(v)) is not None for v in labels):
        return classes_of_one_column(labels, None, None)
    if indices == {None}:
        names = sorted({tidy(label) for label in labels})
        raise AmbiguousInputError(
            f"The {count} score columns have no class names. In which order are the classes?",
            "classes",
            [",".join(names)] if len(names) == count else [],
        )
    return numbered(count, start=int(0 not in indices and count in indices))


def classes_of_one_column(
    labels: Sequence[str], positive: str | None, ignore_label: str | None
) -> tuple[str, str]:
    """The (negative, positive) classes of a single score. `labels` are commonest first."""
    real = [tidy(v) for v in real_labels(labels, ignore_label)]
    if len({loose(v) for v in real}) == 1 and truth_value(real[0]) is None:
        real += [tidy(v) for v in labels if loose(v) in MISSING_WORDS]  # a class named NA
    spelled = {loose(v): v for v in reversed(real)}
    names = [
        key if _NUMBER.fullmatch(key) else spelled[key] for key in dict.fromkeys(map(loose, real))
    ]
    if positive is not None:
        found = list(match_names([positive], names).values())
        if not found and len(names) > 1:
            raise InputError(f"--positive {quoted(positive)} is not a label: {listing(names)}.")
        chosen = names[found[0]] if found else positive
        return next((v for v in names if v != chosen), f"not {chosen}"), chosen
    yes = [name for name in names if truth_value(name)]
    no = sorted((name for name in names if truth_value(name) is False), key=lambda v: v == "-1")
    if len(yes) + len(no) >= min(len(names), 2):
        return (no[0] if no else "0"), (yes[0] if yes else "1")
    if len(names) > 2:
        raise InputError(
            f"There is one score column, but the labels have more than two classes: "
            f"{listing(names)}. Give a score for each class with --scores, name the predicted "
            "label with --predicted, or, if some labels are no class, pass --ignore-label."
        )
    question = "There is one score column. Which class does it speak for?"
    raise AmbiguousInputError(question, "positive", sorted(names))


def positive_index(classes: Sequence[str], positive: str | None) -> int:
    """Which of two classes is the positive one: the named one, a word for yes, or the second."""
    if positive is None:
        return 0 if truth_value(classes[0]) and not truth_value(classes[1]) else 1
    return class_index(classes, positive)


def class_index(classes: Sequence[str], name: object) -> int:
    found = match_names([str(name)], classes)
    if not found:
        raise InputError(f"{quoted(name)} is not one of the classes: {listing(classes)}.")
    return found[str(name)]


def unknown_label(value: str, classes: Sequence[str]) -> str:
    return (
        f"the label {quoted(value)} is none of the classes with a score ({listing(classes)}). "
        "Correct it, name the score columns in order with --classes, or leave such rows out "
        "with --ignore-label."
    )
