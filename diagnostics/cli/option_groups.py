"""The options that are handed on as they are: each flag is a keyword of one Python function."""

import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from dataclasses import dataclass
from typing import Any

from diagnostics.text import bare_number


@dataclass(frozen=True)
class OptionGroup:
    """Options under one title in the help. `flags` holds argparse's settings for each."""

    title: str
    flags: dict[str, dict[str, Any]]

    def add_to(self, command: ArgumentParser) -> None:
        """Let a command take these options."""
        group = command.add_argument_group(self.title)
        for flag, settings in self.flags.items():
            group.add_argument(flag, default=None, **settings)

    def only(self, *flags: str) -> "OptionGroup":
        """Just these of its options."""
        return OptionGroup(self.title, {flag: self.flags[flag] for flag in flags})

    def given(self, args: Namespace) -> dict[str, Any]:
        """The options that were typed, by keyword. The others keep the function's defaults."""
        keywords = {}
        for flag in self.flags:
            keyword = flag.removeprefix("--").replace("-", "_")
            value = getattr(args, keyword)
            if value is not None:
                keywords[keyword] = value
        return keywords


def _printed_loss(text: str) -> float:
    try:
        return float(bare_number(text))
    except ValueError:
        raise ArgumentTypeError(f"invalid float value: {text!r}") from None


def _numbers(text: str) -> list[float]:
    refusal = ArgumentTypeError(f"invalid list of numbers value: {text!r}")
    try:
        values = [float(part) for part in text.split(",")]
    except ValueError:
        raise refusal from None
    if not all(map(math.isfinite, values)):
        raise refusal
    return values


# The keywords of `read`. Every command that reads predictions takes them.
READING = OptionGroup(
    "how to read predictions (needed only where the file leaves it open)",
    {
        "--label": {
            "metavar": "COL[,COL]",
            "help": "the column of true labels, or one for each class",
        },
        "--scores": {
            "metavar": "COL[,COL]",
            "help": "the columns of the model's scores; FIRST..LAST and p_* work too",
        },
        "--kind": {
            "choices": ("logits", "probabilities", "percentages", "log-probabilities"),
            "help": "what the scores are",
        },
        "--losses": {
            "metavar": "COL",
            "help": "the column of each row's loss or log-probability, in place of scores",
        },
        "--loss-unit": {
            "choices": ("nats", "bits", "log10", "probability", "perplexity"),
            "help": "what the column of losses holds (default: nats)",
        },
        "--document": {"metavar": "COL", "help": "the text that a row stands in, or 'none'"},
        "--position": {"metavar": "COL", "help": "a row's place in its text, or 'none'"},
        "--token": {"metavar": "COL", "help": "a row's token or its id, or 'none'"},
        "--classes": {"metavar": "A,B,C", "help": "the class of each score column, in order"},
        "--vocabulary": {
            "metavar": "FILE",
            "help": "a tokenizer.json, vocab.json or vocab.txt; the labels are then token ids",
        },
        "--class-axis": {
            "type": int,
            "metavar": "N",
            "help": "the axis of an array of scores that holds the classes",
        },
        "--positive": {
            "metavar": "CLASS",
            "help": "the class whose probability a single score column gives",
        },
        "--predicted": {
            "metavar": "COL",
            "help": "the column of predicted labels, if a single score is the confidence in those",
        },
        "--task": {
            "choices": ("multiclass", "multilabel"),
            "help": "whether several label columns are one choice among classes, or independent",
        },
        "--labels-file": {"metavar": "FILE", "help": "a second file with the labels"},
        "--id": {
            "metavar": "COL",
            "help": "the column to join files or pair runs on; A,B for one each, 'none' for order",
        },
        "--weight": {"metavar": "COL", "help": "the column of sample weights, or 'none'"},
        "--group": {
            "metavar": "COL",
            "help": "the column that marks rows that belong together, such as a patient's, or "
            "'none' (default: a column of ids that repeat)",
        },
        "--mask": {"metavar": "COL", "help": "leave out the rows with 0 in it, or 'none'"},
        "--where": {
            "action": "append",
            "metavar": "COL=VALUE",
            "help": "keep only these rows; also !=, <, <=, > and >=",
        },
        "--runs": {
            "metavar": "COL",
            "help": "judge the rows of each value of this column separately; 'none' pools them",
        },
        "--ignore-label": {
            "metavar": "LABEL",
            "help": "leave out the rows with this label (default: -100)",
        },
        "--normalize": {
            "action": "store_true",
            "help": "divide each row of probabilities by its sum",
        },
        "--encoding": {"help": "the encoding of a text file, such as cp1252"},
        "--sheet": {"help": "the sheet of an Excel workbook"},
        "--model": {
            "metavar": "FILE",
            "help": "score the features with this scikit-learn model (joblib, pickle or skops)",
        },
        "--trust-pickle": {
            "action": "store_true",
            "help": "allow a saved model to load: any such file can run code",
        },
        "--fit": {
            "choices": ("logistic", "forest", "boosting", "mlp"),
            "help": "fit a stock model, and score each row with a copy that did not see it",
        },
        "--scheduler": {"metavar": "ADDRESS", "help": "score on this Dask cluster"},
    },
)

