"""`sample_losses` against the cross entropies of torch and JAX, on float32 logits.

Ours validates its input, and gives float64 that keeps the digits of a tiny loss. The peers give
float32. Their arrays are converted, and their code is compiled for each shape, before the timing.
"""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

import diagnostics as dx
from benchmarks import data
from benchmarks.measure import duration, print_table, seconds
from diagnostics.maths.arrays import Array

SHAPES = ((10**6, 2), (10**6, 10), (10**6, 16), (200_000, 100), (50_000, 1000), (2000, 50_257))
REPEATS = 25
TOLERANCE = 1e-4  # in nats

Call = Callable[[], object]


def torch_calls(labels: Array, logits: Array) -> tuple[Call, Call]:
    """Eager, and compiled."""
    import torch

    if logits.ndim == 1:
        function = torch.nn.functional.binary_cross_entropy_with_logits
        labels = labels.astype(np.float32)
    else:
        function = torch.nn.functional.cross_entropy

    def losses(scores: torch.Tensor, truth: torch.Tensor) -> torch.Tensor:
        return function(scores, truth, reduction="none")

    tensors = torch.from_numpy(logits), torch.from_numpy(labels)
    return partial(losses, *tensors), partial(torch.compile(losses, dynamic=False), *tensors)


def jax_call(labels: Array, logits: Array) -> Call:
    import jax
    import optax

    if logits.ndim == 1:
        jitted = jax.jit(optax.sigmoid_binary_cross_entropy)
    else:
        jitted = jax.jit(optax.softmax_cross_entropy_with_integer_labels)
    arrays = jax.block_until_ready(jax.device_put((logits, labels)))
    return lambda: jitted(*arrays).block_until_ready()


def first_call(peer: Call, expected: Array) -> float:
    """Its seconds, which include compiling. A peer must give the losses that we do."""
    start = time.perf_counter()
    losses = peer()
    elapsed = time.perf_counter() - start
    np.testing.assert_allclose(np.asarray(losses), expected, atol=TOLERANCE)
    return elapsed


def race(shape: str, labels: Array, logits: Array) -> list[str]:
    losses = partial(dx.sample_losses, labels, logits=logits)
    ours = seconds(losses, REPEATS)
    cells = [shape, duration(ours)]
    eager, compiled = torch_calls(labels, logits)
    for peer in (eager, compiled, jax_call(labels, logits)):
        first = first_call(peer, losses())
        theirs = seconds(peer, REPEATS)
        cells.append(f"{duration(theirs)}, {theirs / ours:.2f}x")
        if peer is not eager:
            cells.append(duration(first))
    return cells


def main(seed: int) -> None:
    random = np.random.default_rng(seed)

    def races() -> Iterator[list[str]]:
        labels, logits = data.binary(random, 10**6)
        yield race("1,000,000, one neuron", labels, logits.astype(np.float32))
        for rows, classes in SHAPES:
            yield race(f"{rows:,} x {classes:,}", *data.calibrated(random, rows, classes))

    header = ("logits", "ours", "torch", "`torch.compile`", "compiling", "JAX", "compiling")
    with tempfile.TemporaryDirectory() as cache:
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = cache  # an earlier run's would hide the compiling
        print_table(header, races())
