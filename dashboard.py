"""The dashboard. Start it with `diagnostics serve` or `streamlit run dashboard.py`."""

from pathlib import Path

import streamlit as st

from diagnostics.ui import frame, server


def main() -> None:
    """Draw the page that a visitor asks for. Streamlit calls this after each of their actions."""
    frame.draw(Path(__file__).parent / "pages")


app = st.App(main, lifespan=server.lifespan, middleware=server.MIDDLEWARE)
