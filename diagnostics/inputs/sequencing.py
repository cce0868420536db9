"""Put a source's rows in sequences, where its columns say how."""

from dataclasses import replace
from functools import partial

from diagnostics.errors import Message, RowError
from diagnostics.inputs.roles.plan import Plan
from diagnostics.inputs.roles.survey import Survey
from diagnostics.inputs.scan import Scan
from diagnostics.runs.sequence_columns import (
    checked_order,
    possible_sequences,
    token_column,
    with_guesses,
)
from diagnostics.runs.sequences import SequenceColumns, are_sequences
from diagnostics.runs.stretches import Stretches
from diagnostics.tables import token_names


def readings_of(plan: Plan, survey: Survey) -> list[SequenceColumns]:
    """The ways in which the rows may stand in sequences. An array's shape says so by itself."""
    sample = survey.sample
    stated = survey.options.sequences
    if are_sequences(survey.shape) or (survey.options.uses_a_model and not stated.names_a_column):
        return []
    taken = {*plan.used, plan.weight}
    token = token_column(sample, stated, taken - set(plan.labels))
    if token is not None and token not in plan.labels and stated.token is None:
        token = None if token_names.is_token_id(token) else token  # ids are no text
    readings = possible_sequences(sample, stated, token, taken)
    if not plan.head.has_scores:
        are_tokens = token in plan.labels
        return [with_guesses(own, sample, taken) if are_tokens else own for own in readings]
    if stated.names_a_column:
        return readings
    # A word may be what is classified, and a position a rank. It takes more to make a text.
    return [own for own in readings if token and (own.position or _is_a_document(own.document))]


def _is_a_document(name: str | None) -> bool:
    return name is not None and token_names.is_document(name)


def with_sequences(plan: Plan, scan: Scan, survey: Survey) -> Plan:
    """The plan with the order of its rows, if they have one, and a note in its reading."""
    readings = readings_of(plan, survey)
    if not readings:
        return plan

    def stretches_of(columns: SequenceColumns) -> Stretches:
        needed = list(filter(None, [columns.document, columns.position]))
        work = partial(Stretches.of, columns)
        return scan.add_up_numbered(work, needed or list(survey.sample.columns)[:1], plan.where)

    try:
        order = checked_order(readings, stretches_of, survey.sample.columns)
    except RowError:
        if plan.head.has_scores and not survey.options.sequences.names_a_column:
            return plan  # the names misled, and scores can be judged without an order
        raise
    reading = Message.joining("; ", [plan.origin.reading, order.note])
    origin = replace(plan.origin, reading=reading, sequences=order.columns)
    return replace(plan, origin=origin, order=order)
