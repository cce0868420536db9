"""From a log's table to the entries of each run, whether names stand in the header or in cells."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from diagnostics import limits
from diagnostics.errors import AmbiguousInputError
from diagnostics.inputs.logs import naming
from diagnostics.inputs.logs.entries import Entries, Logged, Numbers, changes, logged_numbers
from diagnostics.inputs.logs.options import is_off
from diagnostics.maths.arrays import Array
from diagnostics.tables import cells
from diagnostics.text import listing, quoted

RUN_MARK = " - "  # Weights & Biases heads a column "run - metric"
_BAND_ENDINGS = ("__MIN", "__MAX")  # and puts the edges of a band beside it
_VALUE = {"value", "values", "scalar", "simple", "metric"}
_TAG = {"tag", "key", "metric", "name", "variable"}
_RUN = {"run", "model", "experiment", "trial", "fold", "seed", "version", "variant", "config"}
_SETTING = {"lr", "rate", "size", "dropout", "decay", "layers", "width", "depth"}
_WORKER = {"rank", "worker", "gpu", "device", "process", "pid", "host", "node", "level"}
_LEAST_SHARED = 0.5  # of their steps, for groups of rows to be runs and not stages of one run

Labels = dict[str, cells.Distinct]


def entries_of_runs(table: pa.Table, runs: str | None) -> list[Entries]:
    """The entries of each run. `runs` names the column that tells them apart, or is "none"."""
    numbers = logged_numbers(table)
    labels = _labels(table, numbers)
    numbers = _with_tags_as_names(numbers, labels)
    numbers = _with_splits_in_names(numbers, labels)
    if is_off(runs):
        return [Entries(numbers)]
    columns = [_required(runs, table)] if runs else _run_columns(table, numbers, labels)
    if columns:
        return list(_split_by_cells(table, numbers, columns))
    return _split_by_header(numbers)


def _labels(table: pa.Table, numbers: Numbers) -> Labels:
    """The columns of text."""
    others = [name for name in table.column_names if name not in numbers]
    return {name: cells.factorize(table[name]) for name in others if cells.is_text(table[name])}


def _by_label(logged: Logged, label: cells.Distinct) -> Iterator[tuple[str, Logged]]:
    """The entries under each of the label's values."""
    slots = label.slots[logged.rows]
    order = np.argsort(slots, kind="stable")
    for places in np.split(order, np.flatnonzero(np.diff(slots[order])) + 1):
        yield label.values[slots[places[0]]].strip(), logged.where(places)


def _with_tags_as_names(numbers: Numbers, labels: Labels) -> Numbers:
    """Where one column says what was measured and another holds the value. It uses up a label."""
    value = next((name for name in numbers if is_value(name)), None)
    tags = [name for name, label in labels.items() if _holds_tags(name, label)]
    if value is None or not tags:
        return numbers
    tag = max(tags, key=lambda name: any(map(naming.is_loss, labels[name].values)))
    limits.require_at_most(len(labels[tag].values), limits.MAX_COLUMNS, "names", "Log fewer.")
    others = {name: logged for name, logged in numbers.items() if name != value}
    tagged = dict(_by_label(numbers[value], labels.pop(tag)))
    step = next((others[name] for name in others if naming.is_step(name)), None)
    for name in filter(naming.is_epoch, tagged):
        tagged[name] = _from_the_start_of_its_step(tagged[name], step)
    return tagged | others


def is_value(name: str) -> bool:
    """Whether the name says only that its column holds what was measured."""
    return naming.has_only(name, _VALUE)


def _holds_tags(name: str, label: cells.Distinct) -> bool:
    names_a_loss = any(map(naming.is_loss, label.values[: limits.MAX_COLUMNS]))
    return naming.has_only(name, _TAG) or names_a_loss


def _from_the_start_of_its_step(epoch: Logged, step: Logged | None) -> Logged:
    """An epoch may be logged after the loss of the same step, and holds for that too."""
    if step is None:
        return epoch
    firsts = step.where(changes(step.values))
    return replace(epoch, rows=firsts.rows[np.maximum(firsts.last_before(epoch.rows), 0)])


def _with_splits_in_names(numbers: Numbers, labels: Labels) -> Numbers:
    """Where a column says whether a row is of training or of validation. It uses up a label."""
    split = next((name for name, label in labels.items() if _holds_splits(name, label)), None)
    if split is None:
        return numbers
    label = labels.pop(split)
    renamed = {}
    for name, logged in numbers.items():
        if naming.is_counter(name) or naming.split_of(name) or naming.has_word(name, _RUN):
            renamed[name] = logged
            continue
        for value, part in _by_label(logged, label):
            renamed[f"{value} {name}".strip()] = part
    return renamed


def _holds_splits(name: str, label: cells.Distinct) -> bool:
    values = [value for value in label.values[: limits.MAX_RUNS] if value.strip() not in ("", name)]
    splits = [value for value in values if naming.is_only_a_split(value)]
    return len(splits) > len(values) / 2


