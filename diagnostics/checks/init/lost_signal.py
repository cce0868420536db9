"""Rules for logits that do not change with the input."""

from diagnostics.checks.findings import CONSTANT_OUTPUT, Finding, FindingKind
from diagnostics.checks.init.statistics import SoftmaxStatistics
from diagnostics.text import number

ZERO_LAST_LAYER = FindingKind("zero-head", "note", "The last layer is zero")
_NO_SPREAD = 1e-6  # about what float32 rounding leaves between equal logits
_EXACT_PRIOR_MISMATCH = 1e-3  # nats: a bias that was set from the class frequencies
_LEAST_BIAS_SPREAD = 0.2  # a default bias is smaller, and may fit the frequencies by chance


VANISHING_SIGNAL = FindingKind("vanishing-signal", "fail", "The input barely reaches the output")
# A last layer that was scaled down on purpose also has a faint signal, but its bias is as faint.
# So the spread between rows must be small in itself, and small beside that between classes.
_FAINT_SPREAD = 1e-3
_FAINT_SHARE = 0.01
_ROUGH_PRIOR_MISMATCH = 0.01  # nats: near enough to take the mean logits for a prior bias
_SPREAD_BESIDE_PRIOR = 0.1  # stands in for the spread between classes, which such a bias inflates


def lost_signal(softmax: SoftmaxStatistics) -> Finding | None:
    """Logits that are the same for every row, or nearly."""
    if softmax.ungrouped_rows < 2:
        return None
    if softmax.logit_std < _NO_SPREAD:
        return ZERO_LAST_LAYER.found(
            "All logits of a row are equal. That is a sound start, but it hides the layers below."
        )
    if softmax.row_std < _NO_SPREAD:
        return _same_for_every_row(softmax)
    return _vanishing_signal(softmax)


def _same_for_every_row(softmax: SoftmaxStatistics) -> Finding:
    gives_the_prior = softmax.is_imbalanced and softmax.real_mismatch < _EXACT_PRIOR_MISMATCH
    if gives_the_prior and softmax.logit_std > _LEAST_BIAS_SPREAD:
        return ZERO_LAST_LAYER.found(
            "Every row gets the class frequencies. That is a sound start, but it hides the layers "
            "below.",
            title="The last layer is a bias alone",
        )
    return CONSTANT_OUTPUT.found(
        "Every row gets the same logits. The file cannot tell dead units from constant inputs, or "
        "from a last layer whose weights were zeroed on purpose.",
        "Print the spread of each layer's activations, and find where it drops to 0.",
        title="The output ignores the input",
    )


def _vanishing_signal(softmax: SoftmaxStatistics) -> Finding | None:
    between_classes = softmax.logit_std
    has_prior_bias = softmax.is_imbalanced and softmax.real_mismatch < _ROUGH_PRIOR_MISMATCH
    if has_prior_bias:
        between_classes = min(between_classes, _SPREAD_BESIDE_PRIOR)
    is_faint = softmax.row_std < _FAINT_SPREAD
    is_drowned = softmax.row_std < _FAINT_SHARE * between_classes
    if not (is_faint and is_drowned):
        return None
    return VANISHING_SIGNAL.found(
        f"The logits vary by {softmax.row_std:.1e} between rows, against "
        f"{number(softmax.logit_std, 2)} between classes. Tiny inputs would look the same as "
        "layers that shrink the signal.",
        "Use Kaiming initialisation, normalisation layers or residual connections.",
    )
