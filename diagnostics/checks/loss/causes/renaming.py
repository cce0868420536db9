"""The renaming of outputs under which the most rows have the right top class."""

import numpy as np

from diagnostics.checks.loss.confusions import Confusions
from diagnostics.checks.loss.evidence import ENOUGH_ROWS
from diagnostics.checks.loss.totals import loss_totals
from diagnostics.maths.arrays import Array
from diagnostics.runs.run import Run, remembered

# The search is spared unless two mistakes each take over this share of their class's rows.
_STEADY_MISTAKE = 0.2
_MOST_CLASSES = 3_000  # the search needs a matrix of classes by classes
_TIE_BREAK = 1e-3  # of a row: where all else is equal, a class keeps its own output

# The best of all renamings flatters even an untrained network, so the bar is high.
_LEAST_GAIN = 2.3  # the renamed classes' recall, as a multiple of what it is now
_LEAST_RECALL = 0.5
_LEAST_WAY_TO_PERFECT = 0.4  # from chance: with few classes, a recall of 0.5 is too near to luck
_MOST_FALSE_ALARMS = 0.75  # of the recall: an output that takes every row recalls any class

# An untrained network sends many classes to one output. If each has its own, less recall will do.
_NEARLY_ALL = 0.9
_LEAST_DISTINCT_CLASSES = 4  # fewer may get an output each by luck
_LEAST_DISTINCT_RECALL = 0.25
_LEAST_TIMES_CHANCE = 2.5


def misplaced(labels: Array, outputs: Array) -> dict[int, int]:
    """The output of each label that does not keep its own."""
    pairs = zip(labels.tolist(), outputs.tolist(), strict=True)
    return {label: output for label, output in pairs if label != output}


@remembered
def by_top_class(run: Run) -> dict[int, int]:
    """The renaming, if it is convincing. Rows are counted here, whatever their weights."""
    confusions = run.total(loss_totals).confusions
    used = np.union1d(confusions.labels, confusions.predicted)
    if len(used) > _MOST_CLASSES or not _has_steady_mistakes(confusions):
        return {}
    counts = _count_matrix(confusions, used)
    outputs = best_outputs(counts)
    if not _is_convincing(counts, outputs):
        return {}
    return misplaced(used, used[outputs])


def _has_steady_mistakes(confusions: Confusions) -> bool:
    """Whether there are two, as even a single swap makes."""
    class_rows = confusions.by_label(confusions.rows)
    is_common = confusions.rows > _STEADY_MISTAKE * class_rows[confusions.labels]
    is_repeated = confusions.rows > 1
    return bool(np.count_nonzero(confusions.are_mistakes & is_common & is_repeated) >= 2)


def _count_matrix(confusions: Confusions, used: Array) -> Array:
    """Rows by label and by predicted class, of shape (used, used)."""
    labels = np.searchsorted(used, confusions.labels)
    predicted = np.searchsorted(used, confusions.predicted)
    counts = np.zeros((len(used), len(used)))
    counts[labels, predicted] = confusions.rows
    return counts


def best_outputs(counts: Array) -> Array:
    """An output of its own for each class, so that their entries of the matrix sum to the most."""
    from scipy.optimize import linear_sum_assignment

    preference = counts + _TIE_BREAK * np.eye(len(counts))
    _, outputs = linear_sum_assignment(preference, maximize=True)
    return np.asarray(outputs)


def _is_convincing(counts: Array, outputs: Array) -> bool:
    """Whether these outputs take the classes that they rename from a poor recall to a high one."""
    class_rows = counts.sum(axis=1)
    is_renamed = outputs != np.arange(len(counts))
    judged = np.flatnonzero(is_renamed & (class_rows > 1))
    rows = class_rows[judged]
    if rows.sum() < ENOUGH_ROWS:
        return False

    right_now = counts[judged, judged]
    right_if_renamed = counts[judged, outputs[judged]]
    recall_now = np.mean(right_now / rows)
    # One row of each class is spent on choosing its output, or any renaming would look good.
    renamed_recall = np.mean((right_if_renamed - 1) / (rows - 1))

    gets_its_favourite = counts.argmax(axis=1)[judged] == outputs[judged]
    are_many = len(judged) >= _LEAST_DISTINCT_CLASSES
    are_distinct = are_many and gets_its_favourite.mean() > _NEARLY_ALL

    high_enough = renamed_recall >= _least_recall(1 / len(counts), are_distinct)
    much_better = renamed_recall >= _LEAST_GAIN * recall_now
    false_alarms = _false_alarms(counts, judged, outputs[judged])
    tells_them_apart = false_alarms < _MOST_FALSE_ALARMS * renamed_recall
    return bool(high_enough and much_better and tells_them_apart)


def _false_alarms(counts: Array, classes: Array, outputs: Array) -> float:
    """The share of another class's rows that such an output takes, on average."""
    shares = counts / counts.sum(axis=1, keepdims=True).clip(min=1)
    of_others = shares.sum(axis=0)[outputs] - shares[classes, outputs]
    other_classes = np.count_nonzero(counts.sum(axis=1)) - 1
    return float(of_others.mean() / max(other_classes, 1))


def _least_recall(chance: float, are_distinct: bool) -> float:
    """The recall that the renamed classes must reach, given that of a random guess."""
    usual = max(_LEAST_RECALL, chance + _LEAST_WAY_TO_PERFECT * (1 - chance))
    if not are_distinct:
        return usual
    lenient = max(_LEAST_DISTINCT_RECALL, _LEAST_TIMES_CHANCE * chance)
    return min(usual, lenient)
