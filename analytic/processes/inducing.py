"""A Gaussian process seen through a few inducing points: its features, and the bounds on its evidence."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack, solve_triangular

from bayeszoo.analytic.core.gaussian import Gaussian
from bayeszoo.analytic.processes import kernels
from bayeszoo.analytic.processes.noisy import NOISE, NoisyProcess, SingularError, prior_variances
from bayeszoo.analytic.regression import linear
from bayeszoo.data.dataset import Array
from bayeszoo.data.design.kernels import check_domain

BLOCK_CELLS = 500_000  # rows times points
JITTER = 1e-12  # each u has this share of its variance as noise of its own, which leaves the bounds true


@dataclass(frozen=True, eq=False)
class Bound:
    """The exact process's log evidence from below, with Q = ΦΦᵀ: ln N(t | Q + I/beta) - beta tr(K - Q)/2."""

    process: NoisyProcess  # which is never factorised
    points: Array

    @cached_property
    def root(self) -> Array:
        kernel = self.process.kernel
        check_domain(kernel, self.points)
        variances = prior_variances(kernel, self.points) * (1 + JITTER) + np.finfo(float).tiny
        gram = kernels.matrix(kernel, self.points)
        np.fill_diagonal(gram, variances)
        root, failed = lapack.dpotrf(gram, lower=True, clean=True)
        if failed:
            raise SingularError("The inducing points' covariance is lost in rounding. Use fewer of them.")
        return root

    def features(self, x: Array) -> tuple[Array, Array]:
        """Φ, and the variance that it misses at each row."""
        kernel = self.process.kernel
        check_domain(kernel, x)
        variances, cross = prior_variances(kernel, x), kernels.matrix(kernel, x, self.points)
        features = solve_triangular(self.root, cross.T, lower=True, overwrite_b=True, check_finite=False).T
        return features, np.maximum(variances - np.einsum("nm,nm->n", features, features), 0)

    def blocks(self) -> Iterator[tuple[Array, Array, Array, Array]]:
        """The fitted rows, a few at a time: x, Φ, the missed variance, and t less the offset."""
        x, t = self.process.x, self.process.t
        for rows in kernels.blocks(len(x), len(self.points), max(BLOCK_CELLS, 4 * len(self.points) ** 2)):
            yield x[rows], *self.features(x[rows]), t[rows] - self.process.offset

    @cached_property
    def _reduced(self) -> tuple[Array, float]:
        """The triangle of [Φ t], and tr(K - Q)."""
        factor, trace = np.zeros((len(self.points) + 1,) * 2), 0.0
        for _, features, missed, t in self.blocks():
            factor, trace = linear.triangle(features, t, factor), trace + missed.sum()
        return factor, float(trace)

    def solved(self, factor: Array, noise: float) -> tuple[Gaussian, float, float]:
        """From a triangle of the rows: the posterior of z, its misfit, and the log evidence."""
        alpha = np.ones(len(self.points))
        posterior, misfit = linear.update(factor, 0 * alpha, alpha, 1 / noise)
        return posterior, misfit, linear.log_evidence(posterior, misfit, alpha, 1 / noise, len(self.process.t))

    @property
    def penalty(self) -> float:
        """On data from the exact process, the bound falls short by between once and twice this, on average."""
        return self._reduced[1] / self.process.noise / 2

    @cached_property
    def log_evidence(self) -> float:
        return self.solved(self._reduced[0], self.process.noise)[2] - self.penalty

    @property
    def upper(self) -> float:
        """From above, since Q ≤ K ≤ Q + tr(K - Q) I."""
        (factor, trace), noise = self._reduced, self.process.noise
        _, misfit, log_evidence = self.solved(factor, noise)
        return log_evidence + (misfit - self.solved(factor, noise + trace)[1]) / 2

    def gradient(self) -> kernels.Gradient:
        """For the logarithm of each of the kernel's scales and of the noise's sd."""
        kernel, beta, factor = self.process.kernel, 1 / self.process.noise, self._reduced[0]
        posterior, misfit, _ = self.solved(factor, self.process.noise)
        z, inverse = posterior.mean, lapack.dtrtri(self.root, lower=True)[0]
        information = beta * factor[:, :-1].T @ factor[:, :-1]
        learnt = posterior.covariance @ information  # I less the covariance, without cancelling
        among = -inverse.T @ (learnt @ information + np.outer(z, z)) @ inverse / 2
        among[np.diag_indices_from(among)] *= 1 + JITTER
        parts = [kernels.matrix_gradient(kernel, self.points, self.points, among)]
        through, weights = beta * learnt @ inverse, beta * z @ inverse
        for x, features, _, t in self.blocks():
            across = features @ through + np.outer(t - features @ z, weights)
            parts.append(kernels.matrix_gradient(kernel, x, self.points, across))
            parts.append(kernels.values_gradient(kernel, x, x, np.full(len(x), -beta / 2)))
        of_noise = np.trace(learnt) + misfit - z @ z + 2 * self.penalty - len(self.process.t)
        return kernels.summed(parts) | {NOISE: of_noise}
