"""What a user can say about a training log, where the log leaves it open."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class LogOptions:
    """The keywords of `read_curve`, which describes each."""

    train: str | None = None
    validation: str | None = None
    step: str | None = None
    runs: str | None = None
    run: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    trust_pickle: bool = False
    name: str | None = None


def is_off(given: str | None) -> bool:
    """Whether an option was set to "none"."""
    return given is not None and given.casefold() == "none"
