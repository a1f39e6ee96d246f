"""K-means (PRML 9.1), from which the mixtures' searches start."""

import numpy as np
from numpy.random import Generator

from bayeszoo.data.dataset import Array

MAX_STEPS = 10  # it is only a start, and starts that differ find more peaks


def kmeans(x: Array, count: int, rng: Generator) -> Array:
    """(count, rows) indicators of each row's cluster, in random order. No column's units matter."""
    x = x - x.mean(axis=0)
    sd = x.std(axis=0)
    x = x / np.where(sd > 0, sd, 1)
    centres, members = _seeds(x, count, rng), np.zeros((count, len(x)), dtype=bool)
    for _ in range(MAX_STEPS):
        nearest = np.argmin(np.sum(centres**2, axis=1) - 2 * x @ centres.T, axis=1)  # (9.2)
        before, members = members, nearest == np.arange(count)[:, None]
        if np.array_equal(before, members):
            break
        sizes = members.sum(axis=1, keepdims=True)
        centres = np.where(sizes > 0, members @ x / np.maximum(sizes, 1), centres)  # (9.4)
    return rng.permutation(members).astype(float)


def _seeds(x: Array, count: int, rng: Generator) -> Array:
    """K-means++: each row is chosen in proportion to its squared distance from those already chosen."""
    seeds, distances = [], np.full(len(x), np.inf)
    for index in range(count):
        total = distances.sum()
        seeds.append(x[rng.choice(len(x), p=distances / total if index and total > 0 else None)])
        distances = np.minimum(distances, np.sum((x - seeds[-1]) ** 2, axis=1))
    return np.array(seeds)
