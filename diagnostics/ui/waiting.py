"""Files that are no runs yet: each one's question or error, and the ways to go on."""

import streamlit as st

from diagnostics.errors import AmbiguousInputError, InputError
from diagnostics.inputs.models.stock import STOCK_MODELS
from diagnostics.text import quoted
from diagnostics.ui import editing, loading, model_start, owner, show
from diagnostics.ui.fields import FIELDS
from diagnostics.ui.files import File
from diagnostics.ui.joining import lacks_labels, lacks_scores
from diagnostics.ui.launch import command_to_run
from diagnostics.ui.logs import LogFile
from diagnostics.ui.opening import apply_model, apply_tokenizer, reopen, without_tokens
from diagnostics.ui.roles_form import roles_form
from diagnostics.ui.uploads import Upload
from diagnostics.ui.workspace import workspace

_MOST_BUTTONS = 8  # more candidates go in a list
_MOST_CHOICES = 500  # in that list
_SCROLL_TO_TOP = "document.querySelector('[data-testid=stMain]').scrollTo(0, 0)"


def cards() -> None:
    """A card for each file and model that waits, the newest first."""
    space = workspace()
    _scroll_to_a_new_one()
    for model in list(space.models):
        with st.container(border=True):
            _model_card(model)
    for file in reversed(list(space.waiting.values())):
        with st.container(border=True):
            _file_card(file)


def _scroll_to_a_new_one() -> None:
    """The page keeps its place, which is far below the cards after a form has been sent."""
    newest = max((file.revision for file in workspace().waiting.values()), default=-1)
    if newest > st.session_state.get("newest waiting", -1):
        st.session_state["newest waiting"] = newest
        st.html(f"<script>{_SCROLL_TO_TOP} // {newest}</script>", unsafe_allow_javascript=True)


def _model_card(model: Upload) -> None:
    space = workspace()
    show.problem(f"Now drop the table of features and labels for {model.name}.", "note")
    with st.container(horizontal=True):
        for table in list(space.files.values()):
            label = f"Run it on {show.as_label(table.name)}"
            if "model" not in table.options and st.button(label, key=f"{id(model)} {table.serial}"):
                with loading.reading(table.name):
                    apply_model(space, model, table)
                space.close(model)
                editing.go_on()
        if st.button("Show how its training went", key=f"{id(model)} record"):
            space.models.remove(model)  # closing it would delete the upload
            editing.open_as_log(LogFile(model.name, model))
        editing.close_button("Cancel", model)


def _file_card(file: File) -> None:
    error = file.error
    assert error is not None
    model = file.options.get("model")
    has_no_answer = False
    if isinstance(model, Upload) and error.mentions("trust_pickle"):
        _ask_for_trust(file, model)
    elif isinstance(error, AmbiguousInputError):
        has_no_answer = _ask(file, error)
    else:
        show.problem(*_in_short(file, error))

    asks_for_scores = isinstance(error, AmbiguousInputError) and error.option == "scores"
    if lacks_scores(file) or (has_no_answer and asks_for_scores):
        _offer_stock_models(file)
    _offer_labels(file)
    if file.is_tokenizer:
        _offer_tokens(file)
    if file.given is not None:
        editing.preview(file)
        is_needed = has_no_answer or _only_the_form_helps(file, error)
        with st.expander("Say how to read it", expanded=is_needed):
            roles_form(file)
    with st.container(horizontal=True):
        editing.close_button("Discard", file)
        if file.given is not None and model is None:
            _offer_reading_as_a_log(file)


def _only_the_form_helps(file: File, error: InputError) -> bool:
    """Whether the error names a field, and no button or second file offers a quicker way."""
    if isinstance(error, AmbiguousInputError) or lacks_scores(file) or lacks_labels(file):
        return False
    return any(option.name in FIELDS for option in error.options)


def _in_short(file: File, error: InputError) -> tuple[InputError | str, str]:
    """The message and its level. One half of a pair of files is no failure."""
    if file.is_tokenizer and not error.place.file:
        return error, "note"
    if lacks_scores(file):
        return (
            f"{file.name} has no column of probabilities or logits. If it holds the true labels, "
            "drop the scores too. If it holds predicted classes, export probabilities instead: "
            "classes alone have no loss. If it holds features, drop the model.",
            "note",
        )
    if lacks_labels(file) and file.options.keys().isdisjoint(FIELDS):
        return (
            f"{file.name} has scores, but no labels that fit them. Drop the file that has those, "
            "or say below which column they are in.",
            "note",
        )
    return error, "fail"


