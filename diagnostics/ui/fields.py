"""What the dashboard calls each option."""

# The label of each option's field in the form that says how to read a file.
FIELDS = {
    "label": "True labels",
    "scores": "Scores",
    "kind": "Kind of score",
    "classes": "Class of each score column",
    "positive": "Positive class",
    "predicted": "Predicted label that the score is for",
    "task": "Several label columns mean",
    "labels_file": "Labels in a second file",
    "id": "Row id",
    "weight": "Weights",
    "where": "Only rows where",
    "ignore_label": "Label to ignore",
    "normalize": "Rescale rows to sum to 1",
    "encoding": "Encoding",
    "sheet": "Excel sheet",
    "fit": "Stock model to fit",
}
