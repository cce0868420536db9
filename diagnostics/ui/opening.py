"""Files as they arrive: which belong to each other, and which become runs or curves."""

from collections.abc import Sequence
from dataclasses import replace

from diagnostics.checks.loss import LABELS_ARE_PREDICTIONS, check_loss
from diagnostics.errors import AmbiguousInputError, Command, NotPredictionsError
from diagnostics.runs.curve_halves import find_halves
from diagnostics.tables import names
from diagnostics.ui.files import File
from diagnostics.ui.logs import LogFile
from diagnostics.ui.uploads import Upload
from diagnostics.ui.workspace import Workspace

_COLUMNS_BESIDE_LABELS = 2  # a solution may have a weight and a split; features are more
_COLUMNS_BESIDE_SCORES = 3  # a table of several models has an id, a label and perhaps a split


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
    _join_labels(space, {file.serial for file in new})
    if new or tokenizers:
        _join_tokenizer(space, {file.serial for file in new})


def open_files(space: Workspace, files: Sequence[File]) -> None:
    """Open files that come together, and join scores to their labels."""
    _join_labels(space, {file.serial for file in _read_each(space, files)})


def reopen(space: Workspace, file: File) -> None:
    """Read a corrected file. Its labels may have been waiting for it."""
    space.put(file.read())
    if file.error is not None and file.error.mentions("labels_file"):
        _join_labels(space, {file.serial})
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


def lacks_scores(file: File) -> bool:
    """Whether it reads as a table in which nothing is plainly a model's output."""
    error = file.error
    if error is None or not file.columns or "model" in file.options:
        return False
    if isinstance(error, AmbiguousInputError) and error.option == "scores":
        are_named_so = any(names.has_word(choice, names.OUTPUT) for choice in error.choices)
        are_nearly_all = len(file.columns) - len(error.choices) <= _COLUMNS_BESIDE_SCORES
        return not (are_named_so or (are_nearly_all and len(error.choices) > 1))
    return error.mentions("fit")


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


# Labels


def lacks_labels(file: File) -> bool:
    """Whether it has scores, and is waiting for their labels."""
    return file.error is not None and file.error.mentions("labels_file") and bool(file.columns)


def _join_labels(space: Workspace, new: set[int]) -> None:
    """Give each file of scores its labels. One solution may serve several submissions."""
    with_no_scores = list(filter(lacks_scores, space.waiting.values()))
    used = []
    for scores in space.all_files:
        if scores in with_no_scores or not _may_take_labels(scores):
            continue
        for labels in [*with_no_scores, *_earlier_labels(space, scores, new)]:
            are_new = [scores.serial in new, labels.serial in new]
            came_together = all(are_new)
            joined = _joined(scores, labels, came_together) if any(are_new) else None
            if joined is None:
                continue
            space.put(joined)
            if came_together:
                space.close(scores)  # even if the join failed: its own labels were not meant
            if came_together or joined.error is None:
                used.append(labels)
            break
    for labels in used:
        space.close(labels)


def _may_take_labels(file: File) -> bool:
    if file.error is not None:
        return bool(file.columns) and not file.error.mentions("trust_pickle")
    return file.options.keys().isdisjoint({"labels_file", "model", "fit"})


def _earlier_labels(space: Workspace, scores: File, new: set[int]) -> list[File]:
    """The labels of other runs with the same ids, for a new file that has no true ones."""
    given = [file.options.get("labels_file") for file in reversed(list(space.files.values()))]
    uploads = dict.fromkeys(upload for upload in given if isinstance(upload, Upload))
    if not uploads or scores.serial not in new:
        return []
    if not (lacks_labels(scores) or _is_scored_against_itself(scores)):
        return []
    candidates = [File(upload.name, upload).read() for upload in uploads]
    return [labels for labels in candidates if _share_ids(scores, labels)]


def _is_scored_against_itself(file: File) -> bool:
    if file.error is not None:
        return False
    findings = check_loss(file.runs()[0], trained=False).findings
    return any(finding.kind is LABELS_ARE_PREDICTIONS for finding in findings)


def _joined(scores: File, labels: File, came_together: bool) -> File | None:
    """The two as one file, if they belong together. It may have an error to show."""
    is_a_solution = len(labels.columns) <= len(scores.columns) + _COLUMNS_BESIDE_LABELS
    share_ids = is_a_solution and _share_ids(scores, labels)
    if not (came_together or share_ids or lacks_labels(scores)):
        return None
    joined = scores.changed(labels_file=labels.given).read()
    # Why a plain pair does not join says more than why each file cannot be read alone.
    is_a_plain_pair = share_ids or (came_together and lacks_labels(scores))
    return joined if joined.error is None or is_a_plain_pair else None


def _share_ids(one: File, other: File) -> bool:
    return any(map(names.is_id, set(one.columns) & set(other.columns)))
