"""The answer about a logged loss, as a section."""

import pandas as pd

from diagnostics.checks.loss import LoggedResult
from diagnostics.views.section import Section, Table


def logged_section(result: LoggedResult) -> Section:
    """The verdict and findings alone. Variants that are merely near would suggest a false cause."""
    return Section("The loss that your code printed", result)


def variants_table(result: LoggedResult) -> Table:
    """Every usual variant with its value, the nearest to the number first."""
    tried = sorted(result.tried, key=lambda each: abs(each.value - result.value))
    columns = {"value": [each.value for each in tried], "variant": [each.variant for each in tried]}
    return Table(pd.DataFrame(columns))
