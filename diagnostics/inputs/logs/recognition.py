"""Tell a training log from predictions, so that each can be pointed to its own command."""

import math

import numpy as np
import pyarrow as pa

from diagnostics.errors import Command, InputError, Option
from diagnostics.inputs.logs import naming
from diagnostics.inputs.logs.entries import Logged, Numbers, are_whole, logged_numbers
from diagnostics.inputs.logs.runs import RUN_MARK, is_value
from diagnostics.maths.arrays import Array
from diagnostics.tables import cells, names, token_names
from diagnostics.tables.ids import are_shuffled_ids
from diagnostics.text import quoted

_ROWS_JUDGED = 2_000
_OF_A_SAMPLE = {"token", "text", "sentence", "prompt", "word", "image", "sample", "example"}
_OF_A_RUN = {"run", "model", "experiment", "trial", "job", "checkpoint", "ckpt"}
_SCORES = names.PROBABILITY | names.LOGIT | names.PREDICTED
_LEAST_FALL = 0.8  # the last tenth of bare losses is below this share of the first, in a log
_ALL_BUT_SPIKES = 0.9  # of that last tenth
_LEAST_BARE_POINTS = 5
_CLEAR_ERRORS = 4  # standard errors


def refuse_predictions(table: pa.Table) -> None:
    """Refuse a table whose rows are samples, and not moments of a training run."""
    header = table.column_names
    if _holds_predictions(table):
        raise predictions_error()
    has_steps = any(map(naming.is_counter, header))
    has_one_loss = any(map(naming.is_loss, header)) and not _has_validation(header)
    if has_one_loss and _names_samples(table) and not has_steps:
        problem = "It has a loss for each sample and no steps, so it is no curve. Open it with "
        raise InputError(problem, Command("loss"), ".")
    if any(map(token_names.is_loss, header)) and _is_of_a_text(table):
        problem = "It has a loss for each token, so it is no curve. Open it with "
        raise InputError(problem, Command("loss"), ".")
    if has_one_loss:
        _refuse_unnamed_predictions(table.slice(0, _ROWS_JUDGED))


def _refuse_unnamed_predictions(table: pa.Table) -> None:
    """Where only the values show labels and scores, and the loss goes nowhere from row to row."""
    numbers = logged_numbers(table)
    losses = [logged for name, logged in numbers.items() if naming.is_loss(name)]
    if any(map(_has_a_course, losses)):
        return
    if columns := _labels_and_scores(table, numbers):
        labels, scores = map(quoted, columns)
        raise InputError(
            f"It seems to hold predictions: {labels} looks like labels, and {scores} like "
            "probabilities. Open it with ",
            Command("loss"),
            ". If it is a training log, name its loss with ",
            Option("train"),
            ".",
        )


