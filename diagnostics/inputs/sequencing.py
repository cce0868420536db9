"""Put a source's rows in sequences, where its columns say how."""

from dataclasses import replace
from functools import partial

from diagnostics.inputs.roles.plan import Plan
from diagnostics.inputs.roles.survey import Survey
from diagnostics.inputs.scan import Scan
from diagnostics.runs.sequences.columns import Known, checked_sequencing, find_candidates
from diagnostics.runs.sequences.places import SequenceColumns
from diagnostics.runs.sequences.segments import Segments


def sequence_candidates(plan: Plan, survey: Survey) -> list[SequenceColumns]:
    """The ways in which the rows may stand in sequences, the likeliest first."""
    options = survey.options
    if options.uses_a_model and not options.sequences.names_a_column:  # its columns are features
        return []
    return find_candidates(survey.sample, _known(plan, survey))


def _known(plan: Plan, survey: Survey) -> Known:
    return Known(
        survey.options.sequences,
        survey.shape,
        has_scores=plan.head.has_scores,
        has_tokens=plan.labels_are_tokens or plan.head.vocabulary is not None,
        taken={*plan.used, plan.weight},
    )


def with_sequences(plan: Plan, scan: Scan, survey: Survey) -> Plan:
    """The plan with the order of its rows, if they have one, and a note in its reading."""
    header = list(survey.sample.columns)

    def segments_of(columns: SequenceColumns) -> Segments:
        needed = list(filter(None, [columns.document, columns.position]))
        return scan.add_up_numbered(partial(Segments.of, columns), needed or header[:1], plan.where)

    sequencing = checked_sequencing(
        sequence_candidates(plan, survey), segments_of, header, _known(plan, survey)
    )
    if sequencing is None:
        return plan
    origin = replace(plan.origin.noting(sequencing.note), sequences=sequencing.columns)
    return replace(plan, origin=origin, sequencing=sequencing)
