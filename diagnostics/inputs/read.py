"""`read`: from a path or a DataFrame to a run."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from diagnostics.errors import AmbiguousInputError, InputError, RowError, listing, quoted
from diagnostics.inputs.formats.join import JoinedSource
from diagnostics.inputs.formats.opening import damage_as_input_error, open_source, source_name
from diagnostics.inputs.formats.source import Piece, Source
from diagnostics.inputs.options import Options
from diagnostics.inputs.roles.plan import Conditions, Plan, select_rows
from diagnostics.inputs.roles.settle import find_scores, settle
from diagnostics.inputs.stream import Mapper, Stream, over_pieces
from diagnostics.limits import MAX_CLASSES, require_at_most
from diagnostics.progress import report
from diagnostics.runs.from_arrays import text_or_none
from diagnostics.runs.run import Run
from diagnostics.tables import cells
from diagnostics.tables.sample import Sample, resolve, sampled, spelled


def read(source: Any, **options: Any) -> Run:
    """Read predictions from a path, or from a pandas or Dask DataFrame.

    The roles of the columns are found from their names and values, and `run.origin.reading` says
    what was found. The keywords are the command line's options, such as `label="y"`.

    >>> import pandas as pd
    >>> table = pd.DataFrame({"label": ["spam", "ham"], "p_spam": [0.9, 0.2]})
    >>> read(table).origin.reading
    "labels from 'label'; probabilities of 'spam' from 'p_spam'"
    """
    return Reader(source, Options(**options)).run()


def read_all(source: Any, **options: Any) -> list[Run]:
    """As `read`, with a run for each model where a file holds the scores of several."""
    return Reader(source, Options(**options)).runs()


class _LocatedError(InputError):
    """An error whose message names its file already."""


@contextmanager
def naming(name: str) -> Iterator[None]:
    try:
        with damage_as_input_error():
            yield
    except _LocatedError:
        raise
    except AmbiguousInputError as error:
        question = f"{name}: {error.question.removeprefix(f'{name}: ')}"
        raise AmbiguousInputError(question, error.option, error.choices) from None
    except InputError as error:
        raise _LocatedError(f"{name}: {error}") from error.__cause__


class Reader:
    """One source with its options. Each step is done once, and only when it is needed."""

    def __init__(self, given: Any, options: Options) -> None:
        self.given, self.options = given, options
        self.name = options.name or source_name(given)
        self._vocabularies: dict[str, list[str]] = {}

    @cached_property
    def source(self) -> Source:
        options = self.options
        with naming(self.name):
            source = open_source(self.given, self.name, options)
            if options.labels_file is None:
                return source
            rows = source.rows
        with naming(name := source_name(options.labels_file)):
            labels = open_source(options.labels_file, name, replace(options, sheet=None), rows)
            _ = labels.first_rows  # so that a fault in it is reported under its own name
        with naming(self.name):
            return JoinedSource(source, labels, options)

    @property
    def columns(self) -> list[str]:
        """The names to choose roles from. A source that could not be loaded has none."""
        source = vars(self).get("source")
        loaded = source is not None and (source.is_large or "table" in vars(source))
        with naming(self.name):
            return list(self.source.first_rows.column_names) if loaded else []

    @cached_property
    def where(self) -> Conditions:
        if not self.options.conditions:
            return ()
        columns = self.source.first_rows.column_names
        return [(resolve(columns, name, "where")[0], v) for name, v in self.options.conditions]

    @cached_property
    def sample(self) -> Sample:
        with naming(self.name):
            tables = self._spread_out() if self._streams else [self.source.table]
            chosen = (sampled(select_rows(table, self.where)[0]) for table in tables)
            if found := [table for table in chosen if table.num_rows]:
                alike = [table for table in found if table.schema == found[0].schema]
                return Sample(pa.concat_tables(alike), text_or_none(self.options.ignore_label))
            if not self.where:
                raise InputError("It is empty: there are no rows of data.")
            column = self.where[0][0]
            values = listing(cells.factorize(self.source.first_rows[column])[1])
            raise InputError(f"No row meets --where. Column {quoted(column)} holds {values}.")

    def _spread_out(self) -> Iterator[pa.Table]:
        """Pieces from the start to the end: the start of a sorted file would mislead."""
        due = 0.0
        for piece in self.source.pieces():
            if self.where or piece.done >= due:
                due = min(piece.done + 0.2, 1)
                yield from piece.load()
            report("Looking at the columns", piece.done)

    @property
    def _streams(self) -> bool:
        return self.source.is_large or self.options.scheduler is not None

    @property
    def _mapper(self) -> Mapper:
        if self.options.scheduler is None and not self.source.is_remote:
            return map
        from diagnostics.inputs.formats.cluster import on_cluster

        return partial(on_cluster, self.options.scheduler)

    @property
    def _paths(self) -> tuple[Path, ...]:
        inputs = (self.given, self.options.labels_file, self.options.model)
        paths = [Path(given) for given in inputs if isinstance(given, str | os.PathLike)]
        return tuple(path.expanduser().resolve() for path in paths)

    @cached_property
    def _table(self) -> pa.Table:
        return self.source.table

    def _vocabulary(self, column: str) -> list[str]:
        if column in self._vocabularies:
            return self._vocabularies[column]
        work = partial(_count_values, column, self.where)
        if self._streams:
            pieces = self.source.pieces(list({column, *(name for name, _ in self.where)}))
            counts = over_pieces(work, pieces, self._mapper, "Reading the labels")
        else:  # encoded once, for this count and for the plan
            encoded = cells.dictionary_encoded(self._table[column])
            self._table = self._table.set_column(
                self._table.column_names.index(column), column, encoded
            )
            counts = work(Piece.holding(self._table))
        self._vocabularies[column] = sorted(counts, key=lambda value: (-counts[value], value))
        return self._vocabularies[column]

    def plan(self, scores: Sequence[str] | None = None) -> Plan:
        options = replace(self.options, scores=scores) if scores else self.options
        with naming(self.name):
            return replace(
                settle(self.source, self.sample, self._vocabulary, options), where=self.where
            )

    def run(self, plan: Plan | None = None) -> Run:
        if self.options.model is not None or self.options.fit is not None:
            from diagnostics.inputs.models.predict import run_from_model

            with _located(self.source, None):
                run = run_from_model(self.source, self.sample, self.where, self.options)
            return replace(run, origin=replace(run.origin, paths=self._paths))
        plan = plan or self.plan()
        plan = replace(plan, origin=replace(plan.origin, paths=self._paths))
        located = partial(_located, self.source, plan)
        if self._streams:
            return Stream(plan.head, plan.origin, self.source, plan, self._mapper, located)
        with located():
            run = plan.apply(self._table)
            run.census.require_rows(plan.origin.ignore_label)
        return run

    def runs(self) -> list[Run]:
        try:
            return [self.run()]
        except AmbiguousInputError as error:
            if error.option != "scores":
                raise
        runs = []
        for group in find_scores(self.source, self.sample, self.options):
            plan, name = self.plan(group), spelled(group, list(self.sample.columns))
            runs.append(self.run(replace(plan, origin=replace(plan.origin, name=name))))
        return runs


def _count_values(column: str, where: Conditions, piece: Piece) -> Counter[str]:
    counts: Counter[str] = Counter()
    for table in piece.load():
        slots, values = cells.factorize(select_rows(table, where)[0][column])
        require_at_most(len(values), MAX_CLASSES, "distinct labels", "Check --label.")
        for value, count in zip(
            values, np.bincount(slots, minlength=len(values)).tolist(), strict=True
        ):
            counts[value] += count
    return +counts


@contextmanager
def _located(source: Source, plan: Plan | None) -> Iterator[None]:
    with naming(source.name):
        try:
            yield
        except RowError as error:
            columns = plan.columns_at_fault(error) if plan else [str(error.column)]
            named = f"column {quoted(columns[0])}"
            if len(columns) > 1:
                named = f"columns {quoted(columns[0])} to {quoted(columns[-1])}"
            place = source.place(error.row, columns[0])
            raise _LocatedError(f"{place}, {named}: {error.problem}") from None
