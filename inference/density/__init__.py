"""A PyMC model to machine code.

Here is all that the PyMC engines take from the analytic side: the type of draws, and the error that skips a method.
"""

from collections.abc import Callable

from bayeszoo.analytic.core.companion import NoAnswerError
from bayeszoo.analytic.core.reference import Draws
from bayeszoo.data.dataset import Array

__all__ = ["Draws", "LogDensity", "NoAnswerError", "whitened"]

type LogDensity = Callable[[Array], tuple[float, Array]]  # the value and its gradient


def whitened(log_density: LogDensity, center: Array, basis: Array | None) -> LogDensity:
    """As a function of z, where x = center + basis @ z. No basis is the identity."""
    if basis is None:
        return lambda z: log_density(center + z)

    def inner(z: Array) -> tuple[float, Array]:
        value, gradient = log_density(center + basis @ z)
        return value, gradient @ basis

    return inner
