"""Each PyTorch fix runs as pasted, and PyTorch's own loss is then the promised one."""

import pytest

import diagnostics as dx
from tests.checks.init.real_models import (
    CLASSES,
    FEATURES,
    ROWS,
    WIDTHS,
    batch,
    fix_of,
    framework,
    pasted,
)

torch = framework("torch")
nn = torch.nn


class HeadFirst(nn.Module):
    """Its head is not the last layer to be defined."""

    def __init__(self, width, bias=True, activation=lambda z: z):
        super().__init__()
        self.classifier = nn.Linear(32, width, bias=bias)
        self.body = nn.Sequential(nn.Linear(FEATURES, 32), nn.ReLU())
        self.activation = activation

    def forward(self, x):
        return self.activation(self.classifier(self.body(x)))


def sequential(width, *after):
    """Its hidden layer is as wide as its head."""
    body = [nn.Linear(FEATURES, width), nn.Tanh()]
    return nn.Sequential(*body, nn.Linear(width, width), *after)


def convolutional(width):
    as_signal = nn.Unflatten(1, (1, FEATURES))
    return nn.Sequential(as_signal, nn.Conv1d(1, width, FEATURES), nn.Flatten())


MODELS = {
    "sequential": sequential,
    "convolutional": convolutional,
    "head first": HeadFirst,
    "no bias": lambda width: HeadFirst(width, bias=False),
}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def torch_loss(logits, labels, weights):
    labels = torch.tensor(labels)
    if logits.numel() == labels.numel():
        return nn.functional.binary_cross_entropy_with_logits(
            logits, labels.view_as(logits).float()
        )
    losses = nn.functional.cross_entropy(logits, labels, reduction="none")
    weights = torch.ones(len(labels)) if weights is None else torch.tensor(weights)
    return (losses * weights).sum() / weights.sum()


def assert_promise_kept(model, inputs, labels, weights, code):
    inputs = torch.tensor(inputs)
    fix = fix_of(dx.Predictions.from_logits(labels, model(inputs), weights=weights), code)
    model = pasted(fix.pytorch, model)
    loss = torch_loss(model(inputs), labels, weights)
    assert loss.item() == pytest.approx(fix.predicted_loss, abs=1e-4)
    loss.backward()
    assert all(p.grad is not None for p in model.parameters())


@pytest.mark.parametrize("task", WIDTHS)
@pytest.mark.parametrize("build", MODELS.values(), ids=MODELS)
def test_scaling_down(random, build, task):
    model = build(WIDTHS[task])
    for p in model.parameters():
        nn.init.normal_(p, std=5 if p.ndim > 1 else 0.1)
    assert_promise_kept(model, *batch(random, task), "too-confident")


@pytest.mark.parametrize("task", WIDTHS)
@pytest.mark.parametrize("build", MODELS.values(), ids=MODELS)
def test_a_prior_bias(random, build, task):
    model = build(WIDTHS[task])
    for p in model.parameters():
        p.data *= 0.3
    assert_promise_kept(model, *batch(random, task), "prior-unused")


def test_a_wrong_bias_of_many_classes(random):
    model = HeadFirst(100)
    nn.init.xavier_uniform_(model.classifier.weight)
    nn.init.normal_(model.classifier.bias, std=3)
    inputs, _, _ = batch(random, "softmax")
    assert_promise_kept(model, inputs, random.integers(100, size=ROWS), None, "bias-mismatch")


@pytest.mark.parametrize("build", MODELS.values(), ids=MODELS)
def test_dropping_outputs(random, build):
    assert_promise_kept(build(3 * CLASSES), *batch(random, "softmax"), "unused-outputs")


@pytest.mark.parametrize(
    ("build", "task", "code"),
    [
        (lambda: sequential(CLASSES, nn.Softmax(1)), "softmax", "softmax-twice"),
        (lambda: HeadFirst(CLASSES, activation=lambda z: z.softmax(1)), "softmax", "softmax-twice"),
        (lambda: sequential(3, nn.Sigmoid()), "multilabel", "sigmoid-on-logits"),
        (lambda: HeadFirst(1, activation=torch.sigmoid), "one neuron", "sigmoid-on-logits"),
    ],
)
def test_removing_an_activation(random, build, task, code):
    assert_promise_kept(build(), *batch(random, task), code)


def test_a_last_normalisation_takes_the_fix():
    model = sequential(CLASSES, nn.BatchNorm1d(CLASSES))
    nn.init.constant_(model[-1].weight, 4)
    inputs = torch.randn(ROWS, FEATURES)
    labels = torch.arange(ROWS) % CLASSES
    fix = dx.check_init(dx.Predictions.from_logits(labels, model(inputs))).fixes[0]
    exec(fix.pytorch, {"model": model})
    loss = nn.functional.cross_entropy(model(inputs), labels)
    assert loss.item() == pytest.approx(fix.predicted_loss, abs=1e-4)
