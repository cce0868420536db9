"""The result of checking a live model: that of its outputs, and what its layers add."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import ClassVar, cast

import pandas as pd

from diagnostics.checks.findings import CONSTANT_OUTPUT, Finding, gravest_first
from diagnostics.checks.init import OUTSIDE_BAND, VANISHING_SIGNAL, Fix, InitResult, init_headline
from diagnostics.checks.unscored import Unscored
from diagnostics.runs.layers import Layer

_COLUMNS = ["name", "type", "spread", "signal", "gradient", "saturated", "dead"]


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class ModelResult(InitResult):
    """How a live model starts. `layers` has a row for each layer, in the order that they ran."""

    KEYS: ClassVar[tuple[str, ...]] = (*InitResult.KEYS, "layers")

    layers: pd.DataFrame
    given_fixes: Sequence[Fix] = field(default=())

    @cached_property
    def fixes(self) -> list[Fix]:
        """For each finding that has one: the change, its code, and the loss it gives."""
        codes = [finding.code for finding in self.findings]
        fixes = [fix for fix in self.given_fixes if fix.code in codes]
        return sorted(fixes, key=lambda fix: codes.index(fix.code))


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class UnscoredModel(Unscored):
    """The result for a model whose outputs are all NaN. Its layers show where that begins."""

    KEYS: ClassVar[tuple[str, ...]] = (*Unscored.KEYS, "layers")

    layers: pd.DataFrame


def model_result(
    start: InitResult,
    layers: Sequence[Layer],
    findings: Sequence[Finding],
    fixes: Sequence[Fix] = (),
) -> ModelResult:
    """Join `start`, which `check_init` gave for the model's outputs, with the layers' findings.

    `fixes` are in the terms of the model's framework, and replace those of `start`.
    """
    of_outputs = [finding for finding in start.findings if not _is_settled(finding, findings)]
    values = {entry.name: getattr(start, entry.name) for entry in fields(start)}
    values["findings"] = gravest_first([*findings, *of_outputs])
    values["layers"] = _table(layers)
    if isinstance(start, Unscored):
        return cast(ModelResult, UnscoredModel(**values))
    causes = [finding for finding in findings if finding.is_problem]
    values["headline"] = init_headline([*causes, *values["findings"]], start.loss, start.unit)
    return ModelResult(**values, given_fixes=tuple(fixes))


def _is_settled(finding: Finding, of_layers: Sequence[Finding]) -> bool:
    """Whether this is a guess from the outputs about something that the layers show directly."""
    if finding.kind is VANISHING_SIGNAL:
        return True
    if finding.kind is OUTSIDE_BAND:  # which says that no fault shows
        return any(other.is_problem for other in of_layers)
    has_cause = any(other.severity == "fail" for other in of_layers)
    return finding.kind is CONSTANT_OUTPUT and has_cause


def _table(layers: Sequence[Layer]) -> pd.DataFrame:
    return pd.DataFrame({name: [getattr(layer, name) for layer in layers] for name in _COLUMNS})
