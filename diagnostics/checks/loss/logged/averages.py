"""Variants that add up the same rows' losses in another way, or leave some rows out."""

import math
from collections.abc import Iterable

from diagnostics.checks.findings import FindingKind
from diagnostics.checks.loss.logged.figures import Figures
from diagnostics.checks.loss.logged.totals import pad_classes
from diagnostics.checks.variants import (
    COUNT_REAL_TARGETS,
    HALVE_THE_BATCH,
    PADDING_COUNTED,
    SCALED_LOSS,
    SUMMED_LOSS,
    USUAL_BATCH_SIZES,
    Variant,
)
from diagnostics.errors import Message, Option
from diagnostics.text import counted, quoted

MEAN_OF_MEANS = FindingKind("mean-of-means", "note", "The loss is a mean of means")
ROW_WEIGHTS = FindingKind("row-weights", "note", "The rows' weights count in another way")
PADDING_LEFT_OUT = FindingKind(PADDING_COUNTED.code, "note", "A class is left out as padding")

_SMALL_BATCH = 8  # usual in fine-tuning. The calculator leaves it out: it would fit too much there
_COUNT_THE_ROWS = "Add up the rows' losses, and divide by the number of rows once, at the end."


def averages(figures: Figures) -> list[Variant]:
    """All of them, in nats."""
    total = figures.totals.summed
    rows = counted(figures.run.census.rows, "row")
    summed = Variant(SUMMED_LOSS, f"the sum over the {rows}", total, "Print the reduction.")
    variants = [summed, *_over_groups(figures), *_with_padding(figures), *_without_class(figures)]
    if figures.is_weighted:
        variants += _with_other_weights(figures)
    return variants + over_batches(figures, (_SMALL_BATCH, *USUAL_BATCH_SIZES))


def over_batches(figures: Figures, sizes: Iterable[int]) -> list[Variant]:
    """Sums and means of batches of these sizes, in nats. None may exceed the usual sizes."""
    variants = []
    for size in sizes:
        if size < figures.run.census.rows:
            variants += _over_batches_of(figures, size)
    return variants


def _over_batches_of(figures: Figures, size: int) -> list[Variant]:
    """The rows are taken to have come in their order here, so the last ones make a short batch."""
    census = figures.run.census
    batches = f"batches of {size:,}"
    name = f"the loss summed over {batches}"
    full_sum = Variant(SUMMED_LOSS, name, figures.loss * size, HALVE_THE_BATCH)
    if figures.is_weighted or census.skipped:  # then a batch holds no fixed share of the rows
        return [full_sum]

    count = math.ceil(census.rows / size)
    total = figures.totals.summed
    last = figures.totals.last.losses[(count - 1) * size - census.rows :]
    sum_of_means = float((total - last.sum()) / size + last.mean())
    variants = [
        full_sum,
        Variant(SUMMED_LOSS, f"the sum of the means of {batches}", sum_of_means, _COUNT_THE_ROWS),
        Variant(
            SCALED_LOSS,
            f"the sum of the means of {batches}, divided by the rows",
            sum_of_means / census.rows,
            _COUNT_THE_ROWS,
        ),
    ]
    if len(last) < size:
        of_sums = f"the mean of the sums of {batches}"
        of_means = f"the mean of the means of {batches}, with {len(last):,} in the last"
        variants.append(Variant(SUMMED_LOSS, of_sums, total / count, HALVE_THE_BATCH))
        variants.append(Variant(MEAN_OF_MEANS, of_means, sum_of_means / count, _COUNT_THE_ROWS))
    return variants


def _over_groups(figures: Figures) -> list[Variant]:
    if figures.totals.by_group is None:
        return []
    sums, weights = figures.totals.by_group.sums
    means = sums[weights > 0] / weights[weights > 0]
    group = "sequence" if len(figures.run.origin.shape) > 1 else "group"
    return [
        Variant(SUMMED_LOSS, f"the sum over each {group}", float(sums.mean()), _COUNT_THE_ROWS),
        Variant(
            MEAN_OF_MEANS, f"the mean of each {group}'s mean", float(means.mean()), _COUNT_THE_ROWS
        ),
    ]


def _with_other_weights(figures: Figures) -> list[Variant]:
    rows = figures.run.census.rows
    return [
        Variant(
            ROW_WEIGHTS,
            "the mean without the rows' weights",
            figures.totals.unweighted / rows,
            Message("With ", Option("weight", "none"), ", the loss here should be the same."),
        ),
        Variant(
            ROW_WEIGHTS,
            "the weighted sum divided by the rows, as in Keras",
            figures.totals.summed / rows,
            "Double every weight: this number doubles, and a weighted mean stays as it is.",
        ),
    ]


def _with_padding(figures: Figures) -> list[Variant]:
    run = figures.run
    ignored = run.census.ignored
    if not ignored:
        return []
    total = figures.totals.summed
    rows = counted(ignored, "ignored row")
    as_zeros = total / (run.census.rows + ignored)
    name = f"the mean with a loss of 0 for the {rows}"
    variants = [Variant(PADDING_COUNTED, name, as_zeros, COUNT_REAL_TARGETS)]

    padding = figures.totals.padding
    if padding is None or padding.rows < ignored:  # a stream passes over a part of padding alone
        return variants
    for index, loss in zip(pad_classes(run), padding.losses.tolist(), strict=True):
        name = f"the mean with the {rows} scored as class {quoted(run.classes[index])}"
        scored = (total + loss) / (run.census.weight + ignored)
        experiment = "Give padding the label that the loss ignores: -100 in PyTorch."
        variants.append(Variant(PADDING_COUNTED, name, scored, experiment))
    return variants


def _without_class(figures: Figures) -> list[Variant]:
    """The reverse: it is this run that counts the padding, and the user's code that does not."""
    run = figures.run
    if figures.outcomes <= 2 or run.census.ignored:
        return []
    (losses,) = figures.totals.scores.class_loss
    (weights,) = figures.totals.scores.class_weight
    variants = []
    for index in sorted({0, len(weights) - 1, int(weights.argmax())}):
        others = weights.sum() - weights[index]
        if not (weights[index] > 0 and others > 0):
            continue
        label = run.classes[index]
        mean = float((losses.sum() - losses[index]) / others)
        advice = Message(
            "If it is padding, leave it out here too: ", Option("ignore_label", label), "."
        )
        name = f"the mean without class {quoted(label)}"
        variants.append(Variant(PADDING_LEFT_OUT, name, mean, advice))
    return variants
