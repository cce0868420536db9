"""A notebook's Altair settings neither reach our charts nor change."""

import altair as alt
import pytest

import diagnostics as dx
from tests.helpers import pets

SETTINGS = {
    "files": lambda: alt.data_transformers.enable("json"),
    "vegafusion": lambda: alt.data_transformers.enable("vegafusion"),
    "few rows": lambda: alt.data_transformers.enable("default", max_rows=2),
    "theme": lambda: alt.theme.enable("dark"),
    "renderer": lambda: alt.renderers.enable("svg"),
}


def settings():
    registries = (alt.data_transformers, alt.theme, alt.renderers)
    return [(registry.active, dict(registry.options)) for registry in registries]


@pytest.mark.parametrize("name", SETTINGS)
def test_a_result_is_drawn_whatever_is_set(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = dx.check_init(dx.read(pets(rows=60)))
    with SETTINGS[name]():
        before = settings()
        assert "<svg" in result._repr_html_()
        assert settings() == before
    assert not list(tmp_path.iterdir())
