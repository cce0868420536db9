"""How often `check_model` raises a false alarm, and how often it names a planted fault's layer."""

import math
from collections.abc import Iterator, Sequence
from importlib.util import find_spec

import numpy as np
from numpy.random import Generator

import diagnostics as dx
from benchmarks.measure import print_table
from benchmarks.torch_faults import FAULTS, Fault
from benchmarks.torch_models import (
    HUGGING_FACE,
    MODELS,
    Builder,
    Case,
    built,
    distilbert,
    frozen_backbone,
    pick,
)
from diagnostics.checks.model import LayerFinding, ModelResult

_HEALTHY = 60  # of each kind
_FAULTY = 40
_SLOW = (distilbert, frozen_backbone)  # they take a third of the turns of the others


def checked(case: Case) -> ModelResult:
    return dx.check_model(case.model, case.inputs, case.labels, case.causal)


def with_fault(
    fault: Fault, builders: Sequence[Builder], random: Generator
) -> tuple[Case, list[str]]:
    """A model of any kind that has a place for this fault, and the layers to name."""
    while True:
        builder = pick(random, *builders)
        if builder in _SLOW and random.random() > 1 / 3:
            continue
        case = built(builder, random)
        if layers := fault.plant(case, random):
            return case, layers


def is_named(result: ModelResult, fault: Fault, layers: Sequence[str]) -> bool:
    problems = [finding for finding in result.findings if finding.is_problem]
    placed = [finding for finding in problems if isinstance(finding, LayerFinding)]
    return any(finding.code in fault.codes and finding.layer in layers for finding in placed)


def keeps_its_promise(case: Case, result: ModelResult) -> bool:
    """Paste the first fix, and check again."""
    fix = result.fixes[0]
    exec(fix.pytorch, {"model": case.model})
    return math.isclose(checked(case).loss, fix.predicted_loss, rel_tol=1e-3)


def _healthy_rows(models: dict[str, Builder], random: Generator) -> Iterator[Sequence[object]]:
    for name, builder in models.items():
        count = _HEALTHY // 3 if builder in _SLOW else _HEALTHY
        verdicts = [checked(built(builder, random)).verdict for _ in range(count)]
        yield name, count, count - verdicts.count("pass")


def _faulty_rows(builders: Sequence[Builder], random: Generator) -> Iterator[Sequence[object]]:
    for name, fault in FAULTS.items():
        named = fixed = kept = 0
        for _ in range(_FAULTY):
            case, layers = with_fault(fault, builders, random)
            result = checked(case)
            named += is_named(result, fault, layers)
            if result.fixes and result.fixes[0].code in fault.codes:
                fixed += 1
                kept += keeps_its_promise(case, result)
        yield name, _FAULTY, named, fixed, kept


def main(seed: int) -> None:
    random = np.random.default_rng(seed)
    models = dict(MODELS)
    if find_spec("transformers"):
        models |= HUGGING_FACE
    print_table(("healthy model", "built", "false alarms"), _healthy_rows(models, random))
    print_table(
        ("fault", "planted", "named with its layer", "with code", "that gave its loss"),
        _faulty_rows(list(models.values()), random),
    )