# The keywords of `read_curve`: those that it shares with `read`, and its own.
READING_OF_BOTH = READING.only("--runs", "--encoding", "--sheet", "--trust-pickle")
LOG_READING = OptionGroup(
    "how to read a training log (needed only where the log leaves it open)",
    {
        "--train": {"metavar": "NAME", "help": "the name of the training loss, or 'none'"},
        "--validation": {"metavar": "NAME", "help": "the name of the validation loss, or 'none'"},
        "--step": {
            "metavar": "NAME",
            "help": "the name of the steps or epochs, or 'none' to count the points",
        },
        "--run": {"metavar": "NAME", "help": "the one run to take, if it has several"},
    },
)

# The keywords of `check_curve`.
LOG_CLASSES = OptionGroup(
    "the classes behind a training log",
    {
        "--n-classes": {
            "type": int,
            "metavar": "K",
            "help": "the number of classes, or the size of the vocabulary",
        },
        "--class-counts": {
            "type": _numbers,
            "metavar": "N,N",
            "help": "the number of training rows in each class",
        },
    },
)

# The keywords of `check_gates`, for the command check.
GATES = OptionGroup(
    "gates, which must all hold (default: the loss or curve check finds no problem)",
    {
        "--max-loss": {"type": float, "metavar": "X", "help": "the loss is at most X"},
        "--init": {
            "action": "store_true",
            "help": "the outputs are those of a healthy untrained network",
        },
        "--calibrated": {"action": "store_true", "help": "no miscalibration is found"},
        "--no-worse-than": {
            "metavar": "OTHER",
            "help": "the loss is not significantly above this run's",
        },
    },
)

# The keywords of `expected_init_loss`, for the command init.
CALCULATOR = OptionGroup(
    "without a file, to work out what the first loss should be",
    {
        "--n-classes": {
            "type": int,
            "metavar": "K",
            "help": "the number of classes, or of sigmoid outputs",
        },
        "--class-counts": {
            "type": _numbers,
            "metavar": "N,N",
            "help": "the number of rows in each class; for a sigmoid, negatives,positives",
        },
        "--loss": {"type": _printed_loss, "metavar": "X", "help": "the first loss that you saw"},
        "--batch-size": {"type": int, "metavar": "B", "help": "the number of rows in that loss"},
        "--logit-std": {"type": float, "metavar": "S", "help": "the logits' standard deviation"},
        "--activation": {
            "choices": ("softmax", "sigmoid"),
            "help": "one softmax (the default), or binary cross entropy on each output",
        },
        "--reduction": {
            "choices": ("mean", "plain-mean", "sum"),
            "help": "mean (the default) divides by the class weights, plain-mean by the rows",
        },
        "--label-smoothing": {
            "type": float,
            "metavar": "E",
            "help": "the share of each label that is spread over the classes",
        },
        "--class-weights": {
            "type": _numbers,
            "metavar": "W,W",
            "help": "each class's weight, under a softmax",
        },
        "--positive-weight": {
            "type": float,
            "metavar": "W",
            "help": "a positive row's weight, under a sigmoid",
        },
        "--focal-gamma": {"type": float, "metavar": "G", "help": "the exponent of a focal loss"},
    },
)
