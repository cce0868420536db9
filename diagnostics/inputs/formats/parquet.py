"""Parquet files and folders."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import pyarrow as pa

from diagnostics import limits
from diagnostics.errors import InputError
from diagnostics.inputs.formats.source import (
    PIECE_BYTES,
    Piece,
    Source,
    require_few_columns,
    tidy_table,
)

PARQUET_ENDINGS = (".parquet", ".pq", ".parq")


class ParquetSource(Source):
    def __init__(self, path: Path, name: str) -> None:
        import pyarrow.parquet

        files = [path] if path.is_file() else parquet_files(path)
        self.name, self.size, self.groups = name, 0, []
        for file in files:
            metadata = pyarrow.parquet.read_metadata(file)
            require_few_columns(metadata.num_columns)
            folders = [part.partition("=") for part in file.relative_to(path).parts[:-1]]
            partition = {key: value for key, equals, value in folders if equals}
            for index in range(metadata.num_row_groups):
                group = metadata.row_group(index)
                chunks = map(group.column, range(group.num_columns))
                size = sum(c.num_values * (4 if c.physical_type == "FLOAT" else 8) for c in chunks)
                size += group.num_rows * limits.BYTES_KEPT_PER_ROW
                batch_rows = max(group.num_rows * PIECE_BYTES // max(size, 1), 1)
                self.groups.append((group.num_rows, (file.resolve(), index, batch_rows, partition)))
                self.size += size
        self.rows = sum(rows for rows, _ in self.groups)

    def pieces(self, columns: Sequence[str] | None = None) -> Iterator[Piece]:
        start = 0
        for rows, group in self.groups:
            if rows:
                yield Piece(start, partial(_row_group, *group, columns), (start + rows) / self.rows)
            start += rows


def parquet_files(folder: Path) -> list[Path]:
    def natural(file: Path) -> list[str]:  # part.2 before part.10
        return [
            piece.zfill(20) for piece in str(file).replace("-", ".").replace("_", ".").split(".")
        ]

    files = [
        file
        for file in folder.rglob("*")
        if file.is_file() and file.suffix.lower() in PARQUET_ENDINGS
        if not any(part.startswith((".", "_")) for part in file.relative_to(folder).parts)
    ]
    if not files:
        raise InputError("It is a folder with no Parquet files in it. Pass a file.")
    return sorted(files, key=natural)


def _row_group(
    path: Path,
    index: int,
    batch_rows: int,
    partition: dict[str, str],
    columns: Sequence[str] | None,
) -> Iterator[pa.Table]:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path, buffer_size=2**16, pre_buffer=False) as file:
        stored = file.schema_arrow.names
        wanted = columns if columns and set(columns) <= set(stored) else None
        for batch in file.iter_batches(batch_rows, [index], wanted):
            table = pa.table(batch)
            for key in partition.keys() - set(stored):
                table = table.append_column(key, pa.repeat(partition[key], table.num_rows))
            yield tidy_table(table)
