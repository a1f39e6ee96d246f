"""A multivariate Gaussian, held by a triangular root of its precision."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator
from scipy import linalg

from bayeszoo.analytic.core.laws import LOG_2PI
from bayeszoo.data.dataset import Array


@dataclass(frozen=True)
class Gaussian:
    """N(mean, (rootᵀ root)⁻¹)."""

    mean: Array
    root: Array  # upper triangular

    @cached_property
    def half_log_det(self) -> float:
        """½ ln |precision|."""
        return float(np.log(np.abs(np.diag(self.root))).sum())

    @cached_property
    def covariance(self) -> Array:
        inverse = linalg.solve_triangular(self.root, np.eye(len(self.mean)))
        return inverse @ inverse.T

    @cached_property
    def _principal_axes(self) -> Array:
        return np.linalg.svd(self.root)[0][:, ::-1]

    def variance_of(self, rows: Array) -> Array:
        """The variance of each element of `rows @ w`."""
        return np.sum(linalg.solve_triangular(self.root, rows.T, trans="T") ** 2, axis=0)

    def whiten(self, w: Array) -> Array:
        """Standard normal coordinates along the principal axes, widest first."""
        return (w - self.mean) @ self.root.T @ self._principal_axes

    def logpdf(self, w: Array) -> Array:
        squares = np.sum(((w - self.mean) @ self.root.T) ** 2, axis=-1)
        return self.half_log_det - (squares + len(self.mean) * LOG_2PI) / 2

    def deviations(self, rng: Generator, size: int) -> Array:
        return linalg.solve_triangular(self.root, rng.standard_normal((len(self.mean), size))).T

    def draw(self, rng: Generator, size: int) -> Array:
        return self.mean + self.deviations(rng, size)