def _required(name: str, table: pa.Table) -> str:
    if name not in table.column_names:
        raise AmbiguousInputError(f"It has no column {quoted(name)}.", "runs", table.column_names)
    return name


def _run_columns(table: pa.Table, numbers: Numbers, labels: Labels) -> list[str]:
    """The columns under whose values the same steps come again."""
    named = [name for name in numbers if naming.has_word(name, _RUN | _SETTING)]
    candidates = [name for name in [*labels, *named] if _may_name_runs(name, table)]
    losses = [logged for name, logged in numbers.items() if naming.is_loss(name) or is_value(name)]
    if not candidates or not losses:
        return []
    rows = max(losses, key=len).rows
    counters = [logged.at(rows) for name, logged in numbers.items() if naming.is_counter(name)]
    if not counters:
        candidates = [name for name in candidates if set(naming.words(name)) <= _RUN | {"name"}]
        counters = [np.zeros(len(rows))]
    moments = _combined(counters)
    if moments.max() + 1 == len(rows):
        return []

    found: list[str] = []
    runs = np.zeros(len(rows), np.int64)
    for name in sorted(candidates, key=lambda name: not naming.has_word(name, _RUN)):
        groups = cells.factorize(table[name]).slots[rows]
        finer = _combined([runs, groups])
        if finer.max() > runs.max() and _share_steps(groups, moments):
            found.append(name)
            runs = finer
    return found


def _may_name_runs(name: str, table: pa.Table) -> bool:
    is_other = naming.is_loss(name) or naming.has_word(name, _WORKER | {"time", "timestamp"})
    return name in table.column_names and not is_other


def _combined(columns: list[Array]) -> Array:
    """A number from 0 for each distinct combination of these columns' values."""
    codes = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        values, own = np.unique(column, return_inverse=True)
        codes = np.unique(codes * len(values) + own, return_inverse=True)[1]
    return codes


def _share_steps(groups: Array, moments: Array) -> bool:
    sizes = np.bincount(groups)
    sizes = sizes[sizes > 0]
    if len(sizes) > limits.MAX_RUNS or np.median(sizes) < 2:
        return False
    firsts = np.unique(_combined([groups, moments]), return_index=True)[1]
    moments_in_groups = np.bincount(groups[firsts])
    repeated = moments_in_groups.sum() - (moments.max() + 1)
    beside_the_longest = moments_in_groups.sum() - moments_in_groups.max()
    return bool(repeated >= _LEAST_SHARED * beside_the_longest)


def _split_by_cells(table: pa.Table, numbers: Numbers, columns: list[str]) -> Iterator[Entries]:
    labels = {name: cells.factorize(table[name]) for name in columns}
    slots = _combined([label.slots for label in labels.values()])
    first_rows = np.unique(slots, return_index=True)[1]
    limits.require_at_most(len(first_rows), limits.MAX_RUNS, "runs", "Pass a part of it.")
    titles = [_title(labels, row) for row in first_rows]
    by_run: dict[str, Numbers] = {titles[slots[row]]: {} for row in np.sort(first_rows)}
    for name in [name for name in numbers if name not in columns]:
        for title, part in _by_label(numbers[name], cells.Distinct(slots, titles)):
            by_run[title][name] = part
    for title, own in by_run.items():
        if own:
            yield Entries(own, title, [f"a run for each value of {listing(columns)}"])


def _title(labels: Labels, row: int) -> str:
    """What to call the run of this row. A bare number gets its column's name."""
    parts = []
    for name, label in labels.items():
        value = label.values[label.slots[row]].strip()
        parts.append(value if value[:1].isalpha() else f"{name}={value}")
    return ", ".join(parts)


def _split_by_header(numbers: Numbers) -> list[Entries]:
    shared = {}
    by_run: dict[str, Numbers] = {}
    for name, logged in numbers.items():
        if name.endswith(_BAND_ENDINGS):
            continue
        run, _, metric = name.rpartition(RUN_MARK)
        is_banded = name + _BAND_ENDINGS[0] in numbers
        is_one_name = naming.is_only_a_split(run) or naming.is_only_a_split(metric)
        if run and (is_banded or not is_one_name):
            by_run.setdefault(run, {})[metric] = logged
        else:
            shared[name] = logged
    if not by_run or any(map(naming.is_loss, shared)):
        return [Entries(numbers)]
    return [Entries(_up_to_the_end(shared, own) | own, run) for run, own in by_run.items()]


def _up_to_the_end(shared: Numbers, own: Numbers) -> Numbers:
    """The shared steps go on for as long as the longest run does."""
    end = max(logged.rows[-1] for logged in own.values())
    begun = {name: logged for name, logged in shared.items() if logged.rows[0] <= end}
    return {name: logged.where(logged.rows <= end) for name, logged in begun.items()}
