"""The Gamma posterior of a Poisson rate: a conjugate pair of the exponential family (PRML 2.4.2)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator
from scipy.special import gammaln

from bayeszoo.analytic.core.algorithms import Answer
from bayeszoo.analytic.core.companion import Choice, Prediction, Settings
from bayeszoo.analytic.core.counts import NegativeBinomial, Poisson, summed
from bayeszoo.analytic.core.laws import Gamma, Normal
from bayeszoo.analytic.core.reference import Draws, Quantity, Reference, single
from bayeszoo.data.dataset import Array, Dataset
from bayeszoo.data.errors import InputError

LARGEST_COUNT = 2**31 - 1  # PyMC holds counts in 32 bits


def defaults(data: Dataset, given: Settings) -> dict[str, Choice]:
    name, mean = data.y_names[0], summed(data) / summed(data, "exposure")
    if (largest := data.totals.high[0]) > LARGEST_COUNT:
        raise InputError(
            f"Column {name} holds {largest:,.0f}, and the limit for a count is {LARGEST_COUNT:,}. "
            "Counts so large are as good as Gaussian: use normal-gamma."
        )
    if not mean:
        return {"b0": Choice(given["a0"], f"a0, for a prior mean of 1, since {name} is always 0")}
    unit = " for each unit of exposure" * ("exposure" in data.roles)
    return {"b0": Choice(given["a0"] / mean, f"a0 over the mean of {name}{unit}")}


def _exposure(rows: Dataset) -> Array:
    return rows.roles.get("exposure", np.ones(len(rows)))


@dataclass(frozen=True)
class GammaPoisson:
    data: Dataset
    a0: float
    b0: float

    @cached_property
    def posterior(self) -> Gamma:
        return Gamma(self.a0 + summed(self.data), self.b0 + summed(self.data, "exposure"))  # (2.230)

    def reference(self, rng: Generator) -> Reference:
        a, b = self.posterior.shape, self.posterior.rate
        rows, weights = self.data.weighted
        normalisers = gammaln(a) - a * np.log(b) - gammaln(self.a0) + self.a0 * np.log(self.b0)
        return Reference(
            grade="exact",
            method="the Gamma posterior (2.230)",
            quantities={"rate": Quantity(self.posterior)},
            log_evidence=float(
                normalisers + weights @ (rows.target * np.log(_exposure(rows)) - gammaln(rows.target + 1))
            ),
            mode=single(rate=(a - 1) / b) if a > 1 else None,
            no_mode="" if a > 1 else f"The posterior has shape {a:g}, so it is highest at a rate of zero.",
            draw=lambda rng, size: {"rate": rng.gamma(a, 1 / b, size)},
            log_density=lambda theta: self.posterior.logpdf(theta["rate"]),
        )

    def log_prior(self, theta: Draws) -> Array:
        return Gamma(self.a0, self.b0).logpdf(theta["rate"])

    def draw_prior(self, rng: Generator, size: int) -> Draws:
        return {"rate": rng.gamma(self.a0, 1 / self.b0, size)}

    def given(self, theta: Draws, rows: Dataset) -> Prediction:
        rate = np.outer(theta["rate"], np.ones(len(rows)))
        return Prediction(Poisson(rate * _exposure(rows)), Normal(rate, 0.0))

    def predictive(self, rows: Dataset) -> Prediction:
        a, b = np.full(len(rows), self.posterior.shape), self.posterior.rate
        return Prediction(NegativeBinomial(a, b / _exposure(rows)), Gamma(a, b))

    def leave_one_out(self) -> NegativeBinomial:
        self.data.need_every_row("Leaving out each row")
        counts, exposure = self.data.target, _exposure(self.data)
        return NegativeBinomial(self.a0 + (counts.sum() - counts), (self.b0 + (exposure.sum() - exposure)) / exposure)

    def ml(self) -> Answer:
        rate = summed(self.data) / (exposure := summed(self.data, "exposure"))
        error = np.sqrt(rate / exposure) if rate else np.nan  # there is none on the boundary
        return Answer("likelihood", single(rate=rate), standard_errors=single(rate=error))
