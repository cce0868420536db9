"""What each command does: read, call one check, and perhaps write a file."""

from argparse import Namespace
from collections.abc import Callable
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import diagnostics as dx
from diagnostics.checks.findings import Finding
from diagnostics.checks.result import Result
from diagnostics.checks.rows import all_rows
from diagnostics.inputs.options import Options
from diagnostics.runs.run import Run
from diagnostics.views.output.files import write_tables

_CALCULATOR = (
    *("n_classes", "class_counts", "loss", "batch_size", "logit_std", "activation", "reduction"),
    *("label_smoothing", "class_weights", "positive_weight", "focal_gamma"),
)


def reading_options(args: Namespace) -> dict[str, Any]:
    return _given(args, tuple(field.name for field in fields(Options)))


def _given(args: Namespace, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(args, name, None)) is not None}


def _read(args: Namespace) -> Run:
    return dx.read(args.file, **reading_options(args))


def _wrote(result: Result, path: str | None, message: str = "") -> Result:
    note = Finding("written", "note", f"Wrote {path}", message)
    return replace(result, findings=(*result.findings, note)) if path else result


def loss(args: Namespace) -> Result:
    run = _read(args)
    result = dx.check_loss(run, unit=args.unit)
    if args.rows:
        write_tables(all_rows(run, args.unit), args.rows, run.origin.paths)
    return _wrote(result, args.rows)


def init(args: Namespace) -> Result:
    described = _given(args, _CALCULATOR)
    if args.file is None and not described:
        raise dx.InputError("Pass a FILE of step-0 outputs, or describe the task with --n-classes.")
    if args.file is None:
        return dx.expected_init_loss(unit=args.unit, **described)
    if described:
        option = next(iter(described)).replace("_", "-")
        raise dx.InputError(f"--{option} describes a run without a file. Pass one or the other.")
    return dx.check_init(_read(args), unit=args.unit)


def calibration(args: Namespace) -> Result:
    from diagnostics.checks.calibration.recalibration import METHODS, recalibrated_tables

    run = _read(args)
    run = run.whole("Recalibration") if args.recalibrated else run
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
    write_tables(
        recalibrated_tables(run.whole("Recalibration"), calibrator),
        args.recalibrated,
        run.origin.paths,
    )
    return _wrote(result, args.recalibrated, f"{METHODS[calibrator.method]}, fitted on all rows.")


def slices(args: Namespace) -> Result:
    return dx.find_slices(_read(args), by=args.by, unit=args.unit)


def labels(args: Namespace) -> Result:
    result = dx.find_suspect_labels(_read(args), top=args.top, unit=args.unit)
    if args.rows:
        write_tables([result.table()], args.rows, result.run.origin.paths)
    return _wrote(result, args.rows)


def compare(args: Namespace) -> Result:
    options = reading_options(args)
    if args.other_scores is None:
        runs = [
            run
            for path in args.file
            for run in dx.read_all(path, **options, name=_name(path, args.file))
        ]
    elif len(args.file) > 2:
        raise dx.InputError("--other-scores applies to one or two files.")
    else:
        choices = ((args.file[0], args.scores), (args.file[-1], args.other_scores))
        runs = []
        for path, scores in choices:
            options["scores"] = scores
            runs.append(dx.read(path, **options, name=scores if len(args.file) == 1 else None))
    return (
        dx.compare(*runs, unit=args.unit) if len(runs) == 2 else dx.rank_runs(runs, unit=args.unit)
    )


def _name(path: str, among: list[str]) -> str | None:
    """The whole path, where the file's name alone would not tell the runs apart."""
    return path if sum(Path(other).name == Path(path).name for other in among) > 1 else None


def report(args: Namespace) -> Result:
    summary = dx.write_report(_read(args), args.output, trained=args.trained, unit=args.unit)
    return _wrote(summary, args.output)


def check(args: Namespace) -> Result:
    paths = [path for path in (args.file, args.no_worse_than) if path is not None]
    run, *baseline = (
        dx.read(path, **reading_options(args), name=_name(path, paths)) for path in paths
    )
    return dx.check_gates(
        run,
        max_loss=args.max_loss,
        init=args.init,
        calibrated=args.calibrated,
        no_worse_than=next(iter(baseline), None),
        unit=args.unit,
    )


COMMANDS: dict[str, Callable[[Namespace], Result]] = {
    command.__name__: command
    for command in (loss, init, calibration, slices, labels, compare, report, check)
}
