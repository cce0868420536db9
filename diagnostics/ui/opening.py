"""Files as they arrive: which belong to each other, and which become runs or curves."""

from collections.abc import Sequence
from dataclasses import replace

from diagnostics.errors import Command, NotPredictionsError
from diagnostics.runs.curve_halves import find_halves
from diagnostics.ui.files import File
from diagnostics.ui.joining import join_labels, lacks_scores
from diagnostics.ui.logs import LogFile
from diagnostics.ui.uploads import Upload
from diagnostics.ui.workspace import Workspace


def open_uploads(space: Workspace, uploads: Sequence[Upload], *, trained: bool) -> None:
    """Open what was dropped. A saved model is applied to its table, or waits for one."""
    for file in list(space.waiting.values()):
        if file.name in {upload.name for upload in uploads} and not file.columns:
            space.close(file)  # it was broken, and this is the next try
    models = [upload for upload in uploads if upload.is_model]
    tokenizers = [upload for upload in uploads if upload.is_tokenizer()]
    others = [upload for upload in uploads if upload not in (*models, *tokenizers)]
    tables = [File(upload.name, upload, trained=trained) for upload in others]
    space.models += models
    for upload in tokenizers:
        space.put(File.of_tokenizer(upload))
    new = _read_each(space, tables)

    if models and new:  # together, they are meant for each other
        _apply_models(space, _widest(new))
    elif space.models:
        _apply_models(space, _widest(list(filter(lacks_scores, new or space.waiting.values()))))
    join_labels(space, {file.serial for file in new})
    if new or tokenizers:
        _join_tokenizer(space, {file.serial for file in new})


def open_files(space: Workspace, files: Sequence[File]) -> None:
    """Open files that come together, and join scores to their labels."""
    join_labels(space, {file.serial for file in _read_each(space, files)})


def reopen(space: Workspace, file: File) -> None:
    """Read a corrected file. Its labels may have been waiting for it."""
    space.put(file.read())
    if file.error is not None and file.error.mentions("labels_file"):
        join_labels(space, {file.serial})
    if file.error is None:
        for labels in list(space.waiting.values()):
            if lacks_scores(labels) and labels.given is file.options.get("labels_file"):
                space.close(labels)


def _read_each(space: Workspace, files: Sequence[File]) -> list[File]:
    """Returns those that did not turn out to be training logs."""
    tables = []
    logs = []
    for file in files:
        file.name = space.free_name(file.name)  # first, so that verdicts call it what controls do
        if isinstance(file.read().error, NotPredictionsError):
            logs.append(open_log(space, LogFile.in_place_of(file)))
        else:
            space.put(file)
            tables.append(file)
    _join_halves(space, logs)
    return tables


# Logs


def open_log(space: Workspace, log: LogFile) -> LogFile:
    """Read a new log, under a name that is free."""
    for earlier in list(space.waiting_logs.values()):
        if earlier.name == log.name:
            space.close(earlier)  # it was broken, and this is the next try
    log.name = space.free_name(log.name)
    space.put_log(log.read())
    return log


def open_log_uploads(space: Workspace, uploads: Sequence[Upload]) -> None:
    """Open what was dropped as logs. Any that turn out to be predictions are opened as those."""
    logs = []
    predictions = []
    for upload in uploads:
        log = open_log(space, LogFile(upload.name, upload))
        if log.error is not None and Command("loss") in log.error.options:
            del space.waiting_logs[log.serial]  # closing it would delete the upload
            predictions.append(upload)
        else:
            logs.append(log)
    _join_halves(space, logs)
    open_uploads(space, predictions, trained=True)


def _join_halves(space: Workspace, logs: Sequence[LogFile]) -> None:
    """Two logs that came together are one run if each has just one of its two losses."""
    if any(len(log.runs) != 1 for log in logs):
        return
    if halves := find_halves([log.curves()[0] for log in logs]):
        training, validation = halves
        space.put_log(replace(logs[training], validation_log=logs[validation]).read())


# Models


def _widest(files: Sequence[File]) -> list[File]:
    """Those that may hold the features. A much narrower one holds their labels."""
    most = max((len(file.columns) for file in files), default=0)
    return [file for file in files if 2 * len(file.columns) > most]


def _apply_models(space: Workspace, tables: Sequence[File]) -> None:
    models = list(space.models)
    if not tables:
        return
    for table in tables:
        for model in models:
            apply_model(space, model, table)
        space.close(table)
    for model in models:
        space.close(model)


def apply_model(space: Workspace, model: Upload, table: File) -> None:
    """Open a new file: this table, as the model scores it."""
    name = space.free_name(f"{model.name} on {table.name}")
    scored = table.changed(model=model, scores=None, fit=None, at_start=None).copy_named(name)
    reopen(space, scored)


# Tokenizers


def _join_tokenizer(space: Workspace, new: set[int]) -> None:
    """One tokenizer is for the new files, or else for the only file. Any other case is asked."""
    tokenizers = [file for file in list(space.waiting.values()) if file.is_tokenizer]
    files = without_tokens(space)
    if new:
        files = [file for file in files if file.serial in new]
    if len(tokenizers) == 1 and (new or len(files) == 1):
        apply_tokenizer(space, tokenizers[0], files)


def without_tokens(space: Workspace) -> list[File]:
    """The files that could take a tokenizer."""
    return [file for file in space.all_files if file.columns and "vocabulary" not in file.options]


def apply_tokenizer(space: Workspace, tokenizer: File, files: Sequence[File]) -> None:
    """Name the tokens of these files. If it does not fit one, it waits and says why."""
    upload = tokenizer.options["vocabulary"]
    errors = []
    for file in files:
        named = file.changed(vocabulary=upload).read()
        if named.error is not None and file.error is None:
            errors.append(named.error)
        else:
            space.put(named)  # with a question of its own, it keeps the tokenizer meanwhile
    if errors:
        space.put(File.of_tokenizer(upload, errors[0]))
    if files:
        space.close(tokenizer)
