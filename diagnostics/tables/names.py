"""What the words in a column's name suggest about its role."""

import re
from collections.abc import Sequence
from enum import IntEnum
from functools import lru_cache

from diagnostics.maths.scores import Kind


def word_set(text: str) -> frozenset[str]:
    """The words of a text, as a set."""
    return frozenset(text.split())


PROBABILITY = word_set(
    "p pr prob probs proba probas probability probabilities posterior softmax phat"
)
LOG_PROBABILITY = word_set("logprob logprobs logproba logp logprobabilities logprobability")
LOGIT = LOG_PROBABILITY | word_set("logit logits logodds logsoftmax")
CONFIDENCE = word_set("score scores confidence confidences conf")
PREDICTED = word_set(
    "pred preds predicted prediction predictions predict fitted scored yhat ypred forecast oof"
)
OUTPUT = PROBABILITY | LOGIT | CONFIDENCE | PREDICTED | word_set("output outputs")
TRUTH = word_set(
    "true truth actual actuals gold target targets obs observed gt groundtruth ytrue outcome "
    "reference references"
)
LABEL = word_set("label labels class y category response")
ROLE = OUTPUT | TRUTH | LABEL
_ONLY_TRUTH = word_set("true truth actual actuals gt groundtruth ytrue")
_EVERYDAY = word_set("class category response outcome gold obs observed reference references")
ID = word_set("id ids uid uuid guid idx index key filename file path")
_PLAIN_ID = word_set("id ids uid uuid guid")  # unlike "index" or "file", these never name a measure
# A name that ends in one of these is that of a measure, as `id_length` does.
_MEASURE = word_set("count counts total size length len age rate ratio mean avg")
# An index of one of these is a position. That of anything else is a measure: a price index.
_COUNTED = word_set(
    "row rows sample example instance item record observation obs case entry line data dataset "
    "image img frame token sentence question query batch fold original orig old source global "
    "train test val valid level unnamed df node graph"
)
# One of these often has several rows, and a column may name it without "id".
_INDIVIDUAL = word_set(
    "patient subject participant person user customer speaker session document doc sequence "
    "filename file recording video account member client household username subj "
    "mrn usubjid patid qid"
)
_NUMBERING = ID | word_set("no nr nbr num number code name")
# An id of these is a place or a kind of row, and rows that share it have nothing else in common.
_NO_GROUP = ROLE | word_set(
    "token tokens input word position type row fold split model run epoch step"
)
# Folds are not among these: disjoint ones are one run, and repeated ones show by their ids.
_RUN = word_set(
    "epoch step checkpoint ckpt iteration iter round model algorithm classifier estimator method "
    "run seed trial experiment config version variant repeat"
)
PERCENT = word_set("pct percent percentage")
FILLER = PERCENT | word_set(
    "ground test val valid of raw model top max value name id ids idx index"
)
NEGATIONS = word_set("no not non")
_VERBS = word_set("is has was did will")

UNNAMED = "#"  # a column without a header is #1, #2, ...
_NO_NAME = re.compile(rf"{UNNAMED}(\d+|index)|Unnamed: \d+|__index_level_\d+__")


class TruthRank(IntEnum):
    """How plainly a name says that its column holds the true labels."""

    NONE = 0
    PARTIAL = 1  # it has such a word among others: target_group
    EVERYDAY = 2  # a feature could have the same name: class, outcome
    EXACT = 3  # label, target, y
    STATED = 4  # y_true, which even beats `label`: that may be the prediction


@lru_cache(maxsize=2**16)
def words(name: str) -> frozenset[str]:
    """The words of a name, in lower case: `predLogProb_2` has "pred" and "logprob"."""
    return frozenset(_words_in_order(name))


def _words_in_order(name: str) -> list[str]:
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()
    text = text.replace("%", " pct ").replace("_", " ")
    text = re.sub(r"\blog\W+(?=p\b|prob|odds|softmax)", "log", text)
    text = re.sub(r"\b([yp]) hat\b", r"\1hat", text)
    return re.findall(r"[^\W\d_]+", text)


