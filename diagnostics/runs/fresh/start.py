"""What a fresh copy of a model showed, as plain data that a child process can hand back."""

from dataclasses import dataclass
from typing import Literal

from diagnostics.maths.arrays import Array
from diagnostics.runs.layers import InputScale, Layer

Family = Literal[
    "network",  # random weights
    "linear",  # weights of zero, and the log loss
    "other loss",  # scores of zero, but it lowers another loss than the log loss
    "boosting",  # a first guess, which its settings choose
    "no descent",  # fitted in one go, so it has no first loss
    "several",  # members that each start on their own
    "unknown",
]


@dataclass(frozen=True, eq=False)
class ForwardPass:
    """What a network made of the rows. The last of its `layers` gives the `logits`."""

    inputs: InputScale
    layers: tuple[Layer, ...]
    logits: Array  # (rows, classes or labels)


@dataclass(frozen=True, eq=False)
class Trial:
    """The same network after one change. `code` makes it, or is empty if no fit would keep it."""

    action: str
    code: str
    forward: ForwardPass


@dataclass(frozen=True, eq=False)
class NetworkStart:
    """An MLP as it is, and with each remedy."""

    forward: ForwardPass
    scaled: Trial
    with_tanh: Trial | None  # None if it has that activation already


@dataclass(frozen=True, eq=False)
class Start:
    """How the classifier with this class `name` starts. The run's scores are its first ones."""

    name: str
    family: Family
    network: NetworkStart | None = None
    settings: tuple[str, ...] = ()  # that move a booster from the class frequencies
