"""Settle the role of each column, from the options and then from names and values."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from diagnostics.errors import AmbiguousInputError, InputError, counted, listing
from diagnostics.inputs.formats.source import Source
from diagnostics.inputs.options import Options, split
from diagnostics.inputs.roles.description import describe
from diagnostics.inputs.roles.label_columns import (
    Group,
    choose_label,
    label_matrices,
    possible_labels,
)
from diagnostics.inputs.roles.one_score import plan_for_one_score
from diagnostics.inputs.roles.plan import Plan
from diagnostics.inputs.roles.score_columns import score_candidates
from diagnostics.inputs.roles.score_kind import as_probabilities, kind_of, unscaled
from diagnostics.runs import classes as names
from diagnostics.runs.from_arrays import text_or_none
from diagnostics.runs.head import Head, is_multilabel, require_distinct, softmax_task
from diagnostics.runs.run import Origin
from diagnostics.tables import names as w
from diagnostics.tables.sample import Sample, spelled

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
    if re.match(r"\{.*:", str(sample.columns[scores[0]][0])):
        raise InputError(f"{listing(scores)} holds dicts. Save a column a class, or JSON Lines.")
    p = as_probabilities(sample, scores, options.kind)
    if not labels:
        guess = sample.resolve(options.predicted, "predicted")
        named = [name for name in sample.columns if w.truth_rank(name)]
        taken = {weight, *(guess if guess != named else ())}  # a score may belong to the truth
        taken |= {sample.resolve(column, "where")[0] for column, _ in options.conditions}
        among = [name for name in source.label_columns or sample.columns if name not in taken]
        labels = choose_label(sample, scores, p, among, bool(source.label_columns))
    if not options.scores and _is_a_guess(sample, scores, labels):
        question = "No column is named like a score. Is this one the model's probability?"
        raise AmbiguousInputError(question, "scores", scores)
    kind, scale = kind_of(sample, scores, options.kind)
    plan = Plan(
        head=Head("binary", kind, ()),
        labels=labels,
        scores=scores,
        width=p.shape[1],
        weight=weight,
        scale=scale,
        normalize=options.normalize,
    )
    classes = split(options.classes) or source.classes
    if plan.width > 1 and len(labels) == 1 and sample.lists_labels(labels[0], plan.width):
        own = next(iter(w.class_namings(scores)), names.numbered(plan.width))
        head = Head("multilabel", kind, require_distinct(classes or own, plan.width))
        plan = replace(plan, head=head, label_lists=True)
    elif len(labels) > 1 or sample.is_list(labels[0]):
        plan = _for_label_matrix(plan, sample, classes, options)
    elif plan.width == 1:
        plan = plan_for_one_score(plan, sample, vocabulary, classes, options)
    else:
        plan = _for_label_column(plan, sample, vocabulary, classes, options)
    origin = Origin(
        source.name,
        describe(plan, source, sample, options),
        find_id(sample, options),
        tuple(name for group in candidates for name in group),
        sample.ignore_label,
    )
    return replace(plan, head=replace(plan.head, one_column=plan.width == 1), origin=origin)


def _is_a_guess(sample: Sample, scores: Group, labels: Group) -> bool:
    """Whether one column was taken just for lying between 0 and 1, among other features."""
    name = scores[0]
    if len(scores) > 1 or sample.is_list(name) or w.is_unnamed(name) or w.words(name) & w.OUTPUT:
        return False
    others = [
        n
        for n in sample.columns
        if n not in (name, *labels) and not (w.is_id(n) or w.is_unnamed(n))
    ]
    return any(sample.is_scalar(other) or w.words(other) & w.PREDICTED for other in others)


def find_scores(source: Source, sample: Sample, options: Options) -> list[Group]:
    labels = sample.resolve(options.label, "label")
    taken = {*labels, *source.label_columns, find_weight(sample, options)}
    free = [name for name in sample.columns if name not in taken]
    possible = labels[:1] or possible_labels(sample, source.label_columns or free)
    found = score_candidates(sample, free, possible, options.normalize)
    rest = tuple(name for name in free if name not in possible and sample.has_fractions(name))
    if not found and options.kind and possible and len(rest) == len(sample.labels(possible[0])):
        return [rest]  # the user says that there are scores, and just these could be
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
    named = [w.class_namings(group) for group in (plan.scores, labels)]
    classes = given or next(
        (namings[0] for namings in named if namings), names.numbered(plan.width)
    )
    scores = unscaled(sample.matrix(plan.scores), plan.scale)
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
    some = sample.labels(plan.labels[0])[:200]
    own = max(
        w.class_namings(plan.scores), key=lambda n: len(names.match_names(some, n)), default=()
    )

    def are_soft(labels: list[str]) -> bool:
        named = len(names.match_names(labels, given or own)) == len(labels)
        return plan.width == 2 and not named and names.are_shares(labels)

    values = [] if are_soft(some) else vocabulary(plan.labels[0])[: 10 * plan.width + 1000]
    real = names.real_labels(values, sample.ignore_label)
    given = given or _flagged_class_last(plan.labels[0], real, own)
    if given:
        classes = require_distinct(given, plan.width)
        order = names.match_names(classes, own)
        if len(set(order.values())) == plan.width:  # the same names: only their order is new
            plan = replace(plan, scores=tuple(plan.scores[order[name]] for name in classes))
    elif own:
        spelling = {index: v for v, index in names.match_names(real[::-1], own).items()}
        respelled = [_respelled(name, spelling.get(index)) for index, name in enumerate(own)]
        classes = require_distinct(respelled, plan.width)
    else:
        classes = names.classes_of_unnamed_columns([] if are_soft(real) else real, plan.width)
    soft = are_soft(some) or are_soft(real)
    codes = None if soft else names.encode(values, classes, sample.ignore_label)
    return replace(plan, head=_head(plan, classes, options), codes=codes)


def _flagged_class_last(column: str, labels: Sequence[str], classes: Sequence[str]) -> list[str]:
    """In a 0/1 column such as `is_fraud`, 1 means the class in its name, wherever its score is."""
    flagged = [name for name in classes if w.words(name) and w.words(name) <= w.words(column)]
    if len(classes) != 2 or len(flagged) != 1 or names.match_names(labels, classes):
        return []
    return sorted(classes, key=flagged.__contains__)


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