def has_word(name: str, among: frozenset[str] | set[str]) -> bool:
    """Whether one of these words is in the name."""
    return not words(name).isdisjoint(among)


def shared_words(names: Sequence[str]) -> frozenset[str]:
    """The words that all of these names have."""
    return frozenset.intersection(*map(words, names))


def is_plain(name: str) -> bool:
    """Whether the name states a role and nothing else, as `y_pred` does and `credit_score` not."""
    return words(name) <= ROLE | FILLER


def named_kind(names: Sequence[str]) -> Kind | None:
    """The kind of score that all of these names state, if they state one."""
    shared = shared_words(names)
    say_logits = bool(shared & LOGIT)
    say_probabilities = bool(shared & PROBABILITY)
    if say_logits == say_probabilities:
        return None
    return "logits" if say_logits else "probabilities"


def truth_rank(name: str) -> TruthRank:
    """How plainly the name says "true labels"."""
    if has_word(name, OUTPUT) or not has_word(name, TRUTH | LABEL):
        return TruthRank.NONE
    if not is_plain(name):
        return TruthRank.PARTIAL
    if has_word(name, _ONLY_TRUTH):
        return TruthRank.STATED
    if words(name) - FILLER <= _EVERYDAY:
        return TruthRank.EVERYDAY
    return TruthRank.EXACT


def subject(name: str) -> frozenset[str]:
    """What a name is about, without its role: "no" and "show" for `p_no_show` and `is_no_show`."""
    return words(name) - ROLE - FILLER - _VERBS


def is_id(name: str) -> bool:
    """Whether the name says that its column tells rows apart.

    >>> [is_id(name) for name in ("id_student", "row_index", "file_name", "image_path")]
    [True, True, True, True]
    >>> [is_id(name) for name in ("body_mass_index", "file_size", "path_length", "key_presses")]
    [False, False, False, False]
    """
    if not has_word(name, ID) or has_word(name, ROLE):
        return False
    in_order = _words_in_order(name)
    if in_order[-1] in _MEASURE or in_order[0] in ("n", "num"):
        return False
    if has_word(name, _PLAIN_ID | {"idx", "filename"}):
        return True
    if has_word(name, {"index"}):
        return words(name) <= _NUMBERING | _COUNTED | _INDIVIDUAL
    return in_order[-1] in _NUMBERING | _COUNTED  # the last word says what a name is of


def is_weight(name: str) -> bool:
    """Whether the name says "sample weights". `weight` alone may be in kilograms."""
    return words(name) in ({"sample", "weight"}, {"sample", "weights"})


def is_individual(name: str) -> bool:
    """Whether the name says whose row it is, as `patient`, `user_no` and `subjectid` do."""
    rest = words(name) - (_NUMBERING - _INDIVIDUAL)
    return bool(rest) and all({word, word.removesuffix("id")} & _INDIVIDUAL for word in rest)


def is_group(name: str) -> bool:
    """Whether the name suggests that rows with one value belong together, as `store_id` does."""
    is_plain_id = has_word(name, _PLAIN_ID) and not has_word(name, _NO_GROUP)
    return is_plain_id or is_individual(name) or words(name) in ({"group"}, {"groups"})


def is_run(name: str) -> bool:
    """Whether the name is one such as `model` or `epoch`, whose values may tell runs apart."""
    return has_word(name, _RUN)


def is_unnamed(name: str) -> bool:
    """Whether this stands in for a missing header, by our spelling or by pandas'."""
    return _NO_NAME.fullmatch(name) is not None


def is_counting(header: Sequence[str]) -> bool:
    """Whether it reads 0, 1, 2, ..., perhaps after an empty cell: pandas' way to name nothing."""
    if len(header) < 2:
        return False
    cells = [cell.strip() for cell in header]
    if not cells[0]:
        cells = cells[1:]
    return cells == [str(place) for place in range(len(cells))]
