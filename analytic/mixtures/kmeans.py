"""K-means (PRML 9.1), from which the companions' searches start."""

import numpy as np
from numpy.random import Generator

from bayeszoo.data.dataset import Array

MAX_STEPS = 10  # it is only a start, and starts that differ find more modes


def kmeans(x: Array, count: int, rng: Generator, scaled: bool = True) -> Array:
    """(count, rows) indicators of each row's cluster, in random order. If `scaled`, no column's units matter."""
    x = x - x.mean(axis=0)
    if scaled:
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
    """K-means++: the better of two rows, drawn by their squared distance from the seeds so far."""
    seeds, distances = [], np.full(len(x), np.inf)
    for index in range(count):
        total = distances.sum()
        rows = x[rng.choice(len(x), 2 if index else 1, p=distances / total if index and total > 0 else None)]
        nearer = np.minimum(distances, np.sum((x - rows[:, None]) ** 2, axis=2))
        best = np.argmin(nearer.sum(axis=1))
        seeds.append(rows[best])
        distances = nearer[best]
    return np.array(seeds)
