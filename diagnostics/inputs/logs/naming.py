"""What the words in a logged name suggest: a loss, the data that it is of, or a counter."""

import re
from functools import lru_cache
from typing import Literal

from diagnostics.tables.names import word_set
from diagnostics.tables.stages import STAGES

Split = Literal["train", "validation", "test"]


_TRAIN, _VALIDATION, _TEST = STAGES
# Beside a loss, abbreviations and verbs are plain too, which in a file's name could mean anything.
_SPLITS: dict[str, Split] = {
    **dict.fromkeys(_TRAIN | word_set("trn tr learn"), "train"),
    **dict.fromkeys(_VALIDATION | word_set("vld va oob"), "validation"),
    **dict.fromkeys(word_set("validate validating evaluate evaluating"), "validation"),
    **dict.fromkeys(_TEST | word_set("tst te"), "test"),
}

_CROSS_ENTROPY = word_set("logloss mlogloss crossentropy xentropy xent ce bce cce nll")
_LOSS = _CROSS_ENTROPY | word_set("loss losses cost")
_OF_CLASSES = _CROSS_ENTROPY | word_set("cls clf class classification classifier lm mlm")
# With one of these, a name is about the loss, and is not the loss: `loss_scale`, `best_val_loss`.
_ABOUT_A_LOSS = word_set(
    "scale scaler scaling weight weights coef coeff lambda factor ratio std stddev var variance "
    "min max best lowest grad norm time seconds ms delta diff change gap improvement patience "
    "threshold count fn function type"
)
SMOOTHED = word_set("smooth smoothed ema moving running rolling avg average mean")
# These say how a loss was logged, and not which loss it is.
_MANNER = SMOOTHED | word_set(
    "step steps epoch epochs batch minibatch iter iteration iterations total overall current "
    "metric metrics history log logs value values set data vs per s the is of binary multi "
    "categorical sparse"
)
_METRIC = word_set(
    "acc accuracy auc auroc precision recall f error err perplexity ppl lr learning rate momentum "
    "grad norm time runtime seconds elapsed duration timestamp date wall memory mem throughput rank"
)

_EPOCH = word_set("epoch epochs ep")
_ITERATION = word_set("iter iters iteration iterations it itr round rounds")
_STEP = _ITERATION | word_set("step steps update updates")
_BATCH = word_set("batch batches minibatch")
_COUNTING = word_set(
    "global trainer train training current cur total num n no nr number idx index id"
)
_GLUED = re.compile(r"\b(train|valid|val|test|eval|global|avg)(?=loss|step)")


@lru_cache(maxsize=2**14)
def words(name: str) -> tuple[str, ...]:
    """The words of a name, in order and in lower case.

    >>> words("valLoss/CrossEntropy_2")
    ('val', 'loss', 'crossentropy')
    """
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold().replace("_", " ")
    text = re.sub(r"\b(cross\W+entropy|log\W+loss|multi\W+class\b)", _closed_up, text)
    return tuple(re.findall(r"[^\W\d_]+", _GLUED.sub(r"\1 ", text)))


def _closed_up(found: re.Match[str]) -> str:
    return re.sub(r"\W", "", found[0])


def has_word(name: str, among: frozenset[str] | set[str]) -> bool:
    """Whether one of these words is in the name."""
    return not among.isdisjoint(words(name))


def has_only(name: str, among: frozenset[str] | set[str]) -> bool:
    """Whether the name has words, and all are among these."""
    return bool(words(name)) and among.issuperset(words(name))


def split_of(name: str) -> Split | None:
    """The data that a name speaks of. The last word counts: `train/val_loss` is of validation."""
    for word in reversed(words(name)):
        if word in _SPLITS:
            return _SPLITS[word]
    return None


def is_only_a_split(name: str) -> bool:
    """Whether it names some data and no quantity, as `train` and `Test set` do."""
    return split_of(name) is not None and set(words(name)) <= _SPLITS.keys() | {"set", "data"}


def without_split(name: str) -> tuple[str, ...]:
    """The words of a name, less those that say which data it is of."""
    return tuple(word for word in words(name) if word not in _SPLITS)


def is_loss(name: str) -> bool:
    """Whether the name is that of a loss.

    >>> [is_loss(name) for name in ("train/loss", "valid_1's multi_logloss", "loss_scale")]
    [True, True, False]
    """
    if has_word(name, _ABOUT_A_LOSS):
        return False
    if without_split(name) == ("multiclass",):  # CatBoost's word for the cross-entropy
        return True
    return any(word in _LOSS or word.endswith("loss") for word in words(name))


def subject(name: str) -> frozenset[str]:
    """Which of several losses it is: "box" for `val/box_loss`, and nothing for `train_loss`."""
    return frozenset(without_split(name)) - _MANNER - {"loss", "losses", "cost"}


def is_of_classes(name: str) -> bool:
    """Whether a loss is named as that of a classifier, as `cls_loss` and `nll` are."""
    return bool(subject(name)) and subject(name) <= _OF_CLASSES


def is_metric(name: str) -> bool:
    """Whether it names something that is logged beside a loss, such as an accuracy or a time."""
    return has_word(name, _METRIC)


def is_learning_rate(name: str) -> bool:
    """Whether it names the learning rate."""
    return has_word(name, {"lr", "learning"})


def is_epoch(name: str) -> bool:
    """Whether it names a count of epochs."""
    return _counts(name, _EPOCH)


def is_step(name: str) -> bool:
    """Whether it names a count of steps, iterations or batches."""
    return _counts(name, _STEP | _BATCH)


def is_batch(name: str) -> bool:
    """Whether it names a count of batches, which often starts again in each epoch."""
    return _counts(name, _BATCH)


def is_counter(name: str) -> bool:
    """Whether it names a count of epochs or of steps."""
    return is_epoch(name) or is_step(name)


def step_word(name: str) -> str:
    """What a counter of this name counts, as a curve says it."""
    if is_epoch(name):
        return "epoch"
    return "iteration" if _counts(name, _ITERATION) else "step"


def _counts(name: str, units: frozenset[str]) -> bool:
    rest = set(words(name)) - _COUNTING
    return bool(rest) and rest <= units
