"""The Loss page's charts as controls, which keep what is chosen on them."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import pandas as pd
import streamlit as st

from diagnostics.checks.loss import LossResult
from diagnostics.checks.rows import RowFilter
from diagnostics.runs.run import Run
from diagnostics.ui import choices, show
from diagnostics.views.section import Panel
from diagnostics.views.sections.loss import classes_panel, confusions_panel, distribution_panel
from diagnostics.views.sections.loss_axis import LossAxis, brushed, clicked, placed_bars

_AXES = ("log", "linear")
_RESETS = "chart resets"  # a key of the session: how often each chart was made to start afresh


def _key(run: Run) -> str:
    """A class is chosen by its index, so a correction that changes the classes drops the choice."""
    return choices.of_run(f"chosen losses {hash(tuple(run.classes))}")


def chosen(run: Run) -> RowFilter:
    """The rows that are chosen now."""
    kept: RowFilter = choices.value(_key(run), RowFilter())
    return kept


def histogram(result: LossResult) -> None:
    """Draws the histogram, on which a drag or a click chooses losses."""
    log = choices.value("loss axis", "log") == "log"
    key = f"{_chart_key(result, 'losses')} {log}"
    at_first = show.as_first_drawn(key, chosen(result.run))
    bars = placed_bars(result, LossAxis.of(result, log))
    take = partial(_take_losses, _key(result.run), key, bars)
    show.panel(distribution_panel(result, log, at_first), pick=key, on_pick=take)
    kept = choices.kept("loss axis", "log")
    st.segmented_control("Loss axis", _AXES, required=True, label_visibility="collapsed", **kept)


def _take_losses(choice: str, chart: str, bars: pd.DataFrame) -> None:
    selection = st.session_state[chart].selection
    brush = selection.get("brush") or {}
    losses = RowFilter()
    if keys := show.picked(selection):
        losses = clicked(bars, keys[0])
    if "low" in brush:  # the field on the chart's x axis
        losses = brushed(bars, *brush["low"])
    before = choices.value(choice, RowFilter())
    choices.keep(choice, replace(before, low=losses.low, high=losses.high))


def classes_and_confusions(result: LossResult) -> None:
    """Draws both charts. A confusion names its own class, so a click on one clears the other."""
    if not result.run.head.has_labels:
        return
    if not len(result.confusions):
        _ranked(result, classes_panel, "labels", clears="confusions")
        return
    left, right = st.columns(2, gap="large")
    with left:
        _ranked(result, classes_panel, "labels", clears="confusions")
    with right:
        _ranked(result, confusions_panel, "confusions", clears="labels")


def _ranked(result: LossResult, panel: Callable[..., Panel], field: str, clears: str) -> None:
    """Draws bars that set one field of the `RowFilter`, and clear another."""
    key = _chart_key(result, field)
    at_first = show.as_first_drawn(key, getattr(chosen(result.run), field))
    take = partial(_take_bars, _key(result.run), key, field, clears)
    show.panel(panel(result, at_first), pick=key, on_pick=take)


def _take_bars(choice: str, chart: str, field: str, clears: str) -> None:
    picked = show.picked(st.session_state[chart].selection)
    before = choices.value(choice, RowFilter())
    choices.keep(choice, replace(before, **{field: picked, clears: ()}))
    if getattr(before, clears):
        _reset(clears)


def clear_button(run: Run) -> None:
    """A way back to all rows, if some are chosen."""
    if chosen(run) != RowFilter():
        st.button("Show all rows", on_click=_clear, args=(_key(run),), icon=":material/close:")


def _clear(choice: str) -> None:
    choices.keep(choice, RowFilter())
    for name in ("losses", "labels", "confusions"):
        _reset(name)


def _reset(name: str) -> None:
    """A chart forgets its own selection only when it gets a new key."""
    st.session_state.setdefault(_RESETS, Counter())[name] += 1


def _chart_key(result: LossResult, name: str) -> str:
    resets = st.session_state.setdefault(_RESETS, Counter())[name]
    return f"{name} {result.run.id} {result.unit} {resets}"
