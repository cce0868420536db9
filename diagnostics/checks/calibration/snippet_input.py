"""The first lines of a calibrator's code: from what the user has to the scores of the run.

A user's text enters the code only through `repr`, so it stays text.
"""

from diagnostics.runs.head import Head
from diagnostics.runs.run import Origin
from diagnostics.runs.score_layout import ScoreLayout
from diagnostics.tables.spelling import is_number
from diagnostics.text import shorten

_COLUMNS_NAMED = 6
_NUMBER_IN_TEXT = r"(?<![\w.])(-?(?:\d*\.?\d+(?:\.?[eE][-+]?\d+)?|inf))"
_FLAGS = {"true": True, "false": False}


def is_one_margin(head: Head, origin: Origin) -> bool:
    """Whether the user has one margin a row, which the run has spelled out as two logits."""
    return origin.has_margins and head.is_binary


def described_scores(head: Head, origin: Origin) -> list[str]:
    """Comments that say what the variables must hold."""
    layout = origin.layout
    lines = [f"# {head.kind}: {_description(head, origin)}"]
    if _is_of_predicted(head, layout):
        lines.append(f"# predicted: the column {layout.predicted!r}")
    return lines


def _description(head: Head, origin: Origin) -> str:
    columns = origin.layout.columns
    if origin.has_margins:
        return "from the model's decision_function"
    if origin.shape and origin.paths and not head.one_column:  # as from a .npy file
        return "your array, with the classes on the last axis"
    if columns:
        named = [repr(shorten(name)) for name in columns[:_COLUMNS_NAMED]]
        if len(columns) > _COLUMNS_NAMED:
            named.append("...")
        return f"the numbers in {', '.join(named)}"
    if head.one_column:
        return f"of the class {shorten(head.classes[1])!r}"
    if head.is_multilabel:
        return "the model's output, with one score for each label on the last axis"
    return "the model's output, with a score for each class"


def scores_from_table(head: Head, layout: ScoreLayout) -> list[str]:
    """The lines that take those variables from a DataFrame."""
    lines = [
        "# table: your rows as a DataFrame, such as pandas.read_csv gives",
        "columns = table.rename(columns=lambda name: str(name).strip())",
        f"{head.kind} = {_numbers(head, layout)}",
    ]
    if _is_of_predicted(head, layout):
        lines.append(f"predicted = columns[{layout.predicted!r}]")
    return lines


def _numbers(head: Head, layout: ScoreLayout) -> str:
    names = list(layout.columns) if len(layout.columns) > 1 else layout.columns[0]
    cells = f"columns[{names!r}]"
    if layout.cells == "percent signs":
        return f'{cells}.replace("%", "", regex=True)'
    if layout.cells == "lists":
        gap = f"[np.nan] * {head.width}"
        return f"[cell if np.ndim(cell) and len(cell) else {gap} for cell in {cells}]"
    if layout.cells == "printed lists" and len(layout.columns) == 1:
        found = f'{cells}.str.findall(r"{_NUMBER_IN_TEXT}")'
        gap = f"[np.nan] * {head.width}"
        return f"[cell[:{head.width}] if np.ndim(cell) and cell else {gap} for cell in {found}]"
    if layout.cells == "printed lists":
        return f'{cells}.apply(lambda cells: cells.str.findall(r"{_NUMBER_IN_TEXT}").str[0])'
    return cells


def class_scores(head: Head, origin: Origin) -> list[str]:
    """The lines that give `x`: the run's kind of score, with the classes last and in its order."""
    layout = origin.layout
    lines = [f"x = np.asarray({head.kind}, dtype=float)"]
    if layout.class_axis != -1:
        lines.append(f"x = np.moveaxis(x, {layout.class_axis}, -1)")
    if list(layout.order) != sorted(layout.order):
        lines.append(f"x = x[..., {list(layout.order)}]  # in the order of the classes")
    if layout.scale == "percent" or layout.cells == "percent signs":
        lines.append("x = x / 100")
    if layout.scale == "log":
        lines.append("x = np.exp(x)")
    if layout.normalize:
        lines.append("x = x / x.sum(axis=-1, keepdims=True)")
    elif head.kind == "probabilities":
        lines.append("x = x.clip(0, 1)")
    if _is_of_predicted(head, layout):
        other = "-x" if head.kind == "logits" else "1 - x"
        spellings = _as_pandas_may_read(layout.second_class)
        lines.append(
            f"x = np.where(pd.Series(predicted).isin({spellings!r}), x.ravel(), {other}.ravel())"
        )
    return lines


def _is_of_predicted(head: Head, layout: ScoreLayout) -> bool:
    """Whether the score is now one class's and now the other's, and must be turned around."""
    return head.is_binary and layout.predicted is not None


def _as_pandas_may_read(labels: tuple[str, ...]) -> list[object]:
    """Each label as text, and also as the number or flag that it spells."""
    values: list[object] = list(labels)
    for label in labels:
        text = label.strip().lower()
        if is_number(text):
            values.append(float(text.replace(",", ".")))
        if text in _FLAGS:
            values.append(_FLAGS[text])
    return values
