"""A single score column belongs either to one fixed class or to each row's predicted label."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from diagnostics.errors import AmbiguousInputError, InputError, listing, quoted
from diagnostics.inputs.options import Options
from diagnostics.inputs.roles.label_columns import predicted_columns
from diagnostics.inputs.roles.plan import Plan
from diagnostics.inputs.roles.score_kind import as_probabilities
from diagnostics.maths.arrays import Array
from diagnostics.runs import classes as names
from diagnostics.runs.from_arrays import text_or_none
from diagnostics.runs.head import Head, require_distinct
from diagnostics.tables import names as w
from diagnostics.tables.sample import Sample


def plan_for_one_score(
    plan: Plan,
    sample: Sample,
    vocabulary: Callable[[str], list[str]],
    given: Sequence[str] | None,
    options: Options,
) -> Plan:
    label, score, ignore = plan.labels[0], plan.scores[0], sample.ignore_label
    some = sample.labels(label)
    soft = names.are_shares(some)
    # So many classes with no predicted label are refused below. Counting them all would be slow.
    hopeless = len(some) > 100 and not (options.predicted or predicted_columns(sample, [label]))
    values = some if soft or hopeless else vocabulary(label)
    real = names.real_labels(values, ignore)
    if names.are_shares(real):
        classes = require_distinct(given or ("0", "1"), 2)
        return replace(plan, head=Head("binary", plan.head.kind, classes))
    spelled = names.distinct_classes(real)
    positive = text_or_none(options.positive) or _class_in_name(score, spelled)
    predicted = next(iter(sample.resolve(options.predicted, "predicted")), None)
    if predicted is None and positive is None:
        _require_not_of_the_truth(score, label, spelled)
        predicted, positive = _from_predictions(plan, sample, spelled, options)
    if predicted is not None:
        return _confidence_plan(plan, sample, predicted, values, vocabulary(predicted), options)
    if given:
        classes = require_distinct(given, 2)
        if positive is not None and names.class_index(classes, positive) == 0:
            classes = classes[::-1]
    else:
        classes = names.classes_of_one_column(values, positive, ignore)
    head = Head("binary", plan.head.kind, classes)
    return replace(plan, head=head, codes=names.encode(values, classes, ignore))


def _class_in_name(score: str, labels: Sequence[str]) -> str | None:
    """The class that a name such as `p_spam` or `prob_0` speaks for."""
    if len(labels) > 2 or w.is_unnamed(score):
        return None
    rests = w.remainders(score)
    if found := names.match_names(rests, labels):
        return labels[next(iter(found.values()))]
    falses = [label for label in labels if names.truth_value(label) is False]
    if falses and w.words(score) & {"no", "not", "non"}:
        return falses[0]
    # `p_0` beside labels that all happen to be 1
    seen = names.truth_value(labels[0]) if len(labels) == 1 else None
    return next((r for r in rests if {names.truth_value(r), seen} == {True, False}), None)


def _require_not_of_the_truth(score: str, label: str, labels: Sequence[str]) -> None:
    found = w.words(score)
    of_a_class = found & {"class", "label"} and (found & w.TRUTH or found == {"p", "label"})
    if len(labels) == 2 and (of_a_class or found & {"correct", "gold"}):
        question = (
            f"Is {quoted(score)} the probability of each row's true class (pass --predicted "
            f"{label}), or always that of one class?"
        )
        raise AmbiguousInputError(question, "positive", sorted(labels))


def _from_predictions(
    plan: Plan, sample: Sample, labels: Sequence[str], options: Options
) -> tuple[str | None, str | None]:
    """The column whose label the score belongs to, or else the class that high scores predict."""
    score = plan.scores[0]
    p = as_probabilities(sample, plan.scores, options.kind)[:, 0]
    called_confidence = bool(w.words(score) & (w.CONFIDENCE | {"max", "top"}))
    never_low = not (p < 0.5 - 1e-3).any()
    column = next(
        (
            c
            for c in predicted_columns(sample, plan.labels)
            if names.match_names(sample.labels(c), labels)
        ),
        None,
    )
    if column is None:
        # Logits above 0, and a sigmoid applied twice, are faults for the checks to name.
        sure = never_low and plan.head.kind == "probabilities" and (p > 0.74).any()
        twins = (
            n for n in sample.columns if n not in plan.labels and _holds_these(sample, n, labels)
        )
        suspicious = sample.rows >= 4 if called_confidence else sample.rows >= 20 and any(twins)
        if sure and len(labels) == 2 and suspicious:
            question = (
                f"{quoted(score)} is never below 0.5, so it may belong to each row's predicted "
                "label; if so, name that column with --predicted and the truth with --label. "
                "Otherwise, which class does it speak for?"
            )
            raise AmbiguousInputError(question, "positive", sorted(labels))
        return None, None
    guesses = np.array([names.loose(text) for text in sample.texts(column)], object)
    spans = {
        guess: (np.nanmin(p[rows]), np.nanmax(p[rows]))
        for guess in map(names.loose, sample.labels(column))
        if not np.isnan(p[rows := guesses == guess]).all()
    }
    if len(labels) > 2 or len(spans) > 2:
        many = len(spans) > 2 or never_low or called_confidence
        return (column if many else None), None
    order = sorted(spans, key=spans.__getitem__)
    if len(order) < 2:
        return (column if never_low else None), None
    thresholded = spans[order[0]][1] <= spans[order[1]][0] and spans[order[0]] != spans[order[1]]
    own_label = never_low or (not thresholded and _thresholded_once_flipped(p, guesses))
    if own_label and (called_confidence or not thresholded):
        return column, None
    if never_low:
        question = (
            f"Does {quoted(score)} belong to the label in {quoted(column)} (pass --predicted "
            f"{column}), or always to one class?"
        )
        raise AmbiguousInputError(question, "positive", sorted(labels))
    open_question = thresholded and all(names.truth_value(label) is None for label in labels)
    return None, (order[1] if open_question and names.match_names(order[1:], labels) else None)


def _holds_these(sample: Sample, column: str, labels: Sequence[str]) -> bool:
    own = [] if sample.has_fractions(column) else sample.labels(column)
    return len(own) == len(labels) == len(names.match_names(own, labels))


def _thresholded_once_flipped(confidence: Array, guesses: Array) -> bool:
    """Whether one threshold gives the guesses, if each score belongs to its own guess."""
    one = guesses == guesses[0]
    lowest = [np.nanmin(confidence[rows], initial=1) for rows in (one, ~one)]
    return bool(sum(lowest) >= 1 - 1e-3)


def _confidence_plan(
    plan: Plan,
    sample: Sample,
    predicted: str,
    truths: list[str],
    guesses: list[str],
    options: Options,
) -> Plan:
    ignore = sample.ignore_label
    classes = names.distinct_classes(names.real_labels(truths, ignore))
    real_guesses = names.real_labels(guesses, ignore)
    matched = names.match_names(real_guesses, classes)
    if not matched and len(classes) > 1:
        raise InputError(
            f"The predicted labels ({listing(real_guesses)}) are spelled unlike the true ones "
            f"({listing(classes)}). Write both the same way."
        )
    classes = names.distinct_classes(classes + [v for v in real_guesses if v not in matched])
    p = as_probabilities(sample, plan.scores, options.kind)[:, 0]
    two = len(classes) == 2 and (
        predicted in plan.labels
        or not (p < 0.5 - 1e-3).any()
        or _thresholded_once_flipped(p, np.array(sample.texts(predicted)))
    )
    if not two and np.mean(p < 0.9 / len(classes)) > 0.1 and sample.rows > 10 * len(classes):
        raise InputError(
            f"{quoted(plan.scores[0])} is often below 1/{len(classes)}, so it is not the top "
            "class's probability. Save one row for each sample, with a score column for each "
            "class."
        )
    head = Head("binary" if two else "top-label", plan.head.kind, tuple(classes))
    codes = names.encode(truths, classes, ignore) | names.encode(guesses, classes, ignore)
    return replace(plan, head=head, predicted=predicted, codes=codes)
