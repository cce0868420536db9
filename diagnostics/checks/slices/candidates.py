"""Which of the user's columns are worth searching for slices."""

import numpy as np
import pandas as pd
import pyarrow as pa

from diagnostics.checks.slices.features import Feature, build_feature, looks_like_dates
from diagnostics.errors import InputError
from diagnostics.maths.arrays import Array
from diagnostics.maths.blocks import in_threads
from diagnostics.runs.predictions import Predictions
from diagnostics.tables import names as w
from diagnostics.tables.sample import Sample


def candidate_features(run: Predictions) -> tuple[list[Feature], dict[str, str]]:
    """The features worth searching, and why each other column is not one."""
    table = run.users_columns()
    if not table.num_columns:
        return [], {}
    sample, some = Sample(table, None), np.arange(0, len(run), max(len(run) // 4000, 1))

    def prepare(name: str) -> Feature | str:
        if reason := _unfit(run, sample, name):
            return reason
        try:
            feature = build_feature(name, table[name], sample)
        except InputError:
            return "ambiguous dates"
        return "restates the label or the prediction" if _restates(run, feature, some) else feature

    made = dict(zip(table.column_names, in_threads(prepare, table.column_names), strict=True))
    return [f for f in made.values() if isinstance(f, Feature)], {
        n: f for n, f in made.items() if isinstance(f, str)
    }


def _unfit(run: Predictions, sample: Sample, name: str) -> str | None:
    column, texts, words = sample.columns[name], sample.texts(name), w.words(name)
    distinct, numbers = len(set(texts)), sample.numbers(name)
    mostly_unique = distinct > max(0.7 * sample.rows, 8)
    named_as_output = words & w.OUTPUT and w.is_plain(name) and words != {"score"}
    if name in run.origin.other_outputs or named_as_output or words == {"loss"}:
        return "a model's output"
    if sample.is_list(name) or pa.types.is_nested(column.type):
        return "lists"
    if distinct < 2 and sample.rows == len(run):
        return "one value"
    if numbers is not None:
        dense = w.is_unnamed(name) or np.ptp(numbers) < 10 * len(run)
        serial = distinct == sample.rows and dense and not sample.has_fractions(name)
        return "an id" if mostly_unique and (w.is_id(name) or serial) else None
    if not looks_like_dates(column) and (mostly_unique or np.mean(list(map(len, texts))) > 80):
        return "an id" if w.is_id(name) else "free text or an id"
    return None


def _restates(run: Predictions, feature: Feature, some: Array) -> bool:
    details, codes = run.details, feature.codes[some].astype(np.intp)
    if run.head.task == "multilabel":
        outcomes = [run.hits[some] == 1, *(run.labels[some, :50] > 0.5).T]
    else:
        outcomes = [run.label_class[some], details.predicted[some], run.hits[some] > 0.5]
    if any(_determines(outcome.astype(np.intp), codes) for outcome in outcomes):
        return True
    if feature.kind == "category":
        return False
    positive = np.where(
        details.predicted[some] == 1, details.confidence[some], 1 - details.confidence[some]
    )
    ranks = pd.DataFrame(
        {
            "own": feature.values[some],
            "loss": run.losses[some],
            "top": details.confidence[some],
            "p": positive,
        }
    )
    return len(some) >= 20 and bool(ranks.rank().corr()["own"].iloc[1:].abs().max() > 0.97)


def _determines(cause: Array, effect: Array) -> bool:
    """Whether knowing `cause` leaves almost none of the errors made by guessing `effect` blind."""
    table = pd.Series(cause * (effect.max() + 1) + effect).value_counts()
    best = table.groupby(table.index // (effect.max() + 1)).max()
    blind = len(effect) - np.bincount(effect).max()
    return bool(
        2 * len(best) < len(cause) and blind > 0 and len(effect) - best.sum() <= 0.03 * blind
    )
