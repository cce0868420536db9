"""What the dashboard calls each option. A visitor has neither flags nor keywords, but fields."""

from diagnostics.errors import Command, InputError, Option, spelled

# The label of each option's field in the form that says how to read a file.
FIELDS = {
    "label": "True labels",
    "scores": "Scores",
    "kind": "Kind of score",
    "losses": "Loss of each row, if no scores",
    "loss_unit": "Those losses are in",
    "document": "Document",
    "position": "Position in the document",
    "token": "Token",
    "mask": "Leave out rows with 0 in",
    "classes": "Class of each score column",
    "positive": "Positive class",
    "predicted": "Predicted label that the score is for",
    "task": "Several label columns mean",
    "labels_file": "Labels in a second file",
    "vocabulary": "Tokenizer file",
    "id": "Row id",
    "weight": "Weights",
    "group": "Rows belong together by",
    "where": "Only rows where",
    "runs": "A run for each value of",
    "class_axis": "Axis of the classes",
    "ignore_label": "Label to ignore",
    "normalize": "Rescale rows to sum to 1",
    "encoding": "Encoding",
    "sheet": "Excel sheet",
    "fit": "Stock model to fit",
}

# The same for the form of a training log.
LOG_FIELDS = {
    "train": "Training loss",
    "validation": "Validation loss",
    "step": "Steps or epochs",
    "runs": FIELDS["runs"],
    "encoding": FIELDS["encoding"],
    "sheet": FIELDS["sheet"],
}

# The options that the form has no field for.
_IN_WORDS = {
    "model": "a saved model's file",
    "trust_pickle": "the command “diagnostics serve --trust-pickle”",
    "scheduler": "the address of a Dask cluster",
    "other_scores": "a second set of scores",
    "paired": "the box “Separate samples”",
    "checkpoints": "the tab “All runs”",
    "n_classes": "the field “Classes”",
    "class_counts": "“Class counts”",
    "trained": "the choice “An untrained network”",
    "logged": "“The loss that your code printed”",
    "by": "the breakdown by a column",
}


def as_field(option: Option) -> str:
    """An option as a visitor finds it on screen.

    >>> as_field(Option("kind", "logits"))
    '“Kind of score” as logits'
    """
    if isinstance(option, Command):
        return "the Training page" if option.name == "curve" else "the drop zone for predictions"
    if label := FIELDS.get(option.name) or LOG_FIELDS.get(option.name):
        name = f"“{label}”"
    else:
        name = _IN_WORDS.get(option.name, option.name.replace("_", " "))
    if isinstance(option.value, str):
        return f"{name} as {option.value}"  # "as" reads well after both "set" and "with"
    return name


def on_screen(text: InputError | str) -> str:
    """A text or an error, with the options that it mentions as fields."""
    if isinstance(text, InputError):
        return text.spelled(as_field)
    return spelled(text, as_field)
