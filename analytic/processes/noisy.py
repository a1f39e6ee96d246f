"""A Gaussian process seen through Gaussian noise (PRML 6.4.2), by one Cholesky factor of C = K + I/beta."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import blas, lapack, solve_triangular

from bayeszoo.analytic.core.gaussian import Process
from bayeszoo.analytic.core.laws import LOG_2PI, Normal
from bayeszoo.analytic.processes import kernels
from bayeszoo.analytic.processes.distances import Distances
from bayeszoo.data.dataset import Array
from bayeszoo.data.design.kernels import Kernel, check_domain
from bayeszoo.data.errors import InputError

NOISE = "noise_sd"
NOISE_POWERS = {NOISE: 2, "noise_variance": 1, "beta": -1}  # the power of each that is the variance
LEAST_PIVOT = 1e-13  # as a share of the row's variance: below it, rounding is a part in a thousand
BLOCK_CELLS = 4_000_000


class SingularError(InputError):
    """The noise is lost in the rounding of the kernel."""


def prior_variances(kernel: Kernel, x: Array) -> Array:
    with np.errstate(over="ignore", invalid="ignore"):
        variances = kernels.diagonal(kernel, x)
    if not np.isfinite(variances).all():
        raise SingularError("The kernel overflows on these inputs. Give it a larger lengthscale.")
    return variances


@dataclass(frozen=True, eq=False)
class NoisyProcess:
    kernel: Kernel
    x: Array
    t: Array
    offset: float
    noise: float  # its variance
    distances: Distances | None = None  # of x, where that saves time

    @cached_property
    def factor(self) -> Array:
        """The upper triangular U of C = UᵀU (6.62), made in the place of C."""
        variances = prior_variances(self.kernel, self.x) + self.noise
        with np.errstate(over="ignore", invalid="ignore"):
            covariance = (
                self.distances.matrix(self.kernel) if self.distances else kernels.lower_triangle(self.kernel, self.x)
            )
        np.fill_diagonal(covariance, variances)
        factor, failed = lapack.dpotrf(covariance.T, overwrite_a=True, clean=True)
        if failed or not np.all(factor.diagonal() ** 2 > LEAST_PIVOT * variances):
            raise SingularError(
                f"The noise variance, {self.noise:.3g}, is lost in rounding beside the kernel's, "
                f"{variances.max():.3g}. Allow more noise, or lower the amplitude."
            )
        return factor

    @cached_property
    def _standardised(self) -> Array:
        return solve_triangular(self.factor, self.t - self.offset, trans="T", check_finite=False)

    @cached_property
    def weights(self) -> Array:
        """a = C⁻¹t (6.68)."""
        return solve_triangular(self.factor, self._standardised, check_finite=False)

    @cached_property
    def log_evidence(self) -> float:
        misfit = self._standardised @ self._standardised
        return float(-np.log(self.factor.diagonal()).sum() - (misfit + len(self.t) * LOG_2PI) / 2)  # (6.69)

    def gradient(self) -> kernels.Gradient:
        """(6.70), for the logarithm of each of the kernel's scales, and of the noise under each of its names."""
        inverse = lapack.dpotri(self.factor)[0]
        excess = blas.dsyr(-1.0, self.weights, a=inverse, overwrite_a=True)  # C⁻¹ - aaᵀ
        if self.distances:
            grads = self.distances.gradient(self.kernel, excess.T)
        else:
            grads = kernels.gradient(self.kernel, self.x, excess.T)
        of_variance = self.noise * np.trace(excess)
        grads |= {name: power * of_variance for name, power in NOISE_POWERS.items()}
        return {name: -grad / 2 for name, grad in grads.items()}

    def function(self, x: Array) -> Normal:
        check_domain(self.kernel, x)
        mean, variance = np.empty(len(x)), kernels.diagonal(self.kernel, x)
        for rows in kernels.blocks(len(x), len(self.x), BLOCK_CELLS):
            cross = kernels.matrix(self.kernel, x[rows], self.x)
            mean[rows] = self.offset + cross @ self.weights  # (6.66)
            explained = solve_triangular(self.factor, cross.T, trans="T", overwrite_b=True, check_finite=False)
            variance[rows] -= np.einsum("nm,nm->m", explained, explained)  # (6.67)
        return Process(mean, np.sqrt(np.maximum(variance, 0)), lambda: self._covariance(x))

    def _covariance(self, x: Array) -> Array:
        explained = solve_triangular(self.factor, kernels.matrix(self.kernel, self.x, x), trans="T", check_finite=False)
        return kernels.matrix(self.kernel, x) - explained.T @ explained

    @cached_property
    def _precisions(self) -> Array:
        """The diagonal of C⁻¹."""
        inverse = lapack.dtrtri(self.factor)[0]
        return np.einsum("nm,nm->n", inverse, inverse)

    @cached_property
    def fitted(self) -> Normal:
        """`function` at the fitted rows: the target less the noise, except where that would cancel."""
        mean, variance = self.t - self.noise * self.weights, self.noise * (1 - self.noise * self._precisions)
        faint = variance < 1e-6 * self.noise
        direct = self.function(self.x[faint])
        mean[faint], variance[faint] = direct.mean, direct.sd**2
        return Normal(mean, np.sqrt(variance))

    def leave_one_out(self) -> Normal:
        return Normal(self.t - self.weights / self._precisions, self._precisions**-0.5)
