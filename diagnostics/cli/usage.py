"""How each command is used: what it is for, examples, and the options that it alone takes."""

from argparse import ArgumentParser, BooleanOptionalAction
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from diagnostics.cli.option_groups import (
    CALCULATOR,
    GATES,
    LOG_CLASSES,
    LOG_READING,
    READING,
    READING_OF_BOTH,
    OptionGroup,
)

_PREDICTIONS_OR_A_LOG = (
    "a file of labels and scores, a training log, or features for --model or --fit"
)


@dataclass(frozen=True, kw_only=True)
class Usage:
    """One command, as its help shows it."""

    name: str
    about: str
    examples: Sequence[str]
    add_options: Callable[[ArgumentParser], None]
    file_count: str | None = None  # as argparse's nargs: None is exactly one
    file_help: str = "a file of labels and scores, or of labels and features for --model or --fit"
    groups: Sequence[OptionGroup] = (READING,)


def _serve_options(command: ArgumentParser) -> None:
    add = command.add_argument
    add("--port", type=int, help="the port (default: 8501, or the next free one)")
    add("--address", default="127.0.0.1", help="where to listen (default: this machine only)")
    add(
        "--allow-host",
        action="append",
        default=[],
        metavar="NAME",
        help="a host name under which visitors reach it",
    )
    add("--no-browser", action="store_true", help="do not open a browser")


def _loss_options(command: ArgumentParser) -> None:
    add = command.add_argument
    add("--logged", metavar="X", help="explain the loss that your code printed; give every digit")
    add("--rows", metavar="FILE", help="write each row's loss (.csv or .parquet)")


def _calibration_options(command: ArgumentParser) -> None:
    add = command.add_argument
    add("--bins", type=int, default=15, help="bins of the diagram and the ECE (default: 15)")
    add(
        "--binning",
        choices=("width", "mass"),
        default="width",
        help="bins of equal width (the default), or with equally many rows",
    )
    add("--by-class", action="store_true", help="also rank the classes, worst calibrated first")
    add(
        "--target",
        metavar="CLASS",
        help="judge just this class or label, or 'top' for the predicted class",
    )
    add("--recalibrated", metavar="FILE", help="write recalibrated predictions (.csv or .parquet)")
    add(
        "--method",
        choices=("temperature", "temperature_bias", "platt", "isotonic"),
        help="how --recalibrated does it (default: the recommended method)",
    )


def _slices_options(command: ArgumentParser) -> None:
    command.add_argument("--by", metavar="COL", help="also show rates and loss by this column")


def _labels_options(command: ArgumentParser) -> None:
    add = command.add_argument
    add("--top", type=int, metavar="N", help="list the first N suspects, however many are flagged")
    add("--rows", metavar="FILE", help="write the suspects (.csv or .parquet)")


def _compare_options(command: ArgumentParser) -> None:
    add = command.add_argument
    add("--other-scores", metavar="COL[,COL]", help="the second run's score columns")
    add(
        "--paired",
        action=BooleanOptionalAction,
        help="refuse runs of different rows, or take any runs as separate samples",
    )
    add(
        "--checkpoints",
        action=BooleanOptionalAction,
        help="follow the runs as one model in training, or rank them as separate models "
        "(default: follow them if they are named for epochs or steps)",
    )
    add(
        "--rows",
        metavar="FILE",
        help="write each row's change, or the rows that checkpoints never learn or forget",
    )


def _report_options(command: ArgumentParser) -> None:
    add = command.add_argument
    add(
        "-o",
        "--output",
        default="report.html",
        metavar="FILE",
        help="where to write the page (default: report.html)",
    )
    add(
        "--trained",
        action=BooleanOptionalAction,
        default=True,
        help="judge a trained model (the default), or the loss at init of an untrained one",
    )


USAGES = (
    Usage(
        name="serve",
        about="open the dashboard",
        examples=["serve", "serve predictions.csv other.csv"],
        add_options=_serve_options,
        file_help=_PREDICTIONS_OR_A_LOG,
        file_count="*",
    ),
    Usage(
        name="loss",
        about="is the loss what it should be?",
        examples=[
            "loss predictions.csv",
            "loss predictions.csv --logged 0.5391",
            "loss logits.npy --labels-file labels.npy --rows losses.csv",
            "loss test.csv --model model.joblib --trust-pickle --label churn",
        ],
        add_options=_loss_options,
    ),
    Usage(
        name="init",
        about="is an untrained network's loss healthy?",
        examples=[
            "init step0.csv",
            "init table.csv --model mlp.joblib --trust-pickle",
            "init --n-classes 10 --loss 73.7 --batch-size 32",
        ],
        add_options=CALCULATOR.add_to,
        file_count="?",
        file_help="labels and scores from before training, or features for --model or --fit",
    ),
    Usage(
        name="curve",
        about="did training go as it should?",
        examples=[
            "curve metrics.csv --n-classes 10",
            "curve trainer_state.json --class-counts 9000,1000",
            "curve runs/ --train Loss/train --validation Loss/test",
        ],
        add_options=LOG_CLASSES.add_to,
        file_count="+",
        file_help="a training log: a table, JSON, printed lines, TensorBoard or a fitted model",
        groups=(LOG_READING, READING_OF_BOTH),
    ),
    Usage(
        name="calibration",
        about="can the probabilities be trusted?",
        examples=[
            "calibration predictions.csv --bins 10",
            "calibration predictions.csv --recalibrated better.csv",
        ],
        add_options=_calibration_options,
    ),
    Usage(
        name="slices",
        about="in which slices of the rows is the model off?",
        examples=["slices predictions.csv", "slices predictions.csv --by region"],
        add_options=_slices_options,
    ),
    Usage(
        name="labels",
        about="which labels are worth reviewing first?",
        examples=["labels out_of_fold.csv --rows suspects.csv"],
        add_options=_labels_options,
    ),
    Usage(
        name="compare",
        about="which run is better?",
        examples=[
            "compare old.csv new.csv",
            "compare train.csv test.csv",
            "compare epochs.csv --runs epoch --rows forgotten.csv",
            "compare forecasts.csv",
            "compare forecasts.csv --scores old --other-scores new",
        ],
        add_options=_compare_options,
        file_count="+",
    ),
    Usage(
        name="report",
        about="run every check that applies, and write an HTML report",
        examples=["report predictions.csv -o report.html", "report metrics.csv --n-classes 10"],
        add_options=_report_options,
        file_help=_PREDICTIONS_OR_A_LOG,
        groups=(READING, LOG_CLASSES, LOG_READING),
    ),
    Usage(
        name="check",
        about="gate a CI job: exit 1 if a gate fails",
        examples=[
            "check new.csv --max-loss 0.3 --calibrated --no-worse-than old.csv",
            "check metrics.csv --n-classes 10",
        ],
        add_options=GATES.add_to,
        file_help=_PREDICTIONS_OR_A_LOG,
        groups=(READING, LOG_CLASSES, LOG_READING),
    ),
)
