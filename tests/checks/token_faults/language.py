"""A made-up language whose true model is known, and losses worked out by SciPy."""

import numpy as np
import pandas as pd
from scipy.special import log_softmax

PAD = 0
END = 1


def written(seed=0, documents=20, length=40, tokens=40, sharpness=2.5):
    """Token ids of shape (documents, length), and the true model's logits for the next token."""
    random = np.random.default_rng(seed)
    table = random.normal(0, sharpness, (tokens, tokens))
    table[:, [PAD, END]] = -8
    np.fill_diagonal(table, -8)
    ids = [random.integers(2, tokens, documents)]
    for _ in range(length - 1):
        noise = random.gumbel(size=(documents, tokens))
        ids.append(2 + (table[ids[-1]] + noise)[:, 2:].argmax(axis=1))
    ids = np.stack(ids, axis=1)
    return ids, table[ids]


def padded(seed=0, pad=PAD, left=False, **options):
    """As `written`, with the attention mask."""
    ids, logits = written(seed, **options)
    documents, length = ids.shape
    lengths = np.random.default_rng(seed).integers(length // 3, length, documents)
    lengths[0] = length
    mask = np.arange(length) < lengths[:, None]
    if left:
        mask = mask[:, ::-1]
    return np.where(mask, ids, pad), logits, mask


def losses(labels, logits):
    """As PyTorch's reduction="none" gives them."""
    own = np.take_along_axis(log_softmax(logits, axis=-1), labels.clip(0)[..., None], axis=-1)
    return np.where(labels == -100, 0, -own[..., 0])


def mean_loss(labels, logits):
    return losses(labels, logits)[labels != -100].mean()


def as_table(labels, logits):
    documents, positions = np.indices(labels.shape).reshape(2, -1)
    table = pd.DataFrame({"document": documents, "position": positions, "label": labels.ravel()})
    return table.join(pd.DataFrame(logits.reshape(labels.size, -1)).add_prefix("logit_"))


def lasting(random, classes, stay, shape=(20, 60)):
    """Labels that are drawn anew with the chance 1 - stay."""
    drawn = random.integers(classes, size=shape)
    when = np.where(random.random(shape) < stay, 0, np.arange(shape[1]))
    return np.take_along_axis(drawn, np.maximum.accumulate(when, axis=1), axis=1)


def knowing(random, labels, classes, lead=3.0):
    """Calibrated logits that know of these labels."""
    return lead * (lead * np.eye(classes)[labels] + random.normal(size=(*labels.shape, classes)))
