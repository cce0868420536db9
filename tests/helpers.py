import re

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from benchmarks import data


def codes(result):
    return [finding.code for finding in result.findings]


def pets(seed=0, rows=3000, scale=1.0, classes=("cat", "dog", "bird")):
    """Predictions with features, in which the north's rows have random labels."""
    random = np.random.default_rng(seed)
    table = data.features(random, rows, 3)
    labels, logits = data.calibrated(random, rows, len(classes), 3)
    labels = np.where(
        (table.region == "north") & (table.age > 60),
        random.integers(len(classes), size=rows),
        labels,
    )
    p = pd.DataFrame(softmax(scale * logits.astype(float), axis=1), columns=classes).add_prefix(
        "p_"
    )
    return table.assign(id=range(rows), label=np.array(classes)[labels]).join(p)


def multilabel(seed=0, rows=600, labels=4):
    random = np.random.default_rng(seed)
    p = pd.DataFrame(
        expit(random.normal(-1, 2.5, (rows, labels))), columns=list("abcdefgh"[:labels])
    )
    return (random.random(p.shape) < p).astype(int).add_prefix("label_").join(p.add_prefix("p_"))


def assert_same(left, right, tolerance=1e-9):
    """Two JSON values are equal, but for rounding."""
    if isinstance(left, dict):
        assert left.keys() == right.keys()
        left, right = list(left.values()), [right[key] for key in left]
    if isinstance(left, list):
        for one, other in zip(left, right, strict=True):
            assert_same(one, other, tolerance)
    elif isinstance(left, float):
        np.testing.assert_allclose(left, right, rtol=tolerance, atol=tolerance)
    else:
        assert left == right


def visits(seed=0, patients=120):
    """About 20 near-copies of each patient, who has one outcome and a calibrated logit."""
    random = np.random.default_rng(seed)
    labels, logits = data.binary(random, patients)
    table = pd.DataFrame({"patient_id": range(patients), "label": labels, "logit": logits})
    table["site"] = random.choice(list("ABCDE"), patients)
    table = table.loc[table.index.repeat(random.integers(1, 40, patients))]
    table["logit"] += random.normal(0, 0.05, len(table))
    return table.reset_index(drop=True)


def training_log(seed=0, steps=400, overfits=False):
    """Ten classes, learned from ln 10 down to 0.3, with a validation loss every 20 steps."""
    random = np.random.default_rng(seed)
    step = np.arange(1, steps + 1)
    trend = 0.3 + 2 * np.exp(-10 * step / steps)
    held_out = trend + 0.05 + overfits * (step / steps) ** 2
    return pd.DataFrame(
        {
            "step": step,
            "loss": trend * random.lognormal(0, 0.04, steps),
            "val_loss": np.where(step % (steps // 20) == 0, held_out, np.nan),
        }
    )


def tokenized(texts, cut, seed=0, scale=1.0):
    """A row for each token. `cut` splits a text, and each byte has a loss of its own, so that any
    two ways to cut give the same total."""
    random = np.random.default_rng(seed)
    rows = []
    for name, text in texts.items():
        losses = scale * random.exponential(0.7, len(text.encode()))
        start = 0
        for position, token in enumerate(cut(text)):
            end = start + len(token.encode())
            rows.append((name, position, token, losses[start:end].sum()))
            start = end
    return pd.DataFrame(rows, columns=["document", "position", "token", "loss"])


def words(text):
    return re.findall(r" ?\S+|\s", text)


def stories(seed=0, documents=12, length=40):
    random = np.random.default_rng(seed)
    known = ["the", "The", "a", "café", "NA", "007", "<b>", '"so"', "sat", "on", "mat.\n", "日本"]
    sizes = random.integers(length // 2, length, documents)
    return {f"story {n}": " ".join(random.choice(known, size)) for n, size in enumerate(sizes)}
