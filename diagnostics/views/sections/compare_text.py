"""What a comparison shows of two runs' text."""

from collections.abc import Sequence

from diagnostics.checks.compare import Comparison, short_names
from diagnostics.checks.sequences import STRETCH, Passage
from diagnostics.text import number
from diagnostics.views.coloured_text import ColouredText
from diagnostics.views.nouns import row_noun
from diagnostics.views.section import KeyNumber, Panel
from diagnostics.views.sections.passages import change_text

TITLE = "Where each run does better"
CAPTION = "Underlined blue marks where the first run does better, and orange the second."
_DOCUMENTS_AT_EACH_END = 3


def colouring(result: Comparison, passages: Sequence[Passage]) -> ColouredText:
    """The text of these passages of `result.sequences`."""
    assert result.sequences is not None
    noun = "piece" if result.bytes_a_piece else row_noun(result.sequences.run)
    names = short_names(result.sources)
    return change_text(passages, result.losses_of_row, names, noun, result.unit)


def text_panel(result: Comparison) -> Panel | None:
    """The documents that speak most for either run."""
    if result.sequences is None:
        return None
    for_first = result.sequences.passages(_DOCUMENTS_AT_EACH_END, "worst")
    for_second = result.sequences.passages(_DOCUMENTS_AT_EACH_END, "best")
    passages = {passage.key: passage for passage in [*for_first, *reversed(for_second)]}
    caption = CAPTION
    if result.sequences.documents > len(passages):
        count = result.sequences.documents
        caption += f" These are the {_DOCUMENTS_AT_EACH_END} documents at each end, of {count:,}."
    if not all(passage.is_whole for passage in passages.values()):
        caption += f" Of a long one, the {STRETCH} positions that differ most are shown."
    return Panel(TITLE, caption, text=colouring(result, list(passages.values())), wide=True)


def per_byte(figures: Sequence[float | None]) -> list[KeyNumber]:
    """Two runs' bits per byte, if both are known."""
    if None in figures:
        return []
    meaning = "First run, then second. This figure does not depend on the tokenizer."
    both = " → ".join(number(figure, 3) for figure in figures)
    return [KeyNumber("Bits per byte", both, meaning=meaning)]
