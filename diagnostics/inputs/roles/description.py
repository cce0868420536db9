"""The line that says how a source was read."""

from diagnostics.errors import listing, quoted
from diagnostics.inputs.formats.source import Source
from diagnostics.inputs.options import Options
from diagnostics.inputs.roles.plan import Plan
from diagnostics.runs import classes as names
from diagnostics.tables import names as w
from diagnostics.tables.sample import Sample, spelled


def describe(plan: Plan, source: Source, sample: Sample, options: Options) -> str:
    head, columns = plan.head, list(sample.columns)
    kind = {"percent": "percentages", "log": "log-probabilities"}.get(plan.scale, head.kind)
    if plan.predicted:
        scores = f"confidence in {quoted(plan.predicted)}"
    elif plan.width == 1:
        scores = f"{kind} of {quoted(head.classes[1])}"
    else:
        noun = "independent labels" if head.task == "multilabel" else "classes"
        scores = f"{kind} of {plan.width:,} {noun} ({listing(head.classes, 4)})"
    soft = plan.codes is None and head.task != "multilabel" and _is_soft(plan, sample)
    parts = [
        f"{'soft labels' if soft else 'labels'} from {quoted(spelled(plan.labels, columns))}",
        f"{scores} from {quoted(spelled(plan.scores, columns))}",
        *_label_numbers(plan),
        *(["rows rescaled to sum to 1"] if plan.normalize else []),
        *weights_and_rows(plan.weight, sample, options),
        *source.notes,
    ]
    return "; ".join(parts)


def _is_soft(plan: Plan, sample: Sample) -> bool:
    return plan.label_width == 1 or not sample.are_flags(plan.labels)


def _label_numbers(plan: Plan) -> list[str]:
    codes, classes = {v: c for v, c in (plan.codes or {}).items() if c >= 0}, plan.head.classes
    if not codes or names.match_names(codes, classes):
        return []
    value = min(codes, key=codes.__getitem__)
    return [f"labels count the columns, so {value} is {quoted(classes[codes[value]])}"]


def weights_and_rows(weight: str | None, sample: Sample, options: Options) -> list[str]:
    unused = [name for name in sample.columns if w.words(name) in ({"weight"}, {"weights"})]
    notes = [f"only rows with {column} = {quoted(value)}" for column, value in options.conditions]
    masks = [n for n in sample.columns if "mask" in w.words(n) and not options.conditions]
    notes += [f"not filtered by {quoted(name)} (see --where)" for name in masks[:1]]
    if weight is not None:
        return [f"weights from {quoted(weight)}", *notes]
    return [f"not weighted by {quoted(name)} (see --weight)" for name in unused[:1]] + notes
