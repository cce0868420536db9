"""The stated limits on input. docs/inputs.md lists them for users."""

from diagnostics.errors import InputError

MB = 2**20
GB = 2**30

MAX_CLASSES = 1_000_000
MAX_COLUMNS = 25_000
MAX_RUNS = 500  # in one table
MAX_LINE_BYTES = 16 * MB
MAX_UNPACKED_BYTES = 4 * GB
MAX_DOCUMENT_BYTES = GB  # JSON, spreadsheets and saved models are parsed whole
MAX_VOCABULARY_BYTES = GB // 4
MAX_BYTES_AT_ONCE = 4 * GB
STREAM_ABOVE_BYTES = GB // 2
BYTES_KEPT_PER_ROW = 96  # label, weight, loss, confidence and the like
MAX_COPIED_BYTES = 16 * MB  # a larger array of scores is used where it is
MAX_LOG_BYTES = GB  # a training log is read whole
MAX_LOG_CELLS = 200_000_000  # its rows times its names
MAX_KINDS_OF_LINE = 100_000  # printed lines that differ in more than their digits
MAX_LOG_FILES = 2_000  # in one folder
MODEL_SECONDS = 300


def require_at_most(found: int, limit: int, what: str, remedy: str) -> None:
    """Refuse a count above its limit. `what` is a plural noun, such as "columns"."""
    if found > limit:
        raise InputError(f"It has more than {limit:,} {what}, which is the limit. ", remedy)


def require_size(size: int, limit: int, what: str, remedy: str) -> None:
    """Refuse a size in bytes above its limit. `what` starts the sentence."""
    if size > limit:
        raise InputError(f"{what} is over the limit of {limit / GB:.3g} GB. ", remedy)
