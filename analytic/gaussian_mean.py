"""The Gaussian posterior of a mean, when the variance is known (PRML 2.3.6)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator

from bayeszoo.analytic.core.algorithms import Answer
from bayeszoo.analytic.core.companion import Choice, Prediction, Settings
from bayeszoo.analytic.core.defaults import maximise, spread
from bayeszoo.analytic.core.fitted import with_posterior
from bayeszoo.analytic.core.laws import LOG_2PI, Normal, Values
from bayeszoo.analytic.core.reference import Draws, Quantity, Reference, single
from bayeszoo.data.dataset import Array, Dataset


def defaults(data: Dataset, given: Settings) -> dict[str, Choice]:
    name, sd = data.y_names[0], float(spread(data.totals)[-1])
    chosen = {
        "mu0": Choice(float(data.totals.mean[-1]), f"the mean of {name}"),
        "sigma0": Choice(10 * max(sd, given.get("sigma", 0)), "ten times the spread of the data"),
    }
    if "sigma" not in given:
        prior = {key: given.get(key, choice.value) for key, choice in chosen.items()}

        def log_evidence(sigma: float) -> float:
            return GaussianMean(data, sigma, **prior).log_evidence

        chosen["sigma"] = with_posterior(maximise(log_evidence, sd, decades=3), log_evidence, sd, decades=3)
    return chosen


@dataclass(frozen=True)
class GaussianMean:
    data: Dataset
    sigma: float
    mu0: float
    sigma0: float

    @property
    def mean(self) -> float:
        return float(self.data.totals.mean[-1])

    def _after(self, rows: int, total: Values) -> Normal:
        """The posterior after rows whose deviations from their overall mean sum to `total`, (2.141-142)."""
        precision, mean = 1 / self.sigma0**2 + rows / self.sigma**2, self.mean
        return Normal(mean + ((self.mu0 - mean) / self.sigma0**2 + total / self.sigma**2) / precision, precision**-0.5)

    @cached_property
    def posterior(self) -> Normal:
        return self._after(self.data.count, 0.0)

    @property
    def log_evidence(self) -> float:
        scatter, n = self.data.totals.scatter[-1], self.data.count
        about_mean = -((n - 1) * (LOG_2PI + 2 * np.log(self.sigma)) + np.log(n) + scatter / self.sigma**2) / 2
        return float(about_mean + Normal(self.mu0, np.hypot(self.sigma0, self.sigma / n**0.5)).logpdf(self.mean))

    def reference(self, rng: Generator) -> Reference:
        posterior = self.posterior
        return Reference(
            grade="exact",
            method="the Gaussian posterior (2.140)",
            quantities={"mu": Quantity(posterior)},
            log_evidence=self.log_evidence,
            mode=single(mu=posterior.mean),
            draw=lambda rng, size: {"mu": rng.normal(posterior.mean, posterior.sd, size)},
            log_density=lambda theta: posterior.logpdf(theta["mu"]),
            gaussian=True,
        )

    def log_prior(self, theta: Draws) -> Array:
        return Normal(self.mu0, self.sigma0).logpdf(theta["mu"])

    def draw_prior(self, rng: Generator, size: int) -> Draws:
        return {"mu": rng.normal(self.mu0, self.sigma0, size)}

    def given(self, theta: Draws, rows: Dataset) -> Prediction:
        mu = np.outer(theta["mu"], np.ones(len(rows)))
        return Prediction(Normal(mu, self.sigma), Normal(mu, 0.0))

    def predictive(self, rows: Dataset) -> Prediction:
        mean, sd = np.full(len(rows), self.posterior.mean), self.posterior.sd
        return Prediction(Normal(mean, np.hypot(sd, self.sigma)), Normal(mean, sd))

    def leave_one_out(self) -> Normal:
        self.data.need_every_row("Leaving out each row")
        others = self._after(len(self.data) - 1, self.mean - self.data.target)
        return Normal(others.mean, np.hypot(others.sd, self.sigma))

    def ml(self) -> Answer:
        error = self.sigma / np.sqrt(self.data.count)
        return Answer("likelihood", single(mu=self.mean), standard_errors=single(mu=error))
