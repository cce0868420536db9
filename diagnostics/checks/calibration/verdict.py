"""One verdict on calibration, from the strength of the evidence and the size of the gap."""

import math
from dataclasses import dataclass

import numpy as np

from diagnostics.checks.calibration.forecasts import (
    DEFAULT_BINS,
    LOGIT_RANGE,
    Cells,
    Target,
    even_edges,
)
from diagnostics.checks.calibration.measures import ece
from diagnostics.checks.findings import Finding, Severity
from diagnostics.maths.arrays import dot
from diagnostics.maths.fits import fit_logistic
from diagnostics.maths.links import log_odds, sigmoid
from diagnostics.text import number, p_text, percent

_LEVEL, _LEVEL_WHEN_FEW = 0.04, 0.001
_FEW_ROWS, _FEW_SURPRISES = 100, 5
_MATTERS, _GRAVE = (0.02, 0.01), (0.05, 0.05)  # as ECE, and as a share of the loss


@dataclass(frozen=True)
class Assessment:
    """`cost` is the loss in nats that miscalibration adds, less what noise alone would show."""

    p_value: float
    few: str  # what there is too little of, if anything
    gap: float
    cost: float
    loss: float
    slope: float | None
    intercept: float | None
    direction: str
    predicted: float
    observed: float

    def exceeds(self, bounds: tuple[float, float]) -> bool:
        return self.gap >= bounds[0] or self.cost >= bounds[1] * self.loss

    @property
    def significant(self) -> bool:
        return self.p_value < (_LEVEL_WHEN_FEW if self.few else _LEVEL)

    @property
    def flagged(self) -> bool:
        return self.significant and self.exceeds(_MATTERS)


def assess(cells: Cells, top_label: bool = False, comparisons: int = 1) -> Assessment:
    """Two tests share the level: a logistic recalibration, and gaps in up to ten groups."""
    from scipy.special import chdtrc

    x = log_odds(cells.p).clip(-LOGIT_RANGE, LOGIT_RANGE)
    weight, information = float(cells.weight.sum()), cells.weight * sigmoid(x) * sigmoid(-x)
    rows_per_weight = information.sum() / dot(information, cells.squared_weight / cells.weight)
    loss = cells.log_loss(sigmoid(x))
    slope, intercept, fitted = fit_logistic(x, cells.weight, cells.observed)
    freedom = 1 + bool(np.ptp(x) > 1e-6)
    gain = max(loss - fitted, 0)
    p_value, cost = (
        chdtrc(freedom, 2 * gain * rows_per_weight),
        gain - freedom / 2 / rows_per_weight,
    )
    surprises = float(information.sum() * rows_per_weight)
    if (groups := min(int(surprises / 10), 10)) > 1:
        pooled = cells.pooled(cells.quantile_edges(groups, information))
        statistic = float(
            ((pooled.observed - pooled.predicted) ** 2 / np.maximum(pooled.variance, 1e-300)).sum()
        )
        p_value = min(p_value / 0.75, chdtrc(len(pooled.at), statistic) / 0.25)
        grouped = pooled.log_loss(pooled.p.clip(1e-9, 1 - 1e-9)) - pooled.log_loss(pooled.frequency)
        cost = max(cost, grouped - len(pooled.at) / 2 / rows_per_weight)
    binned = cells.pooled(even_edges(DEFAULT_BINS))
    noise = math.sqrt(2 / math.pi) * float(np.sqrt(binned.variance).sum()) / weight
    fits = freedom == 2 and fitted > 1e-6 * weight and abs(slope) < 1e3 and _overlaps(cells)
    rows = weight**2 / cells.squared_weight.sum()
    return Assessment(
        p_value=min(float(p_value) * comparisons, 1.0),
        few="rows" if rows < _FEW_ROWS else "uncertain rows" if surprises < _FEW_SURPRISES else "",
        gap=math.sqrt(max(ece(binned) ** 2 - noise**2, 0)),
        cost=max(cost, 0) / weight,
        loss=loss / weight,
        slope=slope if fits else None,
        intercept=intercept if fits else None,
        direction=_top_direction(binned)
        if top_label
        else _direction(cells, x, loss, cost, slope if freedom == 2 else None),
        predicted=float(cells.predicted.sum()) / weight,
        observed=float(cells.observed.sum()) / weight,
    )


def _overlaps(cells: Cells) -> bool:
    """Without overlap between the outcomes, the best slope is infinite."""
    yes, no = cells.at[cells.frequency > 0], cells.at[cells.frequency < 1]
    return bool(len(yes) and len(no) and yes[0] < no[-1] and no[0] < yes[-1])


def _top_direction(binned: Cells) -> str:
    lean = float((binned.predicted - binned.observed).sum() / binned.weight.sum())
    if abs(lean) < 0.6 * ece(binned):
        return "miscalibrated"
    return "overconfident" if lean > 0 else "underconfident"


def _direction(cells: Cells, x: np.ndarray, loss: float, cost: float, slope: float | None) -> str:
    """Over- or underconfident where a temperature alone mends most, and the slope agrees."""
    scale, _, scaled = fit_logistic(x, cells.weight, cells.observed, intercept=False)
    slope = scale if slope is None else slope
    if loss - scaled < 0.6 * cost or scale <= 0 or (slope - 1) / (scale - 1 or 1) < 0.5:
        return "miscalibrated"
    return "overconfident" if scale < 1 else "underconfident"


def judge(
    found: Assessment, target: Target, ece_text: str, cost_text: str
) -> tuple[str, Finding | None]:
    """The headline and its finding."""
    evidence = f"For the {target}, {ece_text} ({p_text(found.p_value)})."
    if found.flagged:
        return _flag(found, target, evidence, cost_text)
    if found.few:
        message = f"{evidence} With so few, only a gross fault could be seen."
        finding = Finding("too-few-rows", "note", "Too few to tell", message, "Score more rows.")
        return f"Too few {found.few} to tell whether the probabilities can be trusted.", finding
    if found.significant:
        message = f"{evidence} It costs {cost_text}, under 1% of the loss."
        finding = Finding("negligible-gap", "note", "A real gap, too small to matter", message)
        return "The probabilities can be trusted: the gap is real but tiny.", finding
    return "The probabilities can be trusted: any gap is within noise.", None


def _flag(found: Assessment, target: Target, evidence: str, cost_text: str) -> tuple[str, Finding]:
    severity: Severity = "fail" if found.exceeds(_GRAVE) else "warn"
    if found.slope is not None and found.slope < 0:
        pattern = "higher scores mean fewer cases, so check which class they speak for"
    elif target.kind == "top label" and found.direction != "miscalibrated":
        pattern = (
            f"it is {percent(found.predicted)} sure on average, and right "
            f"{percent(found.observed)} of the time"
        )
    elif found.direction != "miscalibrated":
        pattern = "its probabilities are too " + (
            "extreme" if found.direction == "overconfident" else "timid"
        )
    elif abs(found.predicted - found.observed) > found.gap / 2:
        pattern = (
            f"it predicts {percent(found.predicted)} on average, where {percent(found.observed)} "
            "occur"
        )
    else:
        pattern = "its probabilities are too high in places and too low in others"
    tells = found.slope is not None and target.kind != "top label"
    slope = f" The slope is {number(found.slope, 2)}, where 1 is ideal." * tells
    message = f"{evidence}{slope} That adds about {cost_text} to its log loss."
    title = f"The model is {found.direction}"
    advice = "See what recalibration gains before you read its scores as probabilities."
    return f"{title}: {pattern}.", Finding(found.direction, severity, title, message, advice)
