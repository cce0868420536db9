"""The fixes as PyTorch code. Each changes `model` in place, and needs no other name."""

from diagnostics.checks.init.loss_setup import Activation

_MODULES = {"softmax": "Softmax", "sigmoid": "Sigmoid"}
# A normalisation after the last layer undoes any change to that layer, so it takes the change.
_NORMS = ", nn.BatchNorm1d, nn.BatchNorm2d, nn.LayerNorm"
_INVERSES = {"softmax": "log", "sigmoid": "logit"}


def _find_head(outputs: int, also: str = "") -> str:
    """A module's layers come in the order of their definition, so the size must pick the head."""
    return f"""\
from torch import nn
# The head is taken to be the last layer whose output has size {outputs}.
kinds = (nn.Linear, nn.Conv1d, nn.Conv2d, nn.Conv3d{also})
layers = [m for m in model.modules() if isinstance(m, kinds) and m.weight is not None]
head = [m for m in layers if len(m.weight) == {outputs}][-1]
"""


def scale_down(outputs: int, scale: float) -> str:
    """Multiplies the weights and bias of the layer that has so many outputs."""
    return f"""{_find_head(outputs, _NORMS)}\
for p in head.parameters():
    p.data *= {scale:g}"""


def move_bias(outputs: int, shift: str) -> str:
    """Adds a list of numbers, given as code, to that layer's bias."""
    return f"""{_find_head(outputs, _NORMS)}\
shift = {shift}
if head.bias is None:  # then build the optimiser after this
    head.bias = nn.Parameter(head.weight.new_zeros({outputs}))
head.bias.data += head.bias.new_tensor(shift)"""


def drop_outputs(outputs: int, used: int) -> str:
    """Cuts that layer down to its first outputs, which keep their weights."""
    return f"""{_find_head(outputs)}\
for name, p in list(head.named_parameters()):  # build the optimiser after this
    setattr(head, name, nn.Parameter(p.data[:{used}].clone()))
head.out_features = {used}"""


def remove_activation(activation: Activation) -> str:
    """Deletes a last module, or else undoes what `forward` does."""
    return f"""\
from torch import nn
if isinstance(model, nn.Sequential) and isinstance(model[-1], nn.{_MODULES[activation]}):
    del model[-1]
else:  # this undoes the {activation} until you delete it from forward()
    model.register_forward_hook(lambda module, inputs, p: p.{_INVERSES[activation]}())"""
