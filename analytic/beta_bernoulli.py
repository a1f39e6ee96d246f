"""The Beta posterior of a Bernoulli probability (PRML 2.1)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator
from scipy.special import betaln

from bayeszoo.analytic.core.companion import Answer, Prediction
from bayeszoo.analytic.core.discrete import Categorical, bernoulli, error_of_share
from bayeszoo.analytic.core.laws import Beta
from bayeszoo.analytic.core.reference import Draws, Quantity, Reference, single
from bayeszoo.data.dataset import Array, Dataset


@dataclass(frozen=True)
class BetaBernoulli:
    data: Dataset
    a: float
    b: float

    @property
    def ones(self) -> float:
        return float(np.rint(self.data.count * self.data.totals.mean[-1]))

    @cached_property
    def counts(self) -> tuple[float, float]:
        """The posterior's a and b, (2.18)."""
        return self.a + self.ones, self.b + (self.data.count - self.ones)

    def reference(self, rng: Generator) -> Reference:
        a, b = self.counts
        posterior, has_mode = Beta(a, b), min(a, b) > 1
        return Reference(
            grade="exact",
            method="the Beta posterior (2.18)",
            quantities={"mu": Quantity(posterior)},
            log_evidence=float(betaln(a, b) - betaln(self.a, self.b)),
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
        return Prediction(bernoulli(np.outer(theta["mu"], np.ones(len(rows)))))

    def predictive(self, rows: Dataset) -> Prediction:
        a, b = self.counts
        return Prediction(bernoulli(np.full(len(rows), a / (a + b))))  # (2.20)

    def leave_one_out(self) -> Categorical:
        self.data.need_every_row("Leaving out each row")
        a, b = self.counts
        return bernoulli((a - self.data.target) / (a + b - 1))

    def ml(self) -> Answer:
        mu = self.ones / self.data.count  # (2.8)
        return Answer("likelihood", single(mu=mu), standard_errors=single(mu=error_of_share(mu, self.data.count)))
