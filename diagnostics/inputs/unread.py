"""Columns that could not be read. They stop a read only where they may be needed."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import pyarrow as pa

from diagnostics.errors import AmbiguousInputError, InputError, Message, Option, Place
from diagnostics.inputs.formats.source import Source
from diagnostics.inputs.roles.find import find_weight
from diagnostics.inputs.roles.plan import Plan
from diagnostics.inputs.roles.survey import Survey
from diagnostics.tables import names
from diagnostics.tables.placeholders import why_unread
from diagnostics.tables.sample import Sample
from diagnostics.tables.selection import split
from diagnostics.text import listing, quoted


class Unread:
    """A source's columns that hold placeholders."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._reasons: dict[str, str] = {}
        table = source.first_rows
        for name, column in zip(table.column_names, table.columns, strict=True):
            if why := why_unread(column):
                self._reasons[name] = why

    @property
    def notes(self) -> list[str]:
        """What to say of them in the line that tells how the source was read."""
        if not self._reasons:
            return []
        return [f"{listing(self._reasons)} could not be read"]

    def left_out(self, table: pa.Table, survey: Survey) -> tuple[pa.Table, Survey]:
        """Both without these columns, which a model must not take for features."""
        if not self._reasons:
            return table, survey
        table = table.select([name for name in table.column_names if name not in self._reasons])
        sampled = pa.table(survey.sample.columns).select(table.column_names)
        return table, replace(survey, sample=Sample(sampled, survey.sample.ignore_label))

    @contextmanager
    def planning(self, survey: Survey) -> Iterator[None]:
        """Refuses those that the user names or that name the truth. Others may explain an error."""
        if not self._reasons:
            yield
            return
        self._refuse(_named_by_user(survey))
        if not survey.options.label:
            self._refuse(self._plainest_truth(survey), _or_choose("label"))
        try:
            yield
        except AmbiguousInputError:
            raise
        except InputError as error:
            name, why = next(iter(self._reasons.items()))
            error.message = Message(error.message, f" Column {quoted(name)} was not read: {why}")
            raise

    def require_unused(self, survey: Survey, plan: Plan) -> None:
        """Refuses those that the plan uses, or would have preferred for their name."""
        self._refuse([*plan.used, plan.weight])
        is_settled = survey.options.scores or survey.options.uses_a_model
        if not is_settled and len(plan.scores) == 1 and not _names_scores(plan.scores[0]):
            better_named = [name for name in self._reasons if _names_scores(name)]
            self._refuse(better_named, _or_choose("scores"))

    def _plainest_truth(self, survey: Survey) -> list[str]:
        """The columns that are best named for the truth, unless one of them could be read."""
        ranks = {name: names.truth_rank(name) for name in survey.label_candidates}
        best = max([*ranks.values(), names.TruthRank.EXACT])
        plainest = [name for name, rank in ranks.items() if rank == best]
        return plainest if self._reasons.keys() >= set(plainest) else []

    def _refuse(self, columns: Iterable[str | None], advice: str = "") -> None:
        for name in columns:
            if name is not None and name in self._reasons:
                file = self._source.place(0, name).file
                raise InputError(self._reasons[name], advice, place=Place(file, columns=(name,)))


def _named_by_user(survey: Survey) -> list[str | None]:
    options = survey.options
    named = [find_weight(survey)]
    named += [condition.column for condition in survey.where]
    named += survey.sample.resolve(options.label, "label")
    named += survey.sample.resolve(options.scores, "scores")
    for given in (options.predicted, options.id, options.runs, options.group):
        named += split(given)
    return named


def _names_scores(name: str) -> bool:
    return names.is_plain(name) and names.has_word(name, names.OUTPUT)


def _or_choose(option: str) -> Message:
    return Message(" Or name another column with ", Option(option), ".")
