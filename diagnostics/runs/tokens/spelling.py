"""The ways in which tokenizers spell their tokens, and which of them some tokens are in."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

_TOKENS_SAMPLED = 5000
# Half of a vocabulary's tokens carry its mark. Of Maltese words, under 1% begin with a Ġ.
_LEAST_MARKED_SHARE = 0.02

# A byte-level tokenizer writes a byte that prints as itself, and the others as U+0100 and on.
_PRINTING = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_BYTE_OF = dict(enumerate(sorted(set(range(0x100)) - set(_PRINTING)), 0x100))
_NO_BYTE = re.compile("[^!-~¡-¬®-Ń]")
# A space or a line break, or the bytes of a whole character beyond ASCII.
_BYTE_LEVEL_MARK = re.compile("^[ĠĊĉ]|Ċ$|[Â-ß][¡-¿Ģ-Ń]|[à-ô][¡-¿Ģ-Ń]{2}")

_ONE_BYTE = re.compile("<0x([0-9A-F]{2})>")
_ESCAPED_BYTE = re.compile(rb"\\x([89a-f][0-9a-f])")
_SPACE_BESIDE_TEXT = re.compile(r"^ +\S|\S +$")
_NO_SPACE_BEFORE = re.compile(r"[\s.,;:!?%)\]}\u3000-\u9fff\uff00-\uffef]")  # with Chinese and kana


class Spelling(NamedTuple):
    """How to read a tokenizer's tokens."""

    piece: Callable[[str], bytes]  # what a token adds to the text
    keeps_text: bool  # False if spaces, line breaks or letters of the text may be lost
    is_encoded: bool = False  # a token reads better as its piece: " the" for "Ġthe"
    adds_space: bool = False  # before the first token of a text


def spelling_of(tokens: Sequence[str]) -> Spelling:
    """The spelling of these tokens, none of which is special. In doubt, it does not keep text."""
    some = tokens[:: len(tokens) // _TOKENS_SAMPLED + 1]
    least_marked = _LEAST_MARKED_SHARE * len(some)

    if sum(token.endswith("</w>") for token in some) > least_marked:
        return Spelling(_with_word_end, keeps_text=False)
    if _are_byte_level(some, least_marked):
        return Spelling(_from_byte_level, keeps_text=True, is_encoded=True)

    marked = sum(token.startswith(("▁", "<0x")) for token in some)
    spaced = sum(" " in token for token in some)
    if marked > max(spaced, least_marked):
        # Without tokens for single bytes, SentencePiece also drops line breaks and double spaces.
        has_bytes = any(_ONE_BYTE.fullmatch(token) for token in tokens if token.startswith("<0x"))
        return Spelling(_from_sentencepiece, has_bytes, is_encoded=True, adds_space=True)

    if sum(bool(_SPACE_BESIDE_TEXT.search(token)) for token in some) > least_marked:
        return PLAIN_TEXT
    if all(len(token) == 1 for token in tokens):
        return Spelling(_as_written, keeps_text=_are_all_characters(tokens))
    if " " in tokens:  # or Llama's, decoded one by one: each has then lost its first space
        return Spelling(_as_written, keeps_text=False)
    return Spelling(_as_word, keeps_text=False, adds_space=True)


def _are_byte_level(tokens: Sequence[str], least_marked: float) -> bool:
    possible = [token for token in tokens if not _NO_BYTE.search(token)]
    marked = sum(bool(_BYTE_LEVEL_MARK.search(token)) for token in possible)
    # Tokens that were added by hand, such as runs of spaces, are written as they are.
    is_most = marked > len(tokens) - len(possible)
    return is_most and (marked > least_marked or "Ġ" in possible)


def _are_all_characters(tokens: Sequence[str]) -> bool:
    """Without a space among them, it may have been dropped. Plain letters, as in DNA, need none."""
    joined = "".join(tokens)
    return any(map(str.isspace, joined)) or (joined.isascii() and joined.isalpha())


def _as_written(token: str) -> bytes:
    r"""Text, in which a part of a character may be spelled like \xe2\x80, as OpenAI's API does."""
    piece = token.encode(errors="replace")
    if not _ESCAPED_BYTE.search(piece):
        return piece
    escaped = piece.removeprefix(b"bytes:")
    return _ESCAPED_BYTE.sub(lambda found: bytes([int(found[1], 16)]), escaped)


PLAIN_TEXT = Spelling(_as_written, keeps_text=True)


def _from_byte_level(token: str) -> bytes:
    if _NO_BYTE.search(token):
        return token.encode(errors="replace")
    return token.translate(_BYTE_OF).encode("latin-1")


def _from_sentencepiece(token: str) -> bytes:
    if found := _ONE_BYTE.fullmatch(token):
        return bytes.fromhex(found[1])
    return token.replace("▁", " ").encode(errors="replace")


def _with_word_end(token: str) -> bytes:
    return token.replace("</w>", " ").encode(errors="replace")


def _as_word(token: str) -> bytes:
    """A whole word, or one of WordPiece's tokens, where ## goes on with a word."""
    if token.startswith("##") and token.strip("#"):
        return _as_written(token[2:])
    if _NO_SPACE_BEFORE.match(token):
        return _as_written(token)
    return b" " + _as_written(token)
