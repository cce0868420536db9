"""Is an untrained network's loss healthy?"""

from diagnostics.checks.init.check import InitResult, assert_init_loss, check_init
from diagnostics.checks.init.first_loss import Expectation, expected_init_loss

__all__ = ["Expectation", "InitResult", "assert_init_loss", "check_init", "expected_init_loss"]
