"""A table that holds several runs: ask about it, or list the conditions that pick each run."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from diagnostics import limits
from diagnostics.errors import AmbiguousInputError, Message, Option
from diagnostics.inputs.roles import stacked
from diagnostics.inputs.roles.plan import Plan
from diagnostics.inputs.roles.survey import Survey
from diagnostics.inputs.scan import Scan
from diagnostics.inputs.sequencing import sequence_candidates
from diagnostics.maths.arrays import Array
from diagnostics.tables import cells, names
from diagnostics.tables.sample import Sample
from diagnostics.tables.spelling import loose
from diagnostics.tables.where import Condition, select_rows
from diagnostics.text import listing, quoted

Values = tuple[str, ...]  # one for each of the columns that tell the runs apart
Pick = tuple[Condition, ...]  # that choose one run's rows

_ROWS_COMPARED = 5000  # of each run in a stream


def pick_runs(scan: Scan, survey: Survey, plan: Plan, *, unasked: bool) -> list[Pick]:
    """What picks each run. With `unasked`, runs that the user did not mention are split too."""
    if survey.options.runs == "none":
        return [()]
    given = survey.sample.resolve(survey.options.runs, "runs")
    picks = _picks(scan, given)
    found = _stacked_columns(scan, survey, plan, picks[0])  # each model may have several epochs
    if not found:
        return picks
    if not unasked:
        raise _which_run(survey.sample, found, given)
    return _picks(scan, given + found)


def run_name(pick: Pick) -> str:
    """Such as "split = test"."""
    return ", ".join(f"{own.column} = {own.value.strip() or '(empty)'}" for own in pick)


def _picks(scan: Scan, columns: Sequence[str]) -> list[Pick]:
    """In the table's order, but with training rows last."""
    if not columns:
        return [()]
    for column in columns:
        scan.encode(column)
    spelled: dict[Values, Values] = {}
    for values in scan.add_up(partial(_count_runs, columns), columns):
        spelled.setdefault(tuple(map(loose, values)), values)
    _require_few(len(spelled))
    runs = sorted(spelled.values(), key=lambda values: any(map(stacked.is_training, values)))
    return [tuple(map(_equals, columns, values)) for values in runs]


def _equals(column: str, value: str) -> Condition:
    return Condition(column, "=", value)


def _count_runs(columns: Sequence[str], table: pa.Table) -> Counter[Values]:
    texts = {str(place): cells.as_text(table[name]) for place, name in enumerate(columns)}
    found = pa.table(texts).group_by(list(texts), use_threads=False).aggregate([([], "count_all")])
    _require_few(found.num_rows)
    counts = Counter[Values]()
    for row in found.to_pylist():
        counts[tuple(row[key] or "" for key in texts)] += row["count_all"]
    return counts


def _require_few(runs: int) -> None:
    remedy = Message("Check ", Option("runs"), ", or keep some with ", Option("where"), ".")
    limits.require_at_most(runs, limits.MAX_RUNS, "runs", remedy)


def _stacked_columns(scan: Scan, survey: Survey, plan: Plan, within: Pick) -> list[str]:
    sample = survey.sample
    taken = {*plan.used, *plan.origin.other_outputs, plan.weight}
    sequences = next(iter(sequence_candidates(plan, survey)), None)
    if sequences is not None:
        taken |= {sequences.document, sequences.position, sequences.token, sequences.expected}
    taken |= {condition.column for condition in within}
    free = [name for name in sample.columns if name not in taken]
    if survey.options.fit is not None or not free:  # out of fold, no row was trained on
        return []

    found = stacked.stage_columns(sample, free)
    if sequences is not None and sequences.document is not None:
        for name in stacked.named_like_runs(sample, free):
            rows = scan.many_rows([sequences.document, name], [*scan.where, *within])
            if stacked.repeats_documents(rows[name], rows[sequences.document]):
                found.append(name)
    elif scan.streams or not plan.labels:  # comparing takes passes, so equal sizes will do
        for name in stacked.named_like_runs(sample, free):
            sizes = scan.add_up(partial(_count_runs, [name]), [name])
            largest = [(*within, _equals(name, value)) for (value,), _ in sizes.most_common(2)]
            ids = stacked.possible_ids(sample, free, name)
            if stacked.are_equal_sizes(list(sizes.values())) or _repeat(scan, largest, plan, ids):
                found.append(name)
    else:
        rows = select_rows(scan.table, [*scan.where, *within]).table
        repeating = stacked.repeating_columns(rows, sample, plan.labels[0], free)
        # Beside losses a label is often a token, which any column of its ids seems to repeat.
        found += repeating if plan.head.has_scores else filter(names.is_run, repeating)
    return list(dict.fromkeys(found))


def _repeat(scan: Scan, picks: Sequence[Pick], plan: Plan, ids: Sequence[str]) -> bool:
    """Whether the first rows of the second run stand in the first run too: in order, or by id."""
    if len(picks) < 2 or not plan.labels:
        return False
    label = plan.labels[0]
    one, other = ([*scan.where, *pick] for pick in picks)
    starts = [scan.many_rows([label, *ids], where) for where in (one, other)]
    if not all(map(len, starts)):
        return False
    ours, theirs = (_as_texts(start[:_ROWS_COMPARED], [label, *ids]) for start in starts)
    if stacked.are_same_samples(ours, theirs, label, ids=()):
        return True
    for key in ids:
        wanted = cells.one_array(theirs[key])
        found = scan.add_up_numbered(partial(_with_ids, wanted, key, label), [key, label], one)
        if stacked.are_same_samples(pa.concat_tables(found), theirs, label, [key]):
            return True
    return False


def _as_texts(table: pa.Table, columns: Sequence[str]) -> pa.Table:
    """A stream's pieces may differ in their types."""
    return pa.table({name: cells.as_text(table[name]).cast(pa.string()) for name in columns})


def _with_ids(wanted: pa.Array, key: str, label: str, table: pa.Table, _: Array) -> list[pa.Table]:
    """Each of the wanted ids that a piece has, once with each of its labels."""
    texts = _as_texts(table, [key, label])
    chosen = texts.filter(pc.is_in(texts[key], wanted))
    return [chosen.group_by([key, label]).aggregate([])]


def _which_run(sample: Sample, found: list[str], given: list[str]) -> AmbiguousInputError:
    column = found[0]
    values = sorted(set(sample.texts(column)), key=lambda name: (stacked.is_training(name), name))
    question = Message(
        f"It holds several runs, told apart by {quoted(column)} ({listing(values)}). Their pooled "
        "loss would describe none of them. Keep one, as with ",
        Option("where", f"{column}={values[0]}"),
        ", or pool them anyway with ",
        Option("runs", "none"),
        ". To judge each on its own, which column splits them?",
    )
    return AmbiguousInputError(question, "runs", [",".join(given + found)])
