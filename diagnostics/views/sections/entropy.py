"""The entropy explorer's lesson: two distributions, and all that follows from them."""

import heapq
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from diagnostics.errors import InputError
from diagnostics.maths.arrays import Array
from diagnostics.maths.information import (
    Unit,
    cross_entropy,
    entropy,
    kl_divergence,
    surprise,
    weigh,
)
from diagnostics.maths.links import softmax
from diagnostics.runs.predictions import sample_losses
from diagnostics.text import listing, number
from diagnostics.views.section import KeyNumber, Panel, Table
from diagnostics.views.sections import entropy_charts as charts

_PETS = ["cat", "dog", "bird"]
PRESETS = {
    name: pd.DataFrame({"outcome": outcomes, "P": p, "Q": q})
    for name, (outcomes, p, q) in {
        "Drop rates in a game": (["epic", "rare", "common"], [0.05, 0.2, 0.75], [1 / 3] * 3),
        "Weather against a uniform guess": (
            ["sun", "snow", "cloud", "rain"],
            [0.5, 0.125, 0.25, 0.125],
            [0.25] * 4,
        ),
        "A fair coin": (["heads", "tails"], [0.5, 0.5], [0.5, 0.5]),
        "A coin at 999 to 1": (["heads", "tails"], [0.999, 0.001], [0.5, 0.5]),
        "64 equal outcomes": ([str(n + 1) for n in range(64)], [1 / 64] * 64, [1 / 64] * 64),
        "A classifier that is sure and right": (_PETS, [1.0, 0, 0], [1.0, 0, 0]),
        "A classifier that is 80% sure": (_PETS, [1.0, 0, 0], [0.8, 0.1, 0.1]),
        "A classifier that rules out the truth": (_PETS, [1.0, 0, 0], [0, 0.6, 0.4]),
    }.items()
}


