"""Rows that list only their best classes have a loss if each lists its true one."""

from collections.abc import Sequence
from dataclasses import replace

from diagnostics.errors import AmbiguousInputError, InputError, Place
from diagnostics.inputs.formats.reshaped import with_scores_listed, with_shortlist_spread
from diagnostics.inputs.formats.source import Source
from diagnostics.inputs.layouts.blanks import are_partly_filled, layout_with_blanks
from diagnostics.inputs.layouts.listed import Listed
from diagnostics.inputs.layouts.shortlists import Coverage
from diagnostics.inputs.roles.find import find_roles
from diagnostics.inputs.roles.plan import Plan
from diagnostics.inputs.roles.settle import columns_to_count, settle
from diagnostics.inputs.roles.survey import Survey
from diagnostics.inputs.scan import Scan
from diagnostics.inputs.stream import located
from diagnostics.tables import names
from diagnostics.tables.where import Condition, select_rows
from diagnostics.text import counted


def with_blanks_as_unlisted(scan: Scan, survey: Survey) -> Source:
    """The source itself, unless its rows fill just the score columns of their best classes."""
    source = scan.source
    try:
        roles = find_roles(survey)
        if len(roles.scores) < 2 or not are_partly_filled(survey.sample, roles.scores):
            return source
        plan = settle(survey, roles, scan.all_values(columns_to_count(survey, roles)))
    except InputError:  # it is raised again, with its place, when runs are made
        return source
    if plan.head.is_multilabel:
        return source
    layout = layout_with_blanks(_name_of_scores(plan), plan.scores, plan.head.classes)
    with located(source, None):
        return with_scores_listed(source, layout, survey.options)


def _name_of_scores(plan: Plan) -> str:
    """A name that says their kind."""
    if names.shared_words(plan.scores) & names.LOG_PROBABILITY:
        return "logprob"
    if plan.head.kind == "logits":
        return "logit"
    return "percent" if plan.scale == "percent" else "probability"


def with_losses_if_known(source: Source, survey: Survey) -> Source:
    """The source with a column for each class if all truths are listed, and else as it is."""
    with located(source, None):
        try:
            roles = find_roles(survey)
        except AmbiguousInputError:  # it is asked again, or answered, when runs are made
            return source
        listed = _shortlist(source, roles.scores)
        if listed is None:
            return source
        coverage = _coverage(source, listed, roles.labels[0], survey.where, survey)
        if coverage.needs_classes:
            question = "The labels are numbers, but the classes have names. Which has which?"
            raise AmbiguousInputError(question, "classes", ())
        if coverage.unlisted:
            return source
        return with_shortlist_spread(source, listed, survey.options)


def with_unlisted_rows(plan: Plan, source: Source, survey: Survey) -> Plan:
    """Where rows do not list their true class, the plan's origin says how many."""
    listed = _shortlist(source, plan.scores)
    if listed is None:
        return plan
    coverage = _coverage(source, listed, plan.labels[0], plan.where, survey)
    if plan.head.has_loss:  # taken for two classes, though the lists name more
        raise InputError(coverage.why_no_loss(), place=Place(source.name))
    note = f"the true class is not listed in {counted(coverage.unlisted, 'row')}"
    origin = replace(plan.origin.noting(note), why_no_loss=coverage.why_no_loss())
    return replace(plan, origin=origin)


def _shortlist(source: Source, scores: Sequence[str]) -> Listed | None:
    """The lists whose top class these scores belong to, if any."""
    return next((own for own in source.shortlists if own.top_names[1] in scores), None)


def _coverage(
    source: Source, listed: Listed, label: str, where: Sequence[Condition], survey: Survey
) -> Coverage:
    rows = select_rows(source.table, where).indices
    choices = survey.choices
    return Coverage(listed, source.table[label], rows, choices.classes, choices.ignore_label)
