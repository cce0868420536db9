"""What each command does: read, call one check, and perhaps write a file."""

from argparse import Namespace
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import diagnostics as dx
from diagnostics.checks.findings import FindingKind
from diagnostics.checks.result import Result
from diagnostics.checks.rows import all_rows
from diagnostics.cli.arguments import as_flag
from diagnostics.cli.option_groups import CALCULATOR, READING
from diagnostics.errors import InputError, Option
from diagnostics.runs.run import Run
from diagnostics.views.output.files import write_tables

WRITTEN = FindingKind("written", "note", "Wrote a file")


def loss(args: Namespace) -> Result:
    """Check the loss, and perhaps write each row's."""
    run = _read(args)
    result = dx.check_loss(run, unit=args.unit)
    if not args.rows:
        return result
    write_tables(all_rows(run, args.unit), args.rows, run.origin.paths)
    return _with_written(result, args.rows)


def init(args: Namespace) -> Result:
    """Check the outputs of step 0 or, without a file, work out what loss to expect."""
    described = CALCULATOR.given(args)
    has_file = args.file is not None
    if has_file and described:
        option = Option(next(iter(described)))
        raise InputError(option, " describes a run without a file. Pass one or the other.")
    if has_file:
        return dx.check_init(_read(args), unit=args.unit)
    if described:
        return dx.expected_init_loss(unit=args.unit, **described)
    raise InputError(
        "Pass a FILE of step-0 outputs, or describe the task with ", Option("n_classes"), "."
    )


def calibration(args: Namespace) -> Result:
    """Check the calibration, and perhaps write recalibrated predictions."""
    from diagnostics.checks.calibration import METHODS, recalibrated_tables

    run = _read(args)
    if args.recalibrated:
        run = run.whole("Recalibration")  # a method is recommended only for rows in memory
    result = dx.check_calibration(
        run,
        target=args.target,
        bins=args.bins,
        binning=args.binning,
        by_class=args.by_class,
        unit=args.unit,
    )
    if not args.recalibrated:
        return result

    calibrator = result.calibrator(args.method)
    tables = recalibrated_tables(run.whole("Recalibration"), calibrator)
    write_tables(tables, args.recalibrated, run.origin.paths)
    method = METHODS[calibrator.method]
    return _with_written(result, args.recalibrated, f"{method}, fitted on all rows.")


def slices(args: Namespace) -> Result:
    """Search for groups of rows with excess loss."""
    return dx.find_slices(_read(args), by=args.by, unit=args.unit)


def labels(args: Namespace) -> Result:
    """Find the labels that are probably wrong, and perhaps write them."""
    run = _read(args)
    result = dx.find_suspect_labels(run, top=args.top, unit=args.unit)
    if not args.rows:
        return result
    write_tables([result.table()], args.rows, run.origin.paths)
    return _with_written(result, args.rows)


def compare(args: Namespace) -> Result:
    """Compare two runs, or rank more."""
    if args.other_scores is not None:
        first, second = _runs_by_scores(args)
        return dx.compare(first, second, unit=args.unit)

    runs = []
    for path in args.file:
        runs += dx.read_all(path, name=_run_name(path, args.file), **READING.given(args))
    if len(runs) == 2:
        return dx.compare(runs[0], runs[1], unit=args.unit)
    return dx.rank_runs(runs, unit=args.unit)


def _runs_by_scores(args: Namespace) -> tuple[Run, Run]:
    """Two runs, each with score columns of its own, from one file or from two."""
    if len(args.file) > 2:
        raise InputError(Option("other_scores"), " applies to one or two files.")

    def read(path: str, scores: str | None) -> Run:
        options = READING.given(args)
        options["scores"] = scores
        if len(args.file) == 1:  # the file's name would not tell the runs apart
            options["name"] = scores
        return dx.read(path, **options)

    return read(args.file[0], args.scores), read(args.file[-1], args.other_scores)


def report(args: Namespace) -> Result:
    """Write the HTML report."""
    summary = dx.write_report(
        _read(args), args.output, trained=args.trained, unit=args.unit, spelling=as_flag
    )
    return _with_written(summary, args.output)


def check(args: Namespace) -> Result:
    """Apply the gates."""
    if args.no_worse_than is None:
        run = _read(args)
        baseline = None
    else:
        paths = [args.file, args.no_worse_than]
        options = READING.given(args)
        run, baseline = [dx.read(path, name=_run_name(path, paths), **options) for path in paths]
    return dx.check_gates(
        run,
        max_loss=args.max_loss,
        init=args.init,
        calibrated=args.calibrated,
        no_worse_than=baseline,
        unit=args.unit,
    )


COMMANDS: dict[str, Callable[[Namespace], Result]] = {
    "loss": loss,
    "init": init,
    "calibration": calibration,
    "slices": slices,
    "labels": labels,
    "compare": compare,
    "report": report,
    "check": check,
}


def _read(args: Namespace) -> Run:
    return dx.read(args.file, **READING.given(args))


def _run_name(path: str, among: Sequence[str]) -> str | None:
    """The whole path where the file's name would not tell the runs apart, and else no name."""
    file_names = [Path(other).name for other in among]
    if file_names.count(Path(path).name) > 1:
        return path
    return None


def _with_written(result: Result, path: str, message: str = "") -> Result:
    note = WRITTEN.found(message, title=f"Wrote {path}")
    return replace(result, findings=(*result.findings, note))
