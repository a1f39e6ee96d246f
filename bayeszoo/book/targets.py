"""A posterior of known shape, for the experiments of several chapters."""

from typing import Any

import numpy as np

from bayeszoo.data.dataset import Array


def correlated(correlation: float) -> tuple[Array, dict[str, list[float]], dict[str, Any]]:
    """A covariance; and a table and settings that make it that of `linear-gaussian`'s posterior, about zero."""
    covariance = np.array([[1, correlation], [correlation, 1]])
    third = np.linalg.inv(covariance) / 3  # from the prior, and from each of two rows
    third = ((third + third.T) / 2).tolist()
    return covariance, {"u": [1.0, -1.0], "v": [0.5, -0.5]}, {"mu": 0, "Lambda": third, "L": third}
