"""Logits that have been through an activation already."""

from dataclasses import dataclass

import numpy as np

from diagnostics.checks.result import Finding, number, percent
from diagnostics.maths.arrays import row_sums
from diagnostics.maths.sums import Extent
from diagnostics.runs.predictions import Predictions


@dataclass(frozen=True)
class LogitSigns:
    """Sums over all logits. They are only complete where none is negative."""

    extent: Extent
    rows: int = 0
    cells: int = 0
    zeros: int = 0
    total: float = 0.0
    rows_summing_to_one: int = 0

    @property
    def can_tell(self) -> bool:
        return self.extent.low >= 0 and self.extent.high > 0 and self.cells >= 12


def logit_signs(part: Predictions) -> LogitSigns:
    scores = part.scores
    if scores.kind != "logits" or scores.given(slice(0, max(2**14 // scores.width, 1))).min() < 0:
        return LogitSigns(Extent(-1, -1))

    def look(rows: slice) -> LogitSigns:
        block = scores.given(rows)
        sums = row_sums(block)
        summing = int(np.count_nonzero(abs(sums - 1) < 5e-3))
        zeros = block.size - int(np.count_nonzero(block))
        return LogitSigns(
            Extent.of(block), len(block), block.size, zeros, float(sums.sum()), summing
        )

    return scores.total(look)


def softmax_on_logits(signs: LogitSigns) -> Finding | None:
    if not (signs.can_tell and signs.cells > signs.rows == signs.rows_summing_to_one):
        return None
    return Finding(
        "softmax-twice",
        "fail",
        "Softmax is applied twice",
        "These logits are never negative and each row sums to 1, so they are probabilities "
        "already. The file cannot tell whether the loss was fed the same values, or only the "
        "export.",
        "Remove the softmax after the last layer: the loss applies its own. If just the export "
        "is misnamed, pass --kind probabilities.",
    )


def activation_on_logits(signs: LogitSigns) -> Finding | None:
    if not signs.can_tell:
        return None
    if twice := softmax_on_logits(signs):
        return twice
    mean = signs.total / signs.cells
    if signs.zeros > 0.05 * signs.cells:
        return Finding(
            "relu-on-logits",
            "fail",
            "A ReLU follows the last layer",
            f"No logit is negative, and {percent(signs.zeros / signs.cells)} are exactly 0. A "
            "clamp at 0 would look the same.",
            "Remove it: no gradient passes through a zeroed logit.",
        )
    # One or two raw outputs can lie in [0, 1] by chance. A sigmoid centres them on 0.5.
    few = signs.cells <= 3 * signs.rows
    if signs.extent.high <= 1 and (abs(mean - 0.5) < 0.13 if few else mean > 0.3):
        return Finding(
            "sigmoid-on-logits",
            "fail",
            "A sigmoid follows the last layer",
            f"Every logit lies between 0 and 1, with a mean of {number(mean, 2)}. A bias of that "
            "size on tiny weights would look the same.",
            "Remove it: the loss expects raw logits. If these are the final probabilities, pass "
            "--kind probabilities.",
        )
    return None
