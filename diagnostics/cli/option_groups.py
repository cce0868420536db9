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
    "reading, where the file leaves it open",
    {
        "--label": {"metavar": "COL[,COL]", "help": "the true labels"},
        "--scores": {"metavar": "COL[,COL]", "help": "the scores; FIRST..LAST and p_* work too"},
        "--kind": {
            "choices": ("logits", "probabilities", "percentages"),
            "help": "log-probabilities count as logits",
        },
        "--losses": {"metavar": "COL", "help": "each row's loss or log-probability, if no scores"},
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
        "--class-axis": {"type": int, "metavar": "N", "help": "of an array of scores"},
        "--positive": {"metavar": "CLASS", "help": "the class that a single score speaks for"},
        "--predicted": {
            "metavar": "COL",
            "help": "the predicted label, if a single score belongs to it",
        },
        "--task": {
            "choices": ("multiclass", "multilabel"),
            "help": "what several label columns mean",
        },
        "--labels-file": {"metavar": "FILE", "help": "a second file with the labels"},
        "--id": {
            "metavar": "COL",
            "help": "to join or pair on: one column, one for each file, or 'none'",
        },
        "--weight": {"metavar": "COL", "help": "sample weights, or 'none'"},
        "--group": {
            "metavar": "COL",
            "help": "rows that belong together, or 'none' (default: ids that repeat)",
        },
        "--where": {
            "action": "append",
            "metavar": "COL=VALUE",
            "help": "keep only these rows; also !=, <, <=, > and >=",
        },
        "--runs": {"metavar": "COL", "help": "a run for each of its values, or 'none' to pool"},
        "--ignore-label": {"metavar": "LABEL", "help": "rows to leave out (default: -100)"},
        "--normalize": {
            "action": "store_true",
            "help": "divide each row of probabilities by its sum",
        },
        "--encoding": {"help": "of a text file, such as cp1252"},
        "--sheet": {"help": "of an Excel workbook"},
        "--model": {
            "metavar": "FILE",
            "help": "a scikit-learn model (joblib, pickle or skops)",
        },
        "--trust-pickle": {
            "action": "store_true",
            "help": "allow a saved model to load: any such file can run code",
        },
        "--fit": {
            "choices": ("logistic", "forest", "boosting", "mlp"),
            "help": "score a stock model out of fold",
        },
        "--scheduler": {"metavar": "ADDRESS", "help": "score on this Dask cluster"},
    },
)

# The keywords of `read_curve`: those that it shares with `read`, and its own.
READING_OF_BOTH = READING.only("--runs", "--encoding", "--sheet", "--trust-pickle")
LOG_READING = OptionGroup(
    "reading a training log, where it leaves it open",
    {
        "--train": {"metavar": "NAME", "help": "the training loss, or 'none'"},
        "--validation": {"metavar": "NAME", "help": "the validation loss, or 'none'"},
        "--step": {"metavar": "NAME", "help": "the steps or epochs, or 'none' to count the points"},
        "--run": {"metavar": "NAME", "help": "the one run to take, if it has several"},
    },
)

# The keywords of `check_curve`.
LOG_CLASSES = OptionGroup(
    "the classes behind a training log",
    {
        "--n-classes": {"type": int, "metavar": "K", "help": "or the size of the vocabulary"},
        "--class-counts": {"type": _numbers, "metavar": "N,N", "help": "they give the prior"},
    },
)

# The keywords of `check_gates`, for the command check.
GATES = OptionGroup(
    "gates",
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
    "without a file",
    {
        "--n-classes": {"type": int, "metavar": "K", "help": "classes, or sigmoid outputs"},
        "--class-counts": {
            "type": _numbers,
            "metavar": "N,N",
            "help": "for sigmoids: negatives,positives",
        },
        "--loss": {"type": _printed_loss, "metavar": "X", "help": "the first loss that you saw"},
        "--batch-size": {"type": int, "metavar": "B"},
        "--logit-std": {"type": float, "metavar": "S", "help": "the logits' standard deviation"},
        "--activation": {"choices": ("softmax", "sigmoid")},
        "--reduction": {
            "choices": ("mean", "plain-mean", "sum"),
            "help": "mean divides by the class weights, plain-mean by the rows",
        },
        "--label-smoothing": {"type": float, "metavar": "E"},
        "--class-weights": {"type": _numbers, "metavar": "W,W"},
        "--positive-weight": {"type": float, "metavar": "W"},
        "--focal-gamma": {"type": float, "metavar": "G"},
    },
)
