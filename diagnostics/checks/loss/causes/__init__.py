"""Why a loss is bad. Each module holds one cause: its thresholds, its rule and its sentence."""

from diagnostics.checks.activations import SOFTMAX_TWICE
from diagnostics.checks.findings import CONSTANT_OUTPUT, Finding, may_have_token_faults
from diagnostics.checks.loss.causes.applied_twice import (
    probabilities_as_logits,
    sigmoid_twice,
    softmax_twice,
)
from diagnostics.checks.loss.causes.constant import constant_output
from diagnostics.checks.loss.causes.frequencies import against_frequencies
from diagnostics.checks.loss.causes.margins import raw_margins
from diagnostics.checks.loss.causes.misaligned import rows_misaligned
from diagnostics.checks.loss.causes.negated import sign_flipped
from diagnostics.checks.loss.causes.permuted import classes_permuted
from diagnostics.checks.loss.causes.prior import against_prior
from diagnostics.checks.loss.causes.untrained import looks_untrained, may_rank_by_luck
from diagnostics.checks.loss.evidence import Evidence

_ALSO_AT_STEP_ZERO = (CONSTANT_OUTPUT, SOFTMAX_TWICE)  # the other causes take a trained model


def trained_causes(evidence: Evidence) -> list[Finding]:
    """What is wrong with a trained model. Particular causes come first, the bare symptom last."""
    found = _of_any_model(evidence)
    if not may_have_token_faults(evidence.run, evidence.totals.label_mass, found):
        return found
    from diagnostics.checks.loss.causes.tokens import with_token_faults

    return with_token_faults(evidence, found, _of_any_model)


def _of_any_model(evidence: Evidence) -> list[Finding]:
    return list(filter(None, _causes_and_symptom(evidence)))


def _causes_and_symptom(evidence: Evidence) -> list[Finding | None]:
    if not evidence.run.head.has_scores:
        return [against_frequencies(evidence)]
    causes = list(filter(None, _particular_causes(evidence)))
    symptom = against_prior(evidence, is_explained=bool(causes))
    is_bad = bool(causes) or (symptom is not None and symptom.is_problem)
    if is_bad and not causes and evidence.run.origin.has_margins:
        symptom = raw_margins(evidence)
    takes_training = any(cause.kind not in _ALSO_AT_STEP_ZERO for cause in causes)
    if takes_training and not may_rank_by_luck(evidence):
        return [*causes, symptom]
    return [*causes, symptom, looks_untrained(evidence, is_bad)]


def _particular_causes(evidence: Evidence) -> list[Finding | None]:
    constant = constant_output(evidence)
    if constant:  # such scores can show nothing else
        return [constant]
    extra_activation = (
        probabilities_as_logits(evidence) or sigmoid_twice(evidence) or softmax_twice(evidence)
    )
    wrong_order = sign_flipped(evidence) or classes_permuted(evidence) or rows_misaligned(evidence)
    return [extra_activation, wrong_order]
