"""Where a scikit-learn model starts: a fresh copy of it, before any training step.

`unwrapping` finds the classifier and the steps before it, `families` knows how its kind starts,
and `starting` gives its first scores, through `network` for an MLP and `boosting` for trees.
"""