@dataclass(frozen=True)
class Lesson:
    outcomes: list[str]
    p: Array
    q: Array
    unit: Unit
    rescaled: bool

    @classmethod
    def of(cls, table: pd.DataFrame, unit: Unit) -> "Lesson":
        """From columns outcome, P and Q. Counts and odds work too: each column is rescaled."""
        values = table[["P", "Q"]].astype(float).fillna(0).to_numpy().T
        sums = values.sum(axis=1)
        if not (len(table) and values.min() >= 0 and (sums > 0).all() and np.isfinite(sums).all()):
            raise InputError("P and Q each need a value above 0, and none below.")
        names = [
            name if isinstance(name, str) and name else f"outcome {i + 1}"
            for i, name in enumerate(table.outcome)
        ]
        p, q = values / sums[:, None]
        return cls(names, p, q, unit, bool((abs(sums - 1) > 2e-3).any()))

    def amount(self, value: float) -> str:
        return f"{number(value)} {self.unit}"

    @property
    def headline(self) -> str:
        p, q, unit = self.p, self.q, self.unit
        if ruled_out := [
            name for name, a, b in zip(self.outcomes, p, q, strict=True) if a > 0 == b
        ]:
            return (
                f"The cross entropy is infinite. Q says that {listing(ruled_out, 3)} cannot "
                "happen, yet under P it does, and the surprise of an impossible event has no "
                "bound."
            )
        if (extra := kl_divergence(p, q, unit)) < 1e-12:
            return (
                "Q equals P, so the mean surprise is as low as it can be: the entropy, "
                f"{self.amount(entropy(p, unit))}."
            )
        return (
            f"Assuming Q costs {self.amount(cross_entropy(p, q, unit))} on average: "
            f"{number(entropy(p, unit))} that nobody can avoid, and {number(extra)} for being "
            "wrong."
        )

    @property
    def key_numbers(self) -> list[KeyNumber]:
        p, q, unit = self.p, self.q, self.unit
        return [
            KeyNumber("Entropy H(P)", number(entropy(p, unit)), unit),
            KeyNumber("Cross entropy H(P, Q)", number(cross_entropy(p, q, unit)), unit),
            KeyNumber(
                "KL(P ‖ Q)",
                number(kl_divergence(p, q, unit)),
                f"the other way {number(kl_divergence(q, p, unit))}",
            ),
        ]

    @property
    def surprises(self) -> Panel:
        own, assumed = surprise(self.p, self.unit), surprise(self.q, self.unit)
        frame = pd.DataFrame(
            {
                "outcome": self.outcomes,
                "P": self.p,
                "surprise under P": own,
                "adds to entropy": weigh(self.p, own),
                "surprise under Q": assumed,
                "adds to cross entropy": weigh(self.p, assumed),
            }
        )
        caption = (
            "Surprise is minus the log of the probability. Each bar is as wide as its outcome is "
            "likely, so the blue area is the entropy, and the area under the orange line is the "
            "cross entropy."
        )
        return Panel(
            "1. Rare outcomes surprise more",
            caption,
            [partial(charts.areas, frame, self.unit)],
            lambda: Table(frame, ["P"]),
        )

    @property
    def both_ways(self) -> Panel:
        caption = (
            "KL divergence is the extra surprise that comes of a wrong belief. Swap truth and "
            "belief, and it usually changes. With a one-hot truth the entropy is 0, so a "
            "classifier's loss is all KL."
        )
        return Panel(
            "2. Cross entropy is entropy plus KL",
            caption,
            [partial(charts.stacks, self.p, self.q, self.unit)],
        )

    @property
    def questions(self) -> Panel:
        happens = np.flatnonzero(self.p)
        answers = _best_questions(self.p[happens])
        lengths = np.array([len(answer) for answer in answers])
        caption = (
            "The best yes/no questions find the outcome in "
            f"{number(float((lengths * self.p[happens]).sum()), 3)} on average. The entropy, "
            f"{number(entropy(self.p, 'bits'), 3)} bits, is the floor: it is reached when every "
            "question splits the odds in half."
        )
        frame = pd.DataFrame(
            {
                "outcome": [self.outcomes[i] for i in happens],
                "P": self.p[happens],
                "questions": lengths,
                "answers": [", ".join(answer) for answer in answers],
            }
        )
        return Panel(
            "3. Entropy counts yes/no questions", caption, table=lambda: Table(frame, ["P"])
        )


def _best_questions(p: Array) -> list[list[str]]:
    """Huffman's method: keep joining the two rarest groups."""
    answers: list[list[str]] = [[] for _ in p]
    groups = sorted((float(chance), [index]) for index, chance in enumerate(p))
    while len(groups) > 1:
        rarer, likelier = heapq.heappop(groups), heapq.heappop(groups)
        for word, members in (("no", rarer[1]), ("yes", likelier[1])):
            for index in members:
                answers[index].insert(0, word)
        heapq.heappush(groups, (rarer[0] + likelier[0], rarer[1] + likelier[1]))
    return answers


def coin(heads: float, unit: Unit) -> Panel:
    caption = (
        f"A coin that shows heads {heads:.0%} of the time has an entropy of "
        f"{number(entropy([heads, 1 - heads], unit), 3)} {unit}. A fair one is the hardest to "
        "predict."
    )
    return Panel(
        "4. Entropy peaks where you know least", caption, [partial(charts.coin_curve, heads, unit)]
    )


def from_logits(logits: Array, label: int, unit: Unit) -> Panel:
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
    one, two = (sample_losses([1], logits=[z], unit=unit)[0] for z in (logit, [0.0, logit]))
    caption = (
        f"For a positive row, one neuron with logit {logit:g} and binary cross entropy gives "
        f"{number(one, 6)} {unit}. Two neurons with logits (0, {logit:g}) and softmax cross "
        f"entropy give {number(two, 6)} {unit}."
    )
    return Panel("6. One neuron equals two", caption)
