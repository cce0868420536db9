"""The steps from a source to a run: open it, sample it, find roles, count labels, apply a plan."""

import os
from collections.abc import Container, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from diagnostics.errors import AmbiguousInputError, InputError, Message, Option, Place, in_file
from diagnostics.inputs.formats.by_token import with_a_loss_a_row
from diagnostics.inputs.formats.join import JoinedSource
from diagnostics.inputs.formats.numpy_files import arrange_together
from diagnostics.inputs.formats.opening import open_source, source_name
from diagnostics.inputs.formats.reshaped import (
    with_a_column_a_class,
    with_labels_split,
    with_new_names,
)
from diagnostics.inputs.formats.source import Source
from diagnostics.inputs.grouping import with_groups
from diagnostics.inputs.layouts.blanks import may_have_blank_scores
from diagnostics.inputs.log_guard import LogGuard
from diagnostics.inputs.masking import with_masks
from diagnostics.inputs.options import Options
from diagnostics.inputs.preview import Preview
from diagnostics.inputs.roles.find import find_roles
from diagnostics.inputs.roles.loss_columns import find_losses, losses_instead
from diagnostics.inputs.roles.loss_plan import LossPlan, loss_plan
from diagnostics.inputs.roles.plan import Plan
from diagnostics.inputs.roles.settle import columns_to_count, settle
from diagnostics.inputs.roles.survey import Survey
from diagnostics.inputs.scan import Scan
from diagnostics.inputs.sequencing import with_sequences
from diagnostics.inputs.splitting import Pick, pick_runs, run_name
from diagnostics.inputs.stream import Stream, located
from diagnostics.inputs.top_k import (
    with_blanks_as_unlisted,
    with_losses_if_known,
    with_unlisted_rows,
)
from diagnostics.inputs.unread import Unread
from diagnostics.runs.containers import require_one_order
from diagnostics.runs.run import Run
from diagnostics.runs.tokens.tokenizers import as_vocabulary
from diagnostics.runs.tokens.vocabulary import Vocabulary
from diagnostics.tables.sample import Sample
from diagnostics.tables.spelling import text_or_none
from diagnostics.tables.where import parse_conditions


