"""The loss at init from one number: what to expect, and what may explain a loss that is off."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from diagnostics.checks.findings import Finding, Severity
from diagnostics.checks.init.expectation import USUAL_BATCH, Setup
from diagnostics.checks.result import Result
from diagnostics.errors import InputError
from diagnostics.maths.arrays import Array, as_floats
from diagnostics.maths.information import Unit, entropy, per_nat
from diagnostics.text import number, percent, span

Candidate = tuple[float, str, str, str, str]  # misfit, code, title, evidence, experiment
_BATCH_SIZES = (2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 100, 1000)
_COMMON_HEADS = (2, 10, 100, 1000, 21843, 30522, 32000, 50257)
_ZERO_THE_HEAD = "Zero the last layer's weights and bias, and rerun:"


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Expectation(Result):
    KEYS: ClassVar[tuple[str, ...]] = ("expected_loss", "band", "prior_loss", "loss", "logit_std")

    setup: Setup
    expected_loss: float
    band: tuple[float, float]
    prior_loss: float
    loss: float | None
    logit_std: float | None

    def __float__(self) -> float:
        return self.expected_loss


def expected_init_loss(
    n_classes: int | None = None,
    *,
    class_counts: Sequence[float] | None = None,
    class_weights: Sequence[float] | None = None,
    logit_std: float | None = None,
    loss: float | None = None,
    unit: Unit = "nats",
    **setup: Any,
) -> Expectation:
    """The first loss of a healthy network, with likely causes if the observed `loss` is off.

    Other keywords: `activation`, `batch_size`, `reduction`, `label_smoothing`, `positive_weight`
    and `focal_gamma`. With sigmoids, `class_counts` is (negatives, positives).

    >>> round(expected_init_loss(n_classes=1000).expected_loss, 4)
    6.9078
    """
    if logit_std is not None and not 0 <= logit_std <= 1000:
        raise InputError("The logit spread must be from 0 to 1,000.")
    outputs, shares = _task(n_classes, class_counts, setup.get("activation") == "sigmoid")
    weights = None if class_weights is None else as_floats(class_weights, "class weights").ravel()
    task, scale = (
        Setup(n_classes=outputs, shares=shares, class_weights=weights, **setup),
        per_nat(unit),
    )
    expected, (low, high) = task.expected(logit_std or 0.0), task.band(logit_std)
    healthy = f"{span((low * scale, high * scale))} {unit}"
    findings = () if loss is None else _judge(task, loss / scale, logit_std, scale)
    if loss is None:
        headline = f"Expect a first loss near {number(expected * scale)} {unit}."
    elif not findings:
        headline = f"{loss:g} is a healthy first loss: within {healthy}."
    elif findings[0].severity == "note":
        headline = f"{loss:g} is a healthy first loss, if the output bias holds the class prior."
    else:
        side = "low" if loss / scale < low else "high"
        headline = f"{loss:g} is too {side} for a first loss: healthy is {healthy}."
        headline = headline if math.isfinite(loss) else "The first loss is not a finite number."
    return Expectation(
        headline=headline,
        findings=findings,
        unit=unit,
        setup=task,
        expected_loss=expected * scale,
        band=(low * scale, high * scale),
        prior_loss=task.prior_loss * scale,
        loss=loss,
        logit_std=logit_std,
    )


def _task(
    count: int | None, counts: Sequence[float] | None, sigmoids: bool
) -> tuple[int, Array | None]:
    if counts is None:
        if count is None and not sigmoids:
            raise InputError("Give the number of classes (--n-classes) or their counts.")
        return (1 if count is None else count), None
    given = as_floats(counts, "class counts").ravel()
    if len(given) < 2 or not (given.min() >= 0 and 0 < given.sum() < math.inf):
        raise InputError("Give a count for each of two classes or more, none negative.")
    if sigmoids and len(given) == 2:
        return count or 1, np.full(max(count or 1, 1), given[1] / given.sum())
    if sigmoids or count not in (None, len(given)):
        wanted = "2: negatives, then positives" if sigmoids else f"{count:,}"
        raise InputError(f"There are {len(given):,} class counts, but there must be {wanted}.")
    return len(given), given / given.sum()


def _judge(task: Setup, loss: float, spread: float | None, scale: float) -> tuple[Finding, ...]:
    low, high = task.band(spread)
    if low <= loss <= high:
        return ()
    if not 0 <= loss < math.inf:
        return (_impossible(loss),)
    # A rough bias lands above the prior, and a batch that lacks the rare classes below it.
    if task.shares is not None and task.prior_loss * _commonest_only(task) <= loss < low:
        message = f"The class frequencies alone score {number(task.prior_loss * scale)}."
        advice = "If you set no such bias, the model has been trained."
        return (Finding("prior-bias", "note", "It matches the class prior", message, advice),)
    candidates = sorted([*_unit_mistakes(task, loss, spread), *_model_faults(task, loss, scale)])
    severity: Severity = "warn" if 0.8 * low < loss < 1.25 * high else "fail"
    return tuple(
        Finding(
            code,
            "note" if rank else severity,
            f"{'Or' if rank else 'Likeliest'}: {title}",
            seen,
            test,
        )
        for rank, (_, code, title, seen, test) in enumerate(candidates)
    )


def _commonest_only(task: Setup) -> float:
    """The prior's loss on a batch of the commonest class alone, as a share of its usual loss."""
    p = (
        task.frequencies
        if task.activation == "softmax"
        else np.array([1 - task.frequencies[0], task.frequencies[0]])
    )
    likely = p.max() ** (task.batch_size or USUAL_BATCH) > 0.005 and p.max() < 1
    return 0.9 * float(-np.log(p.max()) / entropy(p) if likely else 1)


