"""Logits that have been through an activation already. The loss and init checks both look."""

from dataclasses import dataclass

import numpy as np

from diagnostics.checks.findings import Finding, FindingKind
from diagnostics.errors import Message, Option
from diagnostics.maths.arrays import row_sums
from diagnostics.maths.sums import Extent
from diagnostics.runs.predictions import Predictions
from diagnostics.text import number, percent

_GLANCE_CELLS = 2**14  # raw logits show a negative value this early, which spares a pass
_LEAST_CELLS = 12  # fewer logits may all be positive by chance

SOFTMAX_TWICE = FindingKind(
    "softmax-twice", "fail", "Softmax is applied twice", breaks_pipeline=True
)
_SUM_TOLERANCE = 5e-3  # probabilities that were saved with three decimals

RELU_ON_LOGITS = FindingKind("relu-on-logits", "fail", "A ReLU follows the last layer")
_ZEROS_OF_A_RELU = 0.05  # raw logits are hardly ever exactly 0, and a ReLU zeroes about half

SIGMOID_ON_LOGITS = FindingKind("sigmoid-on-logits", "fail", "A sigmoid follows the last layer")
_SIGMOID_CENTRE = 0.5  # where a fresh network's sigmoids lie
_LEAST_SIGMOID_MEAN = 0.3
# Up to this many raw outputs can lie in [0, 1] by chance, so they must be closer to the centre.
_FEW_OUTPUTS = 3
_NEAR_CENTRE = 0.13

_AS_PROBABILITIES = Option("kind", "probabilities")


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
    def are_suspect(self) -> bool:
        """Whether none is negative, beyond what chance or a zeroed layer explains."""
        return self.extent.low >= 0 and self.extent.high > 0 and self.cells >= _LEAST_CELLS


def logit_signs(part: Predictions) -> LogitSigns:
    """The sums for one part of a run."""
    scores = part.scores
    nothing_suspect = LogitSigns(Extent(-1, -1))
    if scores.kind != "logits" or not part.head.has_scores:
        return nothing_suspect
    first_rows = slice(0, max(_GLANCE_CELLS // scores.width, 1))
    if scores.given(first_rows).min() < 0:
        return nothing_suspect

    def look(rows: slice) -> LogitSigns:
        block = scores.given(rows)
        sums = row_sums(block)
        return LogitSigns(
            extent=Extent.of(block),
            rows=len(block),
            cells=block.size,
            zeros=block.size - int(np.count_nonzero(block)),
            total=float(sums.sum()),
            rows_summing_to_one=int(np.count_nonzero(abs(sums - 1) < _SUM_TOLERANCE)),
        )

    return scores.total(look)


def activation_on_logits(signs: LogitSigns, independent_share: float) -> Finding | None:
    """Any activation after an untrained network's last layer.

    `independent_share` is what the rows are worth as a share of their number, given their groups.
    """
    if not signs.are_suspect:
        return None
    # Exact sums and zeros prove themselves, but copies of a few rows may lie in [0, 1] by chance.
    may_be_chance = signs.cells * independent_share < _LEAST_CELLS
    sigmoid = None if may_be_chance else _sigmoid(signs)
    return softmax_on_logits(signs) or _relu(signs) or sigmoid


def softmax_on_logits(signs: LogitSigns) -> Finding | None:
    """Logits that are probabilities already."""
    has_several_columns = signs.cells > signs.rows
    all_sum_to_one = signs.rows_summing_to_one == signs.rows
    if not (signs.are_suspect and has_several_columns and all_sum_to_one):
        return None
    return SOFTMAX_TWICE.found(
        "These logits are never negative and each row sums to 1, so they are probabilities "
        "already. The file cannot tell whether the loss was fed the same values, or only the "
        "export.",
        Message(
            "Remove the softmax after the last layer: the loss applies its own. If just the "
            "export is misnamed, set ",
            _AS_PROBABILITIES,
            ".",
        ),
    )


def _relu(signs: LogitSigns) -> Finding | None:
    share_of_zeros = signs.zeros / signs.cells
    if share_of_zeros <= _ZEROS_OF_A_RELU:
        return None
    return RELU_ON_LOGITS.found(
        f"No logit is negative, and {percent(share_of_zeros)} are exactly 0. A clamp at 0 would "
        "look the same.",
        "Remove it: no gradient passes through a zeroed logit.",
    )


def _sigmoid(signs: LogitSigns) -> Finding | None:
    mean = signs.total / signs.cells
    if signs.cells <= _FEW_OUTPUTS * signs.rows:
        is_centred = abs(mean - _SIGMOID_CENTRE) < _NEAR_CENTRE
    else:
        is_centred = mean > _LEAST_SIGMOID_MEAN
    if signs.extent.high > 1 or not is_centred:
        return None
    return SIGMOID_ON_LOGITS.found(
        f"Every logit lies between 0 and 1, with a mean of {number(mean, 2)}. A bias of that "
        "size on tiny weights would look the same.",
        Message(
            "Remove it: the loss expects raw logits. If these are the final probabilities, set ",
            _AS_PROBABILITIES,
            ".",
        ),
    )
