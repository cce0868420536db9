import json

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import diagnostics as dx
from diagnostics.cli.arguments import as_flag
from diagnostics.cli.main import main

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=120,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def random():
    return np.random.default_rng(2027)


@pytest.fixture
def write(tmp_path):
    def write(content, name="in.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def loss_of(write):
    return lambda content, **options: dx.check_loss(dx.read(write(content), **options)).loss


@pytest.fixture
def refusal(write):
    def refusal(content, **options):
        with pytest.raises(dx.InputError) as caught:
            dx.check_loss(dx.read(write(content), **options))
        return caught.value.spelled(as_flag)

    return refusal


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a command in the test's folder. Returns its status, and its output or error."""
    monkeypatch.chdir(tmp_path)

    def cli(*arguments):
        status = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        assert not (out and err)
        return status, json.loads(out) if out and "--json" in arguments else out + err

    return cli
