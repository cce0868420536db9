"""Which labels are probably wrong?"""

import streamlit as st

from diagnostics import find_suspect_labels
from diagnostics.ui import frame, show
from diagnostics.ui.workspace import workspace
from diagnostics.views.section import Table
from diagnostics.views.sections.labels import label_section

if run := frame.open_page("Suspect labels", "Which rows probably carry the wrong label?"):
    with st.spinner("Weighing each label…"):
        result = find_suspect_labels(run, unit=workspace().unit)
    section = label_section(result)
    show.answer(section)
    if result.flagged:
        clicked = show.picked(show.panel(section.panel("swaps"), pick=f"swap {run.id}"))
        swap = result.swaps[clicked[0]] if clicked else None
        narrowed = (
            f"Labelled {swap.label}, but more like {swap.suggested}."
            if swap
            else "Click a bar to narrow them." * ("swaps" in section.panels)
        )
        show.heading("Suspects", f"The strongest disagreement comes first. {narrowed}")
        show.table(Table(result.table(200, swap).to_pandas()), "suspects", downloadable=False)
        show.download("Download all suspects", lambda: [result.table()], "suspects")
    frame.close_page(run)
