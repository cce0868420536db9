"""The entropy explorer's ready-made examples: tables to start from, and three small experiments."""

from functools import partial

import pandas as pd

from diagnostics.maths.arrays import Array
from diagnostics.maths.information import Unit, entropy, surprise
from diagnostics.maths.links import softmax
from diagnostics.runs.sample_losses import sample_losses
from diagnostics.text import number
from diagnostics.views.section import Panel, Table
from diagnostics.views.sections import entropy_charts as charts


def _table(outcomes: list[str], p: list[float], q: list[float]) -> pd.DataFrame:
    return pd.DataFrame({"outcome": outcomes, "P": p, "Q": q})


def _uniform(outcomes: int) -> list[float]:
    return [1 / outcomes] * outcomes


def _for_a_cat(q: list[float]) -> pd.DataFrame:
    """What a classifier says of a picture that shows a cat."""
    return _table(["cat", "dog", "bird"], p=[1.0, 0, 0], q=q)


PRESETS = {
    "Drop rates in a game": _table(["epic", "rare", "common"], p=[0.05, 0.2, 0.75], q=_uniform(3)),
    "Weather against a uniform guess": _table(
        ["sun", "snow", "cloud", "rain"], p=[0.5, 0.125, 0.25, 0.125], q=_uniform(4)
    ),
    "A fair coin": _table(["heads", "tails"], p=_uniform(2), q=_uniform(2)),
    "A coin at 999 to 1": _table(["heads", "tails"], p=[0.999, 0.001], q=_uniform(2)),
    "64 equal outcomes": _table(list(map(str, range(1, 65))), p=_uniform(64), q=_uniform(64)),
    "A classifier that is sure and right": _for_a_cat([1.0, 0, 0]),
    "A classifier that is 80% sure": _for_a_cat([0.8, 0.1, 0.1]),
    "A classifier that rules out the truth": _for_a_cat([0, 0.6, 0.4]),
}


def coin(heads: float, unit: Unit) -> Panel:
    """The entropy of a coin that shows heads with this probability, among all coins."""
    caption = (
        f"A coin that shows heads {heads:.0%} of the time has an entropy of "
        f"{number(entropy([heads, 1 - heads], unit), 3)} {unit}. A fair one is the hardest to "
        "predict."
    )
    title = "4. Entropy peaks where you know least"
    return Panel(title, caption, [partial(charts.coin_curve, heads, unit)])


def from_logits(logits: Array, label: int, unit: Unit) -> Panel:
    """The way from one row's logits, of shape (classes,), to its loss."""
    p = softmax(logits[None])[0]
    loss = sample_losses([label], logits=[logits], unit=unit)[0]
    frame = pd.DataFrame(
        {
            "class": range(len(p)),
            "logit": logits,
            "softmax": p,
            "loss if it is the truth": surprise(p, unit),
        }
    )
    caption = (
        "Softmax turns logits into probabilities, and the loss is the surprise of the true "
        f"class: -log {number(float(p[label]), 3)} = {number(loss, 7)} {unit}."
    )
    return Panel("5. From logits to a loss", caption, table=lambda: Table(frame, ["softmax"]))


def one_neuron(logit: float, unit: Unit) -> Panel:
    """A sigmoid of this logit beside a softmax of two, which has the same loss."""
    sigmoid_loss = sample_losses([1], logits=[logit], unit=unit)[0]
    softmax_loss = sample_losses([1], logits=[[0.0, logit]], unit=unit)[0]
    caption = (
        f"For a positive row, one neuron with logit {logit:g} and binary cross entropy gives "
        f"{number(sigmoid_loss, 6)} {unit}. Two neurons with logits (0, {logit:g}) and softmax "
        f"cross entropy give {number(softmax_loss, 6)} {unit}."
    )
    return Panel("6. One neuron equals two", caption)
