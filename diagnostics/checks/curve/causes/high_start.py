"""A first loss above that of any healthy untrained network."""

from diagnostics.checks.curve.evidence import Evidence, Sighting, sighted
from diagnostics.checks.findings import FindingKind

HIGH_START = FindingKind("high-start", "warn", "The loss starts too high")

_ADVICE = (
    "Set the last layer's weights to zero and log the very first batch. If the loss is then ln K, "
    "the logits were too large: scale that layer or the inputs down. If not, the loss is summed, "
    "holds a penalty, or has more classes than you gave. A pretrained model may start high on a "
    "new task, which is harmless if the loss soon falls."
)


def high_start(evidence: Evidence) -> Sighting | None:
    """A first point may be a mean over many steps. That can hide a high start, but not make one."""
    trace = evidence.main
    baselines = evidence.baselines
    highest = evidence.highest_start
    if trace.first <= highest or evidence.begins_late:
        return None

    if baselines is None and trace.least > highest:
        return None  # it is no mean cross entropy at all, so only its shape can be judged
    message = f"The first {trace.name} is {evidence.amount(trace.first)}. "
    if baselines is None:
        message += "That is too high even for a million classes."
    else:
        message += (
            f"A healthy network with {baselines.n_classes:,} classes starts near "
            f"ln K = {evidence.figure(baselines.uniform)}, and seldom above "
            f"{evidence.figure(highest)}."
        )
    if trace.steps[0] > 1 or evidence.is_by_epoch:
        message += " This point follows some training, so too high a learning rate fits as well."
    return sighted(HIGH_START.found(message, _ADVICE), trace.role, trace.steps[0])
