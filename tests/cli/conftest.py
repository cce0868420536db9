import pytest

from tests.helpers import multilabel, pets


@pytest.fixture(autouse=True)
def files(tmp_path):
    """A calibrated run, an overconfident one on the same rows, and a multilabel one."""
    pets().to_csv(tmp_path / "good.csv", index=False)
    pets(scale=3).to_csv(tmp_path / "sure.csv", index=False)
    tags = multilabel()
    tags["p_a"] **= 3
    tags.to_csv(tmp_path / "tags.csv", index=False)
