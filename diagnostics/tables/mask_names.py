"""What a column's name says of a mask: a column of 0 and 1 that marks the rows that count."""

from diagnostics.tables.names import has_word, word_set, words

_MASK = word_set("mask masks")
_OF_THE_INPUT = word_set("attention attn")
_OF_THE_TRUTH = word_set(
    "loss label labels target completion response assistant answer valid decoder"
)
_PADDING = word_set("pad padding padded")
_SAYS_NO_MORE = word_set("token tokens shift shifted key is")


def is_mask(name: str) -> bool:
    """Whether it is named like a mask of any kind."""
    return has_word(name, _MASK) or may_run_either_way(name)


def is_of_the_input(name: str) -> bool:
    """Whether a 0 is a token that the model did not attend to."""
    return _subject(name) <= _OF_THE_INPUT and _is_of_something(name)


def is_of_the_truth(name: str) -> bool:
    """Whether a 0 is a label that does not count.

    >>> [is_of_the_truth(name) for name in ("loss_mask", "decoder_attention_mask", "face_mask")]
    [True, True, False]
    """
    says_no_more = _subject(name) <= _OF_THE_TRUTH | _OF_THE_INPUT
    return says_no_more and _is_of_something(name) and not is_of_the_input(name)


def may_run_either_way(name: str) -> bool:
    """PyTorch's padding masks have 1 for padding, and most others have 0."""
    return has_word(name, _MASK | _PADDING) and _subject(name) <= _PADDING


def _is_of_something(name: str) -> bool:
    return has_word(name, _MASK) and bool(_subject(name))


def _subject(name: str) -> frozenset[str]:
    return words(name) - _MASK - _SAYS_NO_MORE
