"""The commands and their options."""

import argparse
import math
import shlex
import textwrap
from typing import NoReturn

from diagnostics import __version__
from diagnostics.errors import InputError, Option

_EXAMPLES = {
    "serve": ("open the dashboard", ["serve", "serve predictions.csv other.csv"]),
    "loss": (
        "is the loss what it should be?",
        [
            "loss predictions.csv",
            "loss logits.npy --labels-file labels.npy --rows losses.csv",
            "loss test.csv --model model.joblib --trust-pickle --label churn",
        ],
    ),
    "init": (
        "is an untrained network's loss healthy?",
        ["init step0.csv", "init --n-classes 10 --loss 73.7 --batch-size 32"],
    ),
    "calibration": (
        "can the probabilities be trusted?",
        [
            "calibration predictions.csv --bins 10",
            "calibration predictions.csv --recalibrated better.csv",
        ],
    ),
    "slices": (
        "which groups of rows carry excess loss?",
        ["slices predictions.csv", "slices predictions.csv --by region"],
    ),
    "labels": ("which labels are probably wrong?", ["labels out_of_fold.csv --rows suspects.csv"]),
    "compare": (
        "which run is better?",
        [
            "compare old.csv new.csv",
            "compare forecasts.csv",
            "compare forecasts.csv --scores old --other-scores new",
        ],
    ),
    "report": ("write an HTML report", ["report predictions.csv -o report.html"]),
    "check": (
        "gate a CI job: exit 1 if a gate fails",
        ["check new.csv --max-loss 0.3 --calibrated --no-worse-than old.csv"],
    ),
}


def as_flag(option: Option) -> str:
    """An option as it is typed on the command line."""
    flag = "--" + option.name.replace("_", "-")
    if isinstance(option.value, str):
        return f"{flag} {shlex.quote(option.value)}"
    return flag


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See {self.prog} --help.")


def _numbers(text: str) -> list[float]:
    values = [float(part) for part in text.split(",")]
    if not all(map(math.isfinite, values)):
        raise ValueError(text)
    return values


_numbers.__name__ = "list of numbers"  # argparse quotes it


