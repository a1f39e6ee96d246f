"""The Laplace approximation to a Gaussian process classifier's evidence, and its gradient (PRML 6.4.6).

Everything goes through B = I + W^½ K W^½, which is well conditioned even when K is singular.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg, special

from bayeszoo.analytic.processes import kernels
from bayeszoo.analytic.processes.noisy import SingularError
from bayeszoo.data.dataset import Array
from bayeszoo.data.design.kernels import Kernel

MAX_STEPS = 100


@dataclass(frozen=True, eq=False)
class LaplaceProcess:
    kernel: Kernel
    x: Array
    t: Array

    @cached_property
    def _gram(self) -> Array:
        return kernels.matrix(self.kernel, self.x)

    def _log_posterior(self, weights: Array) -> float:
        """(6.80) at f = K weights, less its constant."""
        f = self._gram @ weights
        return float(special.log_expit((2 * self.t - 1) * f).sum() - weights @ f / 2)

    def _curvature(self, f: Array) -> tuple[Array, Array]:
        """W^½, and the lower Cholesky factor of B."""
        root = np.sqrt(special.expit(f) * special.expit(-f))
        try:
            return root, linalg.cholesky(np.eye(len(f)) + root[:, None] * self._gram * root, lower=True)
        except (np.linalg.LinAlgError, ValueError):
            raise SingularError("The kernel's variance is too large to work with. Lower the amplitude.") from None

    @cached_property
    def _mode(self) -> tuple[Array, Array, Array]:
        """K⁻¹f at the mode, by Newton's steps (6.83), and the curvature there."""
        weights, moved = np.zeros(len(self.t)), np.inf
        for _ in range(MAX_STEPS):
            f = self._gram @ weights
            root, factor = self._curvature(f)
            if moved < 1e-5:  # the error is now about the square of that
                break
            grad = self.t - special.expit(f) - weights
            step = grad - root * linalg.cho_solve((factor, True), root * (self._gram @ grad), check_finite=False)
            floor = self._log_posterior(weights) - 1e-9
            while self._log_posterior(weights + step) < floor:
                step /= 2
            weights, moved = weights + step, np.abs(self._gram @ step).max()
        return weights, root, factor

    @cached_property
    def log_evidence(self) -> float:
        weights, _, factor = self._mode
        return self._log_posterior(weights) - float(np.log(factor.diagonal()).sum())  # (6.90)

    def gradient(self) -> kernels.Gradient:
        weights, root, factor = self._mode
        half = linalg.solve_triangular(factor, np.diag(root), lower=True, check_finite=False)
        inverse = half.T @ half  # (K + W⁻¹)⁻¹
        variances = self._gram.diagonal() - np.sum((half @ self._gram) ** 2, axis=0)
        pull = -variances * root**2 * (1 - 2 * special.expit(self._gram @ weights)) / 2  # (6.92)
        through_mode = np.outer(pull - inverse @ (self._gram @ pull), weights)  # (6.94)
        direct = np.outer(weights, weights) - inverse  # (6.91)
        return kernels.gradient(self.kernel, self.x, (direct + through_mode + through_mode.T) / 2)
