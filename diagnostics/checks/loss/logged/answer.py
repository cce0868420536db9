"""The answer about a logged loss, in words. It judges the code that printed it, not the model."""

import math
from dataclasses import replace

from diagnostics.checks.findings import Finding, FindingKind, Severity, gravest_first
from diagnostics.checks.loss.logged.catalogue import usual_variants
from diagnostics.checks.loss.logged.printed import Printed
from diagnostics.checks.loss.logged.search import MOST_CHANCE, Match, best_match
from diagnostics.checks.loss.logged.unexplained import not_comparable, not_finite, unexplained
from diagnostics.checks.loss.logged_result import LoggedResult, Outcome, Recomputed
from diagnostics.checks.loss.result import LossResult
from diagnostics.checks.variants import Variant
from diagnostics.errors import Message
from diagnostics.text import counted, lower_first

LOGGED_MATCHES = FindingKind("logged-matches", "note", "Your code and this check agree")
TOO_FEW_DIGITS = FindingKind("too-few-digits", "note", "The fit may be chance", cannot_tell=True)
SEVERAL_FIT = FindingKind("several-fit", "note", "More than one variant fits", cannot_tell=True)

_MOST_ROUNDING = 0.05  # as a share of the number: beyond it, agreement means little
_MOST_NAMED = 3  # settings in one finding: the result's `fits` has them all
_LEAST_CHANCE_SHOWN = 1e-4
_MORE_DIGITS = "Print the loss with six digits or more, and give that number."


def explain(result: LossResult, printed: Printed, runs: int = 1) -> LoggedResult:
    """What gives the printed number. `runs` is the number of runs that it is tried on."""
    if result.loss is None:
        return _answer(result, printed, "unexplained", *not_comparable(result, printed))
    if printed.value == math.inf and result.loss == math.inf:
        agreement = LOGGED_MATCHES.found("The loss is infinite in both.")
        return _answer(result, printed, "matches", "Your inf agrees with the loss.", [agreement])
    if not math.isfinite(printed.value):
        return _answer(result, printed, "unexplained", *not_finite(result, printed))

    usual = usual_variants(result)
    match = best_match(result, usual, printed, runs)
    if match is None:
        answer = _answer(result, printed, "unexplained", *unexplained(result, printed, usual))
    elif match.is_plain:
        answer = _agreement(result, printed, match)
    else:
        worded = _guess if match.chance > MOST_CHANCE else _explanation
        answer = worded(result, printed, match)
        answer = replace(answer, fits=_recomputed(match.fits), chance=match.chance)
    return replace(answer, tried=_recomputed(usual))


def _answer(
    result: LossResult, printed: Printed, outcome: Outcome, headline: str, findings: list[Finding]
) -> LoggedResult:
    return LoggedResult(
        headline=headline,
        findings=gravest_first(findings),
        unit=result.unit,
        outcome=outcome,
        value=printed.value,
        digits=printed.digits,
    )


def _recomputed(variants: list[Variant]) -> tuple[Recomputed, ...]:
    return tuple(Recomputed(each.kind.code, each.name, each.value) for each in variants)


def _agreement(result: LossResult, printed: Printed, match: Match) -> LoggedResult:
    assert result.loss is not None
    message = (
        f"The loss here is {printed.shown_beside(result.loss)} {result.unit}, which is your number "
        f"{_how_closely(printed, match)}."
    )
    if printed.rounding > _MOST_ROUNDING * abs(printed.value):
        headline = f"Your {printed.text} agrees with the loss, but has too few digits to be sure."
        doubt = TOO_FEW_DIGITS.found("Many other losses round to it too.", _MORE_DIGITS)
        return _answer(result, printed, "unsure", headline, [LOGGED_MATCHES.found(message), doubt])
    advice = ""
    faults = [rival for rival in match.fits if rival.kind.severity == "fail"]
    if faults:
        advice = f"So is {faults[0].name}. More digits may tell them apart."
    headline = f"Your {printed.text} agrees with the loss."
    if match.leeway.reason:
        headline = f"Your {printed.text} agrees with the loss, {_how_closely(printed, match)}."
    return _answer(result, printed, "matches", headline, [LOGGED_MATCHES.found(message, advice)])


