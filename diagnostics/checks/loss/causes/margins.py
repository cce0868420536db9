"""The margins of a model without probabilities. Their scale is arbitrary, and so is their loss."""

from diagnostics.checks.findings import RAW_MARGINS, Finding
from diagnostics.checks.loss.evidence import Evidence
from diagnostics.text import percent


def raw_margins(evidence: Evidence) -> Finding:
    """What to say of such a model in place of blaming it for its loss."""
    return RAW_MARGINS.found(
        "Read as logits, they do not beat the class frequencies' "
        f"{evidence.amount(evidence.prior_loss)}. But their scale is arbitrary, so that says "
        f"little about the model, whose accuracy is {percent(evidence.accuracy)}.",
        "Check the calibration: it turns them into probabilities, and gives the loss of those.",
    )
