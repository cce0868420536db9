"""A run's loss by document and by position, and the passages to read."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from diagnostics.checks.sequences.passages import Excerpt, Passage, tokens_of
from diagnostics.checks.sequences.places import place_of_row
from diagnostics.checks.sequences.totals import STRETCH, SUMS, bin_widths, sequence_totals
from diagnostics.errors import InputError
from diagnostics.maths.arrays import Array, ratio
from diagnostics.maths.information import Unit, per_nat
from diagnostics.runs.run import Run, remembered
from diagnostics.text import quoted

Order = Literal["worst", "best", "given"]

_MERGED = {"document": "first", "row": "min", "last_row": "max"} | dict.fromkeys(SUMS, "sum")


@dataclass(frozen=True)
class Breakdown:
    """Of a run that has sequences. The losses in its tables are in `unit`."""

    run: Run
    unit: Unit

    @property
    def documents(self) -> int:
        """How many there are."""
        return len(_in_order(self.run, "given"))

    def by_document(self, order: Order = "worst") -> pd.DataFrame:
        """A row for each document: its name, rows, mean loss, and share of the finite loss."""
        documents = _in_order(self.run, order)
        columns = {
            "document": documents.document,
            "rows": documents.rows.astype(int),
            "loss": documents["mean"] * per_nat(self.unit),
            "share": ratio(documents.loss.to_numpy(), documents.loss.sum()),
        }
        return pd.DataFrame(columns)

    @property
    def by_position(self) -> pd.DataFrame:
        """The rows and their mean finite loss at positions from `first` to `last`."""
        tally = self.run.total(sequence_totals).by_position
        rows, weight, loss, _ = tally.sums
        columns = {
            "first": tally.keys,
            "last": tally.keys + bin_widths(tally.keys) - 1,
            "rows": rows.astype(int),
            "loss": ratio(loss, weight) * per_nat(self.unit),
        }
        return pd.DataFrame(columns)

    def passages(self, count: int, order: Order = "worst", start: int = 0) -> list[Passage]:
        """So many documents from `start` on. Of a long one, it is the stretch that costs most."""
        keys = _in_order(self.run, order).index[start : start + count]
        return self._read([Excerpt(key, self._costliest(key)) for key in keys.tolist()])

    def key_of(self, document: str) -> int:
        """The key of the document with this name."""
        documents = _in_order(self.run, "given")
        keys = documents.index[documents.document == document.strip()]
        if keys.empty:
            example = quoted(documents.document.iloc[0])
            raise InputError(f"No document is called {quoted(document)}. One is called {example}.")
        return int(keys[0])

    def pages(self, key: int, stretches: int) -> list[range]:
        """A document's stretches, so many to a page."""
        own = self._stretches_of(key).index.to_list()
        pages = [own[start : start + stretches] for start in range(0, len(own), stretches)]
        return [range(page[0], page[-1] + 1) for page in pages]

    def passage(self, key: int, stretches: range) -> Passage:
        """These stretches of one document."""
        return self._read([Excerpt(key, stretches)])[0]

    def passage_around(self, row: int) -> Passage:
        """The stretch of text that holds the row with this number."""
        key, position = place_of_row(self.run, row)
        stretch = position // STRETCH
        return self.passage(key, range(stretch, stretch + 1))

    def _stretches_of(self, key: int) -> pd.DataFrame:
        stretches = self.run.total(sequence_totals).stretches
        return stretches[stretches.key == key].groupby("stretch").agg(_MERGED)

    def _costliest(self, key: int) -> range:
        own = self._stretches_of(key)
        amounts = own.loss.abs()  # the changes between two runs have signs
        stretch = int(own.index[np.lexsort((amounts, own.infinite_rows))[-1]])
        return range(stretch, stretch + 1)

    def _rows_of(self, excerpt: Excerpt) -> range:
        own = self._stretches_of(excerpt.key).loc[excerpt.stretches[0] : excerpt.stretches[-1]]
        return range(own.row.min(), own.last_row.max() + 1)

    def _read(self, excerpts: list[Excerpt]) -> list[Passage]:
        spans = tuple(map(self._rows_of, excerpts))
        tokens = tokens_of(self.run, tuple(excerpts), spans)
        keys = [key for key, _ in excerpts]
        own = _in_order(self.run, "given").loc[keys]
        figures = zip(keys, own.document, own.rows, own["mean"], strict=True)
        return [
            Passage(key, name, int(rows), loss, tokens[key]) for key, name, rows, loss in figures
        ]


@remembered
def _in_order(run: Run, order: Order) -> pd.DataFrame:
    """Each document's sums and its `mean` loss in nats, by its key."""
    if order != "given":
        documents = _in_order(run, "given")
        return documents.sort_values("mean", ascending=order == "best", kind="stable")
    documents = run.total(sequence_totals).stretches.groupby("key", sort=False).agg(_MERGED)
    return documents.assign(mean=_means(documents))


def _means(sums: pd.DataFrame) -> Array:
    finite = ratio(sums.loss.to_numpy(), sums.weight.to_numpy())
    return np.where(sums.infinite_rows > 0, np.inf, finite)
