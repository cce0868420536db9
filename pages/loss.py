"""Is the loss what it should be?"""

from functools import partial

import streamlit as st

from diagnostics.checks.loss import LossResult, check_loss, explain_logged
from diagnostics.checks.row_tables import all_rows
from diagnostics.checks.rows import chosen_rows
from diagnostics.runs.run import Run
from diagnostics.text import counted
from diagnostics.ui import choices, chosen_losses, chosen_row, frame, show
from diagnostics.ui.workspace import workspace
from diagnostics.views.section import Section, Table
from diagnostics.views.sections.loss import loss_section
from diagnostics.views.sections.loss_choice import describe_filter
from diagnostics.views.sections.loss_logged import logged_section, variants_table


def page(run: Run) -> None:
    """The verdict, then charts that narrow the table of the worst rows."""
    space = workspace()
    result = check_loss(run, unit=space.unit, trained=space.trained)
    section = loss_section(result)
    answer(section, space.trained)
    if result.loss is None:
        show.panel(section.panel("class_table"))
        return
    with show.working():
        logged_loss(result)
    show.panel(section.panel("mapping"))
    chosen_losses.histogram(result)
    chosen_losses.classes_and_confusions(result)
    worst_rows(result)
    show.panel(section.panel("concentration"))


def answer(section: Section, trained: bool) -> None:
    """The verdict. Nothing is asked of an untrained model's loss, so its pass is only a note."""
    if trained:
        show.answer(section)
        return
    show.answer(section, "note" if section.result.verdict == "pass" else None)
    st.page_link(
        st.session_state.pages["init"],
        label="This run counts as untrained, so its verdict is under Loss at init",
    )


def logged_loss(result: LossResult) -> None:
    """A field for the visitor's own number, with a verdict of its own right below."""
    typed = st.text_input(  # a number's field would drop the zeros at the end, which count
        "The loss that your code printed",
        placeholder="optional, with all its digits",
        width=280,
        **choices.kept(choices.of_run("logged"), ""),
    )
    if not typed.strip():
        return
    logged = explain_logged(result, typed)
    show.answer(logged_section(logged))
    if logged.tried:
        with st.expander("What each usual variant gives, nearest first"):
            show.table(variants_table(logged), "variants of the loss")


def worst_rows(result: LossResult) -> None:
    """The worst of the chosen rows, with downloads and a way into the entropy explorer."""
    run = result.run
    unit = result.unit
    chosen = chosen_losses.chosen(run)
    worst = result.select(chosen)
    show.heading("Worst rows", describe_filter(result, chosen, worst))
    chosen_losses.clear_button(run)
    if not worst.matched:
        return
    select = f"rows {run.id} {chosen}" if run.head.has_scores else None
    ticked = show.table(Table(worst.table), "worst rows", select=select, downloadable=False)
    with st.container(horizontal=True, horizontal_alignment="distribute"):
        if worst.matched < result.rows:
            label = f"Download the {counted(worst.matched, 'chosen row')}"
            show.download(label, partial(chosen_rows, chosen=chosen, unit=unit), "chosen losses")
        show.download("Download every row's loss", partial(all_rows, unit=unit), "losses")
        if not run.head.has_scores:
            return
        if st.button("Open the ticked row in the entropy explorer", disabled=not ticked):
            chosen_row.explore(int(worst.table.row[ticked[0]]), chosen.ranking_label(run))


frame.page("Loss", "Is the loss what it should be, and which rows make it so?", page)
