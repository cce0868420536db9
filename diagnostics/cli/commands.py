"""What each command does: read, call one check on each run, and perhaps write a file."""

from argparse import Namespace
from collections.abc import Callable, Container
from functools import partial
from pathlib import Path
from typing import Any

import diagnostics as dx
from diagnostics.checks.result import Result
from diagnostics.checks.row_tables import all_rows
from diagnostics.checks.several import several
from diagnostics.cli import log_commands
from diagnostics.cli.arguments import as_flag
from diagnostics.cli.naming import name_among, with_written
from diagnostics.cli.option_groups import (
    CALCULATOR,
    GATES,
    LOG_CLASSES,
    LOG_READING,
    READING,
    READING_OF_BOTH,
)
from diagnostics.errors import Command, InputError, Message, NotPredictionsError, Option
from diagnostics.inputs.options import Options
from diagnostics.inputs.reader import Reader
from diagnostics.runs.run import Run
from diagnostics.text import quoted
from diagnostics.views.output.files import write_tables


def loss(args: Namespace) -> Result:
    """Check the loss, and perhaps write each row's."""
    if args.logged is not None and _splits(args) and not args.rows:
        from diagnostics.checks.loss import logged_among

        results = [dx.check_loss(run, unit=args.unit) for run in _runs(args, args.file)]
        return logged_among(several(results), args.logged)
    check = partial(dx.check_loss, unit=args.unit, logged=args.logged)
    if not args.rows:
        return _on_each_run(args, check)
    run = _one_run(args)
    result = check(run)
    if run.census.has_no_scores:
        return result
    write_tables(all_rows(run, args.unit), args.rows, run.origin.paths)
    return with_written(result, args.rows)


def init(args: Namespace) -> Result:
    """Check a model's start or its outputs of step 0. Without a file, give the loss to expect."""
    described = CALCULATOR.given(args)
    has_file = args.file is not None

    def of_run(run: Run) -> Result:
        if not run.head.has_scores and "loss" not in described:
            return _first_loss(run, described, args)
        if described:
            option = Option("loss" if "loss" in described else next(iter(described)))
            raise InputError(option, " describes a run without a file. Pass one or the other.")
        return dx.check_init(run, unit=args.unit)

    if has_file:
        return _on_each_run(args, of_run, at_start=True)
    if described:
        return dx.expected_init_loss(unit=args.unit, **described)
    raise InputError(
        "Pass a FILE of step-0 outputs, or describe the task with ", Option("n_classes"), "."
    )


def _first_loss(run: Run, described: dict[str, Any], args: Namespace) -> Result:
    """A run without scores has only its mean to be judged by, for the task that is described."""
    from diagnostics.checks.init import judge_mean

    if not described:
        remedy = Message(" Or have its mean judged: give ", Option("n_classes"), ".")
        run.require_scores("The cause of a first loss", remedy)
    if run.census.has_no_scores:
        return dx.check_loss(run, unit=args.unit)
    return judge_mean(run, unit=args.unit, **described)


def calibration(args: Namespace) -> Result:
    """Check the calibration, and perhaps write recalibrated predictions."""
    from diagnostics.checks.calibration import METHODS, recalibrated_tables

    check = partial(
        dx.check_calibration,
        target=args.target,
        bins=args.bins,
        binning=args.binning,
        by_class=args.by_class,
        unit=args.unit,
    )
    if not args.recalibrated:
        return _on_each_run(args, check)
    run = _one_run(args).whole("Recalibration")
    result = check(run)
    calibrator = result.calibrator(args.method)
    write_tables(recalibrated_tables(run, calibrator), args.recalibrated, run.origin.paths)
    if calibrator.changes_nothing:
        message = "No method is recommended, so the probabilities are as they were."
    else:
        message = f"{METHODS[calibrator.method]}, fitted on all rows."
    return with_written(result, args.recalibrated, message)


def slices(args: Namespace) -> Result:
    """Search for biased slices, and for hard ones."""
    return _on_each_run(args, partial(dx.find_slices, by=args.by, unit=args.unit))


def labels(args: Namespace) -> Result:
    """Rank the labels to review, and perhaps write them."""
    check = partial(dx.find_suspect_labels, top=args.top, unit=args.unit)
    if not args.rows:
        return _on_each_run(args, check)
    run = _one_run(args)
    result = check(run)
    if run.census.has_no_scores:
        return result
    write_tables([result.table()], args.rows, run.origin.paths)
    return with_written(result, args.rows)


