"""The output bias that starts a described task at the loss of its class frequencies."""

import numpy as np

from diagnostics.checks.findings import Finding
from diagnostics.checks.init.expectation import expected_loss
from diagnostics.checks.init.logit_cost import PRIOR_UNUSED, WORTHWHILE_GAIN
from diagnostics.checks.init.loss_setup import Setup
from diagnostics.maths.arrays import Array
from diagnostics.maths.information import Unit, per_nat, surprise
from diagnostics.text import number

_MOST_LISTED = 10  # numbers that a sentence has room for


def prior_bias(setup: Setup) -> Array | None:
    """A number for each output, if the frequencies are known. A class with no rows gets -inf."""
    if setup.shares is None:
        return None
    log_shares = -surprise(setup.distributions)
    if setup.sigmoids:
        return np.asarray(log_shares[:, 1] - log_shares[:, 0])
    return np.asarray(log_shares[0])


def bias_to_set(setup: Setup, unit: Unit) -> Finding | None:
    """The bias and the loss that it gives, where that is well below a uniform guess."""
    bias = prior_bias(setup)
    uniform = expected_loss(setup)
    is_worthwhile = uniform - setup.prior_loss > WORTHWHILE_GAIN * setup.factor
    has_one_class = setup.prior_loss == 0
    if bias is None or has_one_class or not is_worthwhile:
        return None
    scale = per_nat(unit)
    return PRIOR_UNUSED.found(
        "The classes are imbalanced. With their frequencies in the output bias, the loss starts "
        f"near {number(setup.prior_loss * scale)} {unit} instead of {number(uniform * scale)}.",
        f"{_instruction(setup, bias)} Leave it at 0 if you train with balancing weights.",
    )


def _instruction(setup: Setup, bias: Array) -> str:
    rule = "log(positives / negatives)" if setup.sigmoids else "the log of each class's share"
    if not np.isfinite(bias).all():
        return f"Set the output bias to {rule}, after adding 1 to every count, as some are 0."
    if np.ptp(bias) == 0:
        return f"Set the output bias to {number(bias[0])}, which is {rule}."
    if len(bias) > _MOST_LISTED:
        return f"Set the output bias to {rule}."
    instruction = f"Set the output bias to [{', '.join(map(number, bias))}], which is {rule}."
    if len(bias) == 2 and not setup.sigmoids:
        instruction += f" For one sigmoid output, set it to {number(bias[1] - bias[0])}."
    return instruction
