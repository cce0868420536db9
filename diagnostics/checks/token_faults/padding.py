"""Padding that counts in the mean, and how it is told from a class that is common at the ends."""

import math
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from diagnostics.checks.findings import Finding, FindingKind, Remedy, amount
from diagnostics.checks.token_faults.cost import loss_of
from diagnostics.checks.token_faults.streaks import (
    Streaks,
    StreakTotals,
    ends_of,
    find_streaks,
    folded,
    streak_totals,
)
from diagnostics.checks.token_faults.subset import without
from diagnostics.checks.token_faults.wording import token_named
from diagnostics.checks.token_faults.zeros import LEAST_SHARE, ignored_zeros, is_zero, zeros_of
from diagnostics.checks.variants import PADDING_COUNTED
from diagnostics.errors import Message, Option
from diagnostics.maths.information import Unit
from diagnostics.runs.head import Head
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import LEAST_TOKENS, LEAST_VOCABULARY, Run, remembered
from diagnostics.text import counted, percent

PADDING = replace(PADDING_COUNTED, breaks_pipeline=True)
MAYBE_PADDING = FindingKind("maybe-padding", "note", "One class may be padding")
_REMEDY = "Without the padding"

_LEAST_LONGEST_STREAK = 4  # a text may well end in three dots
_LEAST_REPEATS = 8  # in all streaks together
_TIMES_CHANCE = 4  # the streaks must have this many times the repeats that the label has elsewhere
_LEAST_DOCUMENTS = 3  # where labels last long, fewer may end in a class of their own by chance
# A class such as 'O', background or silence also lasts inside the documents.
_MOST_INSIDE_REPEATS = 0.5
_LEAST_PADDED = 1 / 3  # of the documents, if the label repeats inside them at all
_INSIDE_ROWS_ASSUMED = 4  # without a repeat, so that a chance pair among few rows counts for little
_MOST_REPEATS_OF_TOKENS = 0.35  # bases of DNA and indented code come nearest
_NEVER_TRAINED = 1.5  # nats above both the other rows' loss and what its frequency would cost
_NEXT_TO_NOTHING = 0.1  # of the other rows' loss
_RULED_OUT = 8.0  # nats above the other rows' loss: no real end token is such a surprise

_PAD_NAME = re.compile(r"\W*_*pad(ding)?_*\W*", re.IGNORECASE)
# The special tokens of a vocabulary are its first few or its last.
_FIRST_IDS = 4
_LAST_IDS = 0.95


class Padded(NamedTuple):
    """What is said of a run's padding, and the run without it. That is the same one if in doubt."""

    finding: Finding | None
    rest: Run


def signs_of_padding(head: Head) -> list[Callable[[Predictions], Any]]:
    """The totals that `judge_padding` takes from every run of sequences."""
    return [ends_of] if head.has_scores else [ends_of, zeros_of]


def judge_padding(run: Run, unit: Unit) -> Padded:
    """A token that fills the ends of documents or, without scores, losses of exactly 0."""
    finding, rest = _judged(run, unit)
    return Padded(finding, run if rest is None else rest)


@remembered
def _judged(run: Run, unit: Unit) -> tuple[Finding | None, Run | None]:
    """It gives None for the run itself, which must not be kept in its own memory."""
    if not run.has_sequences:
        in_sequences = folded(run)
        if in_sequences is None:
            return None, None
        finding, rest = _judged(in_sequences, unit)
        return (None, None) if rest is None else (finding, rest)

    by_label = _by_label(run, unit) if run.head.has_labels else (None, None)
    zeros = None if run.head.has_scores else ignored_zeros(run)
    rest = by_label[1]
    if zeros is None or (rest is not None and rest.census.rows <= zeros.others.rows):
        return by_label
    finding = PADDING.found(
        f"{counted(zeros.rows, 'row')} ({percent(zeros.share)}) have a loss of exactly 0, which is "
        'what reduction="none" gives where the label is -100. Without them the loss is '
        f"{amount(zeros.others.loss, unit)}.",
        "Leave those positions out, or pass the labels with their -100 beside the losses.",
        remedy=Remedy(_REMEDY, zeros.others.loss),
    )
    return finding, without(run, is_zero)


