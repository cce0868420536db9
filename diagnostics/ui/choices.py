"""Controls that keep their setting through a change of page, a reload and a second tab.

    st.slider("Bins", 2, 50, **choices.kept("bins", 15))

A control must get no default of its own, and nothing that it is given may hold a run: Streamlit
would keep that in memory while the visitor is away.
"""

from collections.abc import Container
from typing import Any

import streamlit as st

from diagnostics.ui.workspace import workspace


def of_run(name: str) -> str:
    """A key for a choice that belongs to the active run, such as one of its columns."""
    loaded = workspace().loaded
    return f"{name} {loaded.key if loaded else ''}"


def value(key: str, default: Any = None, among: Container[Any] | None = None) -> Any:
    """What the control was last set to, if that is still `among` its options."""
    chosen = workspace().choices.get(key, default)
    if among is None or chosen in among:
        return chosen
    return default


def keep(key: str, chosen: Any) -> None:
    """Set a control from elsewhere."""
    workspace().choices[key] = chosen


def kept(key: str, default: Any = None, among: Container[Any] | None = None) -> dict[str, Any]:
    """The keywords for a Streamlit control that starts at `value`, and keeps what it is set to."""
    st.session_state[key] = value(key, default, among)
    return {"key": key, "on_change": lambda: keep(key, st.session_state[key])}
