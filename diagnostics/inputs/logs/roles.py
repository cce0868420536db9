"""Which of a log's names are the training loss and the validation loss.

Names propose, values confirm, and where two readings remain, the user is asked.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from diagnostics.errors import AmbiguousInputError, InputError, Option
from diagnostics.inputs.logs import naming
from diagnostics.inputs.logs.entries import Entries, Logged, are_whole
from diagnostics.inputs.logs.options import LogOptions, is_off
from diagnostics.inputs.logs.runs import is_value
from diagnostics.runs.curve import WORD_OF_ROLE
from diagnostics.tables.names import is_unnamed
from diagnostics.text import listing, quoted

_LEAST_RISE = 0.05  # of a series from 0 to 1 with no name, for it to look like an accuracy
_MOST_WHOLE = 10  # a few losses may be typed as whole numbers
_EARLY_POINTS = 2  # lie below the first, even in a loss that later overfits
_MOST_ABOVE_TRAINING = 2  # times its first loss: an error in percent or a perplexity is higher
_LEAST_CLOCK_TIME = 1e9  # in seconds since 1970
# With one of these, a file's name describes its series. A bare test.csv may be any trial.
_DESCRIBING = {"loss", "losses", "error", "tag"}
_INITIAL_V = ({"v"}, {"vloss"})
_PLAIN_OR_INITIAL_T = (frozenset[str](), {"t"}, {"tloss"})


class Losses(NamedTuple):
    """The names of the two losses. One may be missing."""

    train: str | None
    validation: str | None


class NoLossError(AmbiguousInputError):
    """A run has no loss, or not the one that was named. Beside other runs, it is passed over."""


def find_losses(entries: Entries, options: LogOptions, file_name: str) -> Losses:
    """The losses to read. What was assumed is added to the entries' notes."""
    train = named(options.train, "train", entries)
    validation = named(options.validation, "validation", entries)
    taken = (train, validation, options.step)
    free = [name for name in entries.logged if name not in taken]
    is_settled = bool(train or validation)
    proposed = _proposed(free, entries, is_settled)
    names_its_data = is_settled or any(map(naming.is_only_a_split, free))
    for_training, for_validation = _by_role(proposed, entries, "" if names_its_data else file_name)

    if options.train is None:
        partners = [validation] if validation else for_validation
        train = _chosen("train", for_training, partners, entries)
    if options.validation is None:
        validation = _chosen("validation", for_validation, [train] if train else [], entries)
    if options.validation is None and validation is None and train is not None:
        validation = _bare_validation(free, entries.logged[train], entries)
    if not (train or validation):  # an empty tag names nothing
        raise _no_loss(entries, options)
    return Losses(train, validation)


def named(given: str | None, option: str, entries: Entries) -> str | None:
    """The logged name that an option gives, in any letter case. None if it gives none."""
    if given is None or given in entries.logged:
        return given
    if is_off(given):
        return None
    alike = [name for name in entries.logged if name.casefold() == given.strip().casefold()]
    if len(alike) == 1:
        return alike[0]
    raise NoLossError(f"It has no numbers named {quoted(given)}.", option, list(entries.logged))


def _bare_validation(free: Sequence[str], train: Logged, entries: Entries) -> str | None:
    """As in "Loss: 0.5, Val: 0.6". It is a loss if it starts like one, and else perhaps a score."""
    for name in filter(naming.is_only_a_split, free):
        if naming.split_of(name) == "train":
            continue
        values = entries.logged[name].values
        early = values[1 : 1 + _EARLY_POINTS]
        falls_at_first = len(early) == _EARLY_POINTS and early.max() < values[0]
        is_alike = values[0] < _MOST_ABOVE_TRAINING * train.values[0]
        if falls_at_first and is_alike:
            entries.notes.append(f"{quoted(name)} assumed to be a loss")
            return name
        entries.notes.append(f"{quoted(name)} left out, as it may be no loss")
    return None


def _no_loss(entries: Entries, options: LogOptions) -> InputError:
    measures = [name for name in entries.logged if not naming.is_counter(name)]
    if is_off(options.train):
        return InputError("No loss is left to read. Name one with ", Option("train"), ".")
    if not measures:
        return InputError("It holds no losses. Log the loss of each step or epoch, as a number.")
    return NoLossError("Nothing in it is named as a loss. Which is the loss?", "train", measures)


def _proposed(free: Sequence[str], entries: Entries, is_settled: bool) -> list[str]:
    """The names that may be losses."""
    losses = [name for name in free if naming.is_loss(name)]
    for name in [name for name in losses if _is_closing_mean(name, entries)]:
        losses.remove(name)
        entries.notes.append(f"{quoted(name)} left out, as it is the mean of the whole run")
    if losses or is_settled:
        return losses

    measures = [name for name in free if not _is_an_axis(name, entries.logged[name])]
    nameless = [name for name in measures if _says_no_quantity(name)]
    splits = {naming.split_of(name) for name in nameless}
    are_told_apart = len(splits) == len(nameless)
    if not are_told_apart or any(_is_no_loss(entries.logged[name]) for name in nameless):
        return []
    if nameless:
        entries.notes.append(f"{listing(nameless)} assumed to be a loss")
    return nameless


