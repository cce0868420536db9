"""The user's columns in a saved run. None may be mistaken for its labels, scores or groups."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from diagnostics.runs.classes import match_names
from diagnostics.runs.predictions import Predictions
from diagnostics.tables import names
from diagnostics.tables.groups import likely_groups
from diagnostics.tables.headers import remainders
from diagnostics.tables.names import TruthRank
from diagnostics.tables.numbers import parse_numbers

_SET_ASIDE = "{} (input)"  # with this word in it, a name claims no role
# The first is taken for groups only if there are many, and the second also if there are few.
_GROUP_NAMES = ("group_id", "subject_id")


def group_name(run: Predictions) -> str | None:
    """What to call the groups, or None if there are none or the user's own column will be found."""
    if run.groups is None or run.origin.group in _likely_groups(run):
        return None
    found = likely_groups(pa.table(dict.fromkeys(_GROUP_NAMES, run.groups)), None)
    return next((name for name in _GROUP_NAMES if name in found), _GROUP_NAMES[0])


def rivals_set_aside(run: Predictions) -> Predictions:
    """The run, with those of the user's columns left out or renamed that would claim a role."""
    if run.extra is None:
        return run
    other_groups = set(_likely_groups(run)) - {run.origin.group}
    columns = {}
    for name, column in zip(run.extra.column_names, run.extra.columns, strict=True):
        if _is_stale(run, name) or _repeats_the_weights(run, name):
            continue
        is_a_rival = name in other_groups or _claims_a_role(name)
        columns[_SET_ASIDE.format(name) if is_a_rival else name] = column
    return replace(run, extra=pa.table(columns) if columns else None)


def _likely_groups(run: Predictions) -> list[str]:
    return likely_groups(run.users_columns(), None)


def _is_stale(run: Predictions, name: str) -> bool:
    """The model's other outputs were not recalibrated, so they would contradict ours."""
    if name in run.origin.other_outputs:
        return True
    if not names.has_word(name, names.OUTPUT):
        return False
    states_a_kind = names.named_kind([name]) is not None
    classes_named = match_names(remainders(name), run.classes)
    if not classes_named:
        return states_a_kind and names.is_plain(name)
    # `risk_score_1` may be a feature, where `score_cat` and `xgb_prob_1` are outputs.
    return states_a_kind or names.subject(name) <= names.words(" ".join(classes_named))


def _repeats_the_weights(run: Predictions, name: str) -> bool:
    if not (run.is_weighted and names.is_weight(name)):
        return False
    values = parse_numbers(run.users_columns()[name]).values
    return bool(np.array_equal(values, run.weights))


def _claims_a_role(name: str) -> bool:
    is_like_truth = names.truth_rank(name) >= TruthRank.EXACT
    is_like_scores = names.is_plain(name) and names.has_word(name, names.OUTPUT)
    return is_like_truth or is_like_scores or names.is_weight(name)
