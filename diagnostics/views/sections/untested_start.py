"""Where a model starts that cannot be tested, as a section."""

from functools import partial

from diagnostics.checks.model import UntestedStart
from diagnostics.text import number
from diagnostics.views.section import KeyNumber, Panel, Section
from diagnostics.views.sections.init import baseline_key_numbers
from diagnostics.views.sections.init_charts import baselines_chart


def untested_start_section(result: UntestedStart) -> Section:
    """Its one panel is "scale"."""
    key_numbers = baseline_key_numbers(result.uniform_loss, result.prior_loss)
    title = "The baselines"
    if result.loss is not None:
        key_numbers.insert(0, KeyNumber(f"First loss ({result.unit})", number(result.loss)))
        title = "Where it starts"
    chart = partial(
        baselines_chart, result.loss, result.uniform_loss, result.prior_loss, result.unit
    )
    panel = Panel(title, "A fitted model belongs to the left of the lines.", [chart], wide=True)
    return Section("Model at init", result, key_numbers, {"scale": panel})
