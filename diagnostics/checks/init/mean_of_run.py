"""The loss at init of a run without scores, whose mean is judged as a typed first loss is."""

from dataclasses import replace
from typing import Any

import numpy as np

from diagnostics.checks.findings import gravest_first, skipped_rows_findings
from diagnostics.checks.init.first_loss import Expectation, expectation_of, expected_init_loss
from diagnostics.checks.variants import PADDING_COUNTED
from diagnostics.maths.arrays import Array
from diagnostics.maths.information import Unit, per_nat, weigh
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Run


def judge_mean(run: Run, *, unit: Unit, **task: Any) -> Expectation:
    """`task` has the keywords of `expected_init_loss` that describe the model and its loss."""
    expected = expected_init_loss(unit=unit, **task)
    summed_loss, zeros = run.total(_sum_and_zeros)
    loss = float(summed_loss) / run.census.weight * per_nat(unit)
    ruled_out = () if zeros else (PADDING_COUNTED,)  # such padding would be rows of loss 0
    judged = expectation_of(expected.setup, expected.logit_std, loss, unit, ruled_out)
    findings = gravest_first([*judged.findings, *skipped_rows_findings(run)])
    return replace(judged, findings=findings, run_name=run.origin.name)


def _sum_and_zeros(part: Predictions) -> Array:
    return np.array([weigh(part.weights, part.losses).sum(), np.count_nonzero(part.losses == 0)])
