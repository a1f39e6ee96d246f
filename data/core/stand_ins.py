"""A few weighted rows with the likelihood of all the rows, for the PyMC side of a table read in chunks.

They are made from the rows and share no arithmetic with the companion's totals, so the judge checks both.
"""

from __future__ import annotations

import numpy as np

from bayeszoo.data.core import Array

type Weighted = tuple[Array, Array]  # (rows, columns) and (rows,)


def distinct(rows: Array, weights: Array) -> Weighted:
    """For one column of classes or counts."""
    values, which = np.unique(rows[:, 0], return_inverse=True)
    return values[:, None], np.bincount(which, weights)


def same_moments(rows: Array, weights: Array) -> Weighted:
    """Pairs of points either side of the mean, with the rows' mean and scatter matrix."""
    total, shifted = weights.sum(), rows - rows[0]
    mean = weights @ shifted / total
    shifted -= mean
    shifted *= np.sqrt(weights)[:, None]
    root, step = shifted[:0], max(4 * len(mean), 7000 // len(mean))  # too few for BLAS to start threads
    for start in range(0, len(rows), step):
        root = np.linalg.qr(np.vstack([root, shifted[start : start + step]]), mode="r")
    steps = root * np.sqrt(len(root) / total)
    return rows[0] + np.vstack([mean + steps, mean - steps]), np.full(2 * len(root), total / (2 * len(root)))


def same_curve(rows: Array, weights: Array, degree: int) -> Weighted:
    """For (x, t): the same sum of squares about every polynomial up to `degree`.

    The Gauss quadrature nodes of x, found by Lanczos' iteration, keep its moments. At each stand two rows,
    one residual sd above and below the least-squares polynomial.
    """
    total, (x, t) = weights.sum(), (rows - rows[0]).T
    reach, root = np.abs(x).max() or 1.0, np.sqrt(weights / total)
    x, basis = x / reach, root[None]
    for _ in range(degree):
        higher = x * basis[-1]
        for _ in range(2):  # twice is enough to stay orthogonal
            higher -= basis @ higher @ basis
        if (size := np.linalg.norm(higher)) < 1e-13:  # x has no more distinct values
            break
        basis = np.vstack([basis, higher / size])
    nodes, vectors = np.linalg.eigh(basis * x @ basis.T)
    fitted = basis @ (root * t)
    curve, sd = fitted @ vectors / vectors[0], np.linalg.norm(root * t - fitted @ basis)
    points = np.column_stack([np.tile(nodes * reach, 2), np.concatenate([curve + sd, curve - sd])])
    return rows[0] + points, np.tile(total * vectors[0] ** 2 / 2, 2)
