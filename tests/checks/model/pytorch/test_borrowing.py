"""The model is left as it was, and is run at most five times."""

import random

import numpy as np
import pytest

import diagnostics as dx
from tests.checks.model.pytorch.models import (
    cnn,
    cross_entropy,
    functional,
    ids,
    mlp,
    nn,
    rows,
    scaled,
    torch,
)


class Restless(nn.Module):
    """Changes all that it can in each pass, and has a fault to fix."""

    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.BatchNorm1d(20), nn.Dropout(), mlp(activation=nn.Tanh))
        scaled(self.body, 50, "2.2")
        self.body[2][2].requires_grad_(False).eval()
        self.unlisted = [nn.BatchNorm1d(20, affine=False)]
        self.register_buffer("steps", torch.zeros(1))
        self.noise = np.random.default_rng(0)
        self.history = []
        self.calls = 0

    def forward(self, x):
        self.passes()
        self.steps += 1
        self.calls += 1
        self.history.append(random.random() + np.random.rand() + self.noise.random())
        self.body[0].weight.data *= 0.9
        return self.body(self.unlisted[0](x.mul_(2)))


def state_of(model, *tensors):
    modules = [*model.modules(), *model.unlisted]
    held = [*tensors, *(one for module in modules for one in module.state_dict().values())]
    gradients = [p.grad for p in model.parameters() if p.grad is not None]
    return {
        "values": [(one.data_ptr(), one.tolist()) for one in [*held, *gradients]],
        "trainable": [p.requires_grad for p in model.parameters()],
        "modes": [module.training for module in modules],
        "hooks": [(dict(m._forward_hooks), dict(m._forward_pre_hooks)) for m in modules],
        "attributes": (model.calls, list(model.history), [list(vars(m)) for m in modules]),
        "random": (random.getstate(), np.random.get_state()[2], torch.get_rng_state().tolist()),
        "own random": model.noise.bit_generator.state,
    }


@pytest.mark.parametrize("failing_pass", [None, 1, 2, 3, 4, 5])
def test_no_trace_is_left_whichever_pass_fails(failing_pass):
    model, x, y = Restless(), rows(), ids()
    model.passes = lambda: None
    functional.cross_entropy(model(x), y).backward()
    hook = model.body.register_forward_hook(lambda *_: None)
    numbers = iter(range(1, 7))

    def count():
        if next(numbers) == failing_pass:
            raise ZeroDivisionError

    model.passes = count
    before = state_of(model, x, y)
    if failing_pass is None:
        assert dx.check_model(model, x, y).fixes[0].code == "saturated"
        assert next(numbers) == 6
    else:
        with pytest.raises(dx.InputError if failing_pass == 1 else ZeroDivisionError):
            dx.check_model(model, x, y)
    assert state_of(model, x, y) == before
    hook.remove()
    assert not model.body._forward_hooks


def test_training_goes_on_as_if_there_had_been_no_check():
    def trained(with_check):
        torch.manual_seed(1)
        model, x, y = nn.Sequential(nn.Dropout(), cnn()), 255 * torch.rand(8, 3, 8, 8), ids(8)
        optimiser = torch.optim.Adam(model.parameters())
        for _ in range(2):
            loss = functional.cross_entropy(model(x), y)
            if with_check:
                dx.check_model(model, x, y)
            loss.backward()
            optimiser.step()
        return [value.tolist() for value in model.state_dict().values()]

    assert trained(with_check=True) == trained(with_check=False)


def test_a_lazy_model_stays_lazy_and_gets_the_weights_that_were_judged():
    model = nn.Sequential(nn.LazyLinear(32), nn.LazyBatchNorm1d(), nn.ReLU(), nn.LazyLinear(10))
    x, y = rows(), ids()
    result = dx.assert_model(model, x, y)
    assert model[0].has_uninitialized_params()
    assert cross_entropy(model, x, y) == pytest.approx(result.loss)


def test_an_optimiser_in_the_backward_pass_takes_no_step():
    model, steps = mlp(), []
    model[0].weight.register_post_accumulate_grad_hook(steps.append)
    dx.check_model(model, rows(), ids())
    assert (steps, model[0].weight.grad) == ([], None)
    model(rows()).sum().backward()
    assert len(steps) == 1


def test_a_fix_is_tried_under_autocast_and_leaves_no_cast_behind():
    model, x = scaled(mlp(activation=nn.Tanh), 50, "2"), rows()
    with torch.autocast("cpu"):
        before = model(x)
        assert dx.check_model(model, x, ids()).fixes[0].code == "saturated"
        assert torch.equal(model(x), before)
