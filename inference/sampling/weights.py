"""Importance weights, held as logarithms (PRML 11.1.4)."""

import numpy as np
from numpy.random import Generator

from bayeszoo.data.dataset import Array

CHECKPOINTS = 100


def possible(log_values: Array) -> Array:
    """A point where the density overflows or is undefined has no weight."""
    return np.where(np.isfinite(log_values), log_values, -np.inf)


def log_mean(log_weights: Array) -> float:
    return float(np.logaddexp.reduce(log_weights) - np.log(len(log_weights)))


def normalised(log_weights: Array) -> Array:
    """(11.23). They are equal if every one is zero."""
    if log_weights.max() == -np.inf:
        return np.full(len(log_weights), 1 / len(log_weights))
    weights = np.exp(log_weights - log_weights.max())
    return weights / weights.sum()


def effective(log_weights: Array) -> float:
    """Their effective sample size (ESS)."""
    return float(1 / np.sum(normalised(log_weights) ** 2)) if log_weights.max() > -np.inf else 0.0


def log_mean_error(log_weights: Array) -> float:
    """The standard error of `log_mean`, if the weights are independent."""
    return float(np.std(normalised(log_weights)) * len(log_weights) / np.sqrt(max(len(log_weights) - 1, 1)))


def power_for(log_weights: Array, ess: float, most: float = 1.0) -> float:
    """The highest power of the weights, up to `most`, that leaves them that `ess`."""
    if effective(most * log_weights) >= ess:
        return most
    low, high = -700.0, np.log(most)
    for _ in range(24):
        middle = (low + high) / 2
        low, high = (middle, high) if effective(np.exp(middle) * log_weights) >= ess else (low, middle)
    return float(np.exp(low))


def resample(log_weights: Array, count: int, rng: Generator) -> Array:
    """Systematically: each index comes as often as its weight says, to within one."""
    totals = np.cumsum(normalised(log_weights))
    return np.searchsorted(totals, (rng.random() + np.arange(count)) / count * totals[-1], side="right")


def so_far(log_weights: Array) -> list[float]:
    """`log_mean` after each hundredth of them."""
    running = np.logaddexp.accumulate(log_weights) - np.log(np.arange(1, len(log_weights) + 1))
    marks = running[(np.arange(1, CHECKPOINTS + 1) * len(running) - 1) // CHECKPOINTS]
    return marks[np.isfinite(marks)].tolist()
