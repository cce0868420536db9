"""The steps from a source to a run: open it, sample it, find roles, count labels, apply a plan."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from diagnostics.errors import AmbiguousInputError, InputError, Message, Option, in_file
from diagnostics.inputs.formats.join import JoinedSource
from diagnostics.inputs.formats.opening import open_source, source_name
from diagnostics.inputs.formats.source import Piece, Source
from diagnostics.inputs.options import Options
from diagnostics.inputs.roles.find import find_roles, score_groups
from diagnostics.inputs.roles.plan import Plan
from diagnostics.inputs.roles.settle import columns_to_count, settle
from diagnostics.inputs.roles.survey import Counted, Survey
from diagnostics.inputs.stream import Mapper, Stream, count_values, located, over_pieces
from diagnostics.progress import report
from diagnostics.runs.run import Run
from diagnostics.tables import cells
from diagnostics.tables.sample import Sample, sampled
from diagnostics.tables.selection import as_option_value
from diagnostics.tables.spelling import text_or_none
from diagnostics.tables.where import Condition, parse_conditions, select_rows
from diagnostics.text import listing, quoted

_SAMPLE_EVERY = 0.2  # of a large source: its start alone would mislead if it is sorted


class Reader:
    """One source with its options. Each step is done once, and only when it is needed."""

    def __init__(self, given: Any, options: Options) -> None:
        self.given = given
        self.options = options
        self.name = options.name or source_name(given)
        self.columns: list[str] = []  # known once the source could be read, even if no run could
        self._counted: Counted = {}

    def run(self) -> Run:
        """The source's one run."""
        if self.options.uses_a_model:
            return self._run_from_model()
        return self._apply(self._plan(self._survey))

    def runs(self) -> list[Run]:
        """A run for each model whose scores the source holds."""
        try:
            return [self.run()]
        except AmbiguousInputError as error:
            if error.option != "scores":
                raise
        runs = []
        for scores in score_groups(self._survey):
            plan = self._plan(replace(self._survey, options=replace(self.options, scores=scores)))
            origin = replace(plan.origin, name=as_option_value(scores, self.columns))
            runs.append(self._apply(replace(plan, origin=origin)))
        return runs

    @cached_property
    def source(self) -> Source:
        """The opened source, with the labels file joined to it."""
        with in_file(self.name):
            source = open_source(self.given, self.name, self.options)
            if self.options.labels_file is None:
                return source
            return JoinedSource(source, self._open_labels(source.rows), self.options)

    def _open_labels(self, rows: int) -> Source:
        name = source_name(self.options.labels_file)
        with in_file(name):
            options = replace(self.options, sheet=None)
            labels = open_source(self.options.labels_file, name, options, rows)
            _ = labels.first_rows  # so that a fault in it is reported under its own name
        return labels

    @cached_property
    def _survey(self) -> Survey:
        source = self.source
        with in_file(self.name):
            self.columns = list(source.first_rows.column_names)
            where = parse_conditions(self.options.where, self.columns)
            sample = Sample(self._sampled_rows(where), text_or_none(self.options.ignore_label))
        return Survey(sample, self.options, where, source.label_columns, source.classes or ())

    def _sampled_rows(self, where: Sequence[Condition]) -> pa.Table:
        tables = self._spread_out(where) if self._streams else [self.source.table]
        samples = [sampled(select_rows(table, where).table) for table in tables]
        samples = [table for table in samples if table.num_rows]
        if samples:
            return pa.concat_tables(table for table in samples if table.schema == samples[0].schema)
        if not where:
            raise InputError("It is empty: there are no rows of data.")
        column = where[0].column
        values = cells.factorize(self.source.first_rows[column]).values
        raise InputError(
            "No row meets ", Option("where"), f". Column {quoted(column)} holds {listing(values)}."
        )

    def _spread_out(self, where: Sequence[Condition]) -> Iterator[pa.Table]:
        """Some pieces from start to end. With conditions, all: the chosen rows may be few."""
        due = 0.0
        for piece in self.source.pieces():
            if where or piece.done >= due:
                due = min(piece.done + _SAMPLE_EVERY, 1)
                yield from piece.load()
            report("Looking at the columns", piece.done)

    def _plan(self, survey: Survey) -> Plan:
        with in_file(self.name):
            roles = find_roles(survey)
            self._count(columns_to_count(survey, roles), roles.labels)
            return self._with_source(settle(survey, roles, self._counted))

    def _count(self, columns: Sequence[str], labels: Sequence[str]) -> None:
        """Note the values that these columns hold over all rows: a sample lacks rare classes."""
        columns = [name for name in columns if name not in self._counted]
        if not columns:
            return
        where = self._survey.where
        count = partial(count_values, columns, where)
        if self._streams:
            needed = {*columns, *(condition.column for condition in where)}
            pieces = self.source.pieces(list(needed))
            counts = over_pieces(count, pieces, self._mapper, "Reading the labels")
        else:
            for name in set(columns) & set(labels):
                self._encode(name)
            counts = count(Piece.holding(self._table))
        for name, own in zip(columns, counts, strict=True):
            self._counted[name] = sorted(own, key=lambda value: (-own[value], value))

    @cached_property
    def _table(self) -> pa.Table:
        return self.source.table

    def _encode(self, column: str) -> None:
        """Hash a column's cells once, for both the count and the plan."""
        place = self._table.column_names.index(column)
        encoded = cells.dictionary_encoded(self._table[column])
        self._table = self._table.set_column(place, column, encoded)

    def _with_source(self, plan: Plan) -> Plan:
        """The plan, with what its origin says about the source."""
        inputs = (self.given, self.options.labels_file, self.options.model)
        paths = [Path(given) for given in inputs if isinstance(given, str | os.PathLike)]
        origin = replace(
            plan.origin,
            name=self.name,
            reading=Message.joining("; ", [plan.origin.reading, *self.source.notes]),
            paths=tuple(path.expanduser().resolve() for path in paths),
            shape=self.source.shape,
        )
        return replace(plan, origin=origin)

    def _apply(self, plan: Plan) -> Run:
        if self._streams:
            return Stream(plan.head, plan.origin, self.source, plan, self._mapper)
        return self._apply_to(self._table, plan)

    def _apply_to(self, table: pa.Table, plan: Plan) -> Run:
        with located(self.source, plan):
            run = plan.apply(table)
            run.census.require_rows(plan.origin.ignore_label)
        return run

    def _run_from_model(self) -> Run:
        from diagnostics.inputs.models.predict import predict

        survey = self._survey
        with located(self.source, None):
            table, plan = predict(self.source.table, survey)
        return self._apply_to(table, self._with_source(plan))

    @property
    def _streams(self) -> bool:
        return self.source.is_large or self.options.scheduler is not None

    @property
    def _mapper(self) -> Mapper:
        if self.options.scheduler is None and not self.source.is_remote:
            return map
        from diagnostics.inputs.formats.cluster import on_cluster

        return partial(on_cluster, self.options.scheduler)
