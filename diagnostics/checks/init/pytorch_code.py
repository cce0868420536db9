"""The fixes as PyTorch code. Each changes `model` in place, and needs no other name."""

from diagnostics.checks.init.loss_setup import Activation

_MODULES = {"softmax": "Softmax", "sigmoid": "Sigmoid"}
# A normalisation after the last layer undoes any change to that layer, so it takes the change.
_NORMS = ", nn.BatchNorm1d, nn.BatchNorm2d, nn.LayerNorm"
_INVERSES = {"softmax": "log", "sigmoid": "logit"}


def named_head(name: str) -> str:
    """Sets `head` to the layer with this name."""
    return f"from torch import nn\nhead = model.get_submodule({name!r})\n"


def guessed_head(outputs: int, *, may_be_norm: bool = True) -> str:
    """Sets `head` by its size, as a module's layers come in the order of their definition."""
    also = _NORMS if may_be_norm else ""
    return f"""\
from torch import nn
# The head is taken to be the last layer whose output has size {outputs}.
kinds = (nn.Linear, nn.Conv1d, nn.Conv2d, nn.Conv3d{also})
layers = [m for m in model.modules() if isinstance(m, kinds) and m.weight is not None]
head = [m for m in layers if len(m.weight) == {outputs}][-1]
"""


def scale_down(head: str, scale: float) -> str:
    """Multiplies the weights and bias of the layer that the code `head` finds."""
    return f"""{head}\
for p in head.parameters():
    p.data *= {scale:g}"""


def move_bias(head: str, shift: str) -> str:
    """Adds a list of numbers, given as code, to that layer's bias."""
    return f"""{head}\
shift = {shift}
if head.bias is None:  # then build the optimiser after this
    head.bias = nn.Parameter(head.weight.new_zeros(len(shift)))
head.bias.data += head.bias.new_tensor(shift)"""


def drop_outputs(head: str, used: int) -> str:
    """Cuts that layer down to its first outputs, which keep their weights."""
    return f"""{head}\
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
