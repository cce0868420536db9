"""How a file was read: the question when it is ambiguous, and a form to correct every role."""

from typing import Any

import streamlit as st

from diagnostics.errors import AmbiguousInputError
from diagnostics.inputs.models.stock import STOCK_MODELS
from diagnostics.tables.selection import resolve, split
from diagnostics.ui import show
from diagnostics.ui.workspace import File, Upload, workspace

_AS_FOUND = "As found"


def _reread(file: File, options: dict[str, Any], *, every_model: bool = False) -> None:
    with st.spinner("Reading…"):
        workspace().open(File(file.name, file.given, options, every_model, file.trained))
    st.rerun()


def pending_file() -> None:
    space = workspace()
    file = space.pending
    if file is None or file.error is None:
        return
    asks = isinstance(file.error, AmbiguousInputError)
    if isinstance(file.error, AmbiguousInputError):
        _ask(file, file.error)
    else:
        show.problem(file.error)
    if file.columns and file.error.mentions("fit"):
        _offer_stock_model(file)
    with st.expander(
        "Say how to read it",
        expanded=bool(file.columns)
        and not asks
        and bool(file.error.options)
        and not file.error.mentions("fit"),
    ):
        roles_form(file)
    if st.button("Discard this attempt", type="tertiary", icon=":material/close:"):
        space.pending = None
        st.rerun()


def _ask(file: File, error: AmbiguousInputError) -> None:
    show.problem(error.question, "warn")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        choice = st.selectbox(
            "Your answer",
            error.choices[:500],
            index=None,
            accept_new_options=error.option == "classes",
            key=f"answer {file.serial}",
            width=420,
        )
        if error.option == "scores" and st.button("Load them all, to compare"):
            _reread(file, file.options, every_model=True)
    if choice is not None:
        _reread(file, file.options | {error.option: choice}, every_model=file.every_model)


def _offer_stock_model(file: File) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        model = st.selectbox(
            "No model yet? Fit a stock one, scored out of fold",
            STOCK_MODELS,
            format_func=STOCK_MODELS.__getitem__,
            width=360,
        )
        if st.button("Fit it", type="primary"):
            _reread(file, file.options | {"fit": model})


def roles_form(file: File) -> None:
    given, columns = file.options, list(file.columns)

    def several(option: str, label: str) -> list[str]:
        try:
            chosen = resolve(columns, given.get(option), option)
        except ValueError:
            chosen = []
        return st.multiselect(label, columns, chosen, placeholder=_AS_FOUND, help=f"--{option}")

    def one(option: str, label: str, choices: list[str]) -> str | None:
        index = choices.index(given[option]) if given.get(option) in choices else None
        return st.selectbox(label, choices, index, placeholder=_AS_FOUND, help=f"--{option}")

    def typed(option: str, label: str, example: str) -> str:
        value = ",".join(split(given[option])) if option in given else ""
        return st.text_input(
            label, value, placeholder=example, help=f"--{option.replace('_', '-')}"
        )

    with st.form(f"roles {file.serial}", border=False):
        left, middle, right = st.columns(3)
        with left:
            options: dict[str, Any] = {"label": several("label", "True labels")}
            options["kind"] = one("kind", "Kind of score", ["probabilities", "logits"])
            options["predicted"] = one(
                "predicted", "Predicted label that the score is for", columns
            )
            options["id"] = one("id", "Row id", [*columns, "none"])
            options["encoding"] = typed("encoding", "Encoding", "cp1252")
        with middle:
            options["scores"] = several("scores", "Scores")
            options["positive"] = typed("positive", "Positive class", _AS_FOUND)
            options["task"] = one(
                "task", "Several label columns mean", ["multiclass", "multilabel"]
            )
            options["where"] = typed("where", "Only rows where", "split=test")
            options["sheet"] = typed("sheet", "Excel sheet", _AS_FOUND)
        with right:
            options["weight"] = one("weight", "Weights", columns)
            options["classes"] = typed("classes", "Class of each score column", "cat,dog,bird")
            options["ignore_label"] = typed("ignore_label", "Label to ignore", "-100")
            options["fit"] = one("fit", "Stock model to fit", list(STOCK_MODELS))
            options["normalize"] = st.checkbox(
                "Rescale rows to sum to 1", bool(given.get("normalize")), help="--normalize"
            )
        labels = st.file_uploader("Labels in a second file", help="--labels-file")
        if st.form_submit_button("Read it this way", type="primary"):
            kept = {
                name: given[name] for name in ("labels_file", "model", "scheduler") if name in given
            }
            kept |= {"labels_file": Upload(labels)} if labels else {}
            _reread(
                file,
                kept | {name: value for name, value in options.items() if value},
                every_model=file.every_model,
            )
