"""Rows that share their label count once, and rows that share nothing lose no power."""

import numpy as np
import pytest
from scipy.special import expit

import diagnostics as dx
from tests.helpers import codes


def check(labels, logits, **options):
    return dx.check_init(dx.Predictions.from_logits(labels, logits, **options))


@pytest.mark.parametrize("classes", [2, 10])
def test_copies_of_a_row_count_as_that_row(random, classes):
    labels = random.integers(classes, size=40)
    logits = random.normal(0, 0.5, (40, classes))
    patient = np.repeat(np.arange(40), 25)
    once = check(labels, logits)
    copied = check(labels[patient], logits[patient], group=patient)
    assert copied.band == pytest.approx(once.band)
    assert copied.softmaxes[0].rows == pytest.approx(40)
    assert copied.softmaxes[0].link.z_row == pytest.approx(once.softmaxes[0].link.z_row)
    assert copied.softmaxes[0].real_mismatch == pytest.approx(once.softmaxes[0].real_mismatch)


def test_a_few_patients_raise_no_alarm(random):
    found = []
    for _ in range(60):
        patient = np.repeat(np.arange(6), random.integers(10, 60, 6))
        labels = random.integers(4, size=6)[patient]
        logits = random.normal(0, 0.4, (6, 4))[patient] + random.normal(0, 0.01, (len(patient), 4))
        found += codes(check(labels, logits, group=patient))
    assert set(found) <= {"outside-band", "prior-unused"}
    assert len(found) <= 3


@pytest.mark.parametrize("sequences", [1, 2, 8])
def test_sequences_of_independent_labels_keep_their_rows(random, sequences):
    labels = random.integers(30, size=(sequences, 512 // sequences))
    weights = random.uniform(0.5, 2, labels.shape)
    result = check(labels, random.normal(0, 0.2, (*labels.shape, 30)), weights=weights)
    (softmax,) = result.softmaxes
    assert softmax.rows > 0.6 * softmax.ungrouped_rows


@pytest.mark.parametrize(
    ("code", "spoil"),
    [
        ("knows-labels", lambda z, labels: z + 0.3 * np.eye(30)[labels]),
        ("too-confident", lambda z, labels: z * 15),
        ("bias-mismatch", lambda z, labels: z + np.linspace(-4, 4, 30)),
        ("unused-outputs", lambda z, labels: np.concatenate([z, z[..., :2]], axis=-1)),
        ("constant-output", lambda z, labels: 0 * z + z[0, 0]),
        ("sigmoid-on-logits", lambda z, labels: expit(z)),
    ],
)
def test_faults_are_found_in_two_sequences(random, code, spoil):
    labels = random.integers(30, size=(2, 256))
    result = check(labels, spoil(random.normal(0, 0.2, (2, 256, 30)), labels))
    assert result.groups == 2
    assert codes(result) == [code]
