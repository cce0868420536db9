"""`read_curve`: from a training log to a curve."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from diagnostics.errors import AmbiguousInputError, InputError, Place, RowError, in_file
from diagnostics.inputs.logs.assembly import curve_of
from diagnostics.inputs.logs.attempts import attempts_in
from diagnostics.inputs.logs.entries import Entries, LogTable
from diagnostics.inputs.logs.lost_losses import refuse_empty_losses
from diagnostics.inputs.logs.opening import is_path, log_name, open_log
from diagnostics.inputs.logs.options import LogOptions
from diagnostics.inputs.logs.recognition import refuse_predictions
from diagnostics.inputs.logs.roles import NoLossError
from diagnostics.inputs.logs.runs import entries_of_runs
from diagnostics.runs.curve import Curve
from diagnostics.text import counted, listing, quoted


@dataclass(frozen=True)
class Log:
    """A curve for each run, and the `names` of all the numbers that the log holds.

    Each name can be given as `train`, `validation` or `step`.
    """

    curves: list[Curve]
    names: tuple[str, ...]


def read_curve(
    source: Any,
    *,
    train: str | None = None,
    validation: str | None = None,
    step: str | None = None,
    runs: str | None = None,
    run: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    trust_pickle: bool = False,
    name: str | None = None,
) -> Curve:
    """Read the losses that a training run logged.

    The source is the path of a file or a folder, printed lines as one string, a DataFrame, a list
    or an array of losses, a dict of lists, a list of dicts, a Keras history, or a fitted
    scikit-learn model. The losses are found by their names, and `curve.reading` says how.

    Keywords:
        train: the column, key or tag of the training loss, or "none".
        validation: that of the validation loss, or "none".
        step: that of the steps or epochs, or "none" to count the points.
        runs: the column that tells runs apart, or "none" if all rows are of one run.
        run: the name of the run to take, if there are several.
        encoding: of a text file, such as "cp1252".
        sheet: of an Excel workbook.
        trust_pickle: allows a saved model to load. Any saved model can run code.
        name: what results call the curve. The default is the name of the run or the file.

    >>> read_curve({"epoch": [1, 2], "loss": [0.9, 0.5], "val_loss": [0.8, 0.6]}).reading
    "training loss from 'loss'; validation loss from 'val_loss'; epochs from 'epoch'"
    """
    keywords = dict(locals())
    del keywords["source"]
    curves = read_curves(source, **keywords)
    if len(curves) > 1:
        with in_file(name or log_name(source)):
            question = f"It holds {len(curves):,} runs, which read_curves takes all at once."
            raise AmbiguousInputError(question, "run", [curve.name for curve in curves])
    return curves[0]


def read_curves(source: Any, **keywords: Any) -> list[Curve]:
    """As `read_curve`, with its keywords, but with a curve for each run in the file or folder."""
    return read_log(source, LogOptions(**keywords)).curves


def read_log(source: Any, options: LogOptions) -> Log:
    """The curves in a source, with the names that could be chosen instead."""
    name = options.name or log_name(source)
    with in_file(name):
        runs = [run for table in open_log(source, options) for run in _runs(table, options)]
        runs = _picked(runs, options.run)
        curves = _curves(runs, options, log_name(source))

    paths = (Path(os.fspath(source)).expanduser().resolve(),) if is_path(source) else ()
    if len(curves) == 1:
        curves = [replace(curves[0], name=options.name or curves[0].name or name)]
    names = dict.fromkeys(name for _, entries in runs for name in entries.logged)
    return Log([replace(curve, paths=paths) for curve in curves], tuple(names))


_Run = tuple[LogTable, Entries]


def _runs(opened: LogTable, options: LogOptions) -> Iterator[_Run]:
    if options.train is None and options.validation is None:
        refuse_predictions(opened.table)
        refuse_empty_losses(opened.table)
    for entries in entries_of_runs(opened.table, options.runs):
        run = ", ".join(filter(None, [opened.run, entries.run]))
        named = Entries(entries.logged, run, [*entries.notes, *opened.notes])
        for attempt in attempts_in(named, options):
            yield opened, attempt


def _picked(runs: list[_Run], wanted: str | None) -> list[_Run]:
    if wanted is None:
        return runs
    picked = [(opened, entries) for opened, entries in runs if entries.run == wanted]
    if picked:
        return picked
    names = [entries.run for _, entries in runs if entries.run]
    raise AmbiguousInputError(f"It has no run named {quoted(wanted)}.", "run", names)


def _curves(runs: list[_Run], options: LogOptions, file_name: str) -> list[Curve]:
    """The curve of each run that has the loss. The others are named in the readings."""
    curves = []
    without_loss: dict[str, InputError] = {}
    for opened, entries in runs:
        try:
            curve = curve_of(entries, options, file_name, keeps_nan=opened.is_surely_a_log)
            curves.append(_with_task(curve, opened))
        except NoLossError as error:
            without_loss[entries.run] = error
        except RowError as error:
            place = opened.place(error.row) if opened.place else Place(row=error.row)
            error.place = replace(place, columns=(str(error.column),))
            raise
    if not curves:
        raise next(iter(without_loss.values()), InputError("It holds no numbers."))
    if not without_loss:
        return curves
    note = (
        f"{counted(len(without_loss), 'run')} without that loss left out: {listing(without_loss)}"
    )
    return [replace(curve, reading=f"{curve.reading}; {note}") for curve in curves]


def _with_task(curve: Curve, opened: LogTable) -> Curve:
    """With what the source knows of the classes, which says nothing of another kind of loss."""
    other_loss = opened.other_loss or curve.other_loss
    if not other_loss:
        return replace(curve, n_classes=opened.n_classes, class_counts=opened.class_counts)
    reading = f"{curve.reading}; not taken for a cross entropy, as {other_loss}"
    return replace(curve, other_loss=other_loss, reading=reading)
