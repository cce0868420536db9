"""Keep a training log from being read as predictions, at no cost to ordinary predictions."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

from diagnostics.errors import InputError, Message, NotPredictionsError, Option, Place
from diagnostics.inputs.formats.source import Source
from diagnostics.inputs.options import Options
from diagnostics.tables import cells, names, token_names

_WORD_OF_A_LOG = re.compile("loss|step|epoch|iter|batch|cost|entropy|nll", re.IGNORECASE)
_CELLS_SEARCHED = 50  # of the first row, where printed lines have their words


class LogGuard:
    """Raises a `NotPredictionsError` if the source turns out to be a log."""

    def __init__(self, given: Any, options: Options, name: str) -> None:
        self._given = given
        self._options = options
        self._name = name
        self._table: pa.Table | None = None
        self._is_cleared = options.uses_a_model or options.labels_file is not None
        self._is_cleared |= options.losses not in (None, "none")

    def look_at(self, opened: Source) -> None:
        """Before any role is found: a log's accuracy would pass for a probability."""
        if self._is_cleared or opened.shape:
            return
        self._table = pa.table(opened.sample.columns)
        has_stated_roles = self._options.label is not None and self._options.scores is not None
        if not has_stated_roles and _has_word_of_a_log(self._table):
            self._refuse_a_log()

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Where the source cannot be read because it is a log, that is the error."""
        try:
            yield
        except InputError as error:
            if not self._is_cleared and not isinstance(error, NotPredictionsError):
                self._refuse_a_log()
            raise

    def _refuse_a_log(self) -> None:
        from diagnostics.inputs.logs.mistaken import is_training_log

        if is_training_log(self._given, self._options, self._table):
            raise NotPredictionsError(Place(self._name), self._otherwise) from None
        self._is_cleared = True

    @property
    def _otherwise(self) -> str:
        """Without steps, losses that fall may as well be rows that were sorted."""
        header = [] if self._table is None else self._table.column_names
        if any(map(token_names.is_plain_loss, header)) and not any(map(names.is_run, header)):
            return Message(" If each row is a sample, name its loss with ", Option("losses"), ".")
        return ""


def _has_word_of_a_log(table: pa.Table) -> bool:
    texts = filter(cells.is_text, table.columns[:_CELLS_SEARCHED])
    first_row = [str(column[0]) for column in texts]
    return _WORD_OF_A_LOG.search(" ".join([*table.column_names, *first_row])) is not None
