"""What the words in a column's name suggest about its role."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from diagnostics.maths.scores import Kind


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


PROBABILITY = _set("p pr prob probs proba probas probability probabilities posterior softmax phat")
LOG_PROBABILITY = _set("logprob logprobs logproba logp logprobabilities logprobability")
LOGIT = LOG_PROBABILITY | _set("logit logits logodds logsoftmax")
CONFIDENCE = _set("score scores confidence confidences conf")
PREDICTED = _set(
    "pred preds predicted prediction predictions predict fitted scored yhat ypred forecast oof"
)
OUTPUT = PROBABILITY | LOGIT | CONFIDENCE | PREDICTED | _set("output outputs")
TRUTH = _set(
    "true truth actual actuals gold target targets obs observed gt groundtruth ytrue outcome "
    "reference references"
)
LABEL = _set("label labels class y category response")
ID = _set("id ids uid uuid guid idx index key filename file path")
PERCENT = _set("pct percent percentage")
FILLER = PERCENT | _set("ground test val valid is of raw model top max value name id ids idx index")

UNNAMED = "#"  # a column without a header is #1, #2, ...
_CUT = re.compile(r"(?<=[\W_])|(?=[\W_])|(?<=[^\W\d_])(?=\d)|(?<=[a-z])(?=[A-Z])")


@lru_cache(maxsize=2**16)
def words(name: str) -> frozenset[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold().replace("%", " pct ")
    spaced = re.sub(r"\blog[\W_]+(?=p\b|prob|odds|softmax)", "log", spaced.replace("_", " "))
    spaced = re.sub(r"\b([yp]) hat\b", r"\1hat", spaced)
    return frozenset(re.findall(r"[^\W\d_]+", spaced))


def shared_words(names: Sequence[str]) -> frozenset[str]:
    return frozenset.intersection(*map(words, names))


def is_plain(name: str) -> bool:
    """Whether the name states a role and nothing else, as `y_pred` does and `credit_score` not."""
    return words(name) <= OUTPUT | TRUTH | LABEL | FILLER


def named_kind(names: Sequence[str]) -> Kind | None:
    shared = shared_words(names)
    if bool(shared & LOGIT) == bool(shared & PROBABILITY):
        return None
    return "logits" if shared & LOGIT else "probabilities"


def truth_rank(name: str) -> int:
    """3 for `y_true`, 2 for `label` or `clf_target`, 1 for `ticket_class`, else 0."""
    found = words(name)
    if found & OUTPUT or not found & (TRUTH | LABEL):
        return 0
    return 1 + bool(found & TRUTH) + is_plain(name)


def is_id(name: str) -> bool:
    found = words(name)
    return bool(found & ID) and not found & (OUTPUT | TRUTH | LABEL)


def is_unnamed(name: str) -> bool:
    return bool(re.fullmatch(rf"{UNNAMED}(\d+|index)|Unnamed: \d+|__index_level_\d+__", name))


def affixes(name: str) -> Iterator[tuple[str, str]]:
    """Each (prefix, "") and ("", suffix) that leaves some of the name."""
    for cut in _cuts(name):
        yield name[:cut], ""
        yield "", name[cut:]


def without(name: str, affix: tuple[str, str]) -> str:
    return name.removeprefix(affix[0]).removesuffix(affix[1])


def remainders(name: str) -> list[str]:
    """What is left of a score's name without its role words: `spam` of `p_spam` or `P(y=spam)`."""
    cut = (without(name, affix) for affix in affixes(name) if words("".join(affix)) & OUTPUT)
    rests = [name, *(rest.strip(" ()[]") for rest in cut)]
    return [rest for rest in rests if rest and words(rest) != {"y"}]


def _shared_start(names: Sequence[str]) -> int:
    low, high = min(names), max(names)
    return next((i for i, (a, b) in enumerate(zip(low, high, strict=False)) if a != b), len(low))


def _cuts(name: str) -> list[int]:
    return [m.start() for m in _CUT.finditer(name[:200]) if 0 < m.start() < len(name)]


@lru_cache(maxsize=16)
def class_namings(columns: tuple[str, ...]) -> list[tuple[str, ...]]:
    """The class names these headers may hold, once a shared start and end are cut off.

    The likeliest comes first: all role words cut, and nothing else.
    """
    if len(columns) < 2 or any(map(is_unnamed, columns)):
        return []
    model = min(columns, key=len)
    lead, tail = _shared_start(columns), _shared_start([name[::-1] for name in columns])
    starts = [0, *(cut for cut in _cuts(model) if cut <= lead)]
    ends = [0, *(len(model) - cut for cut in _cuts(model) if len(model) - cut <= tail)]

    def likelihood(cut: tuple[int, int]) -> tuple[bool, int, int]:
        kept = [name[cut[0] : len(name) - cut[1]] for name in columns[:50]]
        shared = shared_words(kept)
        whole_numbers = all(name.isdecimal() for name in kept)
        loose_ends = sum(not end.isalnum() for name in kept for end in (name[0], name[-1]))
        return (
            not whole_numbers,
            len(shared & (OUTPUT | TRUTH | LABEL)) * 999 + loose_ends,
            sum(cut),
        )

    cuts = [(a, b) for a in starts[-8:] for b in ends[:9] if a + b < len(model)]
    return [
        tuple(name[a : len(name) - b].strip() for name in columns)
        for a, b in sorted(cuts, key=likelihood)
    ]
