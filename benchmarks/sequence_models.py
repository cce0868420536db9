"""Small sequence models, really fitted on made-up languages and signals. Nothing is downloaded."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import nn

from diagnostics.maths.arrays import Array

PAD = 0
END = 1
IGNORED = -100
_WIDTH = 32
_BATCH = 32
_WINDOW = 48
_SHORTEST = 3
_USUAL_LENGTH = 25


class Batch(NamedTuple):
    """Inputs and labels, both of shape (documents, time)."""

    inputs: Array
    labels: Array


Task = Callable[[int, int], Batch]  # from the number of documents and their length


@dataclass(frozen=True)
class Language:
    """Each token depends on the one before and on its document's topic. Frequencies are Zipf's."""

    random: Generator
    cumulative: Array  # (topics, tokens, tokens)

    @classmethod
    def invented(cls, random: Generator, tokens: int) -> "Language":
        """Its first two ids are kept for padding and the end."""
        logits = random.normal(0, random.uniform(1.5, 3), (tokens, tokens))
        logits = logits + random.normal(0, 0.5, (3, 1, tokens)) - np.log(np.arange(tokens) + 3)
        logits[..., : END + 1] = -np.inf
        odds = np.exp(logits)
        return cls(random, np.cumsum(odds / odds.sum(axis=-1, keepdims=True), axis=-1))

    def write(self, documents: int, length: int) -> Array:
        """Token ids of shape (documents, length)."""
        topics, tokens, _ = self.cumulative.shape
        topic = self.random.integers(topics, size=documents)
        ids = [self.random.integers(END + 1, tokens, documents)]
        for _ in range(length):
            lots = self.random.random((documents, 1))
            ids.append((self.cumulative[topic, ids[-1]] < lots).sum(axis=1).clip(0, tokens - 1))
        return np.stack(ids[1:], axis=1)

    def padded(self, documents: int, length: int, pad: int, left: bool = False) -> Batch:
        """Documents that end in END: their ids, and the same with the padding ignored."""
        ids = self.write(documents, length)
        # With no memory, so that a model cannot learn where documents end.
        drawn = _SHORTEST + self.random.geometric(1 / _USUAL_LENGTH, documents)
        lengths = np.minimum(drawn, length)
        lengths[0] = length
        ids[np.arange(documents), lengths - 1] = END
        is_real = np.arange(length) < lengths[:, None]
        if left:
            moved = (np.arange(length) + lengths[:, None]) % length
            ids = np.take_along_axis(ids, moved, axis=1)
            is_real = is_real[:, ::-1]
        return Batch(np.where(is_real, ids, pad), np.where(is_real, ids, IGNORED))


class Network(nn.Module):
    """An embedding, a GRU beside it, and a head that may share the embedding's weights."""

    def __init__(self, tokens: int, classes: int, *, both_ways: bool, tied: bool) -> None:
        super().__init__()
        self.embedding = nn.Embedding(tokens, _WIDTH)
        width = _WIDTH // 2 if both_ways else _WIDTH
        self.memory = nn.GRU(_WIDTH, width, batch_first=True, bidirectional=both_ways)
        self.norm = nn.LayerNorm(_WIDTH)
        self.head = nn.Linear(_WIDTH, classes)
        if tied:
            nn.init.normal_(self.embedding.weight, std=0.1)
            self.head.weight = self.embedding.weight

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        embedded = self.embedding(ids)
        logits: torch.Tensor = self.head(self.norm(embedded + self.memory(embedded)[0]))
        return logits

    def logits(self, ids: Array) -> Array:
        """Of shape (documents, time, classes). A long document is read a window at a time."""
        with torch.no_grad():
            windows = [self(window) for window in torch.tensor(ids).split(_WINDOW, dim=1)]
        return np.asarray(torch.cat(windows, dim=1).numpy())


def fitted(
    task: Task, tokens: int, classes: int, steps: int, both_ways: bool = False, tied: bool = False
) -> Network:
    """A network after so many steps of Adam on the task."""
    network = Network(tokens, classes, both_ways=both_ways, tied=tied)
    optimizer = torch.optim.Adam(network.parameters(), lr=0.01)
    for _ in range(steps):
        inputs, labels = map(torch.tensor, task(_BATCH, 24))
        optimizer.zero_grad()
        torch.autograd.backward(nn.functional.cross_entropy(network(inputs).mT, labels))
        optimizer.step()
    return network


def lasting(random: Generator, shape: tuple[int, int], classes: int, stay: float) -> Array:
    """Labels that are drawn anew with the chance 1 - stay."""
    drawn = random.integers(classes, size=shape)
    when = np.where(random.random(shape) < stay, 0, np.arange(shape[1]))
    return np.take_along_axis(drawn, np.maximum.accumulate(when, axis=1), axis=1)


def noisy(random: Generator, labels: Array, classes: int, share: float) -> Array:
    """The labels, with this share of them drawn at random."""
    is_noise = random.random(labels.shape) < share
    return np.where(is_noise, random.integers(classes, size=labels.shape), labels)