def _is_closing_mean(name: str, entries: Entries) -> bool:
    """Hugging Face's Trainer ends with a `train_loss`, which it logs with a `train_runtime`."""
    if not name.endswith("train_loss"):
        return False
    runtime = entries.logged.get(name.removesuffix("loss") + "runtime")
    return runtime is not None and len(entries.logged[name]) <= len(runtime)


def _is_an_axis(name: str, logged: Logged) -> bool:
    is_clock = logged.values.min() > _LEAST_CLOCK_TIME
    return naming.is_counter(name) or is_clock or (is_unnamed(name) and counts_up(logged))


def counts_up(logged: Logged) -> bool:
    """Whether the values are whole numbers that mostly rise, as steps do."""
    values = logged.values
    if len(values) < 2 or not are_whole(values):
        return False
    return bool(np.mean(values[1:] > values[:-1]) > 1 / 2)


def _says_no_quantity(name: str) -> bool:
    rest = " ".join(naming.without_split(name))
    return is_unnamed(name) or not rest or is_value(rest) or naming.is_only_a_split(name)


def _is_no_loss(logged: Logged) -> bool:
    """Whether the values are whole, as labels are, or rise as an accuracy does."""
    values = logged.values
    if len(values) > _MOST_WHOLE and are_whole(values):
        return True
    is_a_share = values.min() >= 0 and values.max() <= 1
    return bool(is_a_share and np.median(values[len(values) // 2 :]) > values[0] + _LEAST_RISE)


def _by_role(names: list[str], entries: Entries, file_name: str) -> tuple[list[str], list[str]]:
    """The candidates for training, and those for validation. A test set comes second to that."""
    splits = {name: naming.split_of(name) for name in names}
    is_held_out = naming.split_of(file_name) in ("validation", "test")
    if is_held_out and naming.has_word(file_name, _DESCRIBING) and not any(splits.values()):
        entries.notes.append("taken for validation, as the file is named so")
        return [], names
    training = [name for name in names if splits[name] in ("train", None)]
    validation = [name for name in names if splits[name] == "validation"]
    test = [name for name in names if splits[name] == "test"]
    if not training and _are_two_numbered_sets(validation):
        return _first_set_as_training(sorted(validation), entries)
    if not (validation or test):
        return _by_initials(training, entries)
    return training, validation or test


def _by_initials(names: list[str], entries: Entries) -> tuple[list[str], list[str]]:
    """The v of `vloss` is for validation. Beside `policy_loss`, it would be for a value."""
    validation = [name for name in names if naming.subject(name) in _INITIAL_V]
    training = [name for name in names if naming.subject(name) in _PLAIN_OR_INITIAL_T]
    if not (training and validation) or len(training) + len(validation) < len(names):
        return names, []
    entries.notes.append(f"{listing(validation)} assumed to be of the validation data")
    return training, validation


def _are_two_numbered_sets(names: list[str]) -> bool:
    return len(names) == 2 and len({re.sub(r"\d", "", name) for name in names}) == 1


def _first_set_as_training(names: list[str], entries: Entries) -> tuple[list[str], list[str]]:
    """Boosting libraries number the sets that they watch, and the first is mostly for training."""
    first, second = names
    if entries.logged[first].values[-1] > entries.logged[second].values[-1]:
        raise AmbiguousInputError("Which of the two sets is the training data?", "train", names)
    entries.notes.append(f"{quoted(first)} assumed to be of the training data")
    return [first], [second]


def _chosen(role: str, names: list[str], partners: list[str], entries: Entries) -> str | None:
    """The one to take of a role's candidates. `partners` are those of the other role."""
    if not names:
        return None
    of_one_loss = _of_the_main_loss(names, partners)
    merits = {name: _merit(role, name, entries.logged[name]) for name in of_one_loss}
    best = [name for name in of_one_loss if merits[name] == max(merits.values())]
    first = entries.logged[best[0]].values
    are_copies = all(np.array_equal(entries.logged[name].values, first, True) for name in best)
    if len(set(map(naming.subject, of_one_loss))) > 1 or not are_copies:
        raise AmbiguousInputError(f"Which is the {WORD_OF_ROLE[role]} loss?", role, of_one_loss)
    others = [name for name in names if name != best[0]]
    if others:
        entries.notes.append(f"{quoted(best[0])} preferred to {listing(others, 3)}")
    return best[0]


def _of_the_main_loss(names: list[str], partners: list[str]) -> list[str]:
    """Those that the other role has too, and of them the classifier's loss, or else the plain."""
    subjects = set(map(naming.subject, partners))
    names = [name for name in names if naming.subject(name) in subjects] or names
    of_classes = [name for name in names if naming.is_of_classes(name)]
    plain = [name for name in names if not naming.subject(name)]
    return of_classes or plain or names


def _merit(role: str, name: str, logged: Logged) -> tuple[int, ...]:
    """Training is best seen step by step and unsmoothed, and validation over a whole pass."""
    is_raw = not naming.has_word(name, naming.SMOOTHED)
    if role == "train":
        return (len(logged), is_raw, naming.split_of(name) == "train")
    is_of_a_batch = naming.has_word(name, {"step", "batch", "iter"})
    return (not is_of_a_batch, len(logged), naming.has_word(name, {"epoch"}), is_raw)
