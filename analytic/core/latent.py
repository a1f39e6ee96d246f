"""A process at the fitted rows, as f = offset + K^½ z with standard normal z.

The root is the symmetric one. It is unique, so PyMC's z means the same here, and it exists when K is
singular, so there is no jitter. Only what needs draws of f pays for the eigenvectors.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator

from bayeszoo.analytic.core import kernels
from bayeszoo.analytic.core.laws import Normal
from bayeszoo.analytic.core.reference import Draws
from bayeszoo.data.dataset import Array
from bayeszoo.data.kernels import Kernel

# Shares of the largest eigenvalue: below the first is only rounding, and the second is safe to divide by.
ROUNDING, RELIABLE = 10 * np.finfo(float).eps, 1e-13


@dataclass(frozen=True, eq=False)
class Latent:
    kernel: Kernel
    x: Array
    offset: float = 0.0

    @cached_property
    def gram(self) -> Array:
        return kernels.matrix(self.kernel, self.x)

    @cached_property
    def spectrum(self) -> tuple[Array, Array]:
        """The prior sd along each principal axis, widest first, and those axes as columns."""
        variances, axes = np.linalg.eigh(self.gram)
        variances = np.where(variances < ROUNDING * variances[-1], 0, variances)
        return np.sqrt(variances[::-1]), np.ascontiguousarray(axes[:, ::-1])

    def from_axes(self, coordinates: Array) -> Draws:
        """From z along the principal axes."""
        sds, axes = self.spectrum
        return {"z": coordinates @ axes.T, "f": self.offset + (coordinates * sds) @ axes.T}

    def to_axes(self, theta: Draws) -> Array:
        """Draws from outside may have no z. They get the shortest one that gives their f."""
        sds, axes = self.spectrum
        if "z" in theta:
            return theta["z"] @ axes
        return (theta["f"] - self.offset) @ axes / np.where(sds > 0, sds, np.inf)

    def values(self, theta: Draws) -> Array:
        return self.from_axes(self.to_axes(theta))["f"] if "z" in theta else theta["f"]

    def complete(self, theta: Draws) -> Draws:
        return theta if "f" in theta else theta | {"f": self.values(theta)}

    def log_prior(self, theta: Draws) -> Array:
        return Normal(0.0, 1.0).logpdf(self.to_axes(theta)).sum(axis=-1)

    def draw_prior(self, rng: Generator, size: int) -> Draws:
        return self.from_axes(rng.standard_normal((size, len(self.x))))

    def loadings(self, x: Array) -> tuple[Array, Array]:
        """How f at new inputs depends on z along the axes, and the sd that this leaves."""
        sds, axes = self.spectrum
        cross = kernels.matrix(self.kernel, x, self.x) @ axes
        loadings = cross / np.where(sds**2 > RELIABLE * sds[0] ** 2, sds, np.inf)
        left = kernels.diagonal(self.kernel, x) - np.sum(loadings**2, axis=1)
        return loadings, np.sqrt(np.maximum(left, 0))

    def at(self, theta: Draws, x: Array) -> Normal:
        """The process at any inputs, given each draw of it at the fitted ones."""
        if np.array_equal(x, self.x):
            return Normal(self.values(theta), 0.0)
        loadings, left = self.loadings(x)
        return Normal(self.offset + self.to_axes(theta) @ loadings.T, left)
