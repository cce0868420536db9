"""The loss for each byte of the text, which does not depend on how a tokenizer cuts it."""

import math

import numpy as np
import pandas as pd

from diagnostics.maths.arrays import Array
from diagnostics.maths.information import per_nat
from diagnostics.runs.run import Run, remembered


def has_exact_text(run: Run) -> bool:
    """Whether the run's tokens spell its text byte for byte."""
    vocabulary = run.head.vocabulary
    if vocabulary is None:
        return False
    return not np.isnan(vocabulary.byte_counts[run.label_mass > 0]).any()


def bits_per_byte(run: Run, ids: Array, mean_losses: Array) -> float | None:
    """From the mean loss in nats of each of these tokens. None if the bytes cannot be counted.

    A special token has no bytes, so its loss is left out too: tokenizers differ in which they add.
    """
    if run.head.vocabulary is None:
        return None
    weights = run.label_mass[ids]
    sizes = run.head.vocabulary.byte_counts[ids]
    counts = (weights > 0) & (sizes != 0)
    size = float(weights[counts] @ sizes[counts]) - _added_spaces(run)
    if size == 0 or math.isnan(size):
        return None
    return float(weights[counts] @ mean_losses[counts]) * per_nat("bits") / size


@remembered
def _added_spaces(run: Run) -> float:
    """The weight of the spaces that a tokenizer such as Llama's has put before the documents."""
    vocabulary = run.head.vocabulary
    if not (vocabulary and vocabulary.adds_space and run.has_sequences and has_exact_text(run)):
        return 0.0
    has_space = np.array([piece.startswith(b" ") for piece in vocabulary.pieces])
    firsts = []
    for part in run.parts():
        labels = part.label_class
        rows = pd.DataFrame(part.places._asdict() | {"space": part.weights * has_space[labels]})
        firsts.append(_first_of_each_document(rows[vocabulary.byte_counts[labels] > 0]))
    return float(_first_of_each_document(pd.concat(firsts))["space"].sum())


def _first_of_each_document(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.sort_values("positions", kind="stable").drop_duplicates("documents")
