"""Notice a loss that is no cross entropy of classes, of which ln K and the prior say nothing."""

import re

import numpy as np

from diagnostics.inputs.logs import naming
from diagnostics.inputs.logs.entries import Entries
from diagnostics.tables.names import word_set
from diagnostics.text import quoted

_OF_DETECTION = word_set("box bbox giou iou dfl obj objectness rpn")
_OF_REGRESSION = word_set("mse rmse mae msle rmsle mape squared absolute huber regression")
_OTHER = word_set(
    "dice focal hinge triplet contrastive ctc kl kld elbo recon reconstruction perceptual cosine "
    "adversarial generator discriminator policy actor critic poisson quantile"
)
_NO_CROSS_ENTROPY = _OF_DETECTION | _OF_REGRESSION | _OTHER
# Unlike a squared error, which may be a Brier score, these are hardly ever taken of classes.
_METRIC_OF_REGRESSION = word_set("mae mape rmse rmsle absolute root")
_METRIC_OF_CLASSES = word_set("acc accuracy auc auroc f precision recall kappa perplexity ppl")
_NORM = re.compile(r"(?i)(?<![a-z])l[12](?!\d)")
_BOOSTING_COLUMNS = {"iter", "Train Loss", "Remaining Time"}
_SGD_NAMES = {"Norm", "NNZs", "Avg. loss"}


def other_loss(name: str, entries: Entries) -> str:
    """Why the loss of this name is not taken for a cross entropy. Empty if nothing says so."""
    is_a_metric = naming.is_metric(name) and not naming.is_loss(name)
    if naming.has_word(name, _NO_CROSS_ENTROPY) or _NORM.search(name) or is_a_metric:
        return f"{quoted(name)} is named as another measure"
    if entries.logged.keys() >= _BOOSTING_COLUMNS:
        return "scikit-learn's boosting prints twice the loss where there are two classes"
    if entries.logged.keys() >= _SGD_NAMES:
        return "scikit-learn's SGD does not print which loss it has, and its default is the hinge"
    for other, logged in entries.logged.items():
        is_a_loss = naming.is_loss(other)
        if is_a_loss and naming.has_word(other, _OF_DETECTION):
            return f"{quoted(other)} shows a detector, whose losses are weighted sums"
        if is_a_loss and not naming.subject(name) and naming.has_word(other, _NO_CROSS_ENTROPY):
            return f"{quoted(name)} seems to be a sum that includes {quoted(other)}"
        own = entries.logged[name].values
        is_comparable = naming.has_word(other, _OF_REGRESSION) and len(logged) == len(own)
        if is_comparable and np.allclose(logged.values, own, rtol=1e-3, equal_nan=True):
            return f"{quoted(name)} equals {quoted(other)}"
    return _beside_regression_metrics(name, entries)


def _beside_regression_metrics(name: str, entries: Entries) -> str:
    """Keras calls any loss just "loss", but its metrics show the task."""
    metrics = [other for other in entries.logged if naming.has_word(other, _METRIC_OF_REGRESSION)]
    has_classes = any(naming.has_word(other, _METRIC_OF_CLASSES) for other in entries.logged)
    if not metrics or has_classes or naming.is_of_classes(name):
        return ""
    return f"{quoted(metrics[0])} shows a regression"
