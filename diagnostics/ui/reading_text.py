"""A run's coloured text, with the controls to leaf through its documents."""

import math
from collections.abc import Callable, Mapping, Sequence

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from diagnostics.checks.sequences import Breakdown, Order, Passage
from diagnostics.errors import InputError
from diagnostics.ui import choices, show
from diagnostics.views.coloured_text import ColouredText
from diagnostics.views.output.html_text import legend_html, paragraph_html
from diagnostics.views.sections.sequences import DOCUMENTS_READ

Colouring = Callable[[Sequence[Passage]], ColouredText]

_STRETCHES_A_PAGE = 6  # of one document: about as much as a page of several has


def documents(
    breakdown: Breakdown, colouring: Colouring, orders: Mapping[Order, str], key: str
) -> None:
    """A few documents at a time, or one that is asked for. `key` sets these controls apart."""
    controls = st.container(horizontal=True, vertical_alignment="center")
    order: Order = "worst"
    if breakdown.documents > 1:
        order = controls.segmented_control(
            "Order",
            list(orders),
            format_func=orders.__getitem__,
            required=True,
            label_visibility="collapsed",
            **choices.kept(f"order {key}", order),
        )
        controls.text_input(
            "Document",
            placeholder="A document's name",
            label_visibility="collapsed",
            width=200,
            **choices.kept(_name_key(key), ""),
        )
    if name := choices.value(_name_key(key), ""):
        _one_document(breakdown, colouring, name, controls, key)
        return

    pages = math.ceil(breakdown.documents / DOCUMENTS_READ)
    page = _page(controls, pages, f"page {order} {key}")
    passages = breakdown.passages(DOCUMENTS_READ, order, page * DOCUMENTS_READ)
    text = colouring(passages)
    st.html(legend_html(text.legend))
    for passage, paragraph in zip(passages, text.paragraphs, strict=True):
        with st.container(gap=None):
            st.html(paragraph_html(paragraph))
            if not passage.is_whole:
                st.button(
                    "Read the whole document",
                    key=f"open {passage.key} {key}",
                    type="tertiary",
                    icon=":material/unfold_more:",
                    on_click=_open_document,
                    args=(passage.document, key),
                )


def _open_document(name: str, key: str) -> None:
    """Show this document alone, or all again if the name is empty."""
    choices.keep(_name_key(key), name)


def _name_key(key: str) -> str:
    return f"document {key}"


def _one_document(
    breakdown: Breakdown, colouring: Colouring, name: str, controls: DeltaGenerator, key: str
) -> None:
    controls.button("Close", icon=":material/close:", on_click=_open_document, args=("", key))
    try:
        document = breakdown.key_of(name)
    except InputError as error:
        show.problem(error, "note")
        return
    pages = breakdown.pages(document, _STRETCHES_A_PAGE)
    page = _page(controls, len(pages), f"page of {document} {key}")
    show.text(colouring([breakdown.passage(document, pages[page])]))


def _page(controls: DeltaGenerator, pages: int, key: str) -> int:
    """The chosen page, from 0."""
    if pages < 2:
        return 0
    # This control warns of a value that is set through the session's state, as `kept` would.
    chosen = controls.pagination(
        pages,
        default=choices.value(key, 1, among=range(1, pages + 1)),
        width=300,  # left to itself, it hides even the second of three pages
        key=key,
        on_change=lambda: choices.keep(key, st.session_state[key]),
    )
    return chosen - 1
