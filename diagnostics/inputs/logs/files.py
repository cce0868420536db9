"""Open one file of a log, as what its content shows it to be."""

from pathlib import Path

from diagnostics.inputs.formats import signatures
from diagnostics.inputs.formats.delimited import TextSource
from diagnostics.inputs.formats.opening import open_file
from diagnostics.inputs.formats.source import Source
from diagnostics.inputs.formats.text_lines import text_encoding
from diagnostics.inputs.logs.entries import LogTable
from diagnostics.inputs.logs.options import LogOptions
from diagnostics.inputs.options import Options


def file_table(path: Path, options: LogOptions) -> LogTable:
    """The table of a file in any format, packed or not."""

    def open_plain(plain: Path, start: bytes) -> Source:
        signatures.refuse_by_start(start)
        return TextSource(plain, path.name, text_encoding(plain, options.encoding), keeps_nan=True)

    source = open_file(path, path.name, Options(sheet=options.sheet), open_plain)
    return LogTable(source.table, source.notes, place=source.place)


def pasted_table(text: str) -> LogTable:
    """The table of text that was pasted."""
    from diagnostics.inputs.formats.archives import temporary_copy

    copy = temporary_copy([text.encode(errors="replace")], 2**30)
    try:
        return file_table(copy.path, LogOptions(encoding="utf-8"))._replace(place=None)
    finally:
        copy.remove()
