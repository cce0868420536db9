"""`read`: from a path or a DataFrame to a run."""

from typing import Any

from diagnostics.inputs.options import Options, StatedKind
from diagnostics.inputs.reader import Reader
from diagnostics.runs.from_arrays import DEFAULT_IGNORE_LABEL
from diagnostics.runs.run import Run
from diagnostics.tables.selection import Names
from diagnostics.tables.where import Where


def read(
    source: Any,
    *,
    label: Names = None,
    scores: Names = None,
    kind: StatedKind | None = None,
    losses: Names = None,
    loss_unit: str | None = None,
    document: str | None = None,
    position: str | None = None,
    token: str | None = None,
    classes: Names = None,
    vocabulary: Any = None,
    class_axis: int | str | None = None,
    positive: Any = None,
    predicted: str | None = None,
    task: str | None = None,
    labels_file: Any = None,
    id: str | None = None,
    weight: str | None = None,
    group: str | None = None,
    mask: Names = None,
    where: Where = None,
    runs: Names = None,
    ignore_label: Any = DEFAULT_IGNORE_LABEL,
    normalize: bool = False,
    encoding: str | None = None,
    sheet: str | None = None,
    model: Any = None,
    trust_pickle: bool = False,
    fit: str | None = None,
    at_start: bool = False,
    scheduler: str | None = None,
    name: str | None = None,
) -> Run:
    """Read predictions from a path, or from a pandas, Dask or Arrow table with a row a sample.

    The roles of the columns are found from their names and values, and `run.origin.reading` says
    what was found. A keyword is needed only where the table leaves it open, and the `InputError`
    then names it. Several columns are given as a list, as "a,b", as "FIRST..LAST" or as "p_*".

    Keywords:
        label: the column of true labels, or one for each class.
        scores: the column of scores, or one for each class.
        kind: "logits", "probabilities", "percentages" or "log-probabilities".
        losses: the column of each row's loss, or of the log-probability of its truth, in a table
            without scores. Labels are then optional.
        loss_unit: what that column holds, if not "nats": "bits", "log10", "probability" (of the
            truth) or "perplexity".
        document: the column that says which text a row stands in, or "none".
        position: the column of each row's place in its text, or "none" for the rows' order.
        token: the column of each row's token, as exact text or as an id, or "none".
        classes: the class of each score column or, if the columns have these names, their order.
        vocabulary: a language model's tokens, whose ids the labels are: a list, a dict, a
            tokenizer, or the path of a tokenizer.json, vocab.json or vocab.txt.
        class_axis: the axis of an array of scores that holds the classes.
        positive: the class that a single score speaks for, or the positive one of two.
        predicted: the column of predicted labels, if a single score belongs to those.
        task: "multiclass" or "multilabel", for several label columns.
        labels_file: a second path or table that holds the labels.
        id: the column to join or pair rows on, one for each file, or "none" to go by position.
        weight: the column of sample weights, or "none".
        group: the column whose value is shared by rows that belong together, such as one
            patient's, or "none". By default it is a column of ids that repeat, or the sequence.
        mask: a column with 0 in the rows that do not count, such as padding, or "none".
        where: keeps the rows that meet a condition such as "age>=65", a list of those, or a dict.
        runs: for `read_all`, the column with a run for each value; or "none" to pool all rows.
        ignore_label: rows with this label are left out.
        normalize: divide each row of probabilities by its sum.
        encoding: of a text file, such as "cp1252".
        sheet: of an Excel workbook.
        model: the path of a fitted classifier, for a table of features.
        trust_pickle: allows `model` to load. Any saved model can run code.
        fit: "logistic", "forest", "boosting" or "mlp": a stock model to score out of fold.
        at_start: with `model` or `fit`, read only what `check_init` needs: the start of a fresh
            copy. The model need not be fitted then.
        scheduler: the address of a Dask cluster to score on.
        name: what results call the run. The default is the file's name.

    >>> import pandas as pd
    >>> table = pd.DataFrame({"label": ["spam", "ham"], "p_spam": [0.9, 0.2]})
    >>> read(table).origin.reading
    "labels from 'label'; probabilities of 'spam' from 'p_spam'"
    """
    keywords = dict(locals())
    del keywords["source"]
    return Reader(source, Options(**keywords)).run()


def read_all(source: Any, **keywords: Any) -> list[Run]:
    """As `read`, with its keywords, but with a run for each model, split or epoch in the table."""
    return Reader(source, Options(**keywords)).runs()
