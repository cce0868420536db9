"""Variants with another loss function. One that a head does not allow has the value NaN."""

from collections.abc import Iterable

from diagnostics.checks.activations import SIGMOID_ON_LOGITS, SOFTMAX_TWICE
from diagnostics.checks.findings import FindingKind
from diagnostics.checks.loss.causes.applied_twice import SIGMOID_TWICE
from diagnostics.checks.loss.logged.figures import Figures
from diagnostics.checks.loss.logged.formulas import CLIPS
from diagnostics.checks.variants import (
    BCE_NOT_CE,
    LOGITS_AS_PROBABILITIES,
    PRINT_THE_LOSS_FUNCTION,
    SET_FROM_LOGITS,
    Variant,
)
from diagnostics.maths.scores import CLIPPED_LOSS

LABEL_SMOOTHING = FindingKind("label-smoothing", "note", "The labels are smoothed")
CLIPPED_PROBABILITIES = FindingKind("clipped-loss", "note", "The probabilities are clipped")
CE_NOT_BCE = FindingKind("ce-not-bce", "fail", "One softmax spans independent labels")
HARD_PREDICTIONS = FindingKind("hard-predictions", "fail", "The loss is of predicted labels")
WRONG_COLUMN = FindingKind("wrong-column", "fail", "The loss takes the other class's probability")
MISSING_LOG = FindingKind("missing-log", "fail", "The loss takes no logarithm")

_CLEARLY_HIGHER = 1.01  # a tree's probabilities are its predicted labels, and that is no mistake

_PASS_LOGITS = (
    "Print what goes into the loss. It must be raw logits, which are often negative: remove the "
    "activation after the last layer, or in Keras set from_logits to False."
)


def smoothed(figures: Figures, amounts: Iterable[float]) -> list[Variant]:
    """The loss in nats under each of these amounts of label smoothing."""
    if not figures.run.head.has_scores:
        return []
    plain = figures.mean("plain")
    even = figures.mean("on even labels")
    classes = figures.outcomes
    on_others = (classes * even - plain) / (classes - 1)
    # The loss on the true labels, and on those that smoothing mixes in.
    ways = {
        "": (plain, even),
        ", on probabilities clipped as in Keras": (
            figures.mean("Keras"),
            figures.mean("Keras on even labels"),
        ),
        ", spread over the other classes alone": (plain, on_others),
    }
    experiment = "Set the smoothing to 0: it should then print the loss that is shown here."
    variants = []
    for way, (on_truth, mixed_in) in ways.items():
        for amount in amounts:
            name = f"the loss with label smoothing of {amount:g}{way}"
            value = (1 - amount) * on_truth + amount * mixed_in
            variants.append(Variant(LABEL_SMOOTHING, name, value, experiment))
    return variants


def clipped(figures: Figures) -> list[Variant]:
    """The loss in nats under each usual least probability."""
    experiment = "Work it out from logits: a clip hides how wrong the worst rows are."
    names = {f"the loss with probabilities clipped at {clip}": clip for clip in CLIPS}
    names["the loss with probabilities clipped at 1e-7 from both ends, as in Keras"] = "Keras"
    return [
        Variant(CLIPPED_PROBABILITIES, name, figures.mean(formula), experiment)
        for name, formula in names.items()
    ]


def wrong_functions(figures: Figures) -> list[Variant]:
    """The loss in nats after an activation too many, or with the other kind of cross entropy."""
    extra_activations = [
        (SOFTMAX_TWICE, "the loss after a second softmax", "softmax twice"),
        (SIGMOID_TWICE, "the loss after a second sigmoid", "sigmoid twice"),
        (SIGMOID_ON_LOGITS, "the loss with a sigmoid before the softmax", "sigmoid on logits"),
    ]
    variants = [
        Variant(kind, name, figures.mean(formula), _PASS_LOGITS)
        for kind, name, formula in extra_activations
    ]
    on_labels = Variant(
        CE_NOT_BCE,
        "softmax cross entropy over the labels",
        figures.mean("softmax on labels"),
        "Print the loss function: labels that can occur together need binary cross entropy.",
    )
    return [*variants, on_labels, *_binary_cross_entropies(figures)]


def wrong_inputs(figures: Figures) -> list[Variant]:
    """The loss in nats of something other than the probabilities that it expects.

    Each of these mistakes raises the loss. If one lowers it, it is the export that is wrong.
    """
    variants = [
        Variant(
            LOGITS_AS_PROBABILITIES,
            "Keras's loss with the logits taken for probabilities",
            figures.mean("logits as probabilities"),
            SET_FROM_LOGITS,
        ),
        Variant(
            HARD_PREDICTIONS,
            "scikit-learn's loss of the predicted labels",
            figures.mean("mistakes") * CLIPPED_LOSS,
            "Give log_loss the output of predict_proba, and not that of predict.",
        ),
        Variant(
            WRONG_COLUMN,
            "the loss with the two classes swapped",
            figures.mean("other class"),
            "Give the loss the positive class's probability: column 1 of predict_proba.",
        ),
    ]
    return [each for each in variants if each.value > _CLEARLY_HIGHER * figures.loss]


def _binary_cross_entropies(figures: Figures) -> list[Variant]:
    classes = len(figures.run.classes)
    inputs = {
        "BCE on logits": "the logits",
        "BCE on probabilities": "the softmax",
        "Keras BCE on probabilities": "the clipped softmax",
    }
    variants = []
    for formula, words in inputs.items():
        name = f"binary cross entropy of {words} against one-hot labels"
        mean = figures.mean(formula)
        summed = f"{name}, summed over the classes"
        variants.append(Variant(BCE_NOT_CE, name, mean, PRINT_THE_LOSS_FUNCTION))
        variants.append(Variant(BCE_NOT_CE, summed, mean * classes, PRINT_THE_LOSS_FUNCTION))
    return variants


def without_log(figures: Figures) -> list[Variant]:
    """What NLLLoss gives when it is not fed log-probabilities."""
    experiment = (
        "NLLLoss takes log-probabilities: put log_softmax before it, or use CrossEntropyLoss."
    )
    return [
        Variant(
            MISSING_LOG,
            "NLLLoss of the probabilities",
            -figures.mean("own probability"),
            experiment,
        ),
        Variant(MISSING_LOG, "NLLLoss of the raw logits", -figures.mean("own logit"), experiment),
    ]