def parser() -> argparse.ArgumentParser:
    top = _Parser(
        prog="diagnostics",
        description="Is my classifier's loss what it should be, and if not, why?",
        epilog=_epilog([examples[0] for _, examples in list(_EXAMPLES.values())[:4]]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    top.add_argument("--version", action="version", version=__version__)
    commands = top.add_subparsers(dest="command", metavar="COMMAND", required=True)
    made = {
        name: commands.add_parser(
            name,
            help=about,
            description=about[0].upper() + about[1:],
            epilog=_epilog(examples),
            formatter_class=top.formatter_class,
        )
        for name, (about, examples) in _EXAMPLES.items()
    }
    for name, command in made.items():
        count = {"serve": "*", "init": "?", "compare": "+"}.get(name)
        command.add_argument(
            "file",
            metavar="FILE",
            nargs=count,
            help="predictions, or features with --model or --fit",
        )
    _own_options(made)
    _calculator_options(made["init"])
    for name, command in made.items():
        command.add_argument(
            "--unit", choices=("nats", "bits"), default="nats", help="of every loss (default: nats)"
        )
        if name != "serve":
            command.add_argument("--json", action="store_true", help="print strict JSON")
        _reading_options(command)
    return top


def _epilog(examples: list[str]) -> str:
    return "examples:\n" + textwrap.indent("\n".join(examples), "  diagnostics ")


def _own_options(made: dict[str, _Parser]) -> None:
    add = made["serve"].add_argument
    add("--port", type=int, help="default: 8501, or the next free one")
    add("--address", default="127.0.0.1", help="where to listen (default: this machine only)")
    add(
        "--allow-host",
        action="append",
        default=[],
        metavar="NAME",
        help="a host name under which visitors reach it",
    )
    add("--no-browser", action="store_true", help="do not open a browser")
    made["loss"].add_argument(
        "--rows", metavar="FILE", help="write each row's loss (.csv or .parquet)"
    )
    add = made["calibration"].add_argument
    add("--bins", type=int, default=15, help="for ECE (default: 15)")
    add(
        "--binning",
        choices=("width", "mass"),
        default="width",
        help="bins of equal width or equal mass",
    )
    add("--by-class", action="store_true", help="also rank the classes, worst calibrated first")
    add("--target", metavar="CLASS", help="a class, a label or 'top'")
    add("--recalibrated", metavar="FILE", help="write recalibrated predictions (.csv or .parquet)")
    add(
        "--method",
        choices=("temperature", "temperature_bias", "platt", "isotonic"),
        help="for --recalibrated (default: the recommended one)",
    )
    made["slices"].add_argument("--by", metavar="COL", help="also show the loss by this column")
    made["labels"].add_argument(
        "--top", type=int, metavar="N", help="list N of the ranking, not the flagged rows"
    )
    made["labels"].add_argument(
        "--rows", metavar="FILE", help="write the suspects (.csv or .parquet)"
    )
    made["compare"].add_argument(
        "--other-scores", metavar="COL[,COL]", help="the second run's score columns"
    )
    add = made["report"].add_argument
    add("-o", "--output", default="report.html", metavar="FILE", help="default: report.html")
    add(
        "--trained",
        action=argparse.BooleanOptionalAction,
        help="how to judge it (default: by its outputs)",
    )
    add = made["check"].add_argument
    add("--max-loss", type=float, metavar="X", help="the loss is at most X")
    add("--init", action="store_true", help="the outputs are those of a healthy untrained network")
    add("--calibrated", action="store_true", help="no miscalibration is found")
    add("--no-worse-than", metavar="OTHER", help="the loss is not significantly above this run's")


def _calculator_options(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("without a file").add_argument
    add("--n-classes", type=int, metavar="K", help="classes, or sigmoid outputs")
    add("--class-counts", type=_numbers, metavar="N,N", help="for sigmoids: negatives,positives")
    add("--loss", type=float, metavar="X", help="the first loss that you saw")
    add("--batch-size", type=int, metavar="B")
    add("--logit-std", type=float, metavar="S", help="the logits' standard deviation")
    add("--activation", choices=("softmax", "sigmoid"))
    add(
        "--reduction",
        choices=("mean", "plain-mean", "sum"),
        help="mean divides by the class weights, plain-mean by the rows",
    )
    add("--label-smoothing", type=float, metavar="E")
    add("--class-weights", type=_numbers, metavar="W,W")
    add("--positive-weight", type=float, metavar="W")
    add("--focal-gamma", type=float, metavar="G")


def _reading_options(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("reading, where the file leaves it open").add_argument
    add("--label", metavar="COL[,COL]", help="the true labels")
    add("--scores", metavar="COL[,COL]", help="the scores; FIRST..LAST and p_* work too")
    add("--kind", choices=("logits", "probabilities"), help="log-probabilities count as logits")
    add("--classes", metavar="A,B,C", help="the class of each score column, in order")
    add("--positive", metavar="CLASS", help="the class that a single score speaks for")
    add("--predicted", metavar="COL", help="the predicted label, if a single score belongs to it")
    add("--task", choices=("multiclass", "multilabel"), help="what several label columns mean")
    add("--labels-file", metavar="FILE", help="a second file with the labels")
    add("--id", metavar="COL", help="the column to join or pair on, or 'none'")
    add("--weight", metavar="COL", help="sample weights")
    add("--where", action="append", metavar="COL=VALUE", help="keep only these rows")
    add("--ignore-label", metavar="LABEL", help="rows to leave out (default: -100)")
    add(
        "--normalize",
        action="store_true",
        default=None,
        help="divide each row of probabilities by its sum",
    )
    add("--encoding", help="of a text file, such as cp1252")
    add("--sheet", help="of an Excel workbook")
    add("--model", metavar="FILE", help="a fitted scikit-learn model (joblib, pickle or skops)")
    add(
        "--trust-pickle",
        action="store_true",
        default=None,
        help="allow --model to load: any saved model can run code",
    )
    add("--fit", choices=("logistic", "forest", "boosting"), help="score a stock model out of fold")
    add("--scheduler", metavar="ADDRESS", help="score on this Dask cluster")
