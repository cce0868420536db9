"""The line that says how a table was read."""

from diagnostics.errors import Message, Option
from diagnostics.inputs.roles.plan import Plan
from diagnostics.inputs.roles.survey import Survey
from diagnostics.runs.classes import match_names
from diagnostics.tables import names, token_names
from diagnostics.tables.selection import as_option_value
from diagnostics.text import listing, quoted

_NAME_OF_SCALE = {"percent": "percentages", "log": "log-probabilities"}
_CLASSES_LISTED = 4


def describe(plan: Plan, survey: Survey) -> Message:
    """Which columns are used, and all that was assumed about them."""
    columns = list(survey.sample.columns)
    parts = [
        f"{_labels(plan, survey)} from {quoted(as_option_value(plan.labels, columns))}",
        f"{_scores(plan)} from {quoted(as_option_value(plan.scores, columns))}",
        *_label_numbers(plan),
    ]
    if plan.predicted is None and plan.scale == "log" and token_names.is_plain_loss(plan.scores[0]):
        parts.append(Message("for those of each row's true class, set ", Option("losses")))
    if survey.vocabulary is not None and plan.head.vocabulary is None:
        parts.append("its vocabulary left out for having more tokens than there are scores")
    if plan.normalize:
        parts.append("rows rescaled to sum to 1")
    parts += weights_and_rows(plan.weight, survey)
    return Message.joining("; ", parts)


def weights_and_rows(weight: str | None, survey: Survey) -> list[str]:
    """Which rows count how much, and a column that looks as if it should have a say."""
    columns = survey.sample.columns
    notes: list[str] = []
    unused = [name for name in columns if names.words(name) in ({"weight"}, {"weights"})]
    if weight is not None:
        notes.append(f"weights from {quoted(weight)}")
    elif unused and survey.options.weight is None:
        notes.append(Message(f"not weighted by {quoted(unused[0])} (see ", Option("weight"), ")"))

    notes += [f"only rows with {condition}" for condition in survey.where]
    return notes


def _labels(plan: Plan, survey: Survey) -> str:
    form = plan.encoder.form
    if form == "share":
        return "soft labels"
    is_one_class_a_row = form == "matrix" and not plan.head.is_multilabel
    if is_one_class_a_row and not survey.sample.are_flags(plan.labels):
        return "soft labels"
    return "labels"


def _scores(plan: Plan) -> str:
    head = plan.head
    if plan.predicted:
        return f"confidence in {quoted(plan.predicted)}"
    kind = _NAME_OF_SCALE.get(plan.scale, head.kind)
    if head.one_column:
        return f"{kind} of {quoted(head.classes[1])}"
    if head.vocabulary is not None:
        return f"{kind} of {head.width:,} tokens"
    noun = "independent labels" if head.is_multilabel else "classes"
    return f"{kind} of {head.width:,} {noun} ({listing(head.classes, _CLASSES_LISTED)})"


def _label_numbers(plan: Plan) -> list[str]:
    """A note where labels were matched to the columns by their position, and not by name."""
    classes = plan.head.classes
    index_of = {value: index for value, index in plan.encoder.codes.items() if index >= 0}
    if not index_of or plan.head.vocabulary or match_names(index_of, classes):
        return []
    lowest = min(index_of, key=index_of.__getitem__)
    return [f"labels count the columns, so {lowest} is {quoted(classes[index_of[lowest]])}"]