def _impossible(loss: float) -> Finding:
    if loss < 0:
        message = "Cross entropy is never negative."
        advice = "Look for NLLLoss fed with logits or probabilities, or labels outside 0 to 1."
        return Finding("negative-loss", "fail", "The loss is negative", message, advice)
    message = "That takes NaN in the inputs, log(0) or an overflow."
    advice = "Check the batch for NaN, and pass raw logits to the loss."
    return Finding("not-finite", "fail", "The loss is not finite", message, advice)


def _near(value: float, target: float, low: float, high: float) -> bool:
    return low * target <= value <= high * target


def _unit_mistakes(task: Setup, loss: float, spread: float | None) -> Iterator[Candidate]:
    """Causes under which the network is healthy, and the number means something else."""
    (low, high), expected = task.band(spread), task.expected(spread or 0.0)

    def misfit(corrected: float) -> float:
        gap = corrected - expected
        return gap / (high - expected) if gap > 0 else gap / (low - expected)

    if (fit := misfit(loss * math.log(2))) <= 1:
        seen = f"Times ln 2 it is {number(loss * math.log(2))} nats, which is healthy."
        yield fit, "loss-in-bits", "the loss is in bits", seen, "Look for log2 in the loss."
    sizes = [task.batch_size] if task.batch_size else _BATCH_SIZES
    fit, size = min((misfit(loss / size), size) for size in sizes)
    if fit <= 1 and task.reduction != "sum":
        seen = f"Divided by a batch of {size} it is {number(loss / size)}, which is healthy."
        test = "Halve the batch: a summed loss halves too."
        yield (
            fit + 0.4 * (not task.batch_size),
            "summed-loss",
            "it is summed over the batch",
            seen,
            test,
        )
    if task.activation != "softmax":
        fit = min(misfit(loss / task.n_classes / size) for size in (1, task.batch_size or 1))
        if fit <= 1 and task.n_classes > 1:
            seen = f"Divided by the {task.n_classes:,} outputs, the loss of a row is healthy."
            yield fit, "summed-loss", "it is summed over the outputs", seen, "Print the reduction."
        return
    per_output = replace(task, activation="sigmoid", shares=None, class_weights=None).expected(0)
    for total in (per_output, per_output * task.n_classes):
        if _near(loss, total, 0.97, 1.15):
            seen = "It is close to ln 2 for each output, as binary cross entropy gives."
            test = "Print the loss function: one class a row needs softmax cross entropy."
            yield (
                4 * abs(loss / total - 1),
                "bce-not-ce",
                "the loss is binary cross entropy",
                seen,
                test,
            )
    implied = loss / expected * math.log(task.n_classes)
    if math.log(1.9) < implied < math.log(300_000) and not task.focal_gamma:
        usual = min(_COMMON_HEADS, key=lambda count: abs(implied - math.log(count)))
        is_usual = -0.02 < implied - math.log(usual) < 0.1 and usual != task.n_classes
        seen = f"It is the loss of a uniform guess among about {math.exp(implied):,.0f} classes."
        test = f"Print the logits' shape: the class axis must have {task.n_classes:,} entries."
        yield 0.3 if is_usual else 1.2, "wrong-class-count", "the head has another size", seen, test


def _model_faults(task: Setup, loss: float, scale: float) -> Iterator[Candidate]:
    uniform = task.expected(0)
    then = f"{_ZERO_THE_HEAD} the loss should become {number(uniform * scale)}."
    if loss > uniform:
        seen = f"Logits with a spread of about {number(task.spread_for(loss), 2)} give this loss."
        test = f"{then} If it does, shrink that layer or standardise the inputs."
        yield 0.7, "too-confident", "the logits are too large", seen, test
        return
    seen = "A fresh model beats a uniform guess only through a prior bias, training or a leak."
    yield (
        0.8,
        "knows-labels",
        "the model knows the labels",
        seen,
        f"Shuffle the labels and rerun: the loss should rise. {then}",
    )
    seen = f"It would fit if {percent(1 - loss / uniform)} of the positions added 0 to the sum."
    test = "Divide the summed loss by the number of real targets, not by all positions."
    yield (
        0.6 if task.n_classes >= 1000 and loss > 0.1 * uniform else 0.9,
        "padding-counted",
        "padding is counted in the mean",
        seen,
        test,
    )
