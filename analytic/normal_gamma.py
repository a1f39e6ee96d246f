"""The Normal-Gamma posterior of a mean and a precision (PRML 2.3.6), and its factorised form (PRML 10.1.3)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator
from scipy.special import gammaln

from bayeszoo.analytic.core.algorithms import Answer, Iteration, Sweep
from bayeszoo.analytic.core.companion import Choice, NoAnswerError, Prediction, Settings
from bayeszoo.analytic.core.defaults import spread
from bayeszoo.analytic.core.gaussian import Gaussian
from bayeszoo.analytic.core.laws import LOG_2PI, Gamma, Normal, StudentT
from bayeszoo.analytic.core.reference import Draws, Quantity, Reference, single
from bayeszoo.analytic.regression.unknown_noise import ScaledGaussian, log_evidence_of_squares
from bayeszoo.data.dataset import Array, Dataset


def defaults(data: Dataset, given: Settings) -> dict[str, Choice]:
    name = data.y_names[0]
    return {
        "mu0": Choice(float(data.totals.mean[-1]), f"the mean of {name}"),
        "b0": Choice(given["a0"] * float(spread(data.totals)[-1]) ** 2, f"a0 times the variance of {name}"),
    }


@dataclass(frozen=True)
class NormalGamma:
    data: Dataset
    mu0: float
    beta0: float
    a0: float
    b0: float

    @cached_property
    def prior(self) -> ScaledGaussian:
        return _joint(self.mu0, self.beta0, self.a0, self.b0)

    @property
    def beta(self) -> float:
        return self.beta0 + self.data.count

    @cached_property
    def mean(self) -> float:
        mean = float(self.data.totals.mean[-1])
        return mean + (self.mu0 - mean) * self.beta0 / self.beta

    @cached_property
    def misfit(self) -> float:
        return float(self.data.totals.squares_about(self.mean)[-1] + self.beta0 * (self.mean - self.mu0) ** 2)

    @cached_property
    def posterior(self) -> ScaledGaussian:
        return _joint(self.mean, self.beta, self.a0 + self.data.count / 2, self.b0 + self.misfit / 2)

    def reference(self, rng: Generator) -> Reference:
        joint = self.posterior
        mu = StudentT(2 * joint.a, self.mean, np.sqrt(joint.b / joint.a / self.beta))
        of_squares = log_evidence_of_squares(self.misfit, self.data.count, self.a0, self.b0)
        return Reference(
            grade="exact",
            method="the Normal-Gamma posterior (2.154)",
            quantities={"mu": Quantity(mu), "precision": Quantity(joint.precision)},
            log_evidence=of_squares + float(np.log(self.beta0 / self.beta)) / 2,
            mode=single(mu=self.mean, precision=joint.modal_precision),
            draw=lambda rng, size: _named(*joint.draw(rng, size)),
            log_density=lambda theta: joint.logpdf(theta["mu"][:, None], theta["precision"]),
            whiten=lambda theta: joint.whiten(theta["mu"][:, None], theta["precision"]),
        )

    def log_prior(self, theta: Draws) -> Array:
        return self.prior.logpdf(theta["mu"][:, None], theta["precision"])

    def draw_prior(self, rng: Generator, size: int) -> Draws:
        return _named(*self.prior.draw(rng, size))

    def given(self, theta: Draws, rows: Dataset) -> Prediction:
        mu = np.outer(theta["mu"], np.ones(len(rows)))
        return Prediction(Normal(mu, theta["precision"][:, None] ** -0.5), Normal(mu, 0.0))

    def predictive(self, rows: Dataset) -> Prediction:
        ones = np.ones((len(rows), 1))
        return Prediction(self.posterior.marginal(ones, noise=1), self.posterior.marginal(ones))

    def leave_one_out(self) -> StudentT:
        self.data.need_every_row("Leaving out each row")
        return self.posterior.leave_one_out(self.prior, np.ones((len(self.data), 1)), self.data.target)

    def ml(self) -> Answer:
        mean, scatter, n = self.data.totals.mean[-1], self.data.totals.scatter[-1], self.data.count
        if not scatter:
            raise NoAnswerError("Nothing varies, so the likelihood grows without limit with the precision.")
        errors = single(mu=np.sqrt(scatter / (n - 1) / n), precision=np.sqrt(2 * n) / scatter)
        return Answer("likelihood", single(mu=mean, precision=n / scatter), standard_errors=errors)

    def vb(self) -> Iteration[tuple[float, float]]:
        """The state is the precision of q(mu) and the rate of q(precision)."""
        a = self.a0 + (self.data.count + 1) / 2  # (10.29), whose printed form lacks the half from mu's prior

        def rate(mu_precision: float) -> float:
            return self.b0 + (self.misfit + self.beta / mu_precision) / 2  # (10.30)

        def bound(mu_precision: float) -> float:
            """(10.3), at the best q(precision) for this q(mu)."""
            entropy = (1 + LOG_2PI - np.log(mu_precision)) / 2
            constants = self.a0 * np.log(self.b0) - gammaln(self.a0) + np.log(self.beta0) / 2 - (a - self.a0) * LOG_2PI
            return float(entropy + constants + gammaln(a) - a * np.log(rate(mu_precision)))

        def step(state: tuple[float, float]) -> tuple[tuple[float, float], float]:
            mu_precision = self.beta * a / state[1]  # (10.27)
            return (mu_precision, rate(mu_precision)), bound(mu_precision)

        def finish(state: tuple[float, float], rng: Generator, size: int) -> Answer:
            mu, precision = Normal(self.mean, state[0] ** -0.5), Gamma(a, state[1])
            draws = {"mu": rng.normal(mu.mean, mu.sd, size), "precision": rng.gamma(a, 1 / state[1], size)}
            return Answer("approximation", draws, {"mu": mu, "precision": precision})

        return Iteration(lambda rng: (np.nan, a * self.b0 / self.a0), step, finish, "lower bound")

    def gibbs(self) -> Sweep[tuple[Array, float]]:
        return Sweep(
            start=lambda rng: (rng.choice(self.data.target, 1), np.nan),
            step=self.prior.gibbs_step(self.data.totals.about(0.0), self.data.count),
            values=lambda state: {"mu": state[0][0], "precision": state[1]},
        )


def _joint(mean: float, beta: float, a: float, b: float) -> ScaledGaussian:
    return ScaledGaussian(Gaussian(np.array([mean]), np.array([[np.sqrt(beta)]])), a, b)


def _named(mu: Array, precision: Array) -> Draws:
    return {"mu": mu[:, 0], "precision": precision}
