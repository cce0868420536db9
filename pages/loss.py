"""Is the loss what it should be?"""

from functools import partial

import pyarrow as pa
import streamlit as st

from diagnostics.checks.loss import LossResult, check_loss, explain_logged
from diagnostics.checks.row_tables import all_rows
from diagnostics.checks.rows import chosen_rows
from diagnostics.checks.sequences import Breakdown, Order
from diagnostics.maths.information import Unit
from diagnostics.runs.run import Run
from diagnostics.tables.frames import frame_as_table
from diagnostics.text import counted
from diagnostics.ui import choices, chosen_losses, chosen_row, downloads, frame, reading_text, show
from diagnostics.ui.workspace import workspace
from diagnostics.views.nouns import row_noun
from diagnostics.views.section import Section, Table
from diagnostics.views.sections.loss import loss_section
from diagnostics.views.sections.loss_choice import describe_filter
from diagnostics.views.sections.loss_logged import logged_section, variants_table
from diagnostics.views.sections.passages import loss_text
from diagnostics.views.sections.sequences import text_caption, text_title

TEXT_ORDERS: dict[Order, str] = {
    "worst": "Worst first",
    "best": "Best first",
    "given": "As in the file",
}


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
    if result.sequences:
        with show.working():
            sequences(result.sequences, section)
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


def sequences(breakdown: Breakdown, section: Section) -> None:
    """The coloured text, and the loss by position and by document."""
    noun = row_noun(breakdown.run)
    key = choices.of_run("text")
    show.heading(text_title(noun), text_caption(noun))
    colouring = partial(loss_text, noun=noun, unit=breakdown.unit)
    reading_text.documents(breakdown, colouring, TEXT_ORDERS, key)

    show.side_by_side(section, "positions", "documents")
    if breakdown.documents > 1:
        rows = partial(document_table, unit=breakdown.unit)
        downloads.of_run("Download every document's loss", rows, "documents")


def document_table(run: Run, unit: Unit) -> list[pa.Table]:
    """For a download, which must hold no run until it is clicked."""
    return [frame_as_table(Breakdown(run, unit).by_document())]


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
    can_show_a_row = run.head.has_scores or run.has_sequences
    select = f"rows {run.id} {chosen}" if can_show_a_row else None
    ticked = show.table(Table(worst.table), "worst rows", select=select, downloadable=False)
    if result.sequences:
        row_in_its_text(result.sequences, int(worst.table.row[ticked[0]]) if ticked else None)
    with st.container(horizontal=True, horizontal_alignment="distribute"):
        if worst.matched < result.rows:
            label = f"Download the {counted(worst.matched, 'chosen row')}"
            downloads.of_run(label, partial(chosen_rows, chosen=chosen, unit=unit), "chosen losses")
        downloads.of_run("Download every row's loss", partial(all_rows, unit=unit), "losses")
        if not run.head.has_scores:
            return
        if st.button("Open the ticked row in the entropy explorer", disabled=not ticked):
            chosen_row.explore(int(worst.table.row[ticked[0]]), chosen.ranking_label(run))


def row_in_its_text(breakdown: Breakdown, row: int | None) -> None:
    """The passage that the ticked row stands in."""
    if row is None:
        show.quiet("Tick a row to see it among its neighbours.")
        return
    passage = breakdown.passage_around(row)
    show.text(loss_text([passage], row_noun(breakdown.run), breakdown.unit, marked_row=row))


frame.page("Loss", "Is the loss what it should be, and which rows make it so?", page)
