"""Which class a name stands for, however it is spelled."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any
from unicodedata import normalize

from diagnostics.errors import InputError
from diagnostics.tables.selection import split
from diagnostics.tables.spelling import as_index, is_number, loose, tidy, truth_value
from diagnostics.text import listing, quoted

# R puts an X before a name that starts with a digit, and Hugging Face numbers classes as LABEL_0.
_EXPORTERS_PREFIX = re.compile(r"^X(?=[\d.])|^LABEL_(?=\d)")


@lru_cache(maxsize=4)
def numbered(count: int, start: int = 0) -> tuple[str, ...]:
    """The names of classes that have just a number."""
    return tuple(map(str, range(start, start + count)))


def match_names(values: Iterable[str], classes: Sequence[str]) -> dict[str, int]:
    """The class of each value that names one, by the strictest spelling that fits."""
    spellings: list[Callable[[str], object]] = [str, loose, _letters_and_digits]
    if len(classes) == 2:
        spellings.append(truth_value)
    pending = list(values)
    matched = _match_untidy(pending, classes)
    pending = [value for value in pending if value not in matched]
    for spell in spellings:
        if not pending:
            break
        found = _match_by(spell, pending, classes)
        if spell is truth_value and any(_is(value, "0") for value in [*matched, *found]):
            # Beside 0 and 1, a label of -1 marks an unlabelled row. It is no second word for "no".
            found = {value: index for value, index in found.items() if not _is(value, "-1")}
        matched |= found
        pending = [value for value in pending if value not in matched]
    return matched


def _match_untidy(values: Sequence[str], classes: Sequence[str]) -> dict[str, int]:
    """Classes such as " the" keep their spaces, where those tell them from others."""
    untidy = {value for value in values if value and tidy(value) != value}
    if not untidy:
        return {}
    return {name: index for index, name in enumerate(classes) if name in untidy}


def _is(value: str, number: str) -> bool:
    return loose(tidy(value)) == number


def _match_by(
    spell: Callable[[str], object], values: Sequence[str], classes: Sequence[str]
) -> dict[str, int]:
    index_of: dict[object, int | None] = {None: None}
    for index, name in enumerate(classes):
        key = spell(name)
        index_of[key] = None if key in index_of else index  # a spelling of two classes names none
    found = {}
    for value in values:
        own = index_of.get(spell(tidy(value)))
        if own is not None:
            found[value] = own
    return found


@lru_cache(maxsize=2**14)
def _letters_and_digits(name: str) -> str | None:
    """Exporters rewrite punctuation in headers. A sign or a point is part of a number, though."""
    if is_number(name):
        return loose(name)
    bare = _EXPORTERS_PREFIX.sub("", normalize("NFKC", name))
    return re.sub(r"[\W_]+", "", bare).casefold() or None


def mostly_among(values: Sequence[str], classes: Sequence[str]) -> bool:
    """Whether more than half of these values name one of the classes."""
    return 2 * len(match_names(values, classes)) > len(values)


def all_among(values: Sequence[str], classes: Sequence[str]) -> bool:
    """Whether each of these distinct values names one of the classes."""
    return len(match_names(values, classes)) == len(values)


def order_of(wanted: Sequence[str], given: Sequence[str]) -> list[int] | None:
    """Where each wanted name stands among the given ones, if both are the same names."""
    found = match_names(wanted, given)
    if len(wanted) != len(given) or len(set(found.values())) != len(given):
        return None
    return [found[name] for name in wanted]


def distinct_classes(labels: Iterable[str]) -> list[str]:
    """One name for each class among these labels, in natural order. The earliest spelling wins."""
    name_of: dict[str, str] = {}
    for label in map(tidy, labels):
        key = loose(label)
        is_whole_float = as_index(key) is not None and "." in label
        name_of.setdefault(key, key if is_whole_float else label)
    return sorted(name_of.values(), key=_natural_order)


def _natural_order(name: str) -> tuple[int, bool, str]:
    """2 before 10, and no before yes."""
    return as_index(name) or 0, bool(truth_value(name)), name


def class_list(given: Any) -> Sequence[str]:
    """The option `classes`: a list, "a,b", a range such as "1..10", id2label or label2id."""
    if isinstance(given, Mapping):
        return _in_id_order(given)
    if isinstance(given, str) and (ends := re.fullmatch(r"(\d{1,7})\.\.(\d{1,7})", given)):
        return numbered(int(ends[2]) - int(ends[1]) + 1, int(ends[1]))
    if given is None or isinstance(given, str):
        return split(given or None)
    return _tidy_if_distinct(list(given))


def _tidy_if_distinct(names: Sequence[Any]) -> list[str]:
    """Stray spaces go, unless they are what a name consists of or differs in, as tokens do."""
    tidied = [tidy(name) for name in names]
    is_lost = len(set(tidied)) < len(tidied) or "" in tidied
    if is_lost and all(isinstance(name, str) for name in names):
        return [str(name) for name in names]
    return tidied


def look_alike(classes: Sequence[str]) -> bool:
    """Whether some differ only in spaces, letter case or the writing of a number, as tokens do."""
    return len({loose(tidy(name)) for name in classes}) < len(classes)


def _in_id_order(mapping: Mapping[Any, Any]) -> list[str]:
    for entries in (mapping.items(), zip(mapping.values(), mapping, strict=True)):
        name_of = {as_index(tidy(index)): name for index, name in entries}
        if set(name_of) == set(range(len(mapping))):
            return _tidy_if_distinct([name_of[index] for index in range(len(mapping))])
    raise InputError("A dict of classes must number them from 0, as id2label does.")


def class_index(classes: Sequence[str], name: object) -> int:
    """The index of the class that a user names."""
    found = match_names([str(name)], classes)
    if not found:
        raise InputError(f"{quoted(name)} is not one of the classes: {listing(classes)}.")
    return found[str(name)]
