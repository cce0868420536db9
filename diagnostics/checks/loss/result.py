"""The loss check's result: its figures, and tables that are made when they are asked for."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd

from diagnostics.checks.loss.expected import Tail, expected_grid, tail
from diagnostics.checks.loss.grid import LossGrid
from diagnostics.checks.loss.logged_result import LoggedResult
from diagnostics.checks.loss.totals import LossTotals, loss_totals
from diagnostics.checks.result import RunResult, defined
from diagnostics.checks.rows import WORST, RowFilter, WorstRows, find_worst
from diagnostics.checks.sequences import Breakdown, bits_per_byte
from diagnostics.maths.arrays import Array, ratio
from diagnostics.maths.inference import Interval
from diagnostics.maths.information import coin_entropy, per_nat
from diagnostics.runs.run import Run, remembered

_MOST_CONFUSIONS = 100


@dataclass(frozen=True)
class GridFigures:
    """The median finite loss, and the shares of the finite loss that the worst rows carry."""

    median: float
    worst_1_percent_share: float
    worst_10_percent_share: float


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class LossResult(RunResult):
    """Losses are in `unit`. A figure that is undefined for this run is None."""

    KEYS: ClassVar[tuple[str, ...]] = (
        *RunResult.KEYS,
        "loss",
        "interval",
        "infinite_rows",
        "finite_loss",
        "clipped_loss",
        "uniform_loss",
        "prior_loss",
        "own_entropy",
        "d2",
        "perplexity",
        "bits_per_byte",
        "accuracy",
        "auc",
        "brier",
        "label_entropy",
        "kl",
        "class_mapping",
        "from_grid",
        "logged",
    )

    totals: LossTotals  # in nats
    accuracy: float | None
    uniform_loss: float | None  # of giving every class the same probability
    shows_prior: bool  # False if the rows are too few for their frequencies to stand for one
    prior_loss: float | None  # of always predicting the class frequencies
    loss: float | None = None  # the weighted mean cross entropy
    interval: Interval | None = None
    infinite_rows: int = 0
    finite_loss: float | None = None  # the mean without the infinite rows
    clipped_loss: float | None = None  # the mean with no probability below 2.2e-16
    own_entropy: float | None = None  # the loss that the model expects of itself
    d2: float | None = None  # the share of the prior's loss that the model removes
    perplexity: float | None = None
    brier: float | None = None
    label_entropy: float | None = None  # with soft labels, the part that no model can remove
    kl: float | None = None  # and the rest of the loss
    class_mapping: dict[str, str] | None = None  # a misplaced class, to the output that predicts it
    logged: LoggedResult | None = None  # about the number that the user's code printed, if given

    @property
    def grid(self) -> LossGrid:
        """The distribution of the finite losses, in nats."""
        return self.totals.rows.grid

    @property
    def auc(self) -> float | None:
        """For a binary run, the chance that a positive row outscores a negative one."""
        return _auc(self.run)

    @property
    def bits_per_byte(self) -> float | None:
        """The loss in bits for each byte of a text. It compares across tokenizers."""
        if self.run.head.vocabulary is None:
            return None
        in_nats = self.by_class.loss.to_numpy() / per_nat(self.unit)
        return bits_per_byte(self.run, self.by_class.index.to_numpy(), in_nats)

    @property
    def sequences(self) -> Breakdown | None:
        """The loss by document and by position, if the rows stand in sequences."""
        if not (self.run.has_sequences and self.run.head.has_loss):
            return None
        return Breakdown(self.run, self.unit)

    @property
    def from_grid(self) -> GridFigures | None:
        """Figures of the finite losses that are read off a grid with steps of 0.1%."""
        if self.finite_loss is None:
            return None
        worst_1_percent, worst_10_percent = self.grid.share_of_worst(np.array([0.01, 0.1]))
        return GridFigures(
            median=self.grid.quantile(0.5) * per_nat(self.unit),
            worst_1_percent_share=worst_1_percent,
            worst_10_percent_share=worst_10_percent,
        )

    @cached_property
    def by_class(self) -> pd.DataFrame:
        """A row for each class that occurs (each label, for multilabel), costliest first.

        The index is the class's number. The columns are class, rows, loss (the mean), share (of
        the finite loss), infinite_rows and accuracy. Multilabel runs count positive rows, and add
        prior_loss. An infinite loss costs more than any share. Without scores there is no accuracy,
        and without labels no row.
        """
        confusions = self.totals.confusions
        seen = np.unique(confusions.labels) if self.run.head.has_labels else np.empty(0, int)

        def summed(values: Array) -> Array:
            return np.asarray(confusions.by_label(values)[seen])

        weight = summed(confusions.weight)
        loss = summed(confusions.loss)
        mean_loss = ratio(loss, weight) * per_nat(self.unit)
        infinite_rows = summed(confusions.infinite_rows).astype(int)
        mean_loss[infinite_rows > 0] = np.inf
        columns = {
            "class": self._names(seen),
            "rows": summed(confusions.rows).astype(int),
            "loss": mean_loss,
            "share": ratio(loss, loss.sum()),
            "infinite_rows": infinite_rows,
        }
        if self.run.head.has_scores:
            columns["accuracy"] = ratio(summed(confusions.hits), weight)
        if self.run.head.is_multilabel:
            frequencies = np.clip(self.totals.label_mass / weight, 0, 1)
            columns["prior_loss"] = coin_entropy(frequencies) * per_nat(self.unit)
        table = pd.DataFrame(columns, index=seen)
        return table.iloc[_costliest_first(infinite_rows, loss)]

    @cached_property
    def confusions(self) -> pd.DataFrame:
        """The 100 costliest mistakes, in the order of `by_class`.

        The columns are label, predicted, rows, share (of the finite loss) and infinite_rows. The
        index has keys for a `RowFilter`.
        """
        confusions = self.totals.confusions
        costliest_first = _costliest_first(confusions.infinite_rows, confusions.loss)
        mistakes = costliest_first[confusions.are_mistakes[costliest_first]]
        shown = mistakes[:_MOST_CONFUSIONS]
        columns = {
            "label": self._names(confusions.labels[shown]),
            "predicted": self._names(confusions.predicted[shown]),
            "rows": confusions.rows[shown].astype(int),
            "share": ratio(confusions.loss[shown], confusions.loss.sum()),
            "infinite_rows": confusions.infinite_rows[shown].astype(int),
        }
        return pd.DataFrame(columns, index=confusions.keys[shown])

    def _names(self, indices: Array) -> list[str]:
        classes = self.run.classes
        return [classes[index] for index in indices]

    def histogram(self, *, log: bool = True) -> pd.DataFrame:
        """Bars of finite losses from `low` to `high`, with their numbers of `rows`.

        Where there are scores, those are also split into `right` and `wrong`.

        With `log`, the losses that are 0 or too small for the axis have a first bar from 0.
        """
        bars = self.grid.histogram(log)
        scale = per_nat(self.unit)
        bars = bars.assign(low=bars.low * scale, high=bars.high * scale)
        bars["rows"] = bars.right + bars.wrong
        return bars if self.run.head.has_scores else bars.drop(columns=["right", "wrong"])

    def expected_histogram(self, *, log: bool = True) -> pd.DataFrame | None:
        """The same bars, with the rows `expected` in each if the probabilities were right.

        It is None for weighted rows, soft labels and multilabel, where they imply no such count.
        """
        expected = expected_grid(self.run)
        if expected is None:
            return None
        bars = self.grid.histogram(log)
        counts = expected.rows_in(bars.low.to_numpy(), bars.high.to_numpy())
        return self.histogram(log=log).assign(expected=counts)

    @property
    def tail(self) -> Tail | None:
        """How many rows cost more than a round amount, and how many the model expected to."""
        return tail(self.run, self.unit)

    def worst_rows(self, count: int = 10) -> pd.DataFrame:
        """The rows with the highest losses, the worst first, beside the user's own columns."""
        worst = self.select(RowFilter(), max(count, WORST))
        return worst.table.head(count)

    def select(self, chosen: RowFilter, count: int = WORST) -> WorstRows:
        """The worst of the chosen rows, and how many were chosen."""
        self.run.require_losses("The worst rows")
        if chosen == RowFilter() and count == WORST:
            worst = self.totals.worst
        else:
            worst = self.run.total(find_worst, chosen, count)
        in_nats = ["loss", "its_loss"] if self.run.head.is_multilabel else ["loss"]
        table = worst.table.copy()
        table[in_nats] *= per_nat(self.unit)
        return replace(worst, table=table)


def _costliest_first(infinite_rows: Array, finite_loss: Array) -> Array:
    """The order by the number of infinite losses, and then by the finite loss."""
    return np.lexsort((-finite_loss, -infinite_rows))


@remembered
def _auc(run: Run) -> float | None:
    ranked = run.total(loss_totals).ranked
    return None if ranked is None else defined(ranked.auc)
