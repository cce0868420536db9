"""Calibration of each class against the rest, worst first."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from diagnostics.checks.calibration import flags
from diagnostics.checks.calibration.assessment import Assessment
from diagnostics.checks.calibration.class_pools import ClassSums, class_edges, class_pools
from diagnostics.checks.calibration.sharing import Sharing, class_sharing, effective_groups
from diagnostics.maths.arrays import Array, largest
from diagnostics.runs.run import Run

# A multiclass verdict splits its chance of a false alarm: half for the top label, half for these.
VERDICT_HALVES = 2
# What groups share is measured for so many classes: those that look worst without it.
_MOST_MEASURED = 200


@dataclass(frozen=True, kw_only=True)
class ClassCalibration:
    """One row of the table of classes."""

    class_: str
    finding: str  # the direction of a fault, "too few to tell", or empty
    predicted: float  # the mean probability
    observed: float  # the class's share of the labels
    ece: float
    cost: float  # the loss that miscalibration adds
    p_value: float  # it allows for the number of classes


def assess_classes(run: Run, sums: ClassSums) -> Assessment:
    """The evidence on every class or label. Groups take one more pass over the run."""
    comparisons = len(run.classes)
    if run.head.is_multiclass:
        comparisons *= VERDICT_HALVES
    assessment = Assessment.of(class_pools(sums, run.head), class_edges(run.head), comparisons)
    if run.census.groups is None:
        return assessment
    return replace(assessment, sharing=_sharing(run, assessment))


def _sharing(run: Run, alone: Assessment) -> Sharing:
    """The classes that are not measured get the worst that was found in the others."""
    suspects = largest(alone.cost * alone.test_rows, _MOST_MEASURED)
    measured = class_sharing(run, suspects, alone.take(suspects).reference())
    worst = np.full(len(run.classes), measured.effect.argmax())
    worst[suspects] = np.arange(len(suspects))
    return Sharing(*(values[worst] for values in measured))


def worst_first(assessment: Assessment, groups: int | None) -> Array:
    """The classes' numbers: first those that are flagged, and among equals the costliest."""
    is_flagged = flags.is_flagged(assessment, groups)
    return np.lexsort((-assessment.ece, -assessment.cost, ~is_flagged))


def class_table(run: Run, assessment: Assessment) -> pd.DataFrame:
    """The columns of ClassCalibration, indexed by class number. `cost` is in nats."""
    table = pd.DataFrame(
        {
            "class": list(run.classes),
            "finding": _findings_in_short(assessment, effective_groups(run)),
            "predicted": assessment.predicted,
            "observed": assessment.observed,
            "ece": assessment.ece,
            "cost": assessment.cost,
            "p_value": assessment.p_value,
        }
    )
    if run.head.is_binary:  # both rows were made from the positive class's assessment
        rates = ["predicted", "observed"]
        negative = [1 - run.head.positive]
        table.loc[negative, rates] = 1 - table.loc[negative, rates]
    return table.iloc[worst_first(assessment, effective_groups(run))]


def _findings_in_short(assessment: Assessment, groups: int | None) -> list[str]:
    cannot_tell = flags.is_too_little(assessment) | flags.has_few_groups(groups)
    findings = np.where(cannot_tell, "too few to tell", "").astype(object)
    flagged = np.flatnonzero(flags.is_flagged(assessment, groups))
    if flagged.size:
        findings[flagged] = flags.class_direction(assessment.take(flagged))
    return list(map(str, findings))


def class_entries(table: pd.DataFrame) -> list[ClassCalibration]:
    """The rows of a `class_table`."""
    entries = []
    for row in table.to_dict("records"):
        name = row.pop("class")
        figures = {str(column): value for column, value in row.items()}
        entries.append(ClassCalibration(class_=name, **figures))
    return entries
