import numpy as np


def points(series):
    """A series as a dict from step to loss."""
    return dict(zip(series.steps.tolist(), series.losses.tolist(), strict=True))


def assert_losses(series, expected, tolerance=1e-9):
    np.testing.assert_allclose(series.losses, expected, rtol=tolerance)
