"""Feather, which is Arrow's own file format. It is read whole."""

from pathlib import Path

import pyarrow as pa

from diagnostics import limits
from diagnostics.inputs.formats.damage import parsing, require_intact
from diagnostics.inputs.formats.source import TableSource

_REMEDY = "Save it as Parquet, which can be of any size."


def feather_source(path: Path, name: str) -> TableSource:
    """The file's table. Its size is checked batch by batch, as it may be compressed."""
    batches = []
    size = 0
    with parsing(), pa.OSFile(str(path)) as file:
        reader = pa.ipc.open_file(file)
        for number in range(reader.num_record_batches):
            batch = reader.get_batch(number)
            require_intact(batch)
            size += batch.get_total_buffer_size()
            limits.require_size(size, limits.MAX_BYTES_AT_ONCE, "Held at once, it", _REMEDY)
            batches.append(batch)
    return TableSource(name, pa.Table.from_batches(batches, reader.schema))