def _has_a_course(loss: Logged) -> bool:
    """Whether its first third is clearly above or below the rest, which no samples' losses are."""
    if len(loss) < _LEAST_BARE_POINTS or not np.isfinite(loss.values).all():
        return True
    early, late = np.split(loss.values, [len(loss) // 3])
    noise = np.diff(loss.values).std() / math.sqrt(2)
    error = noise * math.sqrt(1 / len(early) + 1 / len(late))
    return bool(abs(early.mean() - late.mean()) > _CLEAR_ERRORS * error)


def _is_of_a_text(table: pa.Table) -> bool:
    """A log may count its `tokens`, but it does not spell them out."""
    header = table.column_names
    if any(map(token_names.is_document, header)) and any(map(token_names.is_position, header)):
        return True
    tokens = table.select(list(filter(token_names.is_token, header))).slice(0, _ROWS_JUDGED)
    texts = filter(cells.is_text, tokens.columns)
    return any(cells.matches(column, r"^\D+$").mean() > 1 / 2 for column in texts)


def predictions_error() -> InputError:
    """The error for predictions that were given as a log."""
    problem = "It holds predictions, and is no training log. Open it with "
    return InputError(problem, Command("loss"), ".")


def speaks_of_samples(table: pa.Table) -> bool:
    """Whether its header names labels, scores or ids."""
    return _holds_predictions(table) or _names_samples(table)


def is_log(table: pa.Table) -> bool:
    """Whether the table is plainly a training log. In doubt, it is not."""
    table = table.slice(0, _ROWS_JUDGED)
    header = table.column_names
    if _holds_predictions(table) or any(map(_is_truth, header)):
        return False
    if _has_validation(header):
        return True
    if _names_samples(table):
        return False
    numbers = logged_numbers(table)
    counters = [name for name in numbers if naming.is_counter(name)]
    measures = [name for name in header if name not in counters and not names.is_unnamed(name)]
    is_known = [_is_logged(name, table) for name in measures]
    if _labels_and_scores(table, numbers):
        return False
    has_loss = any(naming.is_loss(name) or is_value(name) for name in measures)
    if counters:
        moments = table.group_by(counters, use_threads=False).aggregate([]).num_rows
        rows_are_moments = moments > table.num_rows / 2
        return (has_loss and rows_are_moments) or (bool(measures) and all(is_known))
    if has_loss and len(measures) > 1:
        return all(is_known) and any(map(naming.is_metric, measures))
    is_bare = len(header) in (1, 2) and len(numbers) == len(header) and all(is_known)
    if is_bare and len(header) == 2 and are_shuffled_ids(numbers[header[0]].values):
        return False  # the index of rows that were sorted by their loss
    if not is_bare or _may_be_sorted_rows(header[-1], numbers[header[-1]]):
        return False
    return _falls_like_a_loss(numbers[header[-1]], is_named=has_loss)


def _may_be_sorted_rows(name: str, logged: Logged) -> bool:
    """Losses that never rise may be samples' own, with the worst first."""
    values = logged.values[np.isfinite(logged.values)]
    return token_names.is_plain_loss(name) and bool((np.diff(values) <= 0).all())


def _labels_and_scores(table: pa.Table, numbers: Numbers) -> tuple[str, str] | None:
    """Of columns that no log has: one with two values, and one that looks like probabilities."""
    named = [name for name in table.column_names if not names.is_unnamed(name)]
    unknown = [name for name in named if not (naming.is_counter(name) or _is_logged(name, table))]
    labels = [name for name in unknown if len(cells.factorize(table[name]).values) == 2]
    scores = [name for name in unknown if name in numbers and _are_scores(numbers[name].values)]
    return (labels[0], scores[0]) if labels and scores else None


def _are_scores(values: Array) -> bool:
    """A logged measure stays near its last value, and the score of the next sample does not."""
    if len(np.unique(values)) <= 2 or not ((values >= 0) & (values <= 1)).all():
        return False
    return bool(np.diff(values).std() > values.std())


def _metric(name: str) -> str:
    return name.rpartition(RUN_MARK)[2]


def _is_truth(name: str) -> bool:
    return names.truth_rank(name) >= names.TruthRank.EVERYDAY


def _holds_predictions(table: pa.Table) -> bool:
    header = [_metric(name) for name in table.column_names]
    plain = [name for name in header if not naming.is_loss(name) and not naming.is_metric(name)]
    has_truth = any(map(_is_truth, plain))
    has_scores = any(names.has_word(name, _SCORES) and "/" not in name for name in plain)
    has_counter = any(map(naming.is_counter, header))
    if not any(map(naming.is_loss, header)):
        is_tagged = has_counter and any(map(is_value, header))
        return (has_truth or has_scores) and not is_tagged
    if has_truth:
        return has_scores or any(names.has_word(name, names.CONFIDENCE) for name in plain)
    has_rate = any(map(naming.is_learning_rate, header))
    return has_scores and not has_rate and not _has_validation(header)


def _has_validation(header: list[str]) -> bool:
    """Whether it has losses of two sets of data, which no one sample has."""
    splits = {naming.split_of(_metric(name)) or "train" for name in header if naming.is_loss(name)}
    return len(splits) > 1


def _names_samples(table: pa.Table) -> bool:
    for name in table.column_names:
        is_id = names.is_id(name) and not naming.has_word(name, _OF_A_RUN) and name != "index"
        is_content = naming.has_only(name, _OF_A_SAMPLE)
        if (is_id or is_content or _is_truth(name)) and not naming.is_counter(name):
            return True
    return False


def _is_logged(name: str, table: pa.Table) -> bool:
    """Whether a log would have this column."""
    is_measure = naming.is_loss(name) or naming.is_metric(name) or is_value(name)
    if is_measure or naming.is_only_a_split(name) or naming.has_word(name, _OF_A_RUN):
        return True
    if not cells.is_text(table[name]):
        return False
    values = cells.factorize(table[name]).values
    return any(map(naming.is_loss, values)) or all(map(naming.is_only_a_split, values))


def _falls_like_a_loss(logged: Logged, is_named: bool) -> bool:
    """Without a name, numbers from 0 to 1 may as well be sorted probabilities."""
    values = logged.values[np.isfinite(logged.values)]
    if len(values) < _LEAST_BARE_POINTS or values.min() < 0:
        return False
    if are_whole(values) or not (is_named or values.max() > 1):
        return False
    tenth = max(len(values) // 10, 2)
    high_at_the_end = np.quantile(values[-tenth:], _ALL_BUT_SPIKES)
    return bool(high_at_the_end < _LEAST_FALL * values[:tenth].min())
