"""How a table's scores are written, for code that is to start from that table."""

from diagnostics.inputs.roles.plan import Plan
from diagnostics.runs.score_layout import Cells, ScoreLayout
from diagnostics.tables import cells, names
from diagnostics.tables.sample import Sample


def score_layout(sample: Sample, plan: Plan) -> ScoreLayout:
    """The steps that the plan takes from the table's columns to the run's scores."""
    chosen = set(plan.scores)
    columns = tuple(name for name in sample.columns if name in chosen)
    place_of = {name: place for place, name in enumerate(columns)}
    second_class = [label for label, index in plan.encoder.codes.items() if index == 1]
    return ScoreLayout(
        columns=columns,
        cells=None if any(map(_may_be_ours, columns)) else _cells(sample, columns[0]),
        order=tuple(place_of[name] for name in plan.scores) if len(columns) > 1 else (),
        scale=plan.scale,
        normalize=plan.normalize,
        predicted=plan.predicted,
        second_class=tuple(second_class) if plan.predicted else (),
    )


def _may_be_ours(name: str) -> bool:
    """The reader names a column that has no header, and one such as `scores.cat` that it made."""
    return names.is_unnamed(name) or "." in name.lstrip(".")


def _cells(sample: Sample, name: str) -> Cells:
    column = sample.columns[name]
    if cells.is_list(column):
        return "lists"
    if not cells.is_text(column):
        return "numbers"
    if sample.has_percent_signs([name]):
        return "percent signs"
    if sample.is_list(name) or cells.matches(column, r"[\[(]").any():
        return "printed lists"
    return "numbers"
