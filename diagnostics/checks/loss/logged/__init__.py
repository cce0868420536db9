"""Why does the user's own code print another loss?

`printed` reads the number with its digits. One pass adds up each of the `formulas` into `totals`.
From those, the `catalogue` lists the variants: `averages`, `weighting` and other `functions`.
`search` finds the ones that give the number, and `answer` puts that in words.
"""

from diagnostics.checks.loss.logged.answer import explain
from diagnostics.checks.loss.logged.joining import joined, joined_to_best
from diagnostics.checks.loss.logged.printed import read_printed

__all__ = ["explain", "joined", "joined_to_best", "read_printed"]
