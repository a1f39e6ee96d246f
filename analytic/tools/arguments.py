"""Checks on the arrays that a user hands to a tool."""

import numpy as np
from numpy.typing import ArrayLike

from bayeszoo.data.dataset import Array
from bayeszoo.data.errors import InputError


def finite(name: str, values: ArrayLike) -> Array:
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be numbers, in rows of equal length.") from None
    if not np.isfinite(array).all():
        raise InputError(f"{name} must be finite, and holds {array[~np.isfinite(array)][0]}.")
    return array


def distribution(name: str, values: ArrayLike, axis: int | None = None) -> Array:
    """Probabilities that sum to one, along `axis` or in all. Counts are refused: they may be a mistake."""
    array = np.atleast_1d(finite(name, values))
    if (array < 0).any():
        raise InputError(f"{name} must not be negative, and holds {array.min():g}.")
    totals = array.sum(axis=axis, keepdims=True)
    if (wrong := np.abs(totals - 1) > 1e-6).any():
        raise InputError(f"{name} must sum to 1, and sums to {totals[wrong][0]:g}. Divide by the total.")
    return array / totals
