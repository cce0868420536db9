"""The check of a PyTorch module. No other package imports torch.

`check` runs the passes, each on a model that `borrowing` puts back afterwards:

1. as the model was given, for the `outputs` that the init check judges;
2. without dropout, forward and backward, for `recording` the layers and their `gradients`;
3. and 4. on the batch and on a changed one, for the `dependence` of outputs on inputs;
5. after one of the `fixes`, as its `trial`.
"""

from diagnostics.checks.model.pytorch.check import check_module

__all__ = ["check_module"]
