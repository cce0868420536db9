"""The option `vocabulary`: a list of tokens, a dict, a tokenizer, or a tokenizer's file."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any

from diagnostics import limits
from diagnostics.errors import InputError, Message, Option, Place, in_file
from diagnostics.runs.tokens.vocabulary import Vocabulary, unused_token, vocabulary_of
from diagnostics.text import quoted

_FILE_NAMES = ("tokenizer.json", "vocab.json", "vocab.txt")
_REMEDY = Message(
    "Give ", Option("vocabulary"), " a tokenizer.json, a vocab.json, or a token on each line."
)
# The steps of a tokenizer.json that lose a part of the text. NFC leaves nearly all text as it is.
_LOSSY_STEPS = frozenset(
    {"BertNormalizer", "Lowercase", "NFD", "NFKC", "NFKD", "Nmt", "Precompiled", "Strip"}
    | {"StripAccents", "BertPreTokenizer", "Whitespace", "WhitespaceSplit"}
)


def as_vocabulary(given: Any) -> Vocabulary:
    """The tokens in the order of their ids. No tokenizer's library is imported.

    >>> as_vocabulary({"Ġthe": 1, "5": 0}).names
    ['5', ' the']
    """
    if isinstance(given, Vocabulary):
        return given
    if isinstance(given, str | os.PathLike):
        return _of_file(Path(given).expanduser())
    given = getattr(given, "backend_tokenizer", given)  # inside those of transformers
    if hasattr(given, "to_str"):  # the library tokenizers
        return _of_json(json.loads(given.to_str()))
    if hasattr(given, "get_vocab"):
        special = getattr(given, "all_special_tokens", ())
        return vocabulary_of(_in_id_order(given.get_vocab()), special)
    if hasattr(given, "decode_single_token_bytes"):
        return vocabulary_of(_in_id_order(dict(_tiktoken_entries(given))))
    if isinstance(given, Mapping):
        return vocabulary_of(_in_id_order(given))
    if not isinstance(given, Iterable) or isinstance(given, set | frozenset):
        raise InputError(
            Option("vocabulary"),
            " takes the tokens in the order of their ids, a dict, a tokenizer or its file, "
            f"and not a {type(given).__name__}.",
        )
    return vocabulary_of(_as_texts(list(given)))


def _in_id_order(entries: Mapping[Any, Any]) -> list[str]:
    """From ids to tokens, or the other way. An id may have no token."""
    if _are_whole_numbers(entries):
        token_of = entries
    elif _are_whole_numbers(entries.values()):
        token_of = {index: token for token, index in entries.items()}
    elif all(isinstance(key, str) and key.isdecimal() for key in entries):  # keys in JSON are text
        token_of = {int(index): token for index, token in entries.items()}
    else:
        raise InputError("The vocabulary does not pair each token with an id. ", _REMEDY)

    if len(token_of) < len(entries) or min(token_of, default=0) < 0:
        raise InputError("Each token of the vocabulary needs an id of its own, from 0 on.")
    count = int(max(token_of, default=-1)) + 1
    limits.require_at_most(count, limits.MAX_CLASSES, "tokens", _REMEDY)
    return _as_texts(list(map(token_of.get, range(count))))


def _as_texts(tokens: list[Any]) -> list[str]:
    if not tokens:
        raise InputError("The vocabulary has no tokens. ", _REMEDY)
    if set(map(type, tokens)) == {str}:
        return tokens
    return [_as_text(token, index) for index, token in enumerate(tokens)]


def _are_whole_numbers(values: Iterable[Any]) -> bool:
    return all(issubclass(kind, Integral) for kind in set(map(type, values)))


def _as_text(token: Any, index: int) -> str:
    if isinstance(token, str):
        return str(token)  # NumPy has a str of its own
    if isinstance(token, bytes):
        return token.decode(errors="backslashreplace")
    if token is None:
        return unused_token(index)
    raise InputError(f"Token {index} of the vocabulary is {quoted(token)}, and not text. ", _REMEDY)


def _tiktoken_entries(encoding: Any) -> Iterator[tuple[int, bytes]]:
    for index in range(encoding.n_vocab):
        try:
            yield index, encoding.decode_single_token_bytes(index)
        except KeyError:  # its ids have gaps
            continue


def _of_file(path: Path) -> Vocabulary:
    if path.is_dir():  # as save_pretrained writes it
        saved = [path / name for name in _FILE_NAMES]
        path = next(filter(Path.exists, saved), saved[0])
    with in_file(path.name):
        try:
            limits.require_size(path.stat().st_size, limits.MAX_VOCABULARY_BYTES, "It", _REMEDY)
            text = path.read_text("utf-8-sig")
            if path.suffix.lower() == ".json":
                return _of_json(json.loads(text))
            return _of_lines(text)
        except OSError as error:
            raise InputError(f"It cannot be read: {error.strerror}. ", _REMEDY) from None
        except UnicodeDecodeError:
            raise InputError("It is not text in UTF-8. ", _REMEDY) from None
        except json.JSONDecodeError as error:
            problem = f"it is not valid JSON ({error.msg}). "
            raise InputError(problem, _REMEDY, place=Place(line=error.lineno)) from None
        except RecursionError:
            raise InputError("It is nested too deeply. ", _REMEDY) from None


def _of_lines(text: str) -> Vocabulary:
    lines = text.rstrip("\n ").split("\n")  # splitlines would also break at tokens such as U+2028
    lines = [line.rstrip(" ") or line for line in lines]
    if not text.strip():
        raise InputError("It is empty. ", _REMEDY)
    with_several_cells = sum(len(line.replace(",", " ").split()) > 1 for line in lines)
    if 2 * with_several_cells > len(lines):
        raise InputError("Its lines hold more than a token. ", _REMEDY)
    return as_vocabulary(lines)


def _of_json(document: Any) -> Vocabulary:
    if not isinstance(document, dict | list):
        raise InputError("It lists no tokens. ", _REMEDY)
    if isinstance(document, list) or not isinstance(document.get("model"), dict):
        return as_vocabulary(document)
    try:
        return _of_tokenizer_json(document)
    except (KeyError, IndexError, TypeError, AttributeError):
        raise InputError(
            "It does not list its tokens as a tokenizer.json does. ", _REMEDY
        ) from None


def _of_tokenizer_json(document: dict[str, Any]) -> Vocabulary:
    listed = document["model"]["vocab"]
    if isinstance(listed, list):  # Unigram has a score beside each token
        token_of = {index: entry[0] for index, entry in enumerate(listed)}
    else:
        token_of = {index: token for token, index in listed.items()}
    added = document.get("added_tokens") or []
    token_of |= {token["id"]: token["content"] for token in added}
    special = [token["content"] for token in added if token.get("special")]

    steps = [*_steps(document.get("normalizer")), *_steps(document.get("pre_tokenizer"))]
    changes_text = any(step["type"] in _LOSSY_STEPS for step in steps)
    vocabulary = vocabulary_of(_in_id_order(token_of), special, changes_text)
    if any(step.get("add_prefix_space") for step in steps):
        return replace(vocabulary, spelling=vocabulary.spelling._replace(adds_space=True))
    return vocabulary


def _steps(step: dict[str, Any] | None) -> Iterator[dict[str, Any]]:
    """This step or, if it is a sequence, those inside it."""
    if step is None:
        return
    yield step
    for inner in step.get("normalizers") or step.get("pretokenizers") or ():
        yield from _steps(inner)
