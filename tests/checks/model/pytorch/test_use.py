"""The result in a test, a terminal, JSON and a report, and the errors of wrong use."""

import json
import subprocess
import sys

import pytest

import diagnostics as dx
from tests.checks.model.pytorch.models import (
    Net,
    ids,
    mlp,
    nn,
    rows,
    scaled,
    torch,
)


def saturated():
    return scaled(mlp(activation=nn.Tanh), 50, "2")


def test_a_failed_assertion_gives_the_layer_and_the_fix():
    with pytest.raises(AssertionError, match=r"(?s)\[saturated\].*after '2'.*get_submodule"):
        dx.assert_model(saturated(), rows(), ids())


def test_the_result_shows_everywhere_and_keeps_names_as_text(tmp_path):
    model = nn.Sequential()
    model.add_module("<img src=x>", saturated())
    result = dx.check_model(model, rows(), ids())
    as_json = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert as_json["findings"][0]["layer"] == as_json["layers"][2]["name"] == "<img src=x>.2"
    assert "<img src=x>.4" in repr(result)
    dx.write_report(result, tmp_path / "model.html")
    for page in (result._repr_html_(), (tmp_path / "model.html").read_text()):
        assert "Through the layers" in page
        assert "<img src=x>" not in page


def returning(output):
    return Net(lambda self, x: output(self.body(x)), body=mlp())


WRONG = {
    r"\(64, 21\).*RuntimeError: mat1": lambda: (mlp(), rows(64, 21), ids()),
    r"shape \(50,\) and the scores \(64, 10\)": lambda: (mlp(), rows(), ids(50)),
    "none of the classes": lambda: (mlp(), rows(), ids() + 5),
    "Pass the batch's labels": lambda: (mlp(), [rows(), ids()]),
    "is empty": lambda: (mlp(), rows(0), ids(0)),
    "neither a PyTorch module": lambda: (mlp().state_dict(), rows(), ids()),
    "meta device": lambda: (mlp().to("meta"), rows(), ids()),
    "outside inference_mode": lambda: (torch.inference_mode()(mlp)(), rows(), ids()),
    "such as a loss": lambda: (returning(torch.mean), rows(), ids()),
    "no scores that fit": lambda: (returning(lambda z: z.argmax(1)), rows(), ids()),
    "Add a head": lambda: (returning(lambda z: {"last_hidden_state": z}), rows(), ids()),
    "a label for each position": lambda: (mlp(), rows(), ids(), True),
}


@pytest.mark.parametrize("message", WRONG)
def test_wrong_use_is_explained(message):
    with pytest.raises(dx.InputError, match=message):
        dx.check_model(*WRONG[message]())


def test_torch_is_not_imported_for_another_model():
    code = """
import sys, diagnostics as dx
try:
    dx.check_model(object(), [[0.0]], [0])
except dx.InputError:
    sys.exit("torch" in sys.modules)
sys.exit(2)
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
