"""A run from a table of features and labels, with a saved model or a stock one."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.ipc

from diagnostics import limits
from diagnostics.errors import AmbiguousInputError, InputError, RowError, listing, quoted
from diagnostics.inputs.formats.opening import source_name
from diagnostics.inputs.formats.source import Source
from diagnostics.inputs.models.stock import stock_probabilities
from diagnostics.inputs.options import Options
from diagnostics.inputs.roles.description import weights_and_rows
from diagnostics.inputs.roles.plan import Conditions, Plan, select_rows
from diagnostics.inputs.roles.settle import find_id, find_weight
from diagnostics.maths.arrays import Array
from diagnostics.progress import report
from diagnostics.runs import classes as names
from diagnostics.runs.from_arrays import text_or_none
from diagnostics.runs.head import Head, softmax_task
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Origin
from diagnostics.tables import cells
from diagnostics.tables import names as w
from diagnostics.tables.sample import Sample

_SCORES = "\0scores"  # no column of a user's has this name
_START_CHILD = """
import sys
sys.path.append(sys.argv[1])
from diagnostics.inputs.models.worker import main
main(sys.argv[2])
"""


def run_from_model(
    source: Source, sample: Sample, where: Conditions, options: Options
) -> Predictions:
    if options.model is not None and options.fit is not None:
        raise InputError("Pass either --model or --fit, not both.")
    table, positions = select_rows(source.table, where)
    labels = sample.resolve(options.label, "label")
    weight, key = find_weight(sample, options), find_id(sample, options)
    spare = {*labels, weight, key, *(column for column, _ in where)}
    classes: Sequence[str] | None
    if options.fit is not None:
        labels = labels or _label_column(sample, source, (), None)
        features = [n for n in table.column_names if n not in {*spare, *labels} and not w.is_id(n)]
        p, classes, used = stock_probabilities(
            options.fit, table, features, labels, sample.ignore_label
        )
        how = f"out-of-fold probabilities of a stock {options.fit} model on {listing(used)}"
    else:
        guess = labels or [n for n in source.label_columns or sample.columns if w.truth_rank(n) > 1]
        features = [n for n in table.column_names if n not in {*spare, *guess}]
        p, classes, used = _predict_in_child(table, features, options)
        labels = labels or _label_column(sample, source, used, classes, p.shape[1])
        how = f"probabilities from {source_name(options.model)}, fed {listing(used, 4)}"
    reading = [f"labels from {listing(labels)}", how, *weights_and_rows(weight, sample, options)]
    origin = Origin(source.name, "; ".join([*reading, *source.notes]), key, (), sample.ignore_label)
    plan = _plan(table, labels, classes, p.shape[1], origin, options)
    scores = np.full((source.table.num_rows, p.shape[1]), np.nan)
    scores[positions] = p
    column = pa.FixedSizeListArray.from_arrays(scores.reshape(-1), p.shape[1])
    run = replace(plan, weight=weight, where=where).apply(
        source.table.append_column(_SCORES, column)
    )
    run.census.require_rows(origin.ignore_label)
    return run


def _plan(
    table: pa.Table,
    labels: Sequence[str],
    classes: Sequence[str] | None,
    width: int,
    origin: Origin,
    options: Options,
) -> Plan:
    if len(labels) != (1 if classes else width) or width < 2:
        raise InputError(
            f"The model gives {width} probabilities a row, which do not fit the labels in "
            f"{listing(labels)}. Name one column with --label, or one for each label."
        )
    plan = Plan(
        head=Head("multilabel", "probabilities", tuple(labels)),
        origin=origin,
        labels=tuple(labels),
        scores=(_SCORES,),
        width=width,
        label_width=width,
    )
    if classes is None:
        return plan
    positive = names.positive_index(classes, text_or_none(options.positive)) if width == 2 else 1
    head = Head(softmax_task(classes), "probabilities", tuple(classes), positive)
    codes = names.encode(cells.factorize(table[labels[0]])[1], classes, origin.ignore_label)
    return replace(plan, head=head, codes=codes)


def _label_column(
    sample: Sample,
    source: Source,
    used: Sequence[str],
    classes: Sequence[str] | None,
    width: int = 1,
) -> list[str]:
    free = [n for n in source.label_columns or sample.columns if n not in used and not w.is_id(n)]
    free = [n for n in free if not sample.has_fractions(n) and not w.words(n) & w.OUTPUT]
    if classes is None and len(free) == width > 1:
        return free
    fitting = [
        name
        for name in free
        if 2 * len(names.match_names(sample.labels(name), classes or ())) > len(sample.labels(name))
    ]
    pool = fitting or free
    best = [n for n in pool if w.truth_rank(n) == max(map(w.truth_rank, pool))]
    if len(best) == 1 and (fitting or len(free) == 1 or w.truth_rank(best[0]) > 1):
        return best
    if not free:
        raise InputError(
            "No column beside the features holds class labels (fractions are none). Add one, or "
            "pass --labels-file."
        )
    choices = sorted(pool, key=lambda name: -w.truth_rank(name))
    raise AmbiguousInputError("Which column holds the true labels?", "label", choices)


def _predict_in_child(
    table: pa.Table, features: Sequence[str], options: Options
) -> tuple[Array, list[str] | None, list[str]]:
    """A damaged model can crash or hang the process that runs it, so that is not this one."""
    model = Path(options.model).expanduser()
    name = f"The model {quoted(model.name)}"
    if not model.is_file():
        raise InputError(f"{name} does not exist. Check the path.")
    # No list of safe types would do: scikit-learn's own are enough to write any file.
    if not options.trust_pickle:
        raise InputError(
            f"{name} was not loaded. A saved model is a program, whatever its format, and can do "
            "all that you can. If you trust its source, pass --trust-pickle."
        )
    report("Running the model", 0)
    with tempfile.TemporaryDirectory(prefix="diagnostics-") as folder:
        with pyarrow.ipc.new_file(Path(folder, "table.arrow"), table.schema) as writer:
            writer.write_table(table.unify_dictionaries())
        job = {"model": str(model.resolve()), "features": features}
        Path(folder, "job.json").write_text(json.dumps(job))
        command = [sys.executable, "-c", _START_CHILD, str(Path(__file__).parents[3]), folder]
        try:
            subprocess.run(command, timeout=limits.MODEL_SECONDS, capture_output=True, check=True)
        except subprocess.TimeoutExpired:
            raise InputError(
                f"{name} took longer than the limit of {limits.MODEL_SECONDS} seconds. Use fewer "
                "rows, or save its predictions from Python and pass those."
            ) from None
        except subprocess.CalledProcessError:
            raise InputError(f"{name} crashed: the file is damaged. Save it again.") from None
        answer: dict[str, Any] = json.loads(Path(folder, "answer.json").read_text())
        if "row" in answer:
            raise RowError(*answer["row"])
        if "error" in answer:
            raise InputError(f"{name} cannot be used. {answer['error']}")
        return np.load(Path(folder, "scores.npy")), answer["classes"], answer["used"]
