"""Settle the role of each column, from the options and then from names and values."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from diagnostics import classes as names
from diagnostics.errors import AmbiguousInputError, InputError, counted, listing, quoted
from diagnostics.from_arrays import text_or_none
from diagnostics.head import Head, is_multilabel, require_distinct, softmax_task
from diagnostics.inputs import words as w
from diagnostics.inputs.label_columns import choose_label, label_matrices, possible_labels
from diagnostics.inputs.one_score import plan_for_one_score
from diagnostics.inputs.options import Options, split
from diagnostics.inputs.plan import Plan
from diagnostics.inputs.sample import Sample, spelled
from diagnostics.inputs.score_columns import Group, as_probabilities, kind_of, score_candidates
from diagnostics.inputs.source import Source
from diagnostics.run import Origin

Vocabulary = Callable[[str], list[str]]  # a column's values over all rows, commonest first


def settle(source: Source, sample: Sample, vocabulary: Vocabulary, options: Options) -> Plan:
    weight = find_weight(sample, options)
    labels = tuple(sample.resolve(options.label, "label"))
    candidates = find_scores(source, sample, options)
    if len(candidates) > 1 and not options.scores:
        choices = [spelled(group, list(sample.columns)) for group in candidates]
        raise AmbiguousInputError("Which columns hold the scores?", "scores", choices)
    scores = tuple(sample.resolve(options.scores, "scores")) or candidates[0]
    if both := set(labels) & set(scores):
        raise InputError(f"{listing(sorted(both))} cannot be both --label and --scores.")
    if len(scores) > 1 and any(map(sample.is_list, scores)):
        raise InputError("--scores takes one column of lists, or several columns of numbers.")
    p = as_probabilities(sample, scores, options.kind)
    if not labels:
        taken = {weight, *sample.resolve(options.predicted, "predicted")}
        taken |= {sample.resolve(column, "where")[0] for column, _ in options.conditions}
        among = [name for name in source.label_columns or sample.columns if name not in taken]
        labels = choose_label(sample, scores, p, among, bool(source.label_columns))
    kind, percent = kind_of(sample, scores, options.kind)
    plan = Plan(
        head=Head("binary", kind, ()),
        labels=labels,
        scores=scores,
        width=p.shape[1],
        weight=weight,
        percent=percent,
        normalize=options.normalize,
    )
    classes = split(options.classes) or source.classes
    if len(labels) > 1 or sample.is_list(labels[0]):
        plan = _for_label_matrix(plan, sample, classes, options)
    elif plan.width == 1:
        plan = plan_for_one_score(plan, sample, vocabulary, classes, options)
    else:
        plan = _for_label_column(plan, sample, vocabulary, classes, options)
    origin = Origin(
        source.name,
        _describe(plan, source, sample, options),
        find_id(sample, options),
        tuple(name for group in candidates for name in group),
        sample.ignore_label,
    )
    return replace(plan, head=replace(plan.head, one_column=plan.width == 1), origin=origin)


def find_scores(source: Source, sample: Sample, options: Options) -> list[Group]:
    labels = sample.resolve(options.label, "label")
    taken = {*labels, *source.label_columns, find_weight(sample, options)}
    free = [name for name in sample.columns if name not in taken]
    possible = labels[:1] or possible_labels(sample, source.label_columns or free)
    found = score_candidates(sample, free, possible, options.normalize)
    if found or options.scores:
        return found
    raise InputError(
        "No column looks like probabilities or logits (predicted labels alone give no loss). "
        "Name the scores with --scores or, for a table of features, pass --model or --fit. "
        f"The columns are {listing(sample.columns, 20)}."
    )


def find_weight(sample: Sample, options: Options) -> str | None:
    if options.weight is not None:
        return next(iter(sample.resolve(options.weight or None, "weight")), None)
    plain = ({"sample", "weight"}, {"sample", "weights"})
    return next((name for name in sample.columns if w.words(name) in plain), None)


def find_id(sample: Sample, options: Options) -> str | None:
    if options.id is not None:
        return None if options.id == "none" else sample.resolve(options.id, "id")[0]
    ids = [n for n in sample.columns if w.is_id(n) and len(set(sample.texts(n))) == sample.rows]
    return min(ids, key=lambda name: (w.is_unnamed(name), len(w.words(name))), default=None)


def _for_label_matrix(
    plan: Plan, sample: Sample, given: Sequence[str] | None, options: Options
) -> Plan:
    labels = next(iter(label_matrices(sample, plan.scores, plan.labels)), plan.labels)
    values = sample.matrix(labels)
    if values.shape[1] != plan.width:
        raise InputError(
            f"There are {counted(values.shape[1], 'label')} a row ({listing(labels)}) but "
            f"{counted(plan.width, 'score')}. Choose them with --label and --scores."
        )
    named = [w.class_namings(group) for group in (plan.scores, labels) if len(group) > 1]
    classes = given or next(
        (namings[0] for namings in named if namings), names.numbered(plan.width)
    )
    scores = sample.matrix(plan.scores) / (100 if plan.percent else 1)
    task = options.task or ("multiclass" if plan.normalize else None)
    multilabel = is_multilabel(values, scores, plan.head.kind, task)
    head = _head(plan, require_distinct(classes, plan.width), options)
    head = replace(head, task="multilabel") if multilabel else head
    return replace(plan, head=head, labels=labels, label_width=plan.width)


def _for_label_column(
    plan: Plan,
    sample: Sample,
    vocabulary: Vocabulary,
    given: Sequence[str] | None,
    options: Options,
) -> Plan:
    namings = w.class_namings(plan.scores) if len(plan.scores) > 1 else []
    some = sample.labels(plan.labels[0])[:200]
    own = max(namings, key=lambda naming: len(names.match_names(some, naming)), default=None)
    soft = plan.width == 2 and not names.match_names(some, own or ()).keys() >= set(some)
    values = [] if soft and sample.has_fractions(plan.labels[0]) else vocabulary(plan.labels[0])
    real = names.real_labels(values, sample.ignore_label)
    if given:
        classes = require_distinct(given, plan.width)
        order = names.match_names(classes, own or ())
        if len(set(order.values())) == plan.width and not all(c.isdecimal() for c in classes):
            plan = replace(plan, scores=tuple(plan.scores[order[name]] for name in classes))
    elif own:
        spelling = {index: v for v, index in names.match_names(real[::-1], own).items()}
        classes = require_distinct(
            [_respelled(n, spelling.get(i)) for i, n in enumerate(own)], plan.width
        )
    else:
        classes = names.classes_of_unnamed_columns(real, plan.width)
    plan = replace(plan, head=_head(plan, classes, options))
    if plan.width == 2 and (
        not values or (names.are_shares(real) and len(names.match_names(real, classes)) < len(real))
    ):
        return plan
    return replace(plan, codes=names.encode(values, classes, sample.ignore_label))


def _respelled(header: str, label: str | None) -> str:
    """A class as its labels spell it, where the header only changed its case or punctuation."""
    text = names.tidy(label)
    plain = not text or names.as_index(text) is not None or names.truth_value(text) is not None
    return header if plain else text


def _head(plan: Plan, classes: Sequence[str], options: Options) -> Head:
    positive = (
        names.positive_index(classes, text_or_none(options.positive)) if len(classes) == 2 else 1
    )
    return Head(softmax_task(classes), plan.head.kind, classes, positive)


def _describe(plan: Plan, source: Source, sample: Sample, options: Options) -> str:
    head, columns = plan.head, list(sample.columns)
    kind = "percentages" if plan.percent else head.kind
    if plan.predicted:
        scores = f"confidence in {quoted(plan.predicted)}"
    elif plan.width == 1:
        scores = f"{kind} of {quoted(head.classes[1])}"
    else:
        noun = ("label", "labels") if head.task == "multilabel" else ("class", "classes")
        independent = "independent " * (head.task == "multilabel")
        scores = f"{kind} of {plan.width:,} {independent}{noun[1]} ({listing(head.classes, 4)})"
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
    return plan.label_width == 1 or not np.isin(sample.matrix(plan.labels), (0, 1)).all()


def _label_numbers(plan: Plan) -> list[str]:
    for value, code in (plan.codes or {}).items():
        if code >= 0 and not plan.predicted and not names.match_names([value], plan.head.classes):
            return [f"labels count the columns, so {value} is {quoted(plan.head.classes[code])}"]
    return []


def weights_and_rows(weight: str | None, sample: Sample, options: Options) -> list[str]:
    unused = [name for name in sample.columns if w.words(name) in ({"weight"}, {"weights"})]
    notes = [f"only rows with {column} = {quoted(value)}" for column, value in options.conditions]
    if weight is not None:
        return [f"weights from {quoted(weight)}", *notes]
    return [f"not weighted by {quoted(name)} (see --weight)" for name in unused[:1]] + notes
