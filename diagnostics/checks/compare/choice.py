"""Which comparison suits some runs: row by row or not, as rivals or as checkpoints."""

from collections.abc import Sequence
from dataclasses import replace

from diagnostics.checks.compare.alignment import UnequalWeightsError, comparable, in_memory
from diagnostics.checks.compare.check import Comparison, compare_paired
from diagnostics.checks.compare.checkpoints import Checkpoints, follow_checkpoints
from diagnostics.checks.compare.field import NoPairError, require_several
from diagnostics.checks.compare.leaderboard import Leaderboard, rank_runs
from diagnostics.checks.compare.order import are_checkpoints, may_be_checkpoints, training_order
from diagnostics.checks.compare.overlap import (
    named_as_stages,
    overlap,
    pairs_by_accident,
)
from diagnostics.checks.compare.pieces import on_shared_pieces
from diagnostics.checks.compare.unpaired import Unpaired, compare_unpaired
from diagnostics.checks.findings import FindingKind
from diagnostics.errors import AmbiguousInputError, InputError, Message, Option
from diagnostics.maths.information import Unit
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Run
from diagnostics.tables.stages import stage_of

MAYBE_CHECKPOINTS = FindingKind("maybe-checkpoints", "note", "These may be one model in training")


def compare(
    run: Run, other: Run, *, paired: bool | None = None, unit: Unit = "nats"
) -> Comparison | Unpaired:
    """The loss of `other` minus that of `run`. Both must fit in memory.

    Runs of the same rows get a paired t-test on the rows' differences, or on the groups'. They are
    aligned by id if both have one, and else by position, and their labels must then agree. Runs of
    different rows, such as train and test, are compared unpaired, and `paired_by` is None. Runs
    that seem to have the same rows, but do not pair, are refused. Runs of one text in different
    tokens are compared on the pieces of it that both share.

    Keywords:
        paired: True refuses runs of different rows, and False takes any runs as separate samples.
        unit: "nats" or "bits".

    >>> import diagnostics as dx
    >>> before = dx.Predictions.from_probabilities([1, 0, 1], [0.9, 0.2, 0.6])
    >>> after = dx.Predictions.from_probabilities([1, 0, 1], [0.8, 0.4, 0.5])
    >>> round(compare(before, after).difference, 4)
    0.1959
    """
    first, second = map(comparable, [run, other])
    if paired or (paired is None and _do_pair(first, second)):
        return compare_paired(first, second, unit=unit)
    return _unpaired([first, second], paired is False, unit)


def compare_runs(
    runs: Sequence[Run],
    *,
    paired: bool | None = None,
    checkpoints: bool | None = None,
    unit: Unit = "nats",
) -> Comparison | Unpaired | Leaderboard | Checkpoints:
    """Compare any number of runs in the way that suits them, as the command line does.

    Two go to `compare`. More go to `compare_checkpoints` if they are named for epochs, steps or
    checkpoints, and else to `rank_runs`. If no two have the same rows, they are compared unpaired.

    Keywords:
        paired: as for `compare`.
        checkpoints: whether the runs are one model in training, whatever their names.
        unit: "nats" or "bits".
    """
    require_several(runs)
    if checkpoints and paired is False:
        raise InputError("Checkpoints are compared row by row, so they cannot be unpaired.")
    if checkpoints:
        return follow_checkpoints(rank_runs(runs, unit=unit), runs)
    if len(runs) == 2:
        return compare(*runs, paired=paired, unit=unit)

    board = None if paired is False else _leaderboard(runs, bool(paired), unit)
    if board is None:
        return _unpaired(list(map(comparable, _in_their_order(runs))), paired is False, unit)
    names = [run.origin.name for run in board.runs]
    if checkpoints is None and are_checkpoints(names):
        return follow_checkpoints(board, runs, is_assumed=True)
    if checkpoints is None and may_be_checkpoints(names):
        hint = MAYBE_CHECKPOINTS.found(
            "Their names differ only in a number. They were ranked as separate models.",
            Message("If it counts epochs or steps, pass ", Option("checkpoints", True), "."),
        )
        return replace(board, findings=(*board.findings, hint))
    return board


def training_first(runs: Sequence[Run]) -> list[Run]:
    """Train, validation and test in that order, if the runs are named so. Others stay as given."""
    if not named_as_stages(*runs):
        return list(runs)
    return sorted(runs, key=lambda run: stage_of(run.origin.name) or 0)


def _in_their_order(runs: Sequence[Run]) -> list[Run]:
    names = [run.origin.name for run in runs]
    if are_checkpoints(names):
        return [runs[place] for place in training_order(names).places]
    return training_first(runs)


def _leaderboard(runs: Sequence[Run], must_pair: bool, unit: Unit) -> Leaderboard | None:
    """None where the runs are better compared unpaired."""
    try:
        board = rank_runs(runs, unit=unit)
    except NoPairError as error:
        if must_pair or _needs_an_answer(error.reason):
            raise
        return None
    best, runner_up, *_ = map(in_memory, board.runs)
    if not must_pair and pairs_by_accident(best, runner_up):
        return None
    return board


def _unpaired(runs: Sequence[Predictions], was_asked_for: bool, unit: Unit) -> Unpaired:
    if not was_asked_for:
        for other in runs[1:]:
            _require_separate(runs[0], other)
    return compare_unpaired(runs, was_asked_for=was_asked_for, unit=unit)


def _require_separate(first: Predictions, second: Predictions) -> None:
    """Refuse runs that seem meant to pair. Between train and test, shared rows are a finding."""
    found = overlap(second, first)
    if found.extent != "most" or named_as_stages(first, second):
        return
    try:
        compare_paired(first, second)
    except InputError as refusal:
        raise InputError(
            refusal.message,
            f" They may hold the same rows. {found.seen} If they are separate samples, say so "
            "with ",
            Option("paired", False),
            ".",
            place=refusal.place,
        ) from None


def _do_pair(first: Predictions, second: Predictions) -> bool:
    if on_shared_pieces([first, second]).finding:
        return True
    if len(first) != len(second) or pairs_by_accident(first, second):
        return False
    try:
        compare_paired(first, second)
    except InputError as error:
        if _needs_an_answer(error):
            raise
        return False
    return True


def _needs_an_answer(refusal: InputError) -> bool:
    """Whether the rows would pair, once the user has settled something."""
    return isinstance(refusal, AmbiguousInputError | UnequalWeightsError)
