"""The key numbers of the loss."""

from diagnostics.checks.loss import LossResult
from diagnostics.text import number, percent, span
from diagnostics.views.nouns import row_noun
from diagnostics.views.section import KeyNumber


def loss_key_numbers(result: LossResult) -> list[KeyNumber]:
    """Those that this kind of run has. It must have a loss."""
    loss = KeyNumber(
        f"Loss ({result.unit})",
        number(result.loss),
        detail=_loss_detail(result),
        meaning="The mean cross entropy: minus the log of the probability given to the truth.",
    )
    if not result.run.head.has_scores:
        name = f"{row_noun(result.run)}s".capitalize()
        rows = KeyNumber(name, f"{result.rows:,}", detail="losses only, no scores")
        return [loss, *_baselines(result), _auc_or_perplexity(result), *_per_byte(result), rows]

    accuracy_detail = f"of {result.rows:,} rows"
    if result.run.head.is_multilabel:
        accuracy_detail = "over all labels"
    key_numbers = [
        loss,
        KeyNumber(
            "Expected loss",
            number(result.own_entropy),
            detail="its own entropy",
            meaning="The loss that the model would have if its probabilities were right.",
        ),
        *_baselines(result),
        KeyNumber("Accuracy", percent(result.accuracy), detail=accuracy_detail),
        _auc_or_perplexity(result),
        *(_per_byte(result) or [_brier(result)]),
    ]
    if result.kl is not None:
        key_numbers += [
            KeyNumber("Label entropy", number(result.label_entropy), "no model can go lower"),
            KeyNumber("KL divergence", number(result.kl), "the part a model can remove"),
        ]
    return key_numbers


def _brier(result: LossResult) -> KeyNumber:
    return KeyNumber(
        "Brier score",
        number(result.brier, 3),
        detail="0 is perfect",
        meaning="The mean squared error of the probabilities.",
    )


def _per_byte(result: LossResult) -> list[KeyNumber]:
    if result.run.head.vocabulary is None:
        return []
    meaning = "The loss in bits for each byte of the text. It does not depend on the tokenizer."
    if result.bits_per_byte is None:
        return [KeyNumber("Bits per byte", "n/a", "these tokens lose some bytes", meaning)]
    return [KeyNumber("Bits per byte", number(result.bits_per_byte), "of the text", meaning)]


def _baselines(result: LossResult) -> list[KeyNumber]:
    uniform = None if result.uniform_loss is None else number(result.uniform_loss)
    if not result.shows_prior:
        return [KeyNumber("Uniform guess", uniform, "too few rows for a prior")] if uniform else []
    return [
        KeyNumber(
            "Class prior",
            number(result.prior_loss),
            detail=f"uniform guess {uniform}" if uniform else "of the labels that occur",
            meaning=(
                "The loss of always predicting the class frequencies. A uniform guess scores log K."
            ),
        ),
        KeyNumber(
            "D²",
            number(result.d2, 3),
            detail="1 is perfect, 0 the prior",
            meaning="The share of the class prior's loss that the model removes.",
        ),
    ]


def _auc_or_perplexity(result: LossResult) -> KeyNumber:
    """Two classes are judged by the one, and many by the other."""
    if result.run.head.is_binary:
        return KeyNumber(
            "AUC",
            number(result.auc, 3),
            detail="1 is perfect, 0.5 chance",
            meaning="The chance that a positive row gets a higher score than a negative one.",
        )
    return KeyNumber(
        "Perplexity",
        number(result.perplexity, 3),
        detail="1 is perfect",
        meaning="The model is as unsure as a fair die with this many sides.",
    )


def _loss_detail(result: LossResult) -> str:
    if result.infinite_rows:
        return f"finite rows {number(result.finite_loss)}, clipped {number(result.clipped_loss)}"
    if result.interval is None:
        return ""
    return f"95%: {span(result.interval)}"
