"""Small models and batches. Importing this skips the tests where torch is missing."""

import pytest

import diagnostics as dx
from tests.checks.init.real_models import framework

torch = framework("torch")
nn = torch.nn
functional = nn.functional


class Net(nn.Module):
    """A model from its `forward` and its parts."""

    def __init__(self, forward, **parts):
        super().__init__()
        self.compute = forward
        for name, part in parts.items():
            setattr(self, name, part)

    def forward(self, *args, **kwargs):
        return self.compute(self, *args, **kwargs)


def mlp(outputs=10, *tail, inputs=20, activation=nn.ReLU):
    """Its linear layers are '0', '2' and '4'."""
    hidden = [nn.Linear(inputs, 64), activation(), nn.Linear(64, 64), activation()]
    return nn.Sequential(*hidden, nn.Linear(64, outputs), *tail)


def cnn():
    stem = [nn.Conv2d(3, 16, 3), nn.BatchNorm2d(16), nn.ReLU(inplace=True)]
    return nn.Sequential(*stem, nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Linear(64, 10))


def rows(samples=64, features=20):
    return torch.randn(samples, features)


def ids(*shape, below=10):
    return torch.randint(below, shape or (64,))


def scaled(model, factor, layer=""):
    for parameter in model.get_submodule(layer).parameters():
        parameter.data *= factor
    return model


def problems(result):
    return [(finding.code, finding.layer) for finding in result.findings if finding.is_problem]


def notes(result):
    return [finding.code for finding in result.findings if not finding.is_problem]


def cross_entropy(model, inputs, labels):
    """PyTorch's own figure, to compare with."""
    with torch.no_grad():
        logits = model(inputs).float()
    return float(functional.cross_entropy(logits.flatten(0, -2), labels.flatten()))


def assert_fix_mends(model, inputs, labels, code, layer, **options):
    """The fault is named, and the pasted fix ends it with the loss that it promised."""
    result = dx.check_model(model, inputs, labels, **options)
    assert problems(result) == [(code, layer)]
    fix = result.fixes[0]
    exec(fix.pytorch, {"model": model})
    assert cross_entropy(model, inputs, labels) == pytest.approx(fix.predicted_loss, rel=1e-4)
    assert problems(dx.check_model(model, inputs, labels, **options)) == []
    return result
