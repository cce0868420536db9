"""The headline and the findings of a search for slices."""

import numpy as np

from diagnostics.checks.findings import TOO_FEW_ROWS, Finding, FindingKind
from diagnostics.checks.slices.figures import MOST_SLICES, Outcome, Slice
from diagnostics.checks.slices.giveaways import GIVEAWAYS
from diagnostics.checks.slices.rates import independent_rows
from diagnostics.maths.information import Unit
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import remembered
from diagnostics.text import counted, number, p_text, percent, quoted

BIASED_SLICE = FindingKind("biased-slice", "warn", "The probabilities are off in some slices")
WEAK_SLICE = FindingKind("weak-slice", "note", "Some slices are harder")
_SMALL_SHARE = 0.02  # below it, whole percents would be too coarse for a title

MORE_SLICES = FindingKind("more-slices", "note", f"The list stops at {MOST_SLICES} slices")
NOT_A_FEATURE = FindingKind("not-a-feature", "note", "This column is no feature")
CLIPPED = FindingKind("clipped", "note", "Infinite losses are clipped")

NO_FEATURES = FindingKind("no-features", "note", "Nothing to search", cannot_tell=True)
BIAS_UNKNOWN = FindingKind("bias-unknown", "note", "Bias was not tested", cannot_tell=True)
_ENOUGH_ROWS = 200  # with fewer, only a gross difference survives the correction for the search


def headline(found: Outcome, run: Predictions) -> str:
    """The answer in a sentence."""
    biased = sum(each.is_biased for each in found.slices)
    at_least = "at least " if found.has_more else ""
    if biased:
        if biased < MOST_SLICES:
            at_least = ""
        return f"The probabilities are off in {at_least}{counted(biased, 'slice')} of the rows."
    if not found.searched:
        return "There are no columns to slice by."
    hard = counted(len(found.slices), "slice is", "slices are")
    if found.slices and not run.head.has_scores:
        return f"{at_least}{hard} harder than the rest.".capitalize()
    if _has_too_few_rows(run):
        fault = "biased" if run.head.has_scores else "harder"
        return f"No slice is clearly {fault}, but there are too few rows to tell."
    if found.slices:
        return f"No slice is clearly biased, though {at_least}{hard} harder than the rest."
    return f"No slice stands out, over {counted(len(found.searched), 'column')}."


def slice_finding(found: Slice, unit: Unit) -> Finding:
    """A warning for a biased slice, and a note for a hard one. Its losses are in `unit`."""
    expected = ""
    if found.own_entropy is not None:
        expected = f", where the model expects {number(found.own_entropy, 3)}"
    losses = f"Its {found.rows:,} rows average {number(found.loss, 3)} {unit}{expected}."
    evidence = f"({p_text(found.p_value)}, corrected for the search)"
    if found.is_biased:
        rates = f"{percent(found.observed)} observed, {percent(found.predicted)} predicted"
        return BIASED_SLICE.found(
            f"The model does not err in this way on the other rows {evidence}. {losses}",
            title=f"{found.rule}: {found.target}, {rates}",
        )
    shares = f"{_share_text(found.row_share)} of rows, {_share_text(found.loss_share)} of the loss"
    return WEAK_SLICE.found(
        f"{losses} The others average {number(found.others_loss, 3)} {evidence}.",
        title=f"{found.rule} is harder: {shares}",
    )


def _share_text(share: float) -> str:
    if share < _SMALL_SHARE:
        return f"{share:.1%}"
    return f"{share:.0%}"


def more_slices(found: Outcome) -> Finding | None:
    """A note if the search found more than it lists."""
    if not found.has_more:
        return None
    return MORE_SLICES.found(
        "The search found another among the rows that these leave.",
        "Look at the figures by each column that the rules name.",
    )


def not_a_feature(found: Outcome, run: Predictions, column: str | None) -> Finding | None:
    """A note if the figures by this column would mislead."""
    reason = found.passed_over.get(column or "")
    if reason not in GIVEAWAYS:
        return None
    message = f"The search passed over {quoted(column)}, which {reason}."
    if run.head.has_scores:
        message += (
            " A gap between observed and predicted rates by this column is no evidence of a "
            "biased slice."
        )
    return NOT_A_FEATURE.found(message)


def cannot_tell(found: Outcome, run: Predictions) -> Finding | None:
    """Why finding no biased slice says little, if it does."""
    if not found.searched:
        return NO_FEATURES.found(
            "Slices are made from the columns beside the labels and the scores.",
            "Save features such as a region, an age or a date in the predictions file.",
        )
    if any(each.is_biased for each in found.slices) or not _has_too_few_rows(run):
        return None
    return TOO_FEW_ROWS.found(
        f"With under {_ENOUGH_ROWS} rows, only a gross difference survives the test. Rows that "
        "are alike within a group, or uneven in weight, count for less."
    )


def bias_unknown(found: Outcome, run: Predictions) -> Finding | None:
    """A note if the search had only the losses to go by."""
    if run.head.has_scores or not found.searched:
        return None
    return BIAS_UNKNOWN.found(
        "Losses show which rows cost more, but not whether the probabilities are off there.",
        "Export the logits or probabilities to test that.",
    )


def _has_too_few_rows(run: Predictions) -> bool:
    return independent_rows(run) < _ENOUGH_ROWS


@remembered
def clipped(run: Predictions) -> Finding | None:
    """A note if some losses are infinite."""
    count = int(np.isinf(run.losses).sum())
    if not count:
        return None
    return CLIPPED.found(
        f"The loss of {counted(count, 'row')} is infinite, and counts here as if p were 2.2e-16."
    )
