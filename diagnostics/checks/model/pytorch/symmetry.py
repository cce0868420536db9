"""The rule for a layer whose weights all start at one value."""

from torch import nn

from diagnostics.checks.findings import FindingKind
from diagnostics.checks.model.findings import LayerFinding, found_at, named
from diagnostics.checks.model.pytorch.head import Head
from diagnostics.text import number

SAME_UNITS = FindingKind("same-units", "warn", "All units of a layer are the same")
WEIGHTED = (nn.Linear, nn.modules.conv._ConvNd)


def same_units(model: nn.Module, head: Head | None) -> list[LayerFinding]:
    """Hidden layers of equal weights. Zeros may be on purpose, so the signal judges those."""
    values = {}
    for name, module in model.named_modules():
        is_hidden = isinstance(module, WEIGHTED) and (head is None or name != head.name)
        if not is_hidden or getattr(module, "groups", 1) > 1:  # each group has inputs of its own
            continue
        weight = module.weight
        if not nn.parameter.is_lazy(weight) and weight.requires_grad and len(weight) > 1:
            low, high = weight.detach().aminmax()
            if low == high != 0:
                values[name] = float(low)
    if not values:
        return []
    first, *others = values
    message = (
        f"Every weight of {named(first)} is {number(values[first], 3)}, so its units compute one "
        "feature between them."
    )
    return [found_at(first, SAME_UNITS, message, "Give it random weights.", others=others)]
