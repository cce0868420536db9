"""Why a loss is bad. Each module holds one cause: its thresholds, its rule and its sentence."""

from diagnostics.checks.activations import softmax_on_logits
from diagnostics.checks.findings import Finding
from diagnostics.checks.loss.causes.applied_twice import sigmoid_twice, softmax_twice
from diagnostics.checks.loss.causes.constant import constant_output
from diagnostics.checks.loss.causes.margins import raw_margins
from diagnostics.checks.loss.causes.misaligned import rows_misaligned
from diagnostics.checks.loss.causes.permuted import classes_permuted
from diagnostics.checks.loss.causes.prior import no_skill, worse_than_prior
from diagnostics.checks.loss.evidence import Evidence


def trained_causes(evidence: Evidence) -> list[Finding | None]:
    """What is wrong with a trained model. Particular causes come first, the bare symptom last."""
    causes = _particular_causes(evidence)
    is_explained = any(causes)
    symptom = worse_than_prior(evidence, is_explained)
    if symptom is None and not is_explained:
        symptom = no_skill(evidence)
    if symptom and not is_explained and evidence.run.origin.has_margins:
        symptom = raw_margins(evidence)
    return [*causes, symptom]


def _particular_causes(evidence: Evidence) -> list[Finding | None]:
    constant = constant_output(evidence)
    if constant:  # such scores can show nothing else
        return [constant]
    extra_activation = (
        softmax_on_logits(evidence.totals.signs)
        or sigmoid_twice(evidence)
        or softmax_twice(evidence)
    )
    wrong_order = classes_permuted(evidence) or rows_misaligned(evidence)
    return [extra_activation, wrong_order]
