"""Where in its sequences does a run lose? This adds to other checks, and gives no verdict.

`totals` sums the loss by position and by stretch of a document. `breakdown` turns those sums into
tables, and fetches the `passages` that are to be read. `bytes` measures the loss against the text.
"""

from diagnostics.checks.sequences.breakdown import Breakdown, Order
from diagnostics.checks.sequences.bytes import bits_per_byte, has_exact_text
from diagnostics.checks.sequences.passages import Passage, Token
from diagnostics.checks.sequences.places import document_names
from diagnostics.checks.sequences.totals import STRETCH

__all__ = [
    "STRETCH",
    "Breakdown",
    "Order",
    "Passage",
    "Token",
    "bits_per_byte",
    "document_names",
    "has_exact_text",
]
