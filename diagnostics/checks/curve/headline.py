"""The curve check's answer, in a sentence."""

from diagnostics.checks.curve.causes.negative import NEGATIVE_LOSS
from diagnostics.checks.curve.causes.not_finite import ENDS_EMPTY
from diagnostics.checks.curve.evidence import Evidence
from diagnostics.checks.curve.notes import CLASSES_UNKNOWN, OTHER_LOSS, TOO_FEW_POINTS
from diagnostics.checks.findings import Finding

_MOST_PROBLEMS_NAMED = 2


def headline(evidence: Evidence, findings: tuple[Finding, ...]) -> str:
    """The gravest problems, or else how far the loss went and what that shows.

    `findings` has the gravest first.
    """
    titles = [finding.title for finding in findings if finding.is_problem]
    if titles:
        return " ".join(f"{title}." for title in titles[:_MOST_PROBLEMS_NAMED])

    trace = evidence.main
    last = evidence.amount(trace.last_level)
    if trace.is_of_batches:
        last = f"about {last}"
    course = f"The {trace.name} goes from {evidence.figure(trace.first)} to {last}"
    if len(trace) == 1:
        course = f"The {trace.name} is {last}"
    doubts = [finding.kind for finding in findings if finding.kind.cannot_tell]
    if NEGATIVE_LOSS in doubts:
        return f"{course}. It is no cross entropy, so it cannot be judged."
    if ENDS_EMPTY in doubts:
        return f"{course}. Then it is missing, so this log cannot tell whether it turned NaN."
    if TOO_FEW_POINTS in doubts:
        return f"{course}. There are too few points to judge it."
    if doubts == [CLASSES_UNKNOWN]:
        return f"{course}. Its shape shows no fault, but its height needs the number of classes."
    if doubts == [OTHER_LOSS]:
        return f"{course}. Its shape shows no fault, but its height cannot be judged."
    if doubts:
        return f"{course}. This log cannot tell whether that is healthy."
    if evidence.validation is None:
        return f"{course} and shows no fault. Overfitting would only show in a validation loss."
    return f"{course}, and the log shows no fault."