def compare(args: Namespace) -> Result:
    """Compare two runs or more, and perhaps write their rows."""
    from diagnostics.checks.compare import Checkpoints, Comparison, training_first

    if args.other_scores is not None:
        runs = _runs_by_scores(args)
    elif len(args.file) == 1:
        runs = training_first(_runs(args, args.file[0], taking_all=("scores", "runs")))
    else:  # each file's train and test rows are not what is to be compared
        runs = []
        for path in args.file:
            runs += _runs(args, path, taking_all=("scores",), name=name_among(path, args.file))
    if len(runs) == 1:
        raise InputError(
            "A comparison needs two runs: pass another file, or ", Option("other_scores"), "."
        )
    result = dx.compare_runs(runs, paired=args.paired, checkpoints=args.checkpoints, unit=args.unit)
    if not args.rows:
        return result
    if not isinstance(result, Comparison | Checkpoints):
        raise InputError(
            Option("rows"), " needs two runs of the same rows, or ", Option("checkpoints"), "."
        )
    inputs = [path for run in runs for path in run.origin.paths]
    write_tables([result.table()], args.rows, inputs)
    return with_written(result, args.rows)


def _runs_by_scores(args: Namespace) -> list[Run]:
    """Two runs, each with score columns of its own, from one file or from two."""
    if len(args.file) > 2:
        raise InputError(Option("other_scores"), " applies to one or two files.")
    runs = []
    for path, scores in ((args.file[0], args.scores), (args.file[-1], args.other_scores)):
        name = scores if len(args.file) == 1 else None  # one file's name would not tell them apart
        runs += _runs(args, path, scores=scores, name=name)
    return runs


def report(args: Namespace) -> Result:
    """Write the HTML report of predictions."""
    run = _one_run(args, at_start=not args.trained)
    summary = dx.write_report(
        run, args.output, trained=args.trained, unit=args.unit, spelling=as_flag
    )
    return with_written(summary, args.output)


def check(args: Namespace) -> Result:
    """Apply the gates to predictions."""

    def gates(run: Run, **instead: Any) -> Result:
        return dx.check_gates(run, **GATES.given(args) | instead, unit=args.unit)

    if args.no_worse_than is None:
        needs_predictions = args.max_loss is not None or args.calibrated or not args.init
        return _on_each_run(args, gates, at_start=not needs_predictions)
    paths = [args.file, args.no_worse_than]
    baselines = _runs(args, args.no_worse_than, name=name_among(args.no_worse_than, paths))

    def against_baseline(run: Run) -> Result:
        if not _splits(args):
            return gates(run, no_worse_than=baselines[0])
        for baseline in baselines:
            if baseline.origin.name == run.origin.name:
                return gates(run, no_worse_than=baseline)
        raise InputError(f"{args.no_worse_than} has no run {quoted(run.origin.name)}.")

    return _on_each_run(args, against_baseline, name=name_among(args.file, paths))


_Command = Callable[[Namespace], Result]


def _by_content(of_predictions: _Command, of_a_log: _Command, args: Namespace) -> Result:
    """Run the command that suits the file. An option that only a log has says that it is one."""
    for_a_log = [*LOG_READING.given(args), *LOG_CLASSES.given(args)]
    if for_a_log:
        problem = f" applies to a training log, and {args.file} holds predictions."
        if_no_log = InputError(Option(for_a_log[0]), problem)
    elif args.trust_pickle and _is_a_saved_model(args.file):
        return of_a_log(args)
    else:
        try:
            return of_predictions(args)
        except NotPredictionsError as error:
            if_no_log = error  # it may be about a second file
    for name in READING.given(args):
        if name not in READING_OF_BOTH.given(args):
            raise InputError(Option(name), " applies to predictions, and not to a training log.")
    try:
        return of_a_log(args)
    except InputError as error:
        if Command("loss") in error.options:
            raise if_no_log from None
        raise


def _is_a_saved_model(file: str) -> bool:
    from diagnostics.inputs.logs.opening import is_saved_object

    return is_saved_object(Path(file))


COMMANDS: dict[str, _Command] = {
    "loss": loss,
    "init": init,
    "curve": log_commands.curve,
    "calibration": calibration,
    "slices": slices,
    "labels": labels,
    "compare": compare,
    "report": partial(_by_content, report, log_commands.report),
    "check": partial(_by_content, check, log_commands.check),
}


def _runs(args: Namespace, path: str, taking_all: Container[str] = (), **options: Any) -> list[Run]:
    return Reader(path, Options(**READING.given(args) | options)).runs(taking_all)


def _splits(args: Namespace) -> bool:
    return args.runs not in (None, "none")


def _on_each_run(args: Namespace, answer: Callable[[Run], Result], **options: Any) -> Result:
    results = [answer(run) for run in _runs(args, args.file, **options)]
    return several(results) if _splits(args) else results[0]


def _one_run(args: Namespace, **options: Any) -> Run:
    runs = _runs(args, args.file, **options)
    if len(runs) > 1:
        raise InputError(
            f"A file is written for one run, and there are {len(runs):,}. Keep one with ",
            Option("where"),
            ".",
        )
    return runs[0]
