"""The dashboard. Start it with `diagnostics serve` or `streamlit run dashboard.py`."""

from pathlib import Path

# Before any module of ours, which would leave it to be loaded on first use. That is not safe when
# two visitors' threads do it at once (in Python before 3.11.9).
import altair  # noqa: F401
import streamlit as st

from diagnostics.ui import frame, server


def main() -> None:
    """Draw the page that a visitor asks for. Streamlit calls this after each of their actions."""
    frame.draw(Path(__file__).parent / "pages")


app = st.App(main, lifespan=server.lifespan, middleware=server.MIDDLEWARE)