def _guess(result: LossResult, printed: Printed, match: Match) -> LoggedResult:
    """Fits that could easily be chance. They are notes, whatever they would mean."""
    advice = "Export the scores with more decimals." if match.leeway.reason else _MORE_DIGITS
    doubt = TOO_FEW_DIGITS.found(_by_chance(match), advice)
    findings = [doubt]
    for fits in _by_kind(match.fits):
        findings.append(_finding(result, printed, match, fits, "note", is_sure=False))
    headline = f"Cannot tell: your {printed.text} may be {_named(match)}, or fit by chance."
    return _answer(result, printed, "unsure", headline, findings)


def _explanation(result: LossResult, printed: Printed, match: Match) -> LoggedResult:
    kinds = _by_kind(match.fits)
    is_sure = len(_one_of_each_cause(match.fits)) == 1
    findings = []
    for fits in kinds:
        severity = fits[0].kind.severity
        if severity == "fail" and not is_sure:
            severity = "warn"
        findings.append(_finding(result, printed, match, fits, severity, is_sure=is_sure))

    stated = f"Your {printed.text} is {_named(match)}"
    if not is_sure:
        headline = f"{stated}."
        findings.append(_several_fit(match))
    elif findings[0].is_problem:
        headline = f"{stated}: a fault in the code that printed it."
    else:
        headline = f"{stated}, which is no fault of the model."
    return _answer(result, printed, "explained", headline, findings)


def _several_fit(match: Match) -> Finding:
    first = match.fits[0].value
    if all(math.isclose(each.value, first) for each in match.fits):
        return SEVERAL_FIT.found("They give the very same number, so only the experiments decide.")
    return SEVERAL_FIT.found(f"They differ in later digits. {_by_chance(match)}", _MORE_DIGITS)


def _by_kind(fits: list[Variant]) -> list[list[Variant]]:
    groups: dict[FindingKind, list[Variant]] = {}
    for variant in fits:
        groups.setdefault(variant.kind, []).append(variant)
    return list(groups.values())


def _one_of_each_cause(fits: list[Variant]) -> list[Variant]:
    causes: dict[tuple[str, str], Variant] = {}
    for variant in fits:
        causes.setdefault(variant.cause, variant)
    return list(causes.values())


def _finding(
    result: LossResult,
    printed: Printed,
    match: Match,
    fits: list[Variant],
    severity: Severity,
    *,
    is_sure: bool,
) -> Finding:
    """For the fits of one kind. Its title sets it apart from a finding about the predictions."""
    kind = fits[0].kind
    named = [f"{each.name} ({printed.shown_beside(each.value)})" for each in fits[:_MOST_NAMED]]
    if len(fits) > _MOST_NAMED:
        named.append(f"{len(fits) - _MOST_NAMED:,} more of this kind")
    verb = "is" if is_sure else "may be"
    sentences = [f"Your number {verb} {', or '.join(named)}, {_how_closely(printed, match)}."]
    if is_sure:
        sentences.append(_by_chance(match))
    doubt = "" if is_sure else "perhaps "
    title = f"In your code, {doubt}{lower_first(kind.title)}"
    advice = Message.joining(" ", [each.experiment for each in _one_of_each_cause(fits)])
    return kind.found(" ".join(sentences), advice, severity=severity, title=title)


def _named(match: Match) -> str:
    causes = _one_of_each_cause(match.fits)
    if len(causes) > _MOST_NAMED:
        return f"any of {len(match.fits):,} variants"
    return ", or ".join(each.name for each in causes)


def _how_closely(printed: Printed, match: Match) -> str:
    if match.leeway.reason:
        return f"as closely as {match.leeway.reason} allow"
    if printed.rounding < match.leeway.share * abs(printed.value) / 2:
        return "as closely as float32 allows"
    return f"to the {counted(printed.digits, 'digit')} given"


def _by_chance(match: Match) -> str:
    if match.chance > MOST_CHANCE:
        how_many = f"About {match.chance:.0%} of"
    elif match.chance < _LEAST_CHANCE_SHOWN:
        how_many = f"Fewer than 1 in {1 / _LEAST_CHANCE_SHOWN:,.0f}"
    else:
        to_one_digit = float(f"{1 / match.chance:.1g}")
        how_many = f"About 1 in {to_one_digit:,.0f}"
    return f"{how_many} such numbers would fit some variant by chance."
