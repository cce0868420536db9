"""A run in which every score is missing. That is a model that diverged, and not bad input."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from diagnostics.checks.findings import MISSING_SCORES
from diagnostics.checks.result import RunResult
from diagnostics.errors import Spelling, as_keyword
from diagnostics.maths.information import Unit
from diagnostics.runs.run import NoScoresError, Run
from diagnostics.text import counted

AnyResult = TypeVar("AnyResult", bound=RunResult)
Keywords = ParamSpec("Keywords")

NO_SCORES = replace(MISSING_SCORES, title="No row has scores", breaks_pipeline=True)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Unscored(RunResult):
    """Any check's answer for such a run: a failure, with None for each of that check's figures."""

    figures: tuple[str, ...] = ()

    def __getattr__(self, name: str) -> None:
        if name not in vars(self).get("figures", ()):
            raise AttributeError(name)

    def to_dict(self, spelling: Spelling = as_keyword) -> dict[str, Any]:
        """With the keys of the check that was asked for."""
        return super().to_dict(spelling) | dict.fromkeys(self.figures)


def unscored(run: Run, unit: Unit, figures: tuple[str, ...] = ()) -> Unscored:
    """The verdict on a run in which every score, or every given loss, is missing."""
    one, many = ("score", "scores") if run.head.has_scores else ("loss", "losses")
    finding = NO_SCORES.found(
        f"All {counted(run.census.missing_scores, 'labelled row')} have a NaN, overflowed or "
        f"empty {one}.",
        "Look for NaN in the inputs, too high a learning rate, or a half-precision overflow. If "
        f"the model is sound, the export lost its {many}.",
        title=f"No row has {many}",
    )
    headline = f"Every {one} is missing or NaN, as after a model has diverged."
    return Unscored(headline=headline, findings=(finding,), unit=unit, run=run, figures=figures)


def or_unscored(
    check: Callable[Concatenate[Run, Keywords], AnyResult],
) -> Callable[Concatenate[Run, Keywords], AnyResult]:
    """Makes a check answer with `Unscored` where the run has no scores at all."""
    own_keys = check.__annotations__["return"].KEYS
    figures = tuple(key for key in own_keys if key not in RunResult.KEYS)

    @wraps(check)
    def guarded(run: Run, *arguments: Keywords.args, **keywords: Keywords.kwargs) -> AnyResult:
        try:
            return check(run, *arguments, **keywords)
        except NoScoresError:
            unit = cast(Unit, keywords.get("unit", "nats"))
            return cast(AnyResult, unscored(run, unit, figures))

    return cast(Callable[Concatenate[Run, Keywords], AnyResult], guarded)
