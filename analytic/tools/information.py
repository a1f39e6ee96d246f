"""Entropy, relative entropy and mutual information (PRML 1.6), in nats unless `base` says otherwise."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, special

from bayeszoo.analytic.core.laws import LOG_2PI
from bayeszoo.analytic.tools.arguments import distribution, finite
from bayeszoo.analytic.tools.gaussians import Indices, checked_covariance, moments, split
from bayeszoo.data.dataset import Array
from bayeszoo.data.errors import InputError
from bayeszoo.data.read.aligning import in_order, labels_of


def entropy(p: ArrayLike, base: float = np.e) -> float:
    """H[p] = -Σ p ln p (1.98). Of a table of joint probabilities, it is the joint entropy."""
    return _in_base(special.entr(distribution("p", p)).sum(), base)


def conditional_entropy(joint: ArrayLike, base: float = np.e) -> float:
    """H[y|x] (1.111), where `joint[i][j]` is p(x = i, y = j)."""
    table = _two_way(joint)
    return _in_base(-special.rel_entr(table, table.sum(axis=1, keepdims=True)).sum(), base)


def kl_divergence(p: ArrayLike, q: ArrayLike, base: float = np.e) -> float:
    """KL(p‖q) (1.113). It is infinite if q rules out something that p allows."""
    q = in_order("q", q, *(labels_of(p, axis) for axis in range(len(getattr(p, "axes", ())))))
    first, second = distribution("p", p), distribution("q", q)
    if first.shape != second.shape:
        raise InputError(f"p has shape {first.shape}, and q has shape {second.shape}.")
    return _in_base(special.rel_entr(first, second).sum(), base)


def mutual_information(joint: ArrayLike, base: float = np.e) -> float:
    """I[x, y] (1.120), where `joint[i][j]` is p(x = i, y = j)."""
    table = _two_way(joint)
    return entropy(table.sum(axis=0), base) - conditional_entropy(table, base)  # (1.121)


def gaussian_entropy(covariance: ArrayLike, base: float = np.e) -> float:
    """The differential entropy (1.110), (2.283)."""
    return _in_base(_entropy(checked_covariance(covariance)), base)


def gaussian_conditional_entropy(covariance: ArrayLike, given: Indices, base: float = np.e) -> float:
    """Of the other coordinates, once those `given` are known (1.112)."""
    matrix = checked_covariance(covariance)
    known, _ = split(given, len(matrix))
    return _in_base(_entropy(matrix) - _entropy(matrix[np.ix_(known, known)]), base)


def gaussian_kl_divergence(
    p_mean: ArrayLike, p_covariance: ArrayLike, q_mean: ArrayLike, q_covariance: ArrayLike, base: float = np.e
) -> float:
    """KL(p‖q) (exercise 2.13)."""
    names = labels_of(p_mean) or labels_of(p_covariance)
    q_mean, q_covariance = in_order("q_mean", q_mean, names), in_order("q_covariance", q_covariance, names, names)
    p, q = moments(p_mean, p_covariance), moments(q_mean, q_covariance)
    if len(p.mean) != len(q.mean):
        raise InputError(f"p has {len(p.mean)} coordinates, and q has {len(q.mean)}.")
    columns = np.column_stack([np.linalg.cholesky(p.covariance), p.mean - q.mean])
    squares = np.sum(linalg.solve_triangular(np.linalg.cholesky(q.covariance), columns, lower=True) ** 2)
    return _in_base((squares - len(p.mean)) / 2 + _entropy(q.covariance) - _entropy(p.covariance), base)


def gaussian_mutual_information(covariance: ArrayLike, first: Indices, base: float = np.e) -> float:
    """Between the coordinates `first` and the others (1.121)."""
    matrix = checked_covariance(covariance)
    apart = sum(_entropy(matrix[np.ix_(part, part)]) for part in split(first, len(matrix)))
    return _in_base(apart - _entropy(matrix), base)


def _entropy(covariance: Array) -> float:
    return (len(covariance) * (1 + LOG_2PI) + np.linalg.slogdet(covariance)[1]) / 2


def _two_way(joint: ArrayLike) -> Array:
    table = distribution("The joint table", joint)
    if table.ndim != 2:
        raise InputError(f"The joint table must have rows for x and columns for y; its shape is {table.shape}.")
    return table


def _in_base(nats: float, base: float) -> float:
    if not finite("base", base) > 1:
        raise InputError(f"base must be above 1, such as 2 for bits; got {base}.")
    return float(nats / np.log(base)) + 0.0  # never -0.0