def _by_label(run: Run, unit: Unit) -> tuple[Finding | None, Run | None]:
    streaks = find_streaks(run)
    if streaks is None:
        return None, None
    totals = run.add_up(streak_totals, streaks)
    if not _stands_out(run, totals) or _is_cut_out_of_text(run, streaks, totals):
        return None, None
    if not _is_padding(run.head, streaks.label, totals):
        return _doubt(run, streaks, totals, unit), None
    streaks = replace(streaks, keeps_first=_ends_every_document(run, streaks, totals))
    return _finding(run, streaks, totals, unit), without(run, streaks.mask)


def _documents(run: Run) -> int:
    return len(run.total(ends_of).firsts)


def _stands_out(run: Run, totals: StreakTotals) -> bool:
    """Whether the streaks are far longer than the label's other rows would make them."""
    if totals.share < LEAST_SHARE or not totals.others.weight:
        return False
    inside = totals.inside.rows
    goes_on = totals.inside_repeats / (inside + _INSIDE_ROWS_ASSUMED)
    if goes_on > _MOST_INSIDE_REPEATS or totals.lengths.max() < _LEAST_LONGEST_STREAK:
        return False
    # A space seldom repeats, but then for a whole indentation, in which many documents may end.
    lasts = totals.inside_triples / (totals.inside_repeats + _INSIDE_ROWS_ASSUMED)
    least_padded = max(_LEAST_PADDED, lasts) * _documents(run)
    if totals.inside_repeats and (totals.lengths > 1).sum() < least_padded:
        return False
    share_inside = inside / (inside + totals.others.rows)
    streaks_by_chance = _documents(run) * share_inside
    repeats_by_chance = max(streaks_by_chance, goes_on * len(totals.lengths)) / (1 - goes_on)
    repeats = totals.rows - len(totals.lengths)
    return repeats >= max(_TIMES_CHANCE * repeats_by_chance, _LEAST_REPEATS)


def _is_cut_out_of_text(run: Run, streaks: Streaks, totals: StreakTotals) -> bool:
    """Windows of a text begin and end in its indentations and rules. Padding keeps to one side.

    Where it does take both sides, most documents have it, and it never repeats inside them.
    """
    if not (streaks.at_start and streaks.at_end) or _PAD_NAME.fullmatch(run.classes[streaks.label]):
        return False
    return bool(totals.inside_repeats) or 2 * len(totals.lengths) <= _documents(run)


def _is_padding(head: Head, label: int, totals: StreakTotals) -> bool:
    """A last state, such as "churned", repeats to the end too. Its name or its cost may tell."""
    name = head.classes[label]
    if _PAD_NAME.fullmatch(name):
        return True
    if head.vocabulary is None and name.isalpha() and name.lower() != "eos":
        return False

    fair_loss = max(totals.others.loss, -math.log(totals.share))
    is_untrained = loss_of(totals.first, totals.later) > fair_loss + _NEVER_TRAINED
    is_varied = totals.other_repeats < _MOST_REPEATS_OF_TOKENS * totals.other_pairs
    # A model sees padding in its input, and learns it at once. A last state takes some guessing.
    is_free = totals.later.loss < _NEXT_TO_NOTHING * totals.others.loss
    may_be_a_state = not is_varied or (len(head.classes) < LEAST_TOKENS and not is_free)
    if head.vocabulary is None and may_be_a_state:
        return is_untrained and len(totals.lengths) >= _LEAST_DOCUMENTS
    # A generation that is stuck repeats some ordinary token, and cheaply.
    is_cheap = totals.later.loss < totals.others.loss
    return not is_cheap or _may_be_special(head, label)


