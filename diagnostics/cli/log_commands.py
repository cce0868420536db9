"""What the commands do with a training log."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import diagnostics as dx
from diagnostics.checks.result import Result
from diagnostics.checks.several import several
from diagnostics.cli.arguments import as_flag
from diagnostics.cli.naming import name_among, with_written
from diagnostics.cli.option_groups import (
    GATES,
    LOG_CLASSES,
    LOG_READING,
    READING_OF_BOTH,
)
from diagnostics.runs.curve_halves import find_halves, with_validation

if TYPE_CHECKING:
    from diagnostics.checks.curve import CurveResult


def curve(args: Namespace) -> Result:
    """Judge each run of these training logs."""
    return _as_one(_judged_curves(args, args.file))


def report(args: Namespace) -> Result:
    """Write the HTML report of a training log."""
    result = _as_one(_judged_curves(args, [args.file]))
    return with_written(dx.write_report(result, args.output, spelling=as_flag), args.output)


def check(args: Namespace) -> Result:
    """Apply the gates to each run of a training log."""
    gates = GATES.given(args)
    results = _judged_curves(args, [args.file])
    return _as_one([dx.check_gates(result, **gates, unit=args.unit) for result in results])


def _judged_curves(args: Namespace, paths: Sequence[str]) -> list["CurveResult"]:
    options = READING_OF_BOTH.given(args) | LOG_READING.given(args)
    curves = []
    for path in paths:
        own = dx.read_curves(path, **options, name=name_among(path, paths))
        if len(paths) > 1 and len(own) > 1:
            own = [replace(each, name=f"{each.name} in {path}") for each in own]
        curves += own
    if len(paths) > 1 and (halves := find_halves(curves)):
        training, validation = halves
        curves = [with_validation(curves[training], curves[validation])]
    return [dx.check_curve(each, **LOG_CLASSES.given(args), unit=args.unit) for each in curves]


def _as_one(results: Sequence[Result]) -> Result:
    return results[0] if len(results) == 1 else several(results)