class Reader:
    """One source with its options. Each step is done once, and only when it is needed."""

    def __init__(self, given: Any, options: Options) -> None:
        self.given = given
        self.options = options
        self.name = options.name or source_name(given)
        self.preview = Preview()  # known once the source could be read, even if no run could
        self._log_guard = LogGuard(given, options, self.name)

    def run(self) -> Run:
        """The source's one run."""
        runs = self.runs(taking_all=())
        if len(runs) > 1:
            raise InputError(
                f"It holds {len(runs):,} runs. Keep one with ",
                Option("where"),
                ", or take them all with read_all.",
                place=Place(self.name),
            )
        return runs[0]

    def runs(self, taking_all: Container[str] = ("scores", "runs")) -> list[Run]:
        """The source's runs. A question about one of these options is answered with "all"."""
        with self._log_guard.explaining():
            return self._runs(self._survey, taking_all)

    @cached_property
    def source(self) -> Source:
        """The opened source as the usual table, with the labels file joined to it."""
        with in_file(self.name):
            opened = open_source(self.given, self.name, self.options)
        with located(opened, None):
            self._log_guard.look_at(opened)
            of_losses = with_a_loss_a_row(opened, self.options)
            source = of_losses or with_a_column_a_class(opened, self.options)
            if self.options.labels_file is not None:
                source = self._with_labels(source, opened)
            if of_losses is None:
                source = with_labels_split(source, self.options)
            is_table_of_scores = not (self.options.uses_a_model or of_losses or source.shape)
            has_blanks = is_table_of_scores and may_have_blank_scores(source.sample)
        if has_blanks and not source.shortlists:
            scan = self._scan_of(source)
            source = with_blanks_as_unlisted(scan, self._survey_of(scan))
        if source.shortlists:
            return with_losses_if_known(source, self._survey_of(self._scan_of(source)))
        return source

    def _with_labels(self, scores: Source, as_opened: Source) -> Source:
        labels = self._open_labels(scores)
        if scores is not as_opened and scores.rows < labels.rows and labels.rows == as_opened.rows:
            raise InputError(
                f"Both it and {labels.name} have a row for each sample and class. Merge them into "
                "one file, or keep one row for each sample in the labels."
            )
        joined = JoinedSource(scores, labels, self.options)
        if joined.label_rows is None and self.options.id is None:
            require_one_order({"scores": self.given, "labels": self.options.labels_file})
        return joined

    def _open_labels(self, scores: Source) -> Source:
        name = source_name(self.options.labels_file)
        with in_file(name):
            options = replace(self.options, sheet=None)
            labels = open_source(self.options.labels_file, name, options, scores.rows)
        arrange_together(scores, labels, options)
        with in_file(name):
            _ = labels.first_rows  # so that a fault in it is reported under its own name
        return labels

    @cached_property
    def _scan(self) -> Scan:
        return self._scan_of(self.source)

    def _scan_of(self, source: Source) -> Scan:
        with in_file(self.name):
            self.preview = Preview.of(source.first_rows)
            where = parse_conditions(self.options.where, self.preview.columns, self.options.token)
        return Scan(source, where, self.options.scheduler)

    @cached_property
    def _survey(self) -> Survey:
        return self._survey_of(self._scan)

    def _survey_of(self, scan: Scan) -> Survey:
        source = scan.source
        takes_all_rows = not (scan.where or source.is_large)
        with located(source, None):
            sample = source.sample if takes_all_rows else Sample(scan.sample(), None)
        if scan.where:
            self.preview = Preview.of(pa.table(sample.columns))
        return Survey(
            sample=sample.ignoring(text_or_none(self.options.ignore_label)),
            options=with_new_names(self.options, source),
            where=scan.where,
            from_labels_file=source.label_columns,
            stored_classes=source.classes or (),
            vocabulary=self._vocabulary(source),
            scores_are_ordered=source.scores_are_ordered,
            shape=source.shape,
        )

    def _vocabulary(self, source: Source) -> Vocabulary | None:
        if self.options.vocabulary is not None:
            if self.options.uses_a_model:
                raise InputError(
                    "A model names its own classes. Leave out ", Option("vocabulary"), "."
                )
            return as_vocabulary(self.options.vocabulary)
        if source.tokens and not (source.classes or self.options.classes):
            return as_vocabulary(source.tokens)
        return None

    @cached_property
    def _unread(self) -> Unread:
        return Unread(self.source)

    def _runs(self, survey: Survey, taking_all: Container[str], model: str = "") -> list[Run]:
        try:
            with located(self.source, None):
                with self._unread.planning(survey):
                    scored, plan = self._plan(survey)
                self._unread.require_unused(survey, plan)
                picks = pick_runs(self._scan, survey, plan, unasked="runs" in taking_all)
        except AmbiguousInputError as error:
            if not error.is_about_models or "scores" not in taking_all:
                raise
            return self._each_model(survey, error, taking_all)
        if plan.origin.start is not None and picks != [()]:  # each run has a start of its own
            return [self._started(plan.labels, pick) for pick in picks]
        return [self._apply(self._for_one_run(plan, model, pick), scored) for pick in picks]

    def _started(self, labels: Sequence[str], pick: Pick) -> Run:
        """These rows, with the first scores of a fresh copy of the model."""
        survey = self._survey
        options = replace(survey.options, label=list(labels), at_start=True)
        survey = replace(survey, options=options, where=(*survey.where, *pick))
        with located(self.source, None):
            scored, plan = self._plan(survey)
        return self._apply(self._for_one_run(plan, "", pick), scored)

    def _each_model(
        self, survey: Survey, question: AmbiguousInputError, taking_all: Container[str]
    ) -> list[Run]:
        runs = []
        used: set[str] = set()
        for choice in question.choices:
            scores = survey.sample.resolve(choice, question.option)
            if used.isdisjoint(scores):  # the last choice may read the others as one model
                answer: dict[str, Any] = {question.option: scores}
                own = replace(survey, options=replace(survey.options, **answer))
                runs += self._runs(own, taking_all, choice)
            used.update(scores)
        return runs

    def _plan(self, survey: Survey) -> tuple[pa.Table | None, Plan]:
        """With a model, also the table that has its scores."""
        losses = find_losses(survey)
        if losses is not None:
            return None, self._loss_plan(survey, losses)
        if self.options.uses_a_model:
            from diagnostics.inputs.models.predict import predict

            return predict(*self._unread.left_out(self.source.table, survey))
        return None, self._score_plan(survey)

    def _loss_plan(self, survey: Survey, column: str) -> Plan:
        plan = loss_plan(survey, column)
        if not self._scan.streams:
            plan.require_no_summary(self._scan.table)
        return plan

    def _score_plan(self, survey: Survey) -> Plan:
        try:
            roles = find_roles(survey)
            plan = settle(survey, roles, self._scan.all_values(columns_to_count(survey, roles)))
        except InputError as error:
            if not error.mentions("losses"):
                error.message = Message(error.message, losses_instead(survey))
            raise
        if not plan.head.has_loss:
            why = Message(plan.origin.why_no_loss, losses_instead(survey))
            plan = replace(plan, origin=replace(plan.origin, why_no_loss=why))
        return plan

    def _for_one_run(self, plan: Plan, model: str, pick: Pick) -> Plan:
        """The plan for these rows, with all that its origin says about the source."""
        inputs = (self.given, self.options.labels_file, self.options.model, self.options.vocabulary)
        paths = [Path(given) for given in inputs if isinstance(given, str | os.PathLike)]
        picked = [
            f"only rows with {condition}" for condition in pick if condition not in plan.where
        ]
        notes = [*self.source.notes, *self._unread.notes]
        origin = replace(
            plan.origin.noting(*picked, *notes),
            name=", ".join(filter(None, [model, run_name(pick)])) or self.name,
            paths=tuple(path.expanduser().resolve() for path in paths),
            shape=self.source.shape,
        )
        if self.options.uses_a_model and origin.start is None:
            origin = replace(origin, restart=partial(self._started, plan.labels, pick))
        plan = replace(plan, origin=origin, where=(*plan.where, *pick))
        with located(self.source, plan):
            plan = with_sequences(plan, self._scan, self._survey)
            if isinstance(plan, LossPlan) and plan.labels:
                values = self._scan.values_in(plan.labels[0], plan.where)
                plan = plan.with_classes(values, self._survey)
            plan = with_masks(plan, self._survey, self.source.first_rows)
            plan = with_groups(plan, self._scan, self._survey)
        return with_unlisted_rows(plan, self.source, self._survey)

    def _apply(self, plan: Plan, scored: pa.Table | None) -> Run:
        scan = self._scan
        self.preview = self.preview.with_roles(plan)
        if scored is None and scan.streams:
            return Stream(plan.head, plan.origin, self.source, plan, scan.mapper)
        with located(self.source, plan):
            run = plan.apply(scan.table if scored is None else scored)
            run.census.require_rows(plan.origin.ignore_label)
        return run
