"""A loss near 0 on varied tokens, as a model has it that was trained on unshifted labels."""

import math
from dataclasses import replace

import numpy as np

from diagnostics.checks.findings import Finding, amount
from diagnostics.checks.token_faults.order import count_repeats
from diagnostics.checks.token_faults.shift import LABELS_SHIFTED
from diagnostics.maths.information import Unit, entropy
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import LEAST_TOKENS, LEAST_VOCABULARY, Run

COPIES_INPUT = replace(LABELS_SHIFTED, severity="warn", title="The model may be copying its input")
_MOST_LOSS = 0.2  # nats, with no row in doubt
_LEAST_ROWS = 100
_LEAST_ENTROPY = 2.2  # of the labels: 20 letters have about 2.7, and most tag sets far less
_MOST_REPEATS = 0.5  # of neighbours: where labels last, the last one is a good guess

# A tagger has ambiguous words, and a generation has choices. A copy has neither.
_MOST_DOUBTFUL = 0.001  # the share of rows that give their label under half
# In a real vocabulary it may fail on rare tokens that it never saw.
_MOST_LOSS_OF_TEXT = 0.05
_MOST_DOUBTFUL_IN_TEXT = 0.01


def copies_input(run: Run, loss: float, unit: Unit) -> Finding | None:
    """The question about the shift, for a run of sequences that has this mean loss."""
    rows = run.census.rows
    if not (loss < _MOST_LOSS and rows >= _LEAST_ROWS and _has_varied_tokens(run)):
        return None
    most_doubtful = _MOST_DOUBTFUL
    if _has_vocabulary(run) and loss < _MOST_LOSS_OF_TEXT:
        most_doubtful = _MOST_DOUBTFUL_IN_TEXT
    if run.total(_count_doubtful) > most_doubtful * rows:
        return None
    return COPIES_INPUT.found(
        f"A loss of {amount(loss, unit)} on such varied tokens is more than a language model can "
        "do, unless it sees the token that it is asked for. A memorised text, or a task with "
        "exact answers, looks the same.",
        "Check the shift: the output at position t must be scored against token t + 1, under a "
        "causal mask. To decide, score random tokens: only a copy still has a low loss.",
    )


def _has_varied_tokens(run: Run) -> bool:
    mass = run.label_mass
    if np.count_nonzero(mass) < LEAST_TOKENS or entropy(mass / mass.sum()) < _LEAST_ENTROPY:
        return False
    # Ids and single characters may be tokens. Other names are tags, unless they are very many.
    are_tokens = all(name.isdecimal() or len(name) == 1 for name in run.classes)
    if not (are_tokens or _has_vocabulary(run)):
        return False
    pairs, repeats = run.total(count_repeats)
    return bool(repeats <= _MOST_REPEATS * pairs)


def _has_vocabulary(run: Run) -> bool:
    if run.is_text:
        return True
    # Without scores, the classes are just the ids that occur.
    return any(name.isdecimal() and int(name) >= LEAST_VOCABULARY for name in run.classes)


def _count_doubtful(part: Predictions) -> int:
    return int(np.count_nonzero(part.weights[part.losses > math.log(2)]))
