"""Add, correct, rename and close runs."""

import streamlit as st

from diagnostics.ui import editing, frame, invitation, loading, show, waiting
from diagnostics.ui.files import File
from diagnostics.ui.roles_form import roles_form
from diagnostics.ui.workspace import LoadedRun, workspace

LONGEST_NAME = 200  # characters


def file_card(file: File, active: LoadedRun) -> None:
    """A loaded file. That of the active run is open for changes."""
    space = workspace()
    is_active = file is active.file
    outline = active.outline if is_active else file.outlines[0]
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.container(width="stretch"):
            runs = f" ({len(file.outlines):,} runs)" if len(file.outlines) > 1 else ""
            show.heading(file.name + runs, outline.reading)
        if not is_active and st.button("Edit", key=f"edit {file.revision}", type="tertiary"):
            space.active = LoadedRun(file, 0).key
            st.rerun()
        if st.button("Show", key=f"show {file.revision}"):
            space.active = active.key if is_active else LoadedRun(file, 0).key
            loading.go_to("overview")
        editing.close_button("Close", file)
    if is_active:
        changes(file)


def changes(file: File) -> None:
    """The table with its roles, the name, the stage, and the form for all else."""
    editing.preview(file)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        key = f"name {file.revision} {file.name}"
        name = st.text_input("Name", file.name, max_chars=LONGEST_NAME, key=key, width=360).strip()
        with show.working():
            frame.stage_control()
    if name and name != file.name:
        file.rename(workspace().free_name(name))
        st.rerun()
    if file.serial not in workspace().waiting:  # else the form is on the card of its correction
        with st.expander("Correct how it is read"):
            roles_form(file)


st.title("Runs", anchor=False)
waiting.cards()
loading.drop_zone(then="overview")
if loaded := workspace().loaded:
    for each in reversed(list(workspace().files.values())):
        with st.container(border=True):
            file_card(each, loaded)
frame.logs_notice()
invitation.examples(then="overview")
invitation.layouts()
