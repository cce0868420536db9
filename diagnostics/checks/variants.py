"""The usual ways in which training code turns the same scores into another number.

The loss check tries them on a logged loss, and the calculator on a first loss.
"""

import math
from dataclasses import dataclass

from diagnostics.checks.findings import FindingKind
from diagnostics.maths.information import Unit, per_nat

# Conventions, which change the number and do the model no harm.
LOSS_IN_BITS = FindingKind("loss-in-bits", "note", "The loss is in bits")
OTHER_UNIT = FindingKind("other-unit", "note", "The loss is in another unit")
SUMMED_LOSS = FindingKind("summed-loss", "note", "The loss is summed")
SCALED_LOSS = FindingKind("scaled-loss", "note", "The loss is scaled by a whole number")

# Faults.
BCE_NOT_CE = FindingKind("bce-not-ce", "fail", "The loss is binary cross entropy")
LOGITS_AS_PROBABILITIES = FindingKind(
    "logits-as-probabilities", "fail", "Logits are taken for probabilities"
)
PADDING_COUNTED = FindingKind("padding-counted", "fail", "Padding is counted in the mean")
NEGATIVE_LOSS = FindingKind("negative-loss", "fail", "The loss is negative")
NOT_FINITE = FindingKind("not-finite", "fail", "The loss is not finite")

KERAS_CLIP = 1e-7  # the least probability that its losses let through
USUAL_BATCH_SIZES = (16, 32, 64, 100, 128, 256, 512, 1000, 1024, 2048, 4096)
USUAL_FACTORS = (2, 3, 4, 5, 6, 8, 10, 12, 16, 24, 32, 64, 128)  # of accumulation steps or devices

# The experiments that decide.
HALVE_THE_BATCH = "Halve the batch: a summed loss halves too, and a mean stays as it is."
PRINT_THE_LOSS_FUNCTION = "Print the loss function: one class a row needs softmax cross entropy."
COUNT_REAL_TARGETS = "Divide the summed loss by the number of real targets, not by all positions."
SET_FROM_LOGITS = "If the last layer has no activation, give Keras's loss from_logits=True."
CHECK_THE_LOGS = "Look for NLLLoss fed with logits or probabilities, or labels outside 0 to 1."
_USE_ONE_STEP = (
    "Run with one accumulation step on one device: if either is the cause, the factor goes."
)


@dataclass(frozen=True)
class Variant:
    """One way to work out the loss, and the `value` that it gives.

    `name` completes "The number is ...". `experiment` tells whether the code does work so.
    """

    kind: FindingKind
    name: str
    value: float
    experiment: str

    @property
    def cause(self) -> tuple[str, str]:
        """The same for variants that differ only in a setting, such as a batch size."""
        return self.kind.code, self.experiment


def in_other_unit(nats: float, unit: Unit) -> Variant:
    """A loss in bits where `unit` is nats, and in nats where it is bits."""
    if unit == "bits":
        experiment = "Look for a natural log in the loss, as PyTorch, Keras and scikit-learn use."
        return Variant(OTHER_UNIT, "the loss in nats", nats, experiment)
    bits = nats * per_nat("bits")
    return Variant(LOSS_IN_BITS, "the loss in bits", bits, "Look for log2 in the loss.")


def to_base_ten(nats: float) -> Variant:
    """A loss that was worked out with log10."""
    value = nats / math.log(10)
    return Variant(OTHER_UNIT, "the loss to base 10", value, "Look for log10 in the loss.")


def divided(loss: float, factor: int) -> Variant:
    """A loss that was printed after it was divided for accumulation steps or devices."""
    return Variant(SCALED_LOSS, f"the loss divided by {factor:,}", loss / factor, _USE_ONE_STEP)


def multiplied(loss: float, factor: int) -> Variant:
    """A loss that was added up over accumulation steps or devices."""
    return Variant(SCALED_LOSS, f"the loss times {factor:,}", loss * factor, _USE_ONE_STEP)


def mean_over_classes(loss: float, classes: int) -> Variant:
    """A softmax's loss, with a mean where the sum over the classes belongs."""
    return Variant(
        SCALED_LOSS,
        f"the loss divided by the {classes:,} classes",
        loss / classes,
        "Look for a mean over rows and classes at once: sum over the classes first.",
    )
