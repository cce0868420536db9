"""Which run is better?

`choice` picks the comparison. Runs of the same rows are put in `alignment`, and get a paired
`check` or a `leaderboard`. As `checkpoints`, they are put in `order`, to split the `rise` of their
loss and to follow each row's `learning`. Other runs are `unpaired`: the `gap` between them may come
from their `class_mix`, and they may `overlap` after all. Runs whose `texts` agree, but not
their tokens, are cut into `pieces` that pair.
"""

from diagnostics.checks.compare.alignment import have_labels, have_scores, short_names
from diagnostics.checks.compare.check import Comparison, compare_paired
from diagnostics.checks.compare.checkpoints import Checkpoint, Checkpoints, compare_checkpoints
from diagnostics.checks.compare.choice import compare, compare_runs, training_first
from diagnostics.checks.compare.leaderboard import Leaderboard, rank_runs
from diagnostics.checks.compare.learning import Fate, Learning
from diagnostics.checks.compare.order import are_checkpoints
from diagnostics.checks.compare.overlap import are_stages
from diagnostics.checks.compare.unpaired import Unpaired

__all__ = [
    "Checkpoint",
    "Checkpoints",
    "Comparison",
    "Fate",
    "Leaderboard",
    "Learning",
    "Unpaired",
    "are_checkpoints",
    "are_stages",
    "compare",
    "compare_checkpoints",
    "compare_paired",
    "compare_runs",
    "have_labels",
    "have_scores",
    "rank_runs",
    "short_names",
    "training_first",
]
