"""Sources whose rows are the tokens of texts. No layout of classes is looked for in them."""

import pyarrow as pa

from diagnostics.inputs.formats.reshaped import ReshapedSource, held_at_once
from diagnostics.inputs.formats.source import Source
from diagnostics.inputs.layouts import token_lists
from diagnostics.inputs.options import Options
from diagnostics.tables import names, token_names
from diagnostics.tables.selection import resolve

_FLAG = names.word_set("correct chosen selected")  # may mark the true one among several rows


def with_a_loss_a_row(source: Source, options: Options) -> Source | None:
    """The source with a row for each loss, if the user or its names say that it gives losses."""
    if options.speaks_of_scores or options.losses == "none" or source.shape:
        return None
    opened = token_lists.with_records_opened(source.first_rows)
    losses = _listed_losses(opened, options)
    if losses is not None:
        return _with_lists_spread(source, losses, options)
    if options.losses or _has_a_row_a_token(source.first_rows.column_names, options):
        return source
    return None


def _has_truth(header: list[str], options: Options) -> bool:
    """Beside a label, tokens and log-probabilities may be the answers that a model was offered."""
    if options.label or options.labels_file is not None:
        return True
    others = [name for name in header if not token_names.is_token(name)]
    return any(names.truth_rank(name) or names.has_word(name, _FLAG) for name in others)


def _has_tokens(header: list[str]) -> bool:
    return any(token_names.is_token(name) or token_names.is_token_id(name) for name in header)


def _has_a_row_a_token(header: list[str], options: Options) -> bool:
    if not any(map(token_names.is_loss, header)) or not _has_tokens(header):
        return False
    has_places = options.sequences.names_a_column or any(map(token_names.is_position, header))
    return has_places or not _has_truth(header, options)


def _listed_losses(table: pa.Table, options: Options) -> str | None:
    """The column with a list of losses for each document, if there is one."""
    header = table.column_names
    named = resolve(header, options.losses, "losses") or list(filter(token_names.is_loss, header))
    listed = [name for name in named if token_lists.starts_with_lists(table[name])]
    if not listed or options.losses:
        return next(iter(listed), None)

    single = [name for name in header if not token_lists.starts_with_lists(table[name])]
    has_scores = any(names.has_word(name, names.OUTPUT) for name in header if name not in named)
    if _has_truth(single, options) and has_scores:
        return None
    may_be_of_classes = not _has_tokens(header) or _has_truth(single, options)
    for name in listed:
        is_of_tokens = names.has_word(name, {"token"}) and not names.has_word(name, {"top"})
        if is_of_tokens or not (may_be_of_classes and names.has_word(name, names.LOGIT)):
            return name
    return None


def _with_lists_spread(source: Source, losses: str, options: Options) -> Source:
    table = token_lists.with_records_opened(held_at_once(source, "a list of losses in each row"))
    rows = token_lists.token_rows(table, losses, options.token)
    header = table.column_names
    of_runs = [] if options.runs == "none" else resolve(header, options.runs, "runs")
    of_runs += filter(names.is_run, header)
    single = [
        name for name in rows.table.column_names if not token_lists.starts_with_lists(table[name])
    ]
    of_runs = [name for name in of_runs if name in single]
    own_id = token_lists.document_column(table.select(single), of_runs)
    spread, document = token_lists.with_documents(rows, own_id)

    reshaped = ReshapedSource(source, spread, lambda row, _column: int(rows.parents[row]))
    reshaped.document = document
    reshaped.notes += rows.notes
    return reshaped
