"""Labels and scores in different orders of rows."""

from diagnostics.checks.findings import Finding, FindingKind
from diagnostics.checks.loss.evidence import Evidence
from diagnostics.maths.arrays import Array, dot
from diagnostics.maths.inference import mix_error, share_error
from diagnostics.text import percent

ROWS_MISALIGNED = FindingKind(
    "rows-misaligned", "fail", "The labels seem to belong to other rows", breaks_pipeline=True
)
_LEAST_ROWS = 40  # in fewer, the accuracy of a useful model is hard to tell from chance
_NOISE_ERRORS = 3  # an accuracy within so many standard errors of chance may be chance
_NEAR_CHANCE = 0.02  # and so may one this close, however many rows there are
_LEAST_OVERCONFIDENCE = 0.3  # how far confidence must exceed accuracy, as a share of the error rate

# The share of rows by which the predicted mix of classes may differ from the labels'.
_MIX_TOLERANCE = 0.12
_MIX_ERRORS = 0.6  # noise in both mixes adds about this many of their summed standard errors


def rows_misaligned(evidence: Evidence) -> Finding | None:
    """A confident model that predicts the right mix of classes, and is right only by chance."""
    run = evidence.run
    rows = run.census.rows
    if run.head.is_multilabel or rows < _LEAST_ROWS:
        return None
    confusions = evidence.totals.confusions
    label_mix = confusions.by_label(confusions.rows) / rows
    predicted_mix = confusions.by_predicted(confusions.rows) / rows
    accuracy = confusions.share_of_rows(~confusions.are_mistakes)
    confidence = evidence.totals.rows.confidence / run.census.weight
    chance = dot(label_mix, predicted_mix)
    noise = _NOISE_ERRORS * share_error(chance, rows)

    is_at_chance = abs(accuracy - chance) < max(noise, _NEAR_CHANCE)
    is_sure = confidence - accuracy > max(noise, _LEAST_OVERCONFIDENCE * (1 - accuracy))
    if not (is_at_chance and is_sure and _keeps_the_mix(label_mix, predicted_mix, rows)):
        return None
    return ROWS_MISALIGNED.found(
        f"The model is {percent(confidence)} sure on average and predicts the right mix of "
        f"classes, yet its accuracy of {percent(accuracy)} is what chance gives "
        f"({percent(chance)}). No renaming of the classes helps. A model that memorised noise "
        "would look the same.",
        "Look for a shuffled data loader, or a sort or join between predicting and saving.",
    )


def _keeps_the_mix(label_mix: Array, predicted_mix: Array, rows: int) -> bool:
    """Shuffled rows keep the mix of classes. An untrained network favours a few of them."""
    predicts_several = predicted_mix.max() < 1
    misplaced_share = abs(label_mix - predicted_mix).sum() / 2
    allowed = _MIX_TOLERANCE + _MIX_ERRORS * mix_error(label_mix, rows)
    return bool(predicts_several and misplaced_share < allowed)
