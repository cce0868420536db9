"""Where a scikit-learn model starts that is no MLP. Nothing about that can be tested."""

from dataclasses import dataclass, replace
from typing import ClassVar, Literal

from diagnostics.checks.findings import Finding, FindingKind
from diagnostics.checks.init import Fix, InitResult
from diagnostics.checks.model.result import ModelResult
from diagnostics.checks.result import RunResult
from diagnostics.runs.fresh.start import Family, Start
from diagnostics.text import number

Place = Literal["uniform", "prior", "elsewhere"]

FIXED_START = FindingKind("fixed-start", "note", "Nothing was tested", cannot_tell=True)
NO_FIRST_LOSS = FindingKind("no-first-loss", "note", "Nothing was tested", cannot_tell=True)
UNKNOWN_START = FindingKind("unknown-start", "note", "Nothing was tested", cannot_tell=True)

_SAME_LOGITS = 1e-4  # a spread that float32 scores can show where there is none
_SAME_LOSS = 1e-3  # a share of the loss that its four printed digits barely show

_WHY_FIXED: dict[Family, str] = {
    "linear": "Its weights start at zero, whatever the features and the class weights.",
    "other loss": (
        "Its scores start at zero, which read as logits is a uniform guess. It lowers another "
        "loss than the log loss, so any loss that it prints will differ."
    ),
}
_WITHOUT_A_LOSS: dict[Family, tuple[FindingKind, str, str]] = {
    "no descent": (
        NO_FIRST_LOSS,
        "{name} has no first loss: it is not trained by descent on the log loss.",
        "It has no untrained state that gives scores.",
    ),
    "several": (
        UNKNOWN_START,
        "{name} has no single first loss: each of its members starts on its own.",
        "To see where a member starts, check it alone.",
    ),
    "unknown": (
        UNKNOWN_START,
        "Cannot tell where {name} starts.",
        "Its kind of model is not known here. If it is a network, check its outputs of step 0.",
    ),
}


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class UntestedStart(RunResult):
    """Where a model starts, beside the baselines. Without a first loss, `loss` is None."""

    KEYS: ClassVar[tuple[str, ...]] = (*ModelResult.KEYS, "starts_at")

    loss: float | None
    starts_at: Place | None
    uniform_loss: float
    prior_loss: float | None  # if the rows show the class frequencies

    # What the check of a network has beside these.
    band: None = None
    split: None = None
    logit_std: None = None
    row_std: None = None
    fixes: tuple[Fix, ...] = ()
    layers: tuple[()] = ()


def untested_start(outputs: InitResult, start: Start) -> UntestedStart:
    """`outputs` is the init check of the model's first scores, of which only the figures count."""
    if start.family in _WITHOUT_A_LOSS:
        kind, headline, why = _WITHOUT_A_LOSS[start.family]
        finding = kind.found(why, _baseline_advice(outputs))
        return _result(outputs, headline.format(name=start.name), finding)

    place = _place(outputs) if start.family == "boosting" else "uniform"
    loss = f"{number(outputs.loss)} {outputs.unit}"
    where = {
        "uniform": f"a uniform guess: {_log_k(outputs)} = {loss}",
        "prior": f"the class prior: {loss}",
        "elsewhere": f"{loss}, which is neither a uniform guess nor the class prior",
    }
    why = _WHY_FIXED.get(start.family) or _why_boosting(place, start)
    finding = FIXED_START.found(why, _baseline_advice(outputs))
    result = _result(outputs, f"{start.name} starts at {where[place]}.", finding)
    return replace(result, loss=outputs.loss, starts_at=place)


def _result(outputs: InitResult, headline: str, finding: Finding) -> UntestedStart:
    return UntestedStart(
        headline=headline,
        findings=(finding,),
        unit=outputs.unit,
        run=outputs.run,
        loss=None,
        starts_at=None,
        uniform_loss=outputs.uniform_loss,
        prior_loss=outputs.prior_loss,
    )


def _place(outputs: InitResult) -> Place:
    if outputs.row_std > _SAME_LOGITS:
        return "elsewhere"
    splits = [softmax.split for softmax in outputs.softmaxes]
    if all(split.mismatch <= _SAME_LOSS * split.prior for split in splits):
        return "prior"
    return "uniform" if outputs.logit_std < _SAME_LOGITS else "elsewhere"


def _log_k(outputs: InitResult) -> str:
    logarithm = "ln" if outputs.unit == "nats" else "log2"
    return f"{logarithm} {outputs.softmaxes[0].classes:,}"


def _why_boosting(place: Place, start: Start) -> str:
    if place == "prior":
        return "Before its first tree, it gives every row the class frequencies."
    if start.settings:
        cause = ", ".join(start.settings)
        return f"Boosting usually starts at the class prior, but this model has {cause}."
    return "Boosting usually starts at the class prior, but this model's fit does not."


def _baseline_advice(outputs: InitResult) -> str:
    if outputs.prior_loss is None:
        baseline = f"a uniform guess, {number(outputs.uniform_loss)}"
    else:
        baseline = f"the class prior, {number(outputs.prior_loss)}"
    return f"Once fitted, it has to beat {baseline} {outputs.unit}, on rows that it has not seen."
