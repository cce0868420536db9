"""What a column's name says in a table of losses, or in one of tokens."""

import re
from functools import lru_cache

from diagnostics.tables import names
from diagnostics.tables.names import word_set

_ONLY_A_LOSS = word_set(
    "nll nlls crossentropy xent xentropy logloss bce celoss nllloss negloglik negloglikelihood"
)
_EVERYDAY_LOSS = word_set("loss losses ce")  # an insurer has these too
_LOG_LIKELIHOOD = names.LOG_PROBABILITY | word_set("logps loglik loglikelihood loglikelihoods")
_SURPRISAL = word_set("surprisal surprisals")
_PERPLEXITY = word_set("ppl perplexity perplexities")
_LOSS = _ONLY_A_LOSS | _EVERYDAY_LOSS | _LOG_LIKELIHOOD | _SURPRISAL | _PERPLEXITY | {"bits"}
_NEGATED = word_set("neg negative minus")
_TOKEN = word_set("token tokens tok toks word words")
_OF_THE_TRUTH = word_set("true target gold actual next label correct")
# These leave no doubt that the loss is each row's own.
_OF_A_ROW = _TOKEN | _OF_THE_TRUTH | word_set("per sample example row class nats value values")
_OF_ANOTHER_TOKEN = word_set("top max best expected predicted pred argmax guess")
_ABOUT_A_LOSS = word_set("scale weight weights mask ratio std rank type is has delta diff")
_SPELLED = word_set("text str string strs piece pieces decoded")
_NUMBERING = word_set("id ids idx index no nr num number name key uid uuid")
_DOCUMENT = word_set("document doc sequence seq sentence sent")
_MAY_BE_A_DOCUMENT = word_set(
    "text prompt sample example passage article story paragraph conversation completion "
    "response request file filename item line utterance question"
)
_SUMMED = word_set("sum summed total cum cumulative mean avg average")
_POSITION = word_set("position positions pos")
_COUNT = word_set("n num number count len length total")


@lru_cache(maxsize=2**16)
def _words(name: str) -> frozenset[str]:
    """Those of the last part of a name such as `logprobs.tokens`, with "log loss" as one."""
    record, _, field = name.rpartition(".")
    of_record = names.words(record)
    is_of_a_completion = "logprobs" in of_record and "top" not in of_record
    if is_of_a_completion or record in ("tokens", "content"):
        name = field
    closed_up = re.sub(r"(?i)(cross|log)[\W_]*(entropy|loss|lik)", _as_one_word, name)
    return names.words(closed_up)


def _as_one_word(found: re.Match[str]) -> str:
    return f"{found[1]}{found[2].lower()}"


def is_loss(name: str) -> bool:
    """Whether the column may hold each row's loss, in some unit or with the other sign.

    >>> [is_loss(name) for name in ("gpt2_nll", "Cross Entropy", "top_logprob", "p_loss")]
    [True, True, False, False]
    """
    words = _words(name)
    speaks_of_more = _OF_ANOTHER_TOKEN | _ABOUT_A_LOSS | names.PROBABILITY
    return bool(words & _LOSS) and not words & speaks_of_more


def is_plain_loss(name: str) -> bool:
    """Whether the name says "this row's loss" and no more, as `token_nll` does."""
    return is_loss(name) and _words(name) <= _LOSS | _NEGATED | _OF_A_ROW


def is_everyday_loss(name: str) -> bool:
    """Whether it may as well be money, weight or a signal that was lost."""
    return _words(name) & _LOSS <= _EVERYDAY_LOSS | {"bits"}


def is_summed(name: str) -> bool:
    """Whether it speaks of many tokens at once, as `mean_loss` and `doc_logprob` do."""
    return bool(_words(name) & (_DOCUMENT | _SUMMED))


def is_log_probability(name: str) -> bool:
    """Whether the name says that the values are at most 0."""
    words = _words(name)
    return bool(words & _LOG_LIKELIHOOD) and not words & _NEGATED


def other_unit(name: str) -> str | None:
    """The unit that the name suggests, if that is not nats."""
    words = _words(name)
    base = re.search(r"(?i)log_?(2|10)(?!\d)", name)
    if base and base[1] == "10":
        return "log10"
    if "nats" in words:
        return None
    if base or words & (_SURPRISAL | {"bit", "bits"}):
        return "bits"
    if words & _PERPLEXITY:
        return "perplexity"
    if words & (names.PROBABILITY | {"likelihood", "confidence"}):
        return "probability"
    return None


def is_token(name: str) -> bool:
    """Whether the column may hold the text of each row's token.

    >>> [is_token(name) for name in ("Word", "next_token", "token_str", "token_id", "n_tokens")]
    [True, True, True, False, False]
    """
    words = _words(name)
    return bool(words & _TOKEN) and words <= _TOKEN | _OF_THE_TRUTH | _SPELLED


def is_token_id(name: str) -> bool:
    """Whether the column may hold the id of each row's token."""
    words = _words(name)
    of_tokens = words - {"id", "ids"}
    if words == {"input", "ids"} or words == {"target", "ids"}:
        return True
    return of_tokens != words and is_token(" ".join(of_tokens))


def is_of_the_truth(name: str) -> bool:
    """Whether a token is named as the one to be predicted, and not as the model's input."""
    return bool(_words(name) & _OF_THE_TRUTH)


def is_guess(name: str) -> bool:
    """Whether the column may hold the token that the model found likeliest."""
    words = _words(name)
    guessed = _OF_ANOTHER_TOKEN - {"max"} | {"prediction"}
    return bool(words & guessed) and words <= guessed | _TOKEN | _SPELLED | {"next", "model"}


def is_document(name: str) -> bool:
    """Whether the name says which text a row stands in, as `doc_id` and `Sentence #` do."""
    rest = {word.removesuffix("id") for word in _words(name) - _NUMBERING}
    return bool(rest) and rest <= _DOCUMENT


def may_be_document(name: str) -> bool:
    """Whether it could say so, if its values repeat."""
    words = _words(name)
    is_bare_id = bool(words) and words <= {"id", "uid", "uuid"}
    rest = words - _NUMBERING
    return is_bare_id or (bool(rest) and rest <= _DOCUMENT | _MAY_BE_A_DOCUMENT)


def is_position(name: str) -> bool:
    """Whether the name says where in its text a row stands, as `pos` and `token_index` do."""
    words = _words(name)
    if words & _POSITION:
        return words <= _POSITION | _TOKEN | _NUMBERING | _DOCUMENT | {"in"}
    counts_tokens = bool(words & _TOKEN) and words - _TOKEN in ({"idx"}, {"index"})
    return counts_tokens or words in ({"t"}, {"timestep"})


def is_length(name: str) -> bool:
    """Whether the name says how many tokens a row stands for."""
    words = _words(name)
    counts_tokens = bool(words & _COUNT and words & _TOKEN)
    return counts_tokens or words in ({"tokens"}, {"ntokens"}, {"seq", "len"})
