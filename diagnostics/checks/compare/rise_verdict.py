"""What the course of the loss across checkpoints means, and what to do about it."""

from collections.abc import Sequence
from dataclasses import dataclass

from diagnostics.checks.compare.rise import Course, Part
from diagnostics.checks.compare.verdict import with_interval
from diagnostics.checks.findings import TOO_FEW_ROWS, Finding, FindingKind, amount
from diagnostics.maths.information import Unit, per_nat
from diagnostics.text import number, quoted

REAL_DECLINE = FindingKind("real-decline", "warn", "The model really gets worse")
CALIBRATION_DRIFT = FindingKind("calibration-drift", "warn", "The calibration drifts")
LOSS_RISES = FindingKind("loss-rises", "warn", "The rows cannot tell why the loss rises")


@dataclass(frozen=True, kw_only=True)
class Judgement:
    """A course, with what a sentence calls each of its checkpoints."""

    course: Course
    labels: Sequence[str]
    is_clipped: bool
    unit: Unit

    def headline(self) -> str:
        """Where the loss is lowest, and what happens after that."""
        course = self.course
        loss = "clipped loss" if self.is_clipped else "loss"
        lowest = amount(course.losses[course.best], self.unit)
        if course.best == len(self.labels) - 1:
            return f"The {loss} is lowest at the last checkpoint, {self._best}: {lowest}."
        lead = f"The {loss} is lowest at {self._best}, {lowest}"
        rise = self._figure(course.total.value)
        if not course.total.is_clear:
            return f"{lead}. The last checkpoint's is {rise} higher, which may be noise."
        if not course.rises:
            return f"{lead}. The last checkpoint's is only {rise} higher."
        if not course.fitted:
            return f"{lead}, and then rises by {rise}."
        return f"{lead}, and then rises by {rise}. {self._cause()}"

    def _cause(self) -> str:
        course = self.course
        if course.declines and course.calibration.value > 0:
            real = self._figure(course.decline.value)
            rest = ", and the rest is calibration" if course.calibration.is_clear else ""
            return f"Of that, {real} is real decline{rest}."
        if course.declines:
            return "That is real decline."
        if course.decline.value <= 0 and course.is_mostly_calibration:
            return "Recalibration removes all of that."
        if course.is_mostly_calibration:
            return "Recalibration removes most of that."
        return "It is unclear how much of that is real decline."

    def finding(self) -> Finding | None:
        """Which kind of rise it is, if the loss rises."""
        course = self.course
        if course.total.interval is None:
            return TOO_FEW_ROWS.found("It takes two rows or groups to tell a rise from noise.")
        if not course.would_matter:
            return None
        if not course.rises:
            return TOO_FEW_ROWS.found(
                f"The loss rises by {self._part(course.total)}. That would matter, but these rows "
                "cannot tell it from noise.",
                self._what_to_keep(None),
            )
        if not course.fitted:
            return LOSS_RISES.found(
                f"The loss rises by {self._part(course.total)}. That may be real decline, or a "
                "drift of the calibration.",
                f"{self._what_to_keep(None)} Each checkpoint's scores would tell which.",
                title="Losses alone cannot tell why the loss rises",
            )
        last = quoted(self.labels[-1])
        message = (
            f"With both recalibrated, the loss changes by {self._part(course.decline)} from "
            f"{self._best} to {last}."
        )
        if course.declines:
            advice = "On held-out rows, suspect overfitting or too high a learning rate."
            return REAL_DECLINE.found(message, f"{self._what_to_keep(None)} {advice}")
        if course.is_mostly_calibration:
            advice = self._what_to_keep(len(self.labels) - 1)
            if course.decline.interval and course.decline.interval.high < 0:
                advice += " The model still gains, so stopping by the raw loss stops too early."
            return CALIBRATION_DRIFT.found(message, advice)
        return LOSS_RISES.found(message, f"{self._what_to_keep(None)} More rows would tell.")

    def _what_to_keep(self, alternative: int | None) -> str:
        """`alternative` is a checkpoint to recalibrate, should none be clearly the best for it."""
        course = self.course
        place = alternative if course.best_recalibrated is None else course.best_recalibrated
        if place is None:
            return f"Keep {self._best}."
        loss = self._figure(course.recalibrated[place], 4)
        if place == course.best:
            return f"Keep {self._best}, and recalibrate it for a loss of {loss}."
        other = quoted(self.labels[place])
        return f"Keep {self._best}, or recalibrate {other} for a loss of {loss}."

    @property
    def _best(self) -> str:
        return quoted(self.labels[self.course.best])

    def _figure(self, nats: float, digits: int = 3) -> str:
        return number(nats * per_nat(self.unit), digits)

    def _part(self, part: Part) -> str:
        return with_interval(part, self.unit)
