"""One result from two answers: that about the logged loss, and that about the predictions."""

from dataclasses import replace
from typing import get_args

from diagnostics.checks.findings import gravest_first
from diagnostics.checks.loss.logged.answer import explain
from diagnostics.checks.loss.logged.printed import Printed
from diagnostics.checks.loss.logged_result import LoggedResult, Outcome
from diagnostics.checks.loss.result import LossResult
from diagnostics.checks.several import Several, several
from diagnostics.text import listing, lower_first

_OF_THE_PREDICTIONS = {
    "pass": "The predictions themselves pass:",
    "note": "As for the predictions themselves,",
    "warn": "The predictions themselves get a warning:",
    "fail": "The predictions themselves fail:",
}


def joined(result: LossResult, answer: LoggedResult) -> LossResult:
    """The verdict is the graver of the two, and the headline says which of them it is about."""
    lead_in = _OF_THE_PREDICTIONS[result.tone]
    return replace(
        result,
        headline=f"{answer.headline} {lead_in} {lower_first(result.headline)}",
        findings=gravest_first([*answer.findings, *result.findings]),
        logged=answer,
    )


def joined_to_best(runs: Several, printed: Printed) -> Several:
    """A number came from one run, so only those that account for it best get an answer."""
    scored = [result for result in runs.results if isinstance(result, LossResult)]
    if not scored:
        return runs
    answers = {result.run.id: explain(result, printed, len(scored)) for result in scored}
    best = min((answer.outcome for answer in answers.values()), key=get_args(Outcome).index)

    results = []
    answered = []
    for result in runs.results:
        if isinstance(result, LossResult) and answers[result.run.id].outcome == best:
            result = joined(result, answers[result.run.id])
            answered.append(result)
        results.append(result)
    together = several(results)

    first = answers[answered[0].run.id]
    sources = [result.source for result in answered]
    if best == "unexplained":
        summary = f"No run accounts for your {printed.text}."
    elif len(answered) == 1:
        summary = f"In {listing(sources)}, {lower_first(first.headline)}"
    else:
        summary = f"Your {printed.text} could come from any of {listing(sources)}."
    notes = [finding for finding in first.findings if not finding.is_problem]
    named = [replace(note, title=f"{sources[0]}: {note.title}") for note in notes]
    return replace(
        together, headline=f"{summary} {together.headline}", findings=(*together.findings, *named)
    )
