"""The Beta posterior of a Bernoulli probability (PRML 2.1)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator
from scipy.special import betaln

from bayeszoo.analytic.core.algorithms import Answer
from bayeszoo.analytic.core.companion import Prediction
from bayeszoo.analytic.core.counts import BetaBinomial, Binomial, log_ways, summed
from bayeszoo.analytic.core.discrete import Categorical, bernoulli, error_of_share
from bayeszoo.analytic.core.laws import Beta, Normal
from bayeszoo.analytic.core.reference import Draws, Quantity, Reference, single
from bayeszoo.data.dataset import Array, Dataset


@dataclass(frozen=True)
class BetaBernoulli:
    data: Dataset
    a: float
    b: float

    @cached_property
    def ones(self) -> float:
        return summed(self.data)

    @cached_property
    def trials(self) -> float:
        return summed(self.data, "trials")

    @cached_property
    def counts(self) -> tuple[float, float]:
        """The posterior's a and b, (2.18)."""
        return self.a + self.ones, self.b + max(self.trials - self.ones, 0)

    def reference(self, rng: Generator) -> Reference:
        a, b = self.counts
        posterior, has_mode = Beta(a, b), min(a, b) > 1
        rows, weights = self.data.weighted
        ways = weights @ log_ways(rows.roles["trials"], rows.target) if "trials" in rows.roles else 0.0
        return Reference(
            grade="exact",
            method="the Beta posterior (2.18)",
            quantities={"mu": Quantity(posterior)},
            log_evidence=float(ways + betaln(a, b) - betaln(self.a, self.b)),
            mode=single(mu=(a - 1) / (a + b - 2)) if has_mode else None,
            no_mode="" if has_mode else f"The posterior Beta({a:g}, {b:g}) is highest at an end of [0, 1].",
            draw=lambda rng, size: {"mu": rng.beta(a, b, size)},
            log_density=lambda theta: posterior.logpdf(theta["mu"]),
        )

    def log_prior(self, theta: Draws) -> Array:
        return Beta(self.a, self.b).logpdf(theta["mu"])

    def draw_prior(self, rng: Generator, size: int) -> Draws:
        return {"mu": rng.beta(self.a, self.b, size)}

    def given(self, theta: Draws, rows: Dataset) -> Prediction:
        mu = np.outer(theta["mu"], np.ones(len(rows)))
        if "trials" in rows.roles:
            return Prediction(Binomial(rows.roles["trials"], mu), Normal(mu, 0.0))
        return Prediction(bernoulli(mu))

    def predictive(self, rows: Dataset) -> Prediction:
        a, b = self.counts
        if "trials" in rows.roles:
            return Prediction(BetaBinomial(rows.roles["trials"], a, b), Beta(np.full(len(rows), a), b))
        return Prediction(bernoulli(np.full(len(rows), a / (a + b))))  # (2.20)

    def leave_one_out(self) -> Categorical | BetaBinomial:
        self.data.need_every_row("Leaving out each row")
        a, b = self.counts
        if (trials := self.data.roles.get("trials")) is not None:
            ones = self.data.target
            return BetaBinomial(trials, self.a + (self.ones - ones), self.b + (self.trials - self.ones - trials + ones))
        return bernoulli((a - self.data.target) / (a + b - 1))

    def ml(self) -> Answer:
        mu = min(self.ones / self.trials, 1.0)  # (2.8)
        return Answer("likelihood", single(mu=mu), standard_errors=single(mu=error_of_share(mu, self.trials)))
