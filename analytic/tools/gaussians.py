"""Marginals and conditionals of a Gaussian (PRML 2.3.1-3)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg

from bayeszoo.analytic.tools.arguments import finite
from bayeszoo.data.dataset import Array
from bayeszoo.data.errors import InputError
from bayeszoo.data.read.aligning import in_order, labels_of

type Indices = int | Sequence[int]


class Moments(NamedTuple):
    mean: Array
    covariance: Array


def gaussian_marginal(mean: ArrayLike, covariance: ArrayLike, keep: Indices) -> Moments:
    """Of the coordinates `keep`, in that order (2.98)."""
    joint = moments(mean, covariance)
    kept, _ = split(keep, len(joint.mean))
    return Moments(joint.mean[kept], joint.covariance[np.ix_(kept, kept)])


def gaussian_conditional(mean: ArrayLike, covariance: ArrayLike, given: Indices, values: ArrayLike) -> Moments:
    """Of the other coordinates, in their order, when those `given` have these `values` (2.81-82)."""
    joint, names = moments(mean, covariance), labels_of(mean) or labels_of(covariance)
    known, rest = split(given, len(joint.mean))
    seen = np.atleast_1d(finite("values", in_order("values", values, names and [names[at] for at in known])))
    if seen.shape != known.shape:
        raise InputError(f"values must have one number for each of the {len(known)} given coordinates.")
    # With the given coordinates first, the last block of the Cholesky factor is that of the Schur complement.
    order, count = np.concatenate([known, rest]), len(known)
    root = np.linalg.cholesky(joint.covariance[np.ix_(order, order)])
    surprise = linalg.solve_triangular(root[:count, :count], seen - joint.mean[known], lower=True)
    remainder = root[count:, count:]
    return Moments(joint.mean[rest] + root[count:, :count] @ surprise, remainder @ remainder.T)


def gaussian_joint(mean: ArrayLike, covariance: ArrayLike, A: ArrayLike, b: ArrayLike, noise: ArrayLike) -> Moments:
    """Of x and then y, where y = Ax + b plus noise of covariance `noise` (2.105), (2.108).

    Its marginal in y is (2.115), and its conditional given y is Bayes' theorem (2.116).
    """
    A = in_order("A", A, labels_of(b), labels_of(mean))
    prior, error, matrix = moments(mean, covariance), moments(b, noise), np.atleast_2d(finite("A", A))
    if matrix.shape != (wanted := (len(error.mean), len(prior.mean))):
        raise InputError(f"A must have shape {wanted}, to suit b and the mean; its shape is {matrix.shape}.")
    cross = matrix @ prior.covariance
    return Moments(
        np.concatenate([prior.mean, matrix @ prior.mean + error.mean]),
        np.block([[prior.covariance, cross.T], [cross, error.covariance + cross @ matrix.T]]),
    )


def moments(mean: ArrayLike, covariance: ArrayLike) -> Moments:
    names = labels_of(mean) or labels_of(covariance)
    covariance = in_order("The covariance", covariance, names, names)
    center, matrix = np.atleast_1d(finite("The mean", mean)), checked_covariance(covariance)
    if center.shape != matrix.shape[:1]:
        raise InputError(f"The mean has shape {center.shape}, and its covariance has shape {matrix.shape}.")
    return Moments(center, matrix)


def checked_covariance(covariance: ArrayLike) -> Array:
    matrix = np.atleast_2d(finite("The covariance", covariance))
    if matrix.size and matrix.shape == (len(matrix),) * 2 and (np.diag(matrix) > 0).all():
        sd = np.sqrt(np.diag(matrix))
        scaled = matrix / np.outer(sd, sd)
        if np.allclose(scaled, scaled.T, rtol=0, atol=1e-8) and np.linalg.eigvalsh(scaled)[0] > 1e-15:
            return matrix
    raise InputError("The covariance must be a positive number, or a symmetric positive-definite matrix.")


def split(indices: Indices, size: int) -> tuple[Array, Array]:
    """The coordinates that are named, and the rest."""
    named = np.atleast_1d(indices)
    if named.ndim > 1 or named.dtype.kind not in "iu" or len(set(named) & set(range(size))) < len(named):
        raise InputError(f"Coordinates must be distinct whole numbers from 0 to {size - 1}; got {indices!r}.")
    return named, np.setdiff1d(np.arange(size), named)