def _may_be_special(head: Head, label: int) -> bool:
    if head.vocabulary is not None:
        is_first_id = head.has_scores and label == 0
        return is_first_id or not head.vocabulary.pieces[label]
    if not all(name.isdecimal() for name in head.classes):
        return True
    token = int(head.classes[label])
    ids = max(map(int, head.classes))
    return ids < LEAST_VOCABULARY or token < _FIRST_IDS or token > _LAST_IDS * ids


def _may_be_end_token(run: Run, streaks: Streaks, totals: StreakTotals) -> bool:
    """GPT-2 and others pad with their end token."""
    is_ruled_out = totals.first.loss > totals.others.loss + _RULED_OUT
    return not (streaks.at_start or is_ruled_out or _PAD_NAME.fullmatch(run.classes[streaks.label]))


def _ends_every_document(run: Run, streaks: Streaks, totals: StreakTotals) -> bool:
    """As a real end token does that also pads: the longest document has it just once."""
    has_every_document = len(totals.lengths) == _documents(run)
    return (
        has_every_document and totals.lengths.min() == 1 and _may_be_end_token(run, streaks, totals)
    )


def _seen(run: Run, streaks: Streaks, totals: StreakTotals, unit: Unit) -> str:
    where = "the start" if streaks.at_start else "the end"
    if streaks.at_start and streaks.at_end:
        where = "both ends"
    return (
        f"{token_named(run.head, streaks.label)} repeats at {where} of "
        f"{counted(len(totals.lengths), 'document')}, in {percent(totals.share)} of the rows, and "
        f"costs {amount(loss_of(totals.first, totals.later), unit)} there."
    )


def _doubt(run: Run, streaks: Streaks, totals: StreakTotals, unit: Unit) -> Finding | None:
    is_one_sided = streaks.at_start != streaks.at_end
    if not is_one_sided or totals.inside.rows or len(totals.lengths) < _LEAST_DOCUMENTS:
        return None
    return MAYBE_PADDING.found(
        f"{_seen(run, streaks, totals, unit)} It occurs nowhere else. Padding looks so, but so "
        "does a real class that lasts.",
        Message(
            f"If it is padding, the loss is {amount(totals.others.loss, unit)}. ",
            _ignoring(run, streaks.label),
        ),
    )


def _finding(run: Run, streaks: Streaks, totals: StreakTotals, unit: Unit) -> Finding:
    without_streaks = loss_of(totals.others, totals.inside)
    with_end_tokens = loss_of(totals.others, totals.inside, totals.first)
    loss = with_end_tokens if streaks.keeps_first else without_streaks

    advice = _ignoring(run, streaks.label)
    real = totals.inside.rows + streaks.keeps_first * totals.first.rows
    if real:
        advice = (
            "Set labels[attention_mask == 0] = -100, before any shift. Ignoring the id would also "
            f"drop {counted(real, 'real token')}, and give {amount(totals.others.loss, unit)}."
        )
    if not streaks.keeps_first and _may_be_end_token(run, streaks, totals):
        advice = Message(
            advice,
            " If the first in each document is a real end token, mask only the others, for "
            f"{amount(with_end_tokens, unit)}.",
        )
    kept = ", but with each document's end token," if streaks.keeps_first else ""
    rough = ""
    if totals.inside_repeats:  # as the tag 'O' does
        rough = " That figure is rough: real rows of that label next to the padding go with it."
    return PADDING.found(
        f"{_seen(run, streaks, totals, unit)} Without that padding{kept} the loss is "
        f"{amount(loss, unit)}.{rough}",
        advice,
        remedy=Remedy(_REMEDY, loss),
    )


def _ignoring(run: Run, label: int) -> str:
    """How to leave out every row with this label."""
    head = run.head
    given = head.classes[label]
    if run.origin.shape and head.vocabulary is not None:  # an array of ids
        if not head.has_scores:
            return "Set labels[labels == pad_token_id] = -100."
        given = str(label)
    if run.census.ignored:  # the option takes one label, and has one already
        value = given if given.isdecimal() else repr(given)
        return f"Set labels[labels == {value}] = {run.origin.ignore_label or -100}."
    return Message("Leave it out with ", Option("ignore_label", given), ", and in training too.")
