"""Bayes' theorem for Gaussian variables (PRML 2.3.3), and its factorised form (PRML 10.1.2)."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.random import Generator
from scipy import linalg

from bayeszoo.analytic.core.algorithms import Answer, Iteration, Sweep
from bayeszoo.analytic.core.companion import Choice, Numbers, Prediction, Settings
from bayeszoo.analytic.core.defaults import in_force, spread
from bayeszoo.analytic.core.fitted import Fitted
from bayeszoo.analytic.core.gaussian import Gaussian, GaussianRows
from bayeszoo.analytic.core.laws import LOG_2PI, Normal
from bayeszoo.analytic.core.reference import Draws, Quantity, Reference, numbered, single
from bayeszoo.analytic.regression import linear
from bayeszoo.data.dataset import Array, Dataset
from bayeszoo.data.design.linear_map import LinearMap, linear_map

PRIOR_ROWS = 0.01  # what the default prior is worth
EM_STEPS = 200


def defaults(data: Dataset, given: Settings) -> dict[str, Choice]:
    sd = spread(data.x)
    parts = linear_map(data, **{"mu": 0.0, "Lambda": 1.0, "L": sd**-2.0, **given})
    scaled = parts.A / sd[:, None]
    units = np.where(scaled.any(axis=0), np.linalg.norm(scaled, axis=0), 1)
    mu = np.linalg.lstsq(scaled / units, (data.x.mean(axis=0) - parts.b) / sd)[0] / units
    # Known noise that is wider than the rows' spread widens the prior too.
    precisions = np.minimum(units**2, np.diag(parts.A.T @ parts.L @ parts.A))
    chosen = {
        "mu": Choice(mu.tolist(), "the x that best explains the mean row"),
        "Lambda": Choice(
            (PRIOR_ROWS * np.where(precisions > 0, precisions, 1)).tolist(),
            "a hundredth of the information in one row",
        ),
    }
    if "L" not in given:
        chosen["L"] = _best_noise(LinearGaussian(data, L=(sd**-2.0).tolist(), **in_force(chosen, given)))
    return chosen


def _best_noise(model: "LinearGaussian") -> Choice:
    """By EM, with x as the latent variable (PRML 9.3.4)."""
    data, sd = model.data, spread(model.data.x)
    standard = (data.x - data.x.mean(axis=0)) / sd
    scatter = standard.T @ standard / len(data)
    if np.linalg.eigvalsh(scatter)[0] < 1e-10:
        return Choice(model.L, "one over each column's variance, since the rows do not vary in every direction")
    covariance = scatter
    for _ in range(EM_STEPS):
        inverse = np.linalg.inv(covariance)
        model = replace(model, L=((inverse + inverse.T) / 2 / np.outer(sd, sd)).tolist())
        gap, seen = (model.mean_gap - model.parts.A @ model.shift.mean) / sd, model.image / sd[:, None]
        before, covariance = covariance, scatter + np.outer(gap, gap) + seen @ seen.T
        if np.abs(inverse @ (covariance - before)).max() < 1e-9:
            break
    return Fitted(model.L, "maximum evidence")


@dataclass(frozen=True)
class LinearGaussian:
    data: Dataset
    mu: Numbers
    Lambda: Numbers
    A: Numbers
    b: Numbers
    L: Numbers

    @cached_property
    def parts(self) -> LinearMap:
        return linear_map(self.data, self.mu, self.Lambda, self.A, self.b, self.L)

    @cached_property
    def prior(self) -> Gaussian:
        return Gaussian(self.parts.mu, linalg.cholesky(self.parts.Lambda))

    @cached_property
    def noise(self) -> Gaussian:
        return Gaussian(np.zeros(len(self.parts.b)), linalg.cholesky(self.parts.L))

    @cached_property
    def mean_gap(self) -> Array:
        """Between the mean row and what the prior expects of it."""
        return self.data.x.mean(axis=0) - self.parts.b - self.parts.A @ self.parts.mu

    def _shift_after(self, rows: int, gap: Array) -> Gaussian:
        """The posterior of x - mu, (2.116-117), solved where the prior is a standard normal."""
        colour, size = self.prior.factor, len(self.parts.mu)
        seen = self.noise.root @ np.column_stack([self.parts.A @ colour, gap])
        white, _ = linear.update(seen, np.zeros(size), np.ones(size), rows)
        return Gaussian(colour @ white.mean, white.root @ self.prior.root)

    @cached_property
    def shift(self) -> Gaussian:
        return self._shift_after(len(self.data), self.mean_gap)

    @cached_property
    def posterior(self) -> Gaussian:
        return Gaussian(self.parts.mu + self.shift.mean, self.shift.root)

    @property
    def image(self) -> Array:
        """A factor of the posterior covariance of Ax."""
        return self.parts.A @ self.shift.factor

    @cached_property
    def _about_mean(self) -> float:
        return float(self.noise.logpdf(self.data.x - self.data.x.mean(axis=0)).sum())

    def _log_joint(self, shift: Array) -> float:
        misfit = len(self.data) * np.sum((self.noise.root @ (self.mean_gap - self.parts.A @ shift)) ** 2)
        prior = replace(self.prior, mean=np.zeros(len(shift))).logpdf(shift)
        return float(prior + self._about_mean - misfit / 2)

    def reference(self, rng: Generator) -> Reference:
        posterior = self.posterior
        marginals = Normal(posterior.mean, np.sqrt(np.diag(posterior.covariance)))  # (2.98)
        return Reference(
            grade="exact",
            method="Bayes' theorem for Gaussians (2.116)",
            quantities={"x": Quantity(marginals, {"coordinate": numbered(len(posterior.mean))})},
            log_evidence=self._log_joint(self.shift.mean) - float(self.shift.logpdf(self.shift.mean)),
            mode=single(x=posterior.mean),
            draw=lambda rng, size: {"x": posterior.draw(rng, size)},
            log_density=lambda theta: posterior.logpdf(theta["x"]),
            whiten=lambda theta: posterior.whiten(theta["x"]),
            gaussian=True,
        )

    def log_prior(self, theta: Draws) -> Array:
        return self.prior.logpdf(theta["x"])

    def draw_prior(self, rng: Generator, size: int) -> Draws:
        return {"x": self.prior.draw(rng, size)}

    def _rows(self, x: Array, count: int, *factors: Array) -> GaussianRows:
        means = np.repeat((x @ self.parts.A.T + self.parts.b)[..., None, :], count, axis=-2)
        return GaussianRows.summing(means, self.noise.factor, *factors)

    def given(self, theta: Draws, rows: Dataset) -> Prediction:
        return Prediction(self._rows(theta["x"], len(rows)))

    def predictive(self, rows: Dataset) -> Prediction:
        return Prediction(self._rows(self.posterior.mean, len(rows), self.image))  # (2.115)

    def leave_one_out(self) -> GaussianRows:
        y, A = self.data.x, self.parts.A
        others = self._shift_after(len(y) - 1, self.mean_gap)
        image = A @ others.factor
        # Without a row, the others' mean moves away from it, and the posterior mean follows by (2.116).
        pull = (y.mean(axis=0) - y) @ self.parts.L @ image @ image.T
        rows = self._rows(self.parts.mu + others.mean, len(y), image)
        return replace(rows, means=rows.means + pull)

    @cached_property
    def _natural(self) -> tuple[Array, Array]:
        """The posterior precision of x - mu, and that times its mean."""
        weighted = len(self.data) * self.parts.A.T @ self.parts.L
        return self.parts.Lambda + weighted @ self.parts.A, weighted @ self.mean_gap

    def _sweep(self, shift: Array, noise: Array) -> Array:
        """Each coordinate in turn takes its mean given the others (2.75), plus `noise` conditional sds."""
        precision, pull = self._natural
        pull = pull + np.sqrt(np.diag(precision)) * noise - np.triu(precision, 1) @ shift
        return linalg.solve_triangular(precision, pull, lower=True)

    def vb(self) -> Iteration[Array]:
        """One factor for each coordinate, whose variance is the conditional one from the start (10.12-15)."""
        sd = np.diag(self._natural[0]) ** -0.5

        def step(shift: Array) -> tuple[Array, float]:
            shift = self._sweep(shift, np.zeros(len(shift)))
            return shift, self._log_joint(shift) + float(np.sum(np.log(sd) + LOG_2PI / 2))  # (10.3)

        def finish(shift: Array, rng: Generator, size: int) -> Answer:
            q = Normal(self.parts.mu + shift, sd)
            return Answer("approximation", {"x": rng.normal(q.mean, sd, (size, len(sd)))}, {"x": q})

        return Iteration(lambda rng: self.prior.deviations(rng, 1)[0], step, finish, "lower bound")

    def gibbs(self) -> Sweep[Array]:
        return Sweep(
            start=lambda rng: self.prior.deviations(rng, 1)[0],
            step=lambda shift, rng: self._sweep(shift, rng.standard_normal(len(shift))),
            values=lambda shift: {"x": self.parts.mu + shift},
        )
