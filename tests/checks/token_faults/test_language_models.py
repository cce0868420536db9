import numpy as np
import pytest

import diagnostics as dx
from tests.checks.token_faults.language import mean_loss, padded, written
from tests.helpers import codes

from_logits = dx.Predictions.from_logits


def with_added(random, logits, tokens=1):
    """A trained model's logits are far below 0, and a new row's are near it."""
    return np.dstack([logits - 40, random.normal(0, 2, (*logits.shape[:2], tokens))])


@pytest.mark.parametrize("check", [dx.check_init, dx.diagnose])
@pytest.mark.parametrize("tokens", [1, 3])
def test_added_tokens(random, check, tokens):
    ids, z = written(length=30)
    labels, logits = ids[:, 1:], with_added(random, z[:, :-1], tokens)
    flat = from_logits(labels.ravel(), logits.reshape(labels.size, -1))
    for run in from_logits(labels, logits), flat:
        (finding,) = check(run).findings
        assert finding.code == "dominant-output"
        assert finding.message.startswith("Id 4")
        assert finding.remedy.loss == pytest.approx(mean_loss(labels, z[:, :-1]))


def test_an_added_pad_token_that_is_counted_too(random):
    ids, z, mask = padded(length=30, pad=40)
    padding, added = dx.check_loss(from_logits(ids[:, 1:], with_added(random, z[:, :-1]))).findings
    assert (padding.code, added.code) == ("padding-counted", "dominant-output")
    right = np.where(mask, ids, -100)[:, 1:]
    assert added.remedy.loss == pytest.approx(mean_loss(right, z[:, :-1]))


@pytest.mark.parametrize("winner", [0, 5])
@pytest.mark.parametrize("tokens", [12, 40])
def test_a_model_that_is_right_by_chance_alone_does_not_know_the_labels(winner, tokens):
    ids, z = written(length=30, tokens=tokens)
    logits = z[:, :-1]
    assert codes(dx.check_init(from_logits(ids[:, 1:], logits))) == ["knows-labels"]
    logits[..., winner] += 40
    result = dx.check_init(from_logits(ids[:, 1:], logits))
    assert result.verdict == "fail"
    assert "knows-labels" not in codes(result)


def test_a_favourite_word_is_no_fault_and_a_surprise_no_wrong_label(random):
    ids, z = written(documents=60, length=50)
    labels = np.where(random.random(ids[:, 1:].shape) < 0.015, 0, ids[:, 1:])
    classifier = dx.diagnose(from_logits(labels, z[:, :-1]))
    assert classifier.verdicts["calibration"] != "pass"
    assert classifier.results["labels"].flagged

    text = from_logits(labels, z[:, :-1], vocabulary=[f"w{index}" for index in range(40)])
    overview = dx.diagnose(text)
    assert overview.verdict == "pass"
    assert "of the top label" in overview.results["calibration"].headline
    assert len(dx.check_calibration(text, by_class=True).classes) == 40
    assert (overview.results["labels"].flagged, codes(overview.results["labels"])) == (
        0,
        ["text-is-truth"],
    )
    assert len(dx.find_suspect_labels(text, top=5).suspects) == 5


@pytest.mark.parametrize(("scale", "found"), [(1.08, "negligible-gap"), (1.5, "overconfident")])
def test_a_language_model_may_be_a_little_off(scale, found):
    ids, z = written(documents=200, length=100)
    labels, logits = ids[:, 1:], scale * z[:, :-1]
    assert codes(dx.check_calibration(from_logits(labels, logits))) == ["overconfident"]
    text = from_logits(labels, logits, vocabulary=[f"w{index}" for index in range(40)])
    assert codes(dx.check_calibration(text)) == [found]
