"""What the statistics of one untrained softmax say is wrong with it."""

import math
from dataclasses import dataclass

import numpy as np

from diagnostics.checks.findings import Finding, Severity
from diagnostics.checks.init.expectation import HEALTHY_EXCESS
from diagnostics.checks.init.statistics import HeadStatistics
from diagnostics.maths.information import Unit, per_nat
from diagnostics.text import number

FEW_CLASSES = 5  # up to here, z_class cannot reach its bar
_FAILING_EXCESS = 1.0


@dataclass(frozen=True)
class Rules:
    head: HeadStatistics
    unit: Unit

    def amount(self, nats: float) -> str:
        return f"{number(nats * per_nat(self.unit), 3)} {self.unit}"

    def findings(self) -> list[Finding]:
        if trained := self._knows_labels():
            return [trained]
        costly = self._costly_logits()
        unused = self._unused_outputs()
        found = [
            self._no_signal(),
            costly,
            unused,
            None if costly or unused else self._prior_unused(),
        ]
        return [finding for finding in (*found, self._luck_or_leak()) if finding]

    def _no_signal(self) -> Finding | None:
        head = self.head
        if head.rows < 2:
            return None
        if head.sigma < 1e-6:
            message = (
                "All logits of a row are equal. That is a sound start, but it hides the layers "
                "below."
            )
            return Finding("zero-head", "note", "The last layer is zero", message)
        if head.sigma_rows < 1e-6:
            if head.imbalanced and head.real_mismatch < 1e-3 and head.sigma > 0.2:
                message = (
                    "Every row gets the class frequencies. That is a sound start, but it hides "
                    "the layers below."
                )
                return Finding("zero-head", "note", "The last layer is a bias alone", message)
            return Finding(
                "constant-output",
                "fail",
                "The output ignores the input",
                "Every row gets the same logits. The file cannot tell dead units from constant "
                "inputs, or from a last layer whose weights were zeroed on purpose.",
                "Print the spread of each layer's activations, and find where it drops to 0.",
            )
        # Measured against the part of the logits that a prior bias does not explain.
        reference = (
            min(head.sigma, 0.1) if head.imbalanced and head.real_mismatch < 0.01 else head.sigma
        )
        if head.sigma_rows < 1e-3 and head.sigma_rows < 0.01 * reference:
            return Finding(
                "vanishing-signal",
                "fail",
                "The input barely reaches the output",
                f"The logits vary by {head.sigma_rows:.1e} between rows, against "
                f"{number(head.sigma, 2)} between classes. Tiny inputs would look the same as "
                "layers that shrink the signal.",
                "Use Kaiming initialisation, normalisation layers or residual connections.",
            )
        return None

    def _knows_labels(self) -> Finding | None:
        head = self.head
        # With rare classes a leak need not lower the loss, but the logits then copy the label.
        lead = -2 * head.alignment / max(1 - float((head.shares**2).sum()), 1e-12)
        copied = head.z_row**2 > 0.9 * head.rows and lead > 2
        sure_and_right = head.excess > HEALTHY_EXCESS and head.loss < head.prior
        low = head.loss < 0.6 * head.prior
        if not (head.z_row > 3 and (head.z_class > 4 or low or copied or sure_and_right)):
            return None
        return Finding(
            "knows-labels",
            "fail" if low or copied else "warn",
            "The model already knows the labels",
            f"The true class's logit stands out by {head.z_row:.0f} standard errors, and the loss "
            f"is {self.amount(head.loss)} where the class frequencies give "
            f"{self.amount(head.prior)}. The file cannot tell training from a leak.",
            "If these are not the outputs of step 0, check the loss instead. If they are, look for "
            "a loaded checkpoint, the label among the inputs, or unshifted targets.",
        )

    def _luck_or_leak(self) -> Finding | None:
        head = self.head
        if (
            np.count_nonzero(head.shares) > FEW_CLASSES
            or head.z_row <= 3
            or head.loss - head.mismatch >= head.prior
        ):
            return None
        return Finding(
            "luck-or-leak",
            "note",
            "A small leak cannot be ruled out",
            "The logits lean towards the labels. With so few classes, random weights often do "
            "that, so luck cannot be told from a little training or a small leak.",
            "Initialise again with other seeds: luck goes both ways, a leak does not.",
        )

    def _costly_logits(self) -> Finding | None:
        head = self.head
        if head.excess <= HEALTHY_EXCESS:
            return None
        severity: Severity = "fail" if head.excess > _FAILING_EXCESS else "warn"
        cost = (
            f"costs about {self.amount(head.excess)}; a healthy start stays under "
            f"{self.amount(HEALTHY_EXCESS)}."
        )
        if head.sigma_rows >= 0.5:
            return Finding(
                "too-confident",
                severity,
                "The logits are too large",
                f"They have a spread of {number(head.sigma, 3)}, which {cost} The logits alone "
                "cannot tell a large last layer from large inputs.",
                "Check that the inputs are standardised, then scale the last layer down.",
            )
        return Finding(
            "bias-mismatch",
            severity,
            "The output favours the wrong classes",
            f"The logits hardly change between rows, but their mean is far from the class "
            f"frequencies, which {cost} A wrong bias looks the same as large weights on a "
            "constant part of the features.",
            "Set the bias from the class frequencies, and check its sign.",
        )

    def _unused_outputs(self) -> Finding | None:
        used, head = used_outputs(self.head), self.head
        counts, spare = head.shares[:used] * head.rows, head.classes - used
        if not spare or used < 2 or np.mean(counts > 0) < 0.7:
            return None
        if np.exp(head.mean_logits - head.mean_logits.max())[used:].mean() < 1e-4:
            return None  # masked, so they cost nothing
        # A long tail also ends in unseen classes. So continue the counts' own decline.
        early, late = counts[: used // 2].mean(), counts[used // 2 :].mean()
        decline = min(late / early, 1) ** (2 / used) if early else 1
        expected = (
            np.quantile(counts[used // 2 :], 0.5)
            * (decline ** (np.arange(spare) + used / 4 + 1)).sum()
        )
        vast = spare >= max(2 * used, 12) and head.rows >= 30
        if not vast and head.rows * math.log1p(expected / head.rows) < math.log(1000):
            return None
        return Finding(
            "unused-outputs",
            "warn",
            "Some outputs are never a label",
            f"There are {head.classes:,} outputs, but the labels stop after the first {used:,}. "
            "A batch sorted by class would look the same.",
            f"If there are {used:,} classes, give the last layer that many outputs.",
        )

    def _prior_unused(self) -> Finding | None:
        head = self.head
        if head.real_mismatch <= 0.1 or not head.imbalanced or not head.prior:
            return None
        return Finding(
            "prior-unused",
            "note",
            "A bias could start the loss lower",
            f"The classes are imbalanced: their frequencies alone score {self.amount(head.prior)}. "
            "The file cannot tell whether this batch is typical.",
            "Set the output bias from the training set's frequencies, unless you train with "
            "balancing weights.",
        )


def used_outputs(head: HeadStatistics) -> int:
    return int(np.flatnonzero(head.shares)[-1]) + 1
