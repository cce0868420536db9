"""The loss at init, from outputs or from one number, as sections."""

import math
from collections.abc import Sequence
from functools import partial

from diagnostics.checks.init import Expectation, Fix, InitResult
from diagnostics.text import lower_first, number, span
from diagnostics.views.charts import waterfall
from diagnostics.views.section import KeyNumber, Panel, Section, Table
from diagnostics.views.sections.init_charts import band_chart, logits_chart, spread_chart

FRAMEWORKS = ("PyTorch", "Keras")


def init_section(result: InitResult, frameworks: Sequence[str] = FRAMEWORKS) -> Section:
    """The check of a run's outputs. Its panels are the fixes, "scale", "split" and "logits".

    A multilabel run has "labels" too. The fixes have code for each of `frameworks`.
    """
    panels: dict[str, Panel] = {}
    for fix in result.fixes:
        panels |= _fix_panels(result, fix, frameworks)
    in_text = [*panels, "labels"]
    panels["scale"] = _band_panel(result)
    panels["split"] = _split_panel(result)
    panels["logits"] = Panel(
        "The logits", "A healthy start is one narrow heap.", [partial(logits_chart, result)]
    )
    if result.run.head.is_multilabel:
        panels["labels"] = Panel(
            "By label", table=lambda: Table(result.by_label, ["positives"]), wide=True
        )
    return Section("Loss at init", result, _init_key_numbers(result), panels, in_text)


def _init_key_numbers(result: InitResult) -> list[KeyNumber]:
    return [
        KeyNumber(f"Loss ({result.unit})", number(result.loss), f"healthy: {span(result.band)}"),
        *baseline_key_numbers(result.uniform_loss, result.prior_loss),
        KeyNumber(
            label="Logit spread",
            value=number(result.logit_std, 3),
            detail=f"between rows {number(result.row_std, 3)}",
            meaning=(
                "The standard deviation of a row's logits, and the part of it that changes from "
                "row to row."
            ),
        ),
    ]


def baseline_key_numbers(uniform_loss: float, prior_loss: float | None) -> list[KeyNumber]:
    """A uniform guess, and the class prior if the rows show it."""
    uniform = KeyNumber(
        "Uniform guess", number(uniform_loss), "log K", "The loss when all logits are equal."
    )
    meaning = "The loss when the output bias holds the class frequencies."
    if prior_loss is None:
        return [uniform, KeyNumber("Class prior", "unknown", "too few rows of each class", meaning)]
    return [uniform, KeyNumber("Class prior", number(prior_loss), "entropy of the labels", meaning)]


def _fix_panels(result: InitResult, fix: Fix, frameworks: Sequence[str]) -> dict[str, Panel]:
    """Each framework has a panel of its own, so that its code can be pasted whole."""
    title = f"Fix: {lower_first(fix.action)}"
    promise = (
        f"On these rows, the loss would go from {number(result.loss)} to "
        f"{number(fix.predicted_loss)} {result.unit}."
    )
    if len(result.fixes) > 1:
        promise += " Apply one fix, then check again."
    key = f"fix {fix.code}"
    if not fix.is_short:
        where = "Its code is too long to show: it is under fixes, in the result and its JSON."
        return {key: Panel(title, f"{promise} {where}", wide=True)}
    code = fix.snippets
    first, *others = [name for name in frameworks if name in code] or code
    panels = {key: Panel(title, f"{promise} For a {first} model:", code=code[first], wide=True)}
    for other in others:
        panels[f"{key} {other}"] = Panel(f"The same fix in {other}", code=code[other], wide=True)
    return panels


def _band_panel(result: InitResult) -> Panel:
    caption = ""
    if result.has_few_classes:
        caption = "With five classes or fewer, a small leak cannot be seen."
    return Panel("Against a healthy start", caption, [partial(band_chart, result)], wide=True)


def _split_panel(result: InitResult) -> Panel:
    start = "Uniform guess" if result.prior_loss is None else "Class prior"
    steps = {
        start: result.split.prior,
        "Mean output": result.split.mismatch,
        "Spread between rows": result.split.spread,
        "Link to the labels": result.split.alignment,
    }
    total = "Loss" if math.isfinite(result.loss) else "Loss, clipped"
    chart = partial(waterfall, steps, total, f"Loss ({result.unit})")
    return Panel("What the loss is made of", "An exact split. Its terms are not causes.", [chart])


def expectation_section(result: Expectation) -> Section:
    """The loss to expect of a task that was described. Its one panel is "spread"."""
    panel = Panel(
        "Expected loss by logit spread",
        "Larger logits cost more: the network is sure of random answers.",
        [partial(spread_chart, result)],
        wide=True,
    )
    key_numbers = _expectation_key_numbers(result)
    return Section("Expected loss at init", result, key_numbers, {"spread": panel})


def _expectation_key_numbers(result: Expectation) -> list[KeyNumber]:
    at_spread = "at zero logits"
    if result.logit_std:
        at_spread = f"at a logit spread of {result.logit_std:g}"
    batches = f"for batches of {result.setup.batch_rows:,}"
    if result.setup.batch_size is None:
        batches = f"if a batch has {result.setup.batch_rows} rows"
    key_numbers = [
        KeyNumber(f"Expected loss ({result.unit})", number(result.expected_loss), at_spread),
        KeyNumber(
            label="Healthy range",
            value=span(result.band),
            detail=batches,
            meaning="Where 99% of first batches fall.",
        ),
    ]
    if result.setup.shares is not None:
        prior = KeyNumber("With a prior bias", number(result.prior_loss), "bias = log frequencies")
        key_numbers.append(prior)
    return key_numbers
