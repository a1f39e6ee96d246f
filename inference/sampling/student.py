"""The multivariate Student t as a proposal, and two ways to fit one to a population of points."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator
from scipy.special import gammaln

from bayeszoo.data.dataset import Array
from bayeszoo.inference.density import LogDensity


@dataclass(frozen=True)
class Student:
    center: Array
    basis: Array  # basis @ basis.T is the scale matrix
    dof: float

    @cached_property
    def inverse(self) -> Array:
        units = np.abs(self.basis).max(axis=1)  # so that coordinates of unlike scale do not sway the pivots
        return np.linalg.inv(self.basis / units[:, None]) / units

    def draw(self, rng: Generator, count: int) -> Array:
        stretch = np.sqrt(self.dof / rng.chisquare(self.dof, (count, 1)))
        return self.center + (stretch * rng.standard_normal((count, len(self.center)))) @ self.basis.T

    def logpdf(self, points: Array) -> Array:
        """(2.162)."""
        size, squares = len(self.center), np.sum(((points - self.center) @ self.inverse.T) ** 2, axis=-1)
        constant = gammaln((self.dof + size) / 2) - gammaln(self.dof / 2) - size * np.log(np.pi * self.dof) / 2
        return constant - np.linalg.slogdet(self.basis)[1] - (self.dof + size) / 2 * np.log1p(squares / self.dof)

    def gradient(self, x: Array) -> Array:
        z = self.inverse @ (x - self.center)
        return -(self.dof + len(z)) / (self.dof + z @ z) * z @ self.inverse


def evaluate(log_density: LogDensity, points: Array) -> tuple[Array, Array]:
    """Values and gradients. Where either is not finite, the point is impossible and its gradient is zero."""
    values, gradients = np.full(len(points), -np.inf), np.zeros(points.shape)
    for index in np.flatnonzero(np.isfinite(points).all(axis=1)):
        values[index], gradients[index] = log_density(points[index])
    broken = ~(np.isfinite(values) & np.isfinite(gradients).all(axis=1))
    values[broken], gradients[broken] = -np.inf, 0
    return values, gradients


def scatter_root(rows: Array, weights: Array) -> Array:
    """A square root of the rows' weighted covariance. It is by QR, and never singular."""
    deviations = (rows - weights @ rows) * np.sqrt(weights)[:, None]
    units = np.linalg.norm(deviations, axis=0)
    return np.linalg.qr(np.vstack([deviations, np.diag(np.where(units > 0, 1e-12 * units, 1))]), mode="r").T


def by_moments(points: Array, weights: Array, dof: float) -> Student:
    return Student(weights @ points, scatter_root(points, weights), dof)


def by_gradients(points: Array, gradients: Array, dof: float) -> Student:
    """Its scale is the geometric mean of the points' covariance and the inverse of their gradients'.

    On a Gaussian the two sampling errors cancel exactly, so it needs hardly more points than dimensions.
    """
    equal = np.full(len(points), 1 / len(points))
    root = scatter_root(points, equal)
    axes, singular_values, _ = np.linalg.svd(scatter_root(gradients @ root, equal))
    basis = root @ axes / np.sqrt(singular_values)
    return Student(equal @ points + basis @ (equal @ gradients @ basis), basis, dof)