def _ask(file: File, error: AmbiguousInputError) -> bool:
    """Draws the question with its candidates. Returns whether the visitor wants none of them."""
    show.problem(error.placed(error.question), "warn")
    key = f"answer {file.revision}"
    with st.container(horizontal=True, vertical_alignment="bottom"):
        answer = choose(error, key)
        if error.is_about_models and len(error.choices) > 1:
            takes_all = st.button("All of them, to compare", key=f"{key} all")
            if takes_all:
                editing.correct(file.taking_every_model())
        if st.button("None of these", key=f"{key} none"):
            st.session_state[key] = "none"
    if answer is not None:
        editing.correct(file.changed(**{error.option: answer}))
    return key in st.session_state


def choose(error: AmbiguousInputError, key: str) -> str | None:
    """Draws a question's candidates. Returns the one that was chosen."""
    if len(error.choices) > _MOST_BUTTONS:
        choices = error.choices[:_MOST_CHOICES]
        return st.selectbox("Your answer", choices, index=None, key=f"{key} list", width=340)
    answer = None
    for place, choice in enumerate(error.choices):
        if st.button(show.as_label(choice), key=f"{key} {place}"):
            answer = choice
    return answer


def _offer_stock_models(file: File) -> None:
    show.quiet("No model yet? Have a stock one fitted, and scored out of fold.")
    with st.container(horizontal=True):
        for choice, title in STOCK_MODELS.items():
            if st.button(f"Fit {title.lower()}", key=f"fit {file.revision} {choice}"):
                editing.correct(file.changed(fit=choice, scores=None))
        model_start.offer_stock_mlp(file)


def _offer_labels(labels: File) -> None:
    """For a table that may hold the labels of other scores, where nothing shows that it does."""
    if not lacks_scores(labels):
        return
    space = workspace()
    candidates = [file for file in space.all_files if file.error is None or lacks_labels(file)]
    with st.container(horizontal=True):
        for scores in candidates[-_MOST_BUTTONS:]:
            label = f"Use it as the labels of {show.as_label(scores.name)}"
            if st.button(label, key=f"labels {labels.revision} {scores.revision}"):
                joined = scores.changed(labels_file=labels.given, label=None)
                with loading.reading(scores.name):
                    reopen(space, joined)
                editing.go_on()


def _offer_tokens(tokenizer: File) -> None:
    space = workspace()
    with st.container(horizontal=True):
        for file in without_tokens(space)[-_MOST_BUTTONS:]:
            label = f"Use {show.as_label(tokenizer.name)} for {show.as_label(file.name)}"
            if st.button(label, key=f"tokens {tokenizer.revision} {file.revision}"):
                with loading.reading(file.name):
                    apply_tokenizer(space, tokenizer, [file])
                editing.go_on()


def _offer_reading_as_a_log(file: File) -> None:
    if st.button("It is a training log", key=f"log {file.revision}", type="tertiary"):
        del workspace().waiting[file.serial]  # closing it would delete the upload
        editing.open_as_log(LogFile.in_place_of(file))


def _ask_for_trust(file: File, model: Upload) -> None:
    table = file.given.name if isinstance(file.given, Upload) else "table.csv"
    if is_now_trusted(model, command_to_run(model.name, table), file.revision):
        space = workspace()
        with loading.reading(model.name):
            for other in list(space.waiting.values()):
                if other.options.get("model") is model:
                    reopen(space, other.changed())
        editing.go_on()


def is_now_trusted(model: Upload, command: str, key: int) -> bool:
    """Asks the server's owner whether a model may run. Any other visitor is shown `command`."""
    warning = f"{quoted(model.name)} is a program, as every saved model is. It can do all that"
    if not owner.is_owner():
        show.problem(f"{warning} this server can, so only the server's owner may run it.", "warn")
        show.quiet(
            "If you started the server, open the link that it printed in its terminal. Otherwise, "
            "run this on your own machine:"
        )
        st.code(command, "bash", wrap_lines=True)
        return False
    show.problem(f"{warning} you can. Run it only if you know where it came from.", "warn")
    if not st.button("I trust this file", type="primary", key=f"trust {key}"):
        return False
    model.is_trusted = True
    return True
