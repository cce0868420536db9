"""What may explain a first loss that is off. One number proves none of it, so each has a test."""

import math
from dataclasses import replace

from diagnostics.checks.findings import FindingKind
from diagnostics.checks.init.expectation import expected_loss, spread_for
from diagnostics.checks.init.leaks import KNOWS_LABELS
from diagnostics.checks.init.logit_cost import TOO_CONFIDENT
from diagnostics.checks.init.loss_setup import Setup, is_within
from diagnostics.checks.init.misfit import Candidate, TypedLoss
from diagnostics.checks.init.rescaled import rescaled_candidates
from diagnostics.checks.variants import (
    BCE_NOT_CE,
    COUNT_REAL_TARGETS,
    KERAS_CLIP,
    LOGITS_AS_PROBABILITIES,
    PADDING_COUNTED,
    PRINT_THE_LOSS_FUNCTION,
    SET_FROM_LOGITS,
)
from diagnostics.maths.information import Unit, per_nat
from diagnostics.text import number, percent

# As a share of ln 2 for each output. Random logits raise it more often than they lower it.
_LEAST_BCE_SHARE = 0.95
_MOST_BCE_SHARE = 1.15
_BCE_MISFIT_PER_SHARE = 4  # so that even the loosest match ranks above "too confident"

WRONG_CLASS_COUNT = FindingKind("wrong-class-count", "fail", "The last layer has another size")
_FEWEST_CLASSES = 1.9  # 2, with room for noise
_MOST_CLASSES = 300_000  # a large vocabulary
# The sizes that come with borrowed models: MNIST, CIFAR, ImageNet, BERT, Llama and GPT-2.
_COMMON_CLASS_COUNTS = (2, 10, 100, 1000, 21843, 30522, 32000, 50257)
# How many nats the loss may lie from such a size's ln K. Random logits mostly raise it.
_MOST_BELOW_COMMON = 0.02
_MOST_ABOVE_COMMON = 0.1
_COMMON_COUNT_MISFIT = 0.3
_ODD_COUNT_MISFIT = 1.2  # last of all, since some count fits any loss

_LEAST_VOCABULARY = 1000  # this many classes suggest a language model, whose batches are padded
_LEAST_REAL_SHARE = 0.1  # a batch is seldom more than nine tenths padding

# These causes fit any loss on their side of a uniform guess, so their misfits only set an order.
_LIKELY_PADDING_MISFIT = 0.6
_TOO_CONFIDENT_MISFIT = 0.7
_KNOWS_LABELS_MISFIT = 0.8
_NO_ACTIVATION_MISFIT = 0.8
_UNLIKELY_PADDING_MISFIT = 0.9


def ranked_candidates(typed: TypedLoss, unit: Unit) -> list[Candidate]:
    """The causes that fit, likeliest first. There is always one."""
    # Under these, the network is healthy and the number means something else.
    found = rescaled_candidates(typed, unit)
    if not typed.setup.sigmoids:
        found.append(_binary_cross_entropy(typed, outputs_summed=1))
        found.append(_binary_cross_entropy(typed, outputs_summed=typed.setup.n_classes))
        found.append(_wrong_class_count(typed))

    if typed.loss > expected_loss(typed.setup):
        found.append(_too_confident(typed, unit))
        found.append(_logits_as_probabilities(typed))
    else:
        found.append(_knows_labels(typed, unit))
        found.append(_padding_counted(typed))
    candidates = [candidate for candidate in found if candidate is not None]
    return sorted(candidates, key=lambda each: (each.misfit, each.kind.code, each.title))


def _binary_cross_entropy(typed: TypedLoss, outputs_summed: int) -> Candidate | None:
    as_sigmoids = replace(typed.setup, activation="sigmoid", shares=None, class_weights=None)
    share = typed.loss / (expected_loss(as_sigmoids) * outputs_summed)
    if not is_within(share, _LEAST_BCE_SHARE, _MOST_BCE_SHARE):
        return None
    return Candidate(
        kind=BCE_NOT_CE,
        misfit=_BCE_MISFIT_PER_SHARE * abs(share - 1),
        evidence="It is close to ln 2 for each output, as binary cross entropy gives.",
        experiment=PRINT_THE_LOSS_FUNCTION,
    )


def _wrong_class_count(typed: TypedLoss) -> Candidate | None:
    classes = typed.setup.n_classes
    if typed.setup.focal_gamma:  # then the loss is not in proportion to ln K
        return None
    log_count = typed.loss / typed.expected * math.log(classes)
    if not is_within(log_count, math.log(_FEWEST_CLASSES), math.log(_MOST_CLASSES)):
        return None
    nearest = min(_COMMON_CLASS_COUNTS, key=lambda count: abs(log_count - math.log(count)))
    is_near = is_within(log_count - math.log(nearest), -_MOST_BELOW_COMMON, _MOST_ABOVE_COMMON)
    is_common = is_near and nearest != classes
    implied = math.exp(log_count)
    return Candidate(
        kind=WRONG_CLASS_COUNT,
        misfit=_COMMON_COUNT_MISFIT if is_common else _ODD_COUNT_MISFIT,
        evidence=f"It is the loss of a uniform guess among about {implied:,.0f} classes.",
        experiment=f"Print the logits' shape: the class axis must have {classes:,} entries.",
    )


def _too_confident(typed: TypedLoss, unit: Unit) -> Candidate:
    spread = spread_for(typed.setup, typed.loss)
    zeroing = _zeroing_experiment(typed.setup, unit)
    return Candidate(
        kind=TOO_CONFIDENT,
        misfit=_TOO_CONFIDENT_MISFIT,
        evidence=f"Logits with a spread of about {number(spread, 2)} give this loss.",
        experiment=f"{zeroing} If it does, shrink that layer or standardise the inputs.",
    )


def _logits_as_probabilities(typed: TypedLoss) -> Candidate | None:
    most = -math.log(KERAS_CLIP) * typed.setup.factor
    if not is_within(typed.loss, typed.lucky_band.high, most):
        return None
    return Candidate(
        kind=LOGITS_AS_PROBABILITIES,
        misfit=_NO_ACTIVATION_MISFIT,
        evidence="Keras then clips each negative logit to almost 0, which costs 16 nats a row.",
        experiment=SET_FROM_LOGITS,
    )


def _knows_labels(typed: TypedLoss, unit: Unit) -> Candidate:
    zeroing = _zeroing_experiment(typed.setup, unit)
    return Candidate(
        kind=KNOWS_LABELS,
        own_title="The model knows the labels",
        misfit=_KNOWS_LABELS_MISFIT,
        evidence=(
            "A fresh model beats a uniform guess only through a prior bias, training or a leak."
        ),
        experiment=f"Shuffle the labels and rerun: the loss should rise. {zeroing}",
    )


def _padding_counted(typed: TypedLoss) -> Candidate:
    real_share = typed.loss / expected_loss(typed.setup)
    is_likely = typed.setup.n_classes >= _LEAST_VOCABULARY and real_share > _LEAST_REAL_SHARE
    return Candidate(
        kind=PADDING_COUNTED,
        misfit=_LIKELY_PADDING_MISFIT if is_likely else _UNLIKELY_PADDING_MISFIT,
        evidence=f"It would fit if {percent(1 - real_share)} of the positions added 0 to the sum.",
        experiment=COUNT_REAL_TARGETS,
    )


def _zeroing_experiment(setup: Setup, unit: Unit) -> str:
    uniform = expected_loss(setup) * per_nat(unit)
    return (
        "Zero the last layer's weights and bias, and rerun: the loss should become "
        f"{number(uniform)}."
    )
