"""A linear model with Student-t noise, which is Gaussian noise with a Gamma precision for each row (PRML 2.158)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator
from scipy import linalg

from bayeszoo.analytic.core.gaussian import Gaussian
from bayeszoo.analytic.core.laws import Normal, StudentT
from bayeszoo.analytic.regression.linear import triangle, update
from bayeszoo.data.dataset import Array

type WeightsAndScale = tuple[Array, float]  # the weights and the scale

BLOCK_CELLS = 100_000


@dataclass(frozen=True)
class StudentLine:
    """w ~ N(m0, diag(1/alpha)), scale ~ HalfCauchy(scale0) and t ~ St(Φw, scale, nu)."""

    features: Array
    targets: Array
    m0: Array
    alpha: Array
    scale0: float
    nu: float

    @cached_property
    def _constant(self) -> float:
        return float(StudentT(self.nu, 0.0, 1.0).logpdf(0.0))

    def log_prior(self, w: Array, scale: Array) -> Array:
        half_cauchy = np.log(2 / (np.pi * self.scale0)) - np.log1p((scale / self.scale0) ** 2)
        return half_cauchy + Normal(self.m0, self.alpha**-0.5).logpdf(w).sum(axis=1)

    def log_joint(self, points: Array, jacobian: bool = True) -> Array:
        """At rows of (w, ln scale). Without the Jacobian it is a density of the scale itself."""
        w, log_scale, rows = points[:, :-1], points[:, -1], len(self.targets)
        scale, tails = np.exp(log_scale), np.zeros(len(points))
        step = max(BLOCK_CELLS // len(points), 1)
        for block in (slice(start, start + step) for start in range(0, rows, step)):
            squares = (self.targets[block, None] - self.features[block] @ w.T) ** 2
            tails += np.log1p(squares / (self.nu * scale**2)).sum(axis=0)
        likelihood = rows * (self._constant - log_scale) - (self.nu + 1) / 2 * tails  # (2.159)
        return likelihood + self.log_prior(w, scale) + jacobian * log_scale

    def log_posterior(self, state: WeightsAndScale) -> float:
        return float(self.log_joint(np.append(state[0], np.log(state[1]))[None], jacobian=False)[0])

    def trust(self, state: WeightsAndScale) -> Array:
        """The mean of each row's hidden precision, as a multiple of 1/scale²: near zero for an outlier."""
        return (self.nu + 1) / (self.nu + ((self.targets - self.features @ state[0]) / state[1]) ** 2)

    def weights_given(self, trust: Array, scale: float) -> Gaussian:
        root = np.sqrt(trust)
        return update(triangle(self.features * root[:, None], self.targets * root), self.m0, self.alpha, scale**-2)[0]

    def _squares(self, w: Array, trust: Array) -> float:
        return float(trust @ (self.targets - self.features @ w) ** 2)

    def start(self, rng: Generator) -> WeightsAndScale:
        """The fit to a few random rows, which may well be free of outliers."""
        rows = len(self.targets)
        few = rng.permutation(rows) < len(self.m0) + rng.integers(1, max(rows // 4, 2))
        w = self.weights_given(few.astype(float), self.scale0 * 1e-3).mean
        residuals = np.abs(self.targets - self.features @ w)
        return w, float(np.median(residuals) + 1e-3 * residuals.mean() + 1e-12 * self.scale0)

    def axes(self, state: WeightsAndScale) -> Array:
        """Moves of about one sd in (w, ln scale), from Fisher's information."""
        trust = self.trust(state) * (self.nu + 1) / (self.nu + 3)
        scale_sd = ((self.nu + 3) / (2 * self.nu * len(trust))) ** 0.5
        return linalg.block_diag(linalg.inv(self.weights_given(trust, state[1]).root), scale_sd)

    def maximise(self, state: WeightsAndScale) -> WeightsAndScale:
        """To a mode by L-BFGS, whitened anew each round, since a start may be far from it in scale."""
        from scipy.optimize import minimize

        def loss(z: Array, origin: Array, axes: Array) -> tuple[float, Array]:
            point = origin + axes @ z
            w, scale = state = point[:-1], np.exp(point[-1])
            residuals = (self.targets - self.features @ w) / scale
            pulls = self.trust(state) * residuals
            of_scale = pulls @ residuals - len(pulls) - 2 * scale**2 / (self.scale0**2 + scale**2)
            gradient = np.append(pulls @ self.features / scale - self.alpha * (w - self.m0), of_scale)
            return -self.log_posterior(state), -gradient @ axes

        for _ in range(20):
            origin, axes = np.append(state[0], np.log(state[1])), self.axes(state)
            reach = [(None, None)] * len(state[0]) + [(-3 / axes[-1, -1], 3 / axes[-1, -1])]
            options = {"ftol": 0, "gtol": 1e-7, "maxiter": 50}
            z = minimize(loss, 0 * origin, (origin, axes), "L-BFGS-B", True, bounds=reach, options=options).x
            point = origin + axes @ z
            state = point[:-1], float(np.exp(point[-1]))
            if np.abs(z).max() < 1e-3:
                break
        return state

    def em_step(self, state: WeightsAndScale) -> WeightsAndScale:
        """Weighted least squares, then the best scale, whose square solves a quadratic."""
        trust, rows = self.trust(state), len(self.targets)
        w = self.weights_given(trust, state[1]).mean
        squares = self._squares(w, trust) / self.scale0**2
        half = (rows - squares) / 2
        root = np.sqrt(half**2 + (rows + 2) * squares)
        return w, self.scale0 * float(np.sqrt(squares / (root + half) if half > 0 else (root - half) / (rows + 2)))

    def gibbs_step(self, state: WeightsAndScale, rng: Generator) -> WeightsAndScale:
        """A half-Cauchy scale's precision is Gam(1/2, rate) with rate ~ Gam(1/2, 1/scale0²), so all is conjugate."""
        trust = self.trust(state) * rng.gamma((self.nu + 1) / 2, 2 / (self.nu + 1), len(self.targets))
        w = self.weights_given(trust, state[1]).draw(rng, 1)[0]
        rate = rng.exponential() / (self.scale0**-2 + state[1] ** -2)
        precision = rng.gamma((len(trust) + 1) / 2) / (rate + self._squares(w, trust) / 2)
        return w, precision**-0.5
