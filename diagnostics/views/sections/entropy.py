"""The entropy explorer's lesson: two distributions, and all that follows from them."""

import heapq
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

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
from diagnostics.text import listing, number
from diagnostics.views.section import KeyNumber, Panel, Table
from diagnostics.views.sections import entropy_charts as charts

_SUM_TOLERANCE = 2e-3  # a distribution that was typed with three decimals
_NO_DIVERGENCE = 1e-12  # less is rounding error


@dataclass(frozen=True)
class Lesson:
    """How often the outcomes happen (`p`) and what a model believes (`q`), of shape (outcomes,)."""

    outcomes: list[str]
    p: Array
    q: Array
    unit: Unit
    rescaled: bool  # whether a column that was given did not sum to 1

    @classmethod
    def of(cls, table: pd.DataFrame, unit: Unit) -> Self:
        """From columns outcome, P and Q. Counts and odds work too: each column is rescaled."""
        values = table[["P", "Q"]].astype(float).fillna(0).to_numpy().T
        sums = values.sum(axis=1)
        can_be_rescaled = (sums > 0).all() and np.isfinite(sums).all()
        if not can_be_rescaled or (values < 0).any():
            raise InputError("P and Q each need a value above 0, and none below.")
        p, q = values / sums[:, None]
        return cls(
            outcomes=_outcome_names(table),
            p=p,
            q=q,
            unit=unit,
            rescaled=bool((abs(sums - 1) > _SUM_TOLERANCE).any()),
        )

    @property
    def _entropy(self) -> float:
        return float(entropy(self.p, self.unit))

    @property
    def _cross_entropy(self) -> float:
        return float(cross_entropy(self.p, self.q, self.unit))

    @property
    def _kl(self) -> float:
        return float(kl_divergence(self.p, self.q, self.unit))

    def _names(self, positions: Array) -> list[str]:
        return [self.outcomes[position] for position in positions]

    @property
    def headline(self) -> str:
        """What believing Q costs, in a sentence."""
        ruled_out = self._names(np.flatnonzero((self.p > 0) & (self.q == 0)))
        if ruled_out:
            return (
                f"The cross entropy is infinite. Q says that {listing(ruled_out, 3)} cannot "
                "happen, yet under P it does, and the surprise of an impossible event has no "
                "bound."
            )
        if self._kl < _NO_DIVERGENCE:
            return (
                "Q equals P, so the mean surprise is as low as it can be: the entropy, "
                f"{number(self._entropy)} {self.unit}."
            )
        return (
            f"Assuming Q costs {number(self._cross_entropy)} {self.unit} on average: "
            f"{number(self._entropy)} that nobody can avoid, and {number(self._kl)} for being "
            "wrong."
        )

    @property
    def key_numbers(self) -> list[KeyNumber]:
        """The entropy, the cross entropy and the KL divergence."""
        other_way = kl_divergence(self.q, self.p, self.unit)
        return [
            KeyNumber("Entropy H(P)", number(self._entropy), self.unit),
            KeyNumber("Cross entropy H(P, Q)", number(self._cross_entropy), self.unit),
            KeyNumber("KL(P ‖ Q)", number(self._kl), f"the other way {number(other_way)}"),
        ]

    @property
    def surprises(self) -> Panel:
        """Each outcome's surprise, and what it adds to the entropy and the cross entropy."""
        own = surprise(self.p, self.unit)
        assumed = surprise(self.q, self.unit)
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
            table=lambda: Table(frame, ["P"]),
        )

    @property
    def both_ways(self) -> Panel:
        """The cross entropy in its two parts, and again with truth and belief swapped."""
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
        """The fewest yes/no questions that find the outcome, against the entropy in bits."""
        possible = np.flatnonzero(self.p)
        p = self.p[possible]
        answers = _best_answers(p)
        questions = np.array([len(path) for path in answers])
        mean_questions = float((questions * p).sum())
        caption = (
            f"The best yes/no questions find the outcome in {number(mean_questions, 3)} on "
            f"average. The entropy, {number(entropy(self.p, 'bits'), 3)} bits, is the floor: it is "
            "reached when every question splits the odds in half."
        )
        frame = pd.DataFrame(
            {
                "outcome": self._names(possible),
                "P": p,
                "questions": questions,
                "answers": [", ".join(path) for path in answers],
            }
        )
        title = "3. Entropy counts yes/no questions"
        return Panel(title, caption, table=lambda: Table(frame, ["P"]))


def _outcome_names(table: pd.DataFrame) -> list[str]:
    """The names that were typed, with a number in place of each one that was left out."""
    names = []
    for count, name in enumerate(table.outcome, start=1):
        if isinstance(name, str) and name:
            names.append(name)
        else:
            names.append(f"outcome {count}")
    return names


class _Group(NamedTuple):
    """Outcomes that the questions so far do not tell apart. Groups sort by their probability."""

    probability: float
    outcomes: list[int]


def _best_answers(p: Array) -> list[list[str]]:
    """The answers that lead to each outcome, by Huffman's method: join the two rarest groups."""
    answers: list[list[str]] = [[] for _ in p]
    groups = [_Group(float(probability), [outcome]) for outcome, probability in enumerate(p)]
    heapq.heapify(groups)
    while len(groups) > 1:
        rarer = heapq.heappop(groups)
        likelier = heapq.heappop(groups)
        for outcome in rarer.outcomes:
            answers[outcome].insert(0, "no")
        for outcome in likelier.outcomes:
            answers[outcome].insert(0, "yes")
        both = _Group(rarer.probability + likelier.probability, rarer.outcomes + likelier.outcomes)
        heapq.heappush(groups, both)
    return answers
