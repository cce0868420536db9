"""Which run is better?"""

from diagnostics.checks.compare.alignment import short_names
from diagnostics.checks.compare.check import Comparison, compare
from diagnostics.checks.compare.leaderboard import Leaderboard, rank_runs

__all__ = ["Comparison", "Leaderboard", "compare", "rank_runs", "short_names"]
