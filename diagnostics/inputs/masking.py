"""Masks beside the labels, such as `attention_mask`. A row with a 0 in one does not count."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from diagnostics.errors import AmbiguousInputError, InputError, Message, Option
from diagnostics.inputs.roles.plan import Plan
from diagnostics.inputs.roles.survey import Survey
from diagnostics.runs.sequences.places import are_sequences
from diagnostics.tables import cells, mask_names
from diagnostics.tables.selection import NO_COLUMN
from diagnostics.tables.where import are_zero
from diagnostics.text import listing, quoted

_FLAGS = {"0", "1", "0.0", "1.0", "true", "false", ""}


def with_masks(plan: Plan, survey: Survey, rows: pa.Table) -> Plan:
    """The plan with its masks, and a note in its reading. `rows` are the source's first."""
    if survey.options.mask in NO_COLUMN:
        return plan
    named = _named_like_masks(plan, survey)
    masks = _given(plan, survey) or _found(named, plan, survey, rows)
    for name in masks:
        _require_a_row(name, survey, rows)
    if masks:
        note = Message(f"rows with 0 in {listing(masks)} left out (see ", Option("mask"), ")")
    elif named:
        note = Message(f"not filtered by {quoted(named[0])} (see ", Option("mask"), ")")
    else:
        return plan
    return replace(plan, masks=tuple(masks), origin=plan.origin.noting(note))


def _given(plan: Plan, survey: Survey) -> list[str]:
    masks = survey.sample.resolve(survey.options.mask, "mask")
    for name in masks:
        if name in plan.used or not _holds_flags(survey, name):
            problem = f"{quoted(name)} is no mask. Name a spare column of 0 and 1 with "
            raise InputError(problem, Option("mask"), ".")
    return masks


def _require_a_row(name: str, survey: Survey, rows: pa.Table) -> None:
    if are_zero(survey.sample.columns[name]).all() and are_zero(rows[name]).all():
        problem = f"{quoted(name)} is 0 throughout, so no row counts. Correct it, or set "
        raise InputError(problem, Option("mask", "none"), ".")


def _named_like_masks(plan: Plan, survey: Survey) -> list[str]:
    """But for those to which the user has given another job."""
    taken = {*plan.used, plan.weight, *(condition.column for condition in plan.where)}
    free = [name for name in survey.sample.columns if name not in taken]
    return list(filter(mask_names.is_mask, free))


def _holds_flags(survey: Survey, name: str) -> bool:
    sample = survey.sample
    spelled = {text.strip().casefold() for text in sample.texts(name)}
    return not sample.is_list(name) and spelled <= _FLAGS


def _found(named: Sequence[str], plan: Plan, survey: Survey, rows: pa.Table) -> list[str]:
    """Those whose names settle that a 0 is a row to leave out. It may ask."""
    if survey.options.uses_a_model:  # the columns are its features
        return []
    flags = [name for name in named if _holds_flags(survey, name)]
    of_truth = list(filter(mask_names.is_of_the_truth, flags))
    if of_truth or _has_ignored_labels(plan, survey):  # either has dealt with the padding
        return of_truth

    of_input = list(filter(mask_names.is_of_the_input, flags))
    for name in of_input:
        if not _hides_just_padding(name, plan, rows):
            raise _question(name, "They hold more than padding, so it may be an encoder's mask.")
    if of_input or not (plan.sequencing is not None or are_sequences(survey.shape)):
        return of_input

    for name in filter(mask_names.may_run_either_way, flags):
        if survey.sample.count_distinct(name) > 1:
            inverse = Option("where", f"{name}=0")
            raise _question(name, Message("If just those rows count, set ", inverse, "."))
    return []


def _has_ignored_labels(plan: Plan, survey: Survey) -> bool:
    sample = survey.sample
    return len(plan.labels) == 1 and sample.ignore_label in sample.texts(plan.labels[0])


def _hides_just_padding(name: str, plan: Plan, rows: pa.Table) -> bool:
    """Padding is one token, unlike the part of a target that is longer than its source."""
    if not plan.labels or plan.encoder.form != "class":
        return True
    is_hidden = are_zero(rows[name])
    is_inside = is_hidden.copy()
    is_inside[:-1] &= is_hidden[1:]  # a first token, after padding on the left, may be hidden too
    slots, _ = cells.factorize(rows[plan.labels[0]])
    return len(np.unique(slots[is_inside])) <= 1


def _question(name: str, doubt: str) -> AmbiguousInputError:
    question = Message(f"Are the rows with 0 in {quoted(name)} to be left out? ", doubt)
    return AmbiguousInputError(question, "mask", [name, "none"])
