"""False alarms of the rules for tokens, and faults named, on really fitted sequence models."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from scipy.special import log_softmax

import diagnostics as dx
from benchmarks.measure import print_table
from benchmarks.sequence_models import (
    END,
    IGNORED,
    PAD,
    Batch,
    Language,
    Network,
    Task,
    fitted,
    lasting,
    noisy,
)
from diagnostics.maths.arrays import Array

SHIFT = "labels-shifted"
PADDING = "padding-counted"
DOMINANT = "dominant-output"

_FLATTERED = "not shifted, which lowers the loss"
_ROUNDS = 8  # in each, every model is fitted anew
_SHAPES = ((12, 32), (40, 48), (1, 600))  # documents and their length
_STEPS = {"weak": 25, "trained": 150}


class Case(NamedTuple):
    """An export, the faults that were planted, and the loss without them."""

    name: str
    run: dx.Predictions
    faults: tuple[str, ...] = ()
    mended: float | None = None
    at_init: bool = False


def _scored(labels: Array, logits: Array) -> dx.Predictions:
    return dx.Predictions.from_logits(labels, logits, class_axis=-1)


def _losses(labels: Array, logits: Array) -> Array:
    """As PyTorch gives them: 0 where the label is ignored."""
    own = np.take_along_axis(log_softmax(logits, axis=-1), labels.clip(0)[..., None], axis=-1)
    return np.where(labels == IGNORED, 0, -own[..., 0])


def _mean(labels: Array, logits: Array) -> float:
    return float(_losses(labels, logits)[labels != IGNORED].mean())


def _next_token(language: Language, pad: int, left: bool, counts_padding: bool) -> Task:
    def task(documents: int, length: int) -> Batch:
        ids, labels = language.padded(documents, length, pad, left)
        return Batch(ids[:, :-1], (ids if counts_padding else labels)[:, 1:])

    return task


def _exports(name: str, network: Network, batch: Batch) -> Iterator[Case]:
    """One batch of a language model, saved in the right way and in the wrong ones."""
    ids, labels = batch
    logits = network.logits(ids)
    z = logits[:, :-1]
    right = _mean(labels[:, 1:], z)
    flat = logits.reshape(-1, logits.shape[-1])
    answers = np.where(np.arange(ids.shape[1]) < ids.shape[1] // 4, IGNORED, labels)

    yield Case(f"language model, {name}", _scored(labels[:, 1:], z))
    yield Case(f"language model, {name}", _scored(answers[:, 1:], z))
    yield Case(
        "its losses alone", dx.Predictions.from_losses(_losses(labels[:, 1:], z), labels[:, 1:])
    )
    # A young model with tied embeddings leans to its input, so that no shift looks like skill.
    unshifted = f"not shifted, {name}" if _mean(labels, logits) > right else _FLATTERED
    yield Case(unshifted, _scored(labels, logits), (SHIFT,), right)
    yield Case(unshifted, _scored(answers, logits), (SHIFT,), _mean(answers[:, 1:], z))
    yield Case(f"{unshifted}, flattened", _scored(labels.ravel(), flat), (SHIFT,))
    yield Case(f"shifted twice, {name}", _scored(labels[:, 2:], logits[:, :-2]), (SHIFT,))
    yield Case(f"shifted the wrong way, {name}", _scored(labels[:, :-1], logits[:, 1:]), (SHIFT,))
    if len(ids) == 1:
        return
    losses = _losses(ids[:, 1:], z)
    zeros = _losses(answers[:, 1:], z)
    yield Case("padding", _scored(ids[:, 1:], z), (PADDING,), right)
    yield Case(
        "padding, losses alone", dx.Predictions.from_losses(losses, ids[:, 1:]), (PADDING,), right
    )
    yield Case(
        "zeros, losses alone",
        dx.Predictions.from_losses(zeros),
        (PADDING,),
        _mean(answers[:, 1:], z),
    )
    yield Case(f"{unshifted}, padded", _scored(ids, logits), (PADDING, SHIFT), right)


def language_models(random: Generator) -> Iterator[Case]:
    """Weak and trained ones, fresh ones, one that copies, and one with an added token."""
    tokens = int(random.choice([24, 60, 300]))
    language = Language.invented(random, tokens)
    pad = int(random.choice([PAD, END]))
    for name, steps in _STEPS.items():
        for tied in (False, True):
            left = pad == PAD and random.random() < 0.5
            task = _next_token(language, pad, left, counts_padding=random.random() < 0.5)
            network = fitted(task, tokens, tokens, steps, tied=tied)
            for shape in _SHAPES:
                kind = f"{name}, tied" if tied else name
                yield from _exports(kind, network, language.padded(*shape, pad, left))

    def copy(documents: int, length: int) -> Batch:
        return language.padded(documents, length, pad)

    copier = fitted(copy, tokens, tokens, _STEPS["trained"])
    for shape in _SHAPES:
        ids, labels = copy(*shape)
        logits = copier.logits(ids)
        yield Case("a copy", _scored(labels, logits), (SHIFT,))
        yield Case("a copy", dx.Predictions.from_losses(_losses(labels, logits), labels), (SHIFT,))

        ids, labels = language.padded(*shape, pad, left)
        z = network.logits(ids)[:, :-1]
        added = np.dstack([z - 30, random.normal(0, 3, z.shape[:2])])
        right = _mean(labels[:, 1:], z)
        for at_init in (False, True):
            yield Case("an added token", _scored(labels[:, 1:], added), (DOMINANT,), right, at_init)

        z = fitted(copy, tokens, tokens, steps=0, tied=random.random() < 0.5).logits(ids)[:, :-1]
        yield Case("fresh model, taken for trained", _scored(labels[:, 1:], z))
        yield Case("fresh model, at init", _scored(labels[:, 1:], z), at_init=True)
        if len(ids) > 1:
            yield Case("padding, at init", _scored(ids[:, 1:], z), (PADDING,), at_init=True)


def other_models(random: Generator) -> Iterator[Case]:
    """Sound models of tasks in which a label may well look like its neighbours."""
    tokens = 60
    language = Language.invented(random, tokens)
    classes = int(random.choice([2, 5, 12, 30]))
    stay = random.uniform(0.6, 0.97)
    tag_of = random.integers(1, 30, tokens)
    entity_of = np.where(random.random(tokens) < 0.8, 0, random.integers(1, 9, tokens))

    def tagging(tags: Array, documents: int, length: int) -> Batch:
        ids = language.write(documents, length)
        return Batch(ids, noisy(random, tags[ids], tags.max() + 1, 0.02))

    def lagging(documents: int, length: int) -> Batch:
        states = lasting(random, (documents, length + 1), classes, stay)
        return Batch(states[:, :-1], states[:, 1:])

    def segments(documents: int, length: int) -> Batch:
        states = lasting(random, (documents, length), classes, stay)
        return Batch(noisy(random, states, classes, 0.4), states)

    def silence(documents: int, length: int) -> Batch:
        states = 1 + lasting(random, (documents, length), classes, stay)
        states[np.arange(length) > random.integers(length // 2, length, (documents, 1))] = 0
        return Batch(noisy(random, states, classes + 1, 0.3), states)

    def masked(documents: int, length: int) -> Batch:
        ids = language.write(documents, length)
        is_masked = random.random(ids.shape) < 0.15
        return Batch(np.where(is_masked, PAD, ids), np.where(is_masked, ids, IGNORED))

    def translation(documents: int, length: int) -> Batch:
        source = language.write(documents, length // 2 + 1)
        ids = np.hstack([source, tag_of[source]])
        is_target = np.arange(ids.shape[1]) >= source.shape[1]
        return Batch(ids[:, :-1], np.where(is_target, ids, IGNORED)[:, 1:])

    tasks: dict[str, tuple[Task, int]] = {
        "tagger of 30 tags": (partial(tagging, tag_of), 30),
        "tagger with mostly 'O'": (partial(tagging, entity_of), 9),
        "forecast from the last label": (lagging, classes),
        "segmentation": (segments, classes),
        "silence at the end": (silence, classes + 1),
        "masked language model": (masked, tokens),
        "translation after its source": (translation, tokens),
    }
    for name, (task, outputs) in tasks.items():
        for steps in _STEPS.values():
            network = fitted(
                task, tokens, outputs, steps, both_ways=task not in (lagging, translation)
            )
            for shape in _SHAPES:
                inputs, labels = task(*shape)
                logits = network.logits(inputs)
                yield Case(name, _scored(labels, logits))
                yield Case(f"{name}, overconfident", _scored(labels, 3 * logits))


def judged(case: Case) -> tuple[bool, bool | None]:
    """Whether just the planted faults are named, and whether the promised loss is the right one."""
    result = dx.check_init(case.run) if case.at_init else dx.check_loss(case.run)
    found = [one for one in result.findings if one.code in (SHIFT, PADDING, DOMINANT)]
    is_right = {one.code for one in found} == set(case.faults)
    if not is_right or case.mended is None:
        return is_right, None
    remedy = found[-1].remedy
    return True, remedy is not None and bool(np.isclose(remedy.loss, case.mended, rtol=1e-3))


def cases(seed: int) -> Iterator[Case]:
    """All exports of all models."""
    random = np.random.default_rng(seed)
    torch.manual_seed(seed)
    for _ in range(_ROUNDS):
        yield from language_models(random)
        yield from other_models(random)


def main(seed: int) -> None:
    sound = defaultdict(list)
    faulty = defaultdict(list)
    for case in cases(seed):
        is_right, keeps_promise = judged(case)
        if case.faults:
            name = _FLATTERED if case.name.startswith(_FLATTERED) else case.name
            faulty[name].append((is_right, keeps_promise))
        else:
            sound[case.name.removesuffix(", overconfident")].append(is_right)
    sound["all"] = [one for outcomes in sound.values() for one in outcomes]
    flattered = faulty.pop(_FLATTERED, None)
    faulty["all of these"] = [one for outcomes in faulty.values() for one in outcomes]
    if flattered:
        faulty[_FLATTERED] = flattered

    rows = [(name, len(outcomes), outcomes.count(False)) for name, outcomes in sound.items()]
    print_table(("sound model", "exports", "false alarms"), rows)
    named = []
    for name, pairs in faulty.items():
        are_named, promises = zip(*pairs, strict=True)
        compared = len(promises) - promises.count(None)
        named.append((name, len(pairs), sum(are_named), f"{promises.count(True)} of {compared}"))
    print_table(("fault", "planted", "named", "promised the right loss"), named)
