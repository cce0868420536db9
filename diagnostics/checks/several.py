"""One check's results for several runs of a table or a log."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from diagnostics.checks.findings import Severity, gravest_first
from diagnostics.checks.result import Result, Verdict
from diagnostics.errors import Spelling, as_keyword
from diagnostics.text import counted, listing


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Several(Result):
    """Its verdict is the gravest of theirs, and its findings name their runs."""

    results: tuple[Result, ...]

    @property
    def tone(self) -> Verdict | Severity:
        """As for one run, a pass is shown as a note where it may only mean "cannot tell"."""
        if self.verdict == "pass" and any(own.tone == "note" for own in self.results):
            return "note"
        return self.verdict

    def to_dict(self, spelling: Spelling = as_keyword) -> dict[str, Any]:
        """With each run's own JSON under "runs"."""
        own = [result.to_dict(spelling) for result in self.results]
        return super().to_dict(spelling) | {"runs": own}


def several(results: Sequence[Result]) -> Several:
    """These results as one."""
    problems = []
    for result in results:
        for finding in result.findings:
            if finding.is_problem:
                problems.append(replace(finding, title=f"{result.source}: {finding.title}"))
    flagged = [result.source for result in results if result.verdict != "pass"]
    runs = counted(len(results), "run")
    if flagged:
        headline = f"There is a problem in {len(flagged):,} of {runs}: {listing(flagged)}."
    else:
        headline = f"No problem was found in {runs}."
    untold = [result.source for result in results if result.tone == "note"]
    if untold:
        headline += f" Too little could be judged in {listing(untold)}."
    return Several(
        headline=headline,
        findings=gravest_first(problems),
        unit=results[0].unit,
        results=tuple(results),
    )
