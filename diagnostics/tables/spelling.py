"""What a piece of text stands for: a number, yes or no, nothing, or a name in any spelling."""

import re
from collections.abc import Iterable
from functools import lru_cache
from unicodedata import normalize


def number_pattern(points: str) -> str:
    """A regular expression for a number with any of these decimal marks. Arrow takes it too."""
    return rf"[+-]?(?:\d+(?:[{points}]\d*)?|[{points}]\d+)(?:[eE][+-]?\d+)?"


NUMBER = number_pattern(".,")
MISSING_WORDS = frozenset({"na", "n/a", "nan", "null", "none", "<na>", "#n/a", "?", "-", "\\n"})

_NUMBER = re.compile(NUMBER)
_INDEX = re.compile(r"-?\d{1,18}")  # any longer, and it would not fit in 64 bits
_LONGEST_NUMBER = 30  # characters; longer digits are a code
_YES = frozenset({"1", "true", "t", "yes", "y", "pos", "positive"})
_NO = frozenset({"0", "-1", "false", "f", "no", "n", "neg", "negative"})
_IN_A_CALL = r"(?:tensor|array|np\.\w+)\(\[?\s*([^,()\[\]]+?)\s*\]?(?:,.*)?\)"
_IN_BRACKETS = r"\[([^,\s]+)\]"
_WRAPPED = re.compile(f"{_IN_A_CALL}|{_IN_BRACKETS}")


def is_number(text: str) -> bool:
    """Whether the text is a number and nothing else."""
    return _NUMBER.fullmatch(text) is not None


def tidy(value: object) -> str:
    """A label's text, without stray spaces or a wrapper such as tensor(...)."""
    is_nan = value != value
    if value is None or is_nan:
        return ""
    text = str(value).strip()
    wrapped = _WRAPPED.fullmatch(text)
    if wrapped is None:
        return text
    inside = wrapped[1] or wrapped[2]
    return inside.strip("'\"")


@lru_cache(maxsize=2**14)
def loose(name: str) -> str:
    """One spelling for names that differ in letter case or in how a number is written."""
    text = normalize("NFKC", name).casefold().replace("\N{MINUS SIGN}", "-")
    text = " ".join(text.split())
    if len(text) > _LONGEST_NUMBER or not is_number(text):
        return text
    if text.lstrip("+-").isdecimal():
        return str(int(text))
    value = float(text.replace(",", "."))
    if value.is_integer():
        return str(int(value))
    return repr(value)


def truth_value(name: str) -> bool | None:
    """True for a word for yes, False for one for no, and else None."""
    text = loose(name)
    if text in _YES:
        return True
    if text in _NO:
        return False
    return None


def as_index(name: str) -> int | None:
    """The whole number that the text spells, if it does."""
    text = loose(name)
    if _INDEX.fullmatch(text):
        return int(text)
    return None


def is_ignored(label: str, ignore_label: str | None) -> bool:
    """Whether this is the label to ignore, however either is spelled."""
    return ignore_label is not None and loose(tidy(label)) == loose(ignore_label)


def real_labels(values: Iterable[str], ignore_label: str | None) -> list[str]:
    """The values that are neither empty, nor a word for missing, nor to be ignored."""
    no_class = {"", *MISSING_WORDS}
    if ignore_label is not None:
        no_class.add(loose(ignore_label))
    return [value for value in values if loose(tidy(value)) not in no_class]


def with_class_none(real: list[str], values: Iterable[str]) -> list[str]:
    """Beside classes that are words, such as Mild and Severe, None is one too."""
    are_words = all(truth_value(name) is None and not is_number(loose(name)) for name in real)
    if not real or not are_words:
        return real
    return real + [value for value in values if loose(value) == "none"]


def text_or_none(value: object) -> str | None:
    """An option's value as text, so that a class may be given as 1 or as "1"."""
    return None if value is None else str(value)
