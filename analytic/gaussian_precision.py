"""The Gamma posterior of a precision, when the mean is known (PRML 2.3.6)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator

from bayeszoo.analytic.core.algorithms import Answer
from bayeszoo.analytic.core.companion import Choice, NoAnswerError, Prediction, Settings
from bayeszoo.analytic.core.defaults import spread
from bayeszoo.analytic.core.fitted import Fitted
from bayeszoo.analytic.core.laws import Gamma, Normal, StudentT
from bayeszoo.analytic.core.reference import Draws, Quantity, Reference, single
from bayeszoo.analytic.regression.unknown_noise import log_evidence_of_squares
from bayeszoo.data.dataset import Array, Dataset


def defaults(data: Dataset, given: Settings) -> dict[str, Choice]:
    name, mean = data.y_names[0], float(data.totals.mean[-1])
    variance = float(spread(data.totals)[-1]) ** 2 + (mean - given.get("mu", mean)) ** 2
    return {
        "mu": Fitted(mean, f"maximum evidence: the mean of {name}"),
        "b0": Choice(given["a0"] * variance, f"a0 times the mean square of {name} about mu"),
    }


@dataclass(frozen=True)
class GaussianPrecision:
    data: Dataset
    mu: float
    a0: float
    b0: float

    @cached_property
    def squares(self) -> float:
        return float(self.data.totals.squares_about(self.mu)[-1])

    @cached_property
    def posterior(self) -> Gamma:
        return Gamma(self.a0 + self.data.count / 2, self.b0 + self.squares / 2)  # (2.150-151)

    def reference(self, rng: Generator) -> Reference:
        a, b = self.posterior.shape, self.posterior.rate
        return Reference(
            grade="exact",
            method="the Gamma posterior (2.149)",
            quantities={"precision": Quantity(self.posterior)},
            log_evidence=log_evidence_of_squares(self.squares, self.data.count, self.a0, self.b0),
            mode=single(precision=(a - 1) / b) if a > 1 else None,
            no_mode="" if a > 1 else f"The posterior has shape {a:g}, so it is highest at zero precision.",
            draw=lambda rng, size: {"precision": rng.gamma(a, 1 / b, size)},
            log_density=lambda theta: self.posterior.logpdf(theta["precision"]),
        )

    def log_prior(self, theta: Draws) -> Array:
        return Gamma(self.a0, self.b0).logpdf(theta["precision"])

    def draw_prior(self, rng: Generator, size: int) -> Draws:
        return {"precision": rng.gamma(self.a0, 1 / self.b0, size)}

    def given(self, theta: Draws, rows: Dataset) -> Prediction:
        mu = np.full((len(theta["precision"]), len(rows)), self.mu)
        return Prediction(Normal(mu, theta["precision"][:, None] ** -0.5), Normal(mu, 0.0))

    def predictive(self, rows: Dataset) -> Prediction:
        a, b, mu = self.posterior.shape, self.posterior.rate, np.full(len(rows), self.mu)
        return Prediction(StudentT(2 * a, mu, np.sqrt(b / a)), Normal(mu, 0.0))  # (2.158)

    def leave_one_out(self) -> StudentT:
        self.data.need_every_row("Leaving out each row")
        each = (self.data.target - self.mu) ** 2
        others, largest = each.sum() - each, each.argmax()
        others[largest] = np.delete(each, largest).sum()  # which the subtraction may have rounded away
        a, b = self.posterior.shape - 0.5, self.b0 + others / 2
        return StudentT(2 * a, self.mu, np.sqrt(b / a))

    def ml(self) -> Answer:
        if not self.squares:
            raise NoAnswerError("Every row equals mu, so the likelihood grows without limit with the precision.")
        precision = self.data.count / self.squares
        error = precision * np.sqrt(2 / self.data.count)
        return Answer("likelihood", single(precision=precision), standard_errors=single(precision=error))
