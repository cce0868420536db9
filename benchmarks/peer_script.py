"""What one would write instead of `diagnostics loss`."""

import sys

import numpy as np
import pandas as pd
from sklearn.metrics import brier_score_loss, log_loss

table = pd.read_csv(sys.argv[1])
labels, p = table["label"].to_numpy(), table.filter(like="p_").to_numpy()
losses = -np.log(p[np.arange(len(p)), labels])
print(log_loss(labels, p), brier_score_loss(labels, p), np.histogram(losses, 40))
print(table.assign(loss=losses).nlargest(10, "loss"))
