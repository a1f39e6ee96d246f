"""Gaussian weights whose precision shares an unknown factor with the noise (PRML 2.154, exercise 3.12)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import linalg
from scipy.special import gammaln

from bayeszoo.analytic.core.gaussian import CANCELLED, Gaussian
from bayeszoo.analytic.core.laws import LOG_2PI, Gamma, Normal, StudentT, normal_scores
from bayeszoo.analytic.regression.linear import triangle, update
from bayeszoo.data.dataset import Array


def log_evidence_of_squares(squares: float, rows: int, a0: float, b0: float) -> float:
    """ln ∫ (λ/2π)^(rows/2) exp(-λ squares/2) Gam(λ | a0, b0) dλ."""
    shrink = a0 * np.log1p(squares / (2 * b0)) + rows / 2 * (np.log(b0 + squares / 2) + LOG_2PI)
    return float(gammaln(a0 + rows / 2) - gammaln(a0) - shrink)


@dataclass(frozen=True)
class ScaledGaussian:
    """λ ~ Gam(a, b), and w ~ `weights` with its precision multiplied by λ."""

    weights: Gaussian
    a: float
    b: float

    @property
    def precision(self) -> Gamma:
        return Gamma(self.a, self.b)

    @property
    def modal_precision(self) -> float:
        """λ at the joint mode. There is none unless this is positive."""
        return (self.a - 1 + len(self.weights.mean) / 2) / self.b

    def marginal(self, rows: Array, noise: float = 0.0) -> StudentT:
        """Of `rows @ w`, plus noise of variance `noise`/λ; exercise 3.13."""
        scale = np.sqrt(self.b / self.a * (noise + self.weights.variance_of(rows)))
        return StudentT(2 * self.a, rows @ self.weights.mean, scale)

    def leave_one_out(self, prior: "ScaledGaussian", rows: Array, targets: Array) -> StudentT:
        """The predictive of each fitted row with that row taken back out, by the Sherman-Morrison formula."""
        kept = np.maximum(1 - self.weights.variance_of(rows), CANCELLED)  # one less the row's leverage
        residuals = (targets - rows @ self.weights.mean) / kept
        a, b = self.a - 0.5, np.maximum(self.b - kept * residuals**2 / 2, CANCELLED * self.b)
        mean, scale = targets - residuals, np.sqrt(b / a / kept)
        # A row that alone fixes a weight, or makes up nearly all of the error, is refitted instead.
        if (lost := (kept <= CANCELLED) | (b <= CANCELLED * self.b)).any():
            table, sound = np.column_stack([rows, targets]), triangle(rows[~lost], targets[~lost])
            for row in np.flatnonzero(lost):
                others = np.vstack([sound, table[lost & (np.arange(len(rows)) != row)]])
                refit = prior.after(others, len(rows) - 1)[0].marginal(rows[[row]], noise=1)
                mean[[row]], scale[[row]] = refit.loc, refit.scale
        return StudentT(2 * a, mean, scale)

    def logpdf(self, w: Array, precision: Array) -> Array:
        standard = Normal(0.0, precision[:, None] ** -0.5).logpdf((w - self.weights.mean) @ self.weights.root.T)
        return self.precision.logpdf(precision) + standard.sum(axis=1) + self.weights.half_log_det

    def whiten(self, w: Array, precision: Array) -> Array:
        standard = self.weights.whiten(w) * np.sqrt(np.abs(precision))[:, None]
        return np.column_stack([normal_scores(self.precision, precision), standard])

    def draw(self, rng: Generator, size: int) -> tuple[Array, Array]:
        precision = rng.gamma(self.a, 1 / self.b, size)
        return self.weights.mean + self.weights.deviations(rng, size) / np.sqrt(precision)[:, None], precision

    def after(self, factor: Array, rows: int) -> tuple["ScaledGaussian", float]:
        """From this diagonal prior and the data's `triangle`: the posterior, and the log evidence (3.118)."""
        weights, misfit = update(factor, self.weights.mean, np.diag(self.weights.root) ** 2)
        volume = self.weights.half_log_det - weights.half_log_det
        posterior = ScaledGaussian(weights, self.a + rows / 2, self.b + misfit / 2)
        return posterior, volume + log_evidence_of_squares(misfit, rows, self.a, self.b)

    def gibbs_step(self, factor: Array, rows: int) -> Callable[[tuple[Array, float], Generator], tuple[Array, float]]:
        """λ given w, then w given λ, from this prior and the data's `triangle`, and never from `after`."""
        root = self.weights.root
        terms = np.vstack([factor, np.column_stack([root, root @ self.weights.mean])])
        terms = terms[np.argsort(-np.abs(terms[:, :-1]).max(axis=1))]  # heavy rows first, for QR's accuracy
        q, r = np.linalg.qr(terms[:, :-1])
        projected, shape = q.T @ terms[:, -1], self.a + (rows + len(root)) / 2

        def step(state: tuple[Array, float], rng: Generator) -> tuple[Array, float]:
            squares = np.sum((terms[:, :-1] @ state[0] - terms[:, -1]) ** 2)
            precision = rng.gamma(shape, 1 / (self.b + squares / 2))
            noise = rng.standard_normal(len(root)) / np.sqrt(precision)
            return linalg.solve_triangular(r, projected + noise), precision

        return step
