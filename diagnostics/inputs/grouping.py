"""Which of a source's rows belong together."""

from dataclasses import replace

from diagnostics.errors import InputError, Option
from diagnostics.inputs.roles.plan import Plan
from diagnostics.inputs.roles.survey import Survey
from diagnostics.inputs.scan import Scan
from diagnostics.runs.groups import BY_SEQUENCE, GroupColumn, group_column, sequence_length
from diagnostics.tables import names
from diagnostics.text import quoted


def with_groups(plan: Plan, scan: Scan, survey: Survey) -> Plan:
    """The plan with the groups of its rows, if they have any, and a note in its reading."""
    name, note = _column(plan, scan, survey)
    length = None
    if name is None and survey.options.group is None:
        length = sequence_length(scan.source.shape)
    if length is not None:
        note = BY_SEQUENCE
    if not note:
        return plan
    origin = replace(plan.origin.noting(note), group=name)
    return replace(plan, origin=origin, sequence_length=length)


def _column(plan: Plan, scan: Scan, survey: Survey) -> GroupColumn:
    taken = plan.used
    if survey.options.group is not None:
        found = group_column(survey.options.group, scan.source.first_rows, None)
        if found.name in taken - {None}:
            raise InputError(
                f"{quoted(found.name)} holds labels or scores. Name a column of ids with ",
                Option("group"),
                ".",
            )
        return found

    by_document = GroupColumn() if plan.sequencing is None else plan.sequencing.groups
    if by_document.name is not None and not plan.head.has_scores:
        return by_document
    found = _likely_column(plan, scan, survey)
    return by_document if found.name is None else found


def _likely_column(plan: Plan, scan: Scan, survey: Survey) -> GroupColumn:
    taken = plan.used
    free = [name for name in survey.sample.columns if name not in taken and name != plan.weight]
    named = list(filter(names.is_group, free))
    if not named:
        return GroupColumn()
    # An id that repeats only from one run of the table to the next makes no group.
    rows = scan.many_rows([*named, *plan.labels[:1]], plan.where)
    if not rows.num_rows:
        return GroupColumn()
    labels = rows[plan.labels[0]] if len(plan.labels) == 1 else None
    return group_column(None, rows.select(named), labels)
