"""The order in which checkpoints were saved, as far as their names tell it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from diagnostics.errors import InputError
from diagnostics.text import listing, quoted

LEAST_CHECKPOINTS = 3  # two runs are a pair, whatever their names

# The words that count training, coarsest first: a step may start afresh in each epoch.
_COUNTERS = {
    "epoch": "epochs?|ep",
    "step": "steps?|iter(?:ation)?s?",
    "checkpoint": "checkpoints?|ckpt|chkpt|snapshot",
}
_NUMBER = r"(?P<number>\d+(?:\.\d+)?(?:e\+?\d{1,2}(?!\d))?)(?P<scale>[km](?![a-z]))?"
_SCALES = {None: 1, "k": 1e3, "m": 1e6}
_LAST = re.compile(r"(?<![a-z])(?:final|last|latest)(?![a-z])")
# These change from one checkpoint's name to the next, and do not make it another model's.
_METRIC = re.compile(r"(?:loss|acc|accuracy|auc|f1|score)[ =_-]*\d*\.\d+")
_TIME_STAMP = re.compile(r"\d{4}-?\d\d-?\d\d[\dt_: -]*|\d{10,}")
# A number after one of these words tells rivals apart.
_RIVAL_NUMBER = re.compile(r"(?<![a-z])(?:seed|fold|cv|model|run|trial|v|version)[ =_.:-]*#")
_ENDING = re.compile(r"(?:\.[a-z]+)+$")


@dataclass(frozen=True)
class Order:
    """The runs' `places` in the list that was given, in training order, and how that is known."""

    places: list[int]
    by: str  # "epoch", "step", "checkpoint", "number" or "given"
    numbers: list[float] | None = None  # in training order, if one number places every run

    @classmethod
    def as_given(cls, count: int) -> "Order":
        """The list's own order."""
        return cls(list(range(count)), "given")


@dataclass(frozen=True)
class _Name:
    counts: dict[str, float]  # by the word that they count
    rest: str  # what is left of it, which is the same for all of one model's checkpoints
    is_last: bool


def _parsed(name: str) -> _Name:
    rest = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()
    counts = {}
    for counter, words in _COUNTERS.items():
        word = rf"(?<![a-z])(?:{words})(?![a-z])"
        found = re.search(rf"{word}[ =_.:-]*{_NUMBER}", rest)
        found = found or re.search(rf"(?<![a-z\d.]){_NUMBER}[ _-]?{word}", rest)
        if found:
            counts[counter] = float(found["number"]) * _SCALES[found["scale"]]
            rest = rest.replace(found[0], " ")
    for changing in (_METRIC, _TIME_STAMP, _ENDING):
        rest = changing.sub("", rest)
    return _Name(counts, rest, is_last=not counts and bool(_LAST.search(rest)))


def are_checkpoints(names: Sequence[str]) -> bool:
    """Whether the names differ in an epoch, a step or a checkpoint, and in no seed, fold or model.

    >>> are_checkpoints(["ckpt-500", "ckpt-1000", "ckpt-1500", "final"])
    True
    >>> are_checkpoints(["seed1_epoch3", "seed2_epoch4", "seed3_epoch5"])
    False
    """
    numbered = [name for name in map(_parsed, names) if not name.is_last]
    if len(names) < LEAST_CHECKPOINTS or len({name.rest for name in numbered}) != 1:
        return False
    try:
        return _by_counters(names) is not None
    except InputError:
        return False


def may_be_checkpoints(names: Sequence[str]) -> bool:
    """Whether the names differ only in a whole number, and do not say what it counts.

    >>> may_be_checkpoints(["preds_5", "preds_10", "preds_15"])
    True
    >>> may_be_checkpoints(["seed_5", "seed_10", "seed_15"])
    False
    """
    if len(names) < LEAST_CHECKPOINTS or _by_any_number(names) is None:
        return False
    pieces = [re.split(r"(\d+)", name.casefold()) for name in names]
    if len(set(map(len, pieces))) > 1:
        return False
    pattern = [same[0] if len(set(same)) == 1 else "#" for same in zip(*pieces, strict=True)]
    return pattern.count("#") == 1 and not _RIVAL_NUMBER.search("".join(pattern))


def training_order(names: Sequence[str]) -> Order:
    """By the epochs or steps in the names, or else by a whole number in them, or else as given.

    >>> training_order(["epoch_10.csv", "epoch_9.csv"]).places
    [1, 0]
    """
    return _by_counters(names) or _by_any_number(names) or Order.as_given(len(names))


def _by_counters(names: Sequence[str]) -> Order | None:
    parsed = [_parsed(name) for name in names]
    counters = [word for word in _COUNTERS if len(_values_of(word, parsed)) > 1]
    if not counters:
        return None
    keys = []
    for name, own in zip(names, parsed, strict=True):
        if not (own.is_last or counters[0] in own.counts):
            raise InputError(
                f"{quoted(name)} names no {counters[0]}, so its place in training is unknown. "
                "Rename it, or leave it out."
            )
        keys.append((own.is_last, *(own.counts.get(word, 0) for word in counters)))
    if twins := [name for name, key in zip(names, keys, strict=True) if keys.count(key) > 1]:
        raise InputError(
            f"Some runs share their {counters[0]}: {listing(twins)}. Pass one model's checkpoints."
        )

    places = sorted(range(len(names)), key=keys.__getitem__)
    for word in counters:
        if len(_values_of(word, parsed)) == len(names):
            numbers = [parsed[place].counts[word] for place in places]
            if numbers == sorted(numbers):
                return Order(places, word, numbers)
    return Order(places, counters[0])


def _values_of(counter: str, names: Sequence[_Name]) -> set[float]:
    return {name.counts[counter] for name in names if counter in name.counts}


def _by_any_number(names: Sequence[str]) -> Order | None:
    """By the first number that differs, if it is whole and no two names share it."""
    numbers_in = [re.findall(r"\d+(?:\.\d+)?", name) for name in names]
    for written in zip(*numbers_in, strict=False):
        if len(set(written)) == 1:
            continue
        numbers = list(map(float, written))
        if len(set(numbers)) < len(names) or not all(map(str.isdigit, written)):
            return None
        return Order(sorted(range(len(names)), key=numbers.__getitem__), "number", sorted(numbers))
    return None
