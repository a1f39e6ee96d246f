"""The book's algorithms for a linear model whose weight and noise precisions are both unknown."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle

import numpy as np
from numpy.random import Generator
from scipy.special import gammaln, softmax

from bayeszoo.analytic.core.algorithms import Answer, Iteration, Sweep
from bayeszoo.analytic.core.companion import Numbers
from bayeszoo.analytic.core.laws import LOG_2PI, Gamma, Normal, Values
from bayeszoo.analytic.core.reference import Draws
from bayeszoo.analytic.regression.bases import BasisCompanion
from bayeszoo.analytic.regression.spectrum import Spectrum, local_maxima, spectrum
from bayeszoo.data.dataset import Array

type Pair = tuple[float, float]  # alpha and beta


@dataclass(frozen=True)
class TwoPrecisions(BasisCompanion):
    """alpha ~ Gam(a0, b0), beta ~ Gam(c0, d0), w ~ N(m0, I/alpha) and t ~ N(Φw, 1/beta)."""

    m0: Numbers
    a0: float
    b0: float
    c0: float
    d0: float

    @cached_property
    def prior_mean(self) -> Array:
        return self.design.each(self.m0)

    @cached_property
    def spectrum(self) -> Spectrum:
        return spectrum(self.design.features(self.data.x), self.data.target, self.prior_mean)

    def named(self, u: Array, alpha: Array, beta: Array) -> Draws:
        return self.design.named(self.prior_mean + u @ self.spectrum.axes) | {"alpha": alpha, "beta": beta}

    def projected(self, u: Normal, rows: Array) -> Normal:
        """The law of `rows @ w`."""
        rank = self.spectrum.rank
        turned, unseen = np.vsplit(self.spectrum.axes @ rows.T, [rank])
        variance = u.sd[..., :rank] ** 2 @ turned**2 + u.sd[..., -1:] ** 2 * np.sum(unseen**2, axis=0)
        return Normal(rows @ self.prior_mean + u.mean[..., :rank] @ turned, np.sqrt(variance))

    def conditionals(self, length: Values, error: Values) -> tuple[Gamma, Gamma]:
        """Of alpha given uᵀu, and of beta given the squared error."""
        alpha = Gamma(self.a0 + len(self.prior_mean) / 2, self.b0 + length / 2)
        return alpha, Gamma(self.c0 + self.spectrum.rows / 2, self.d0 + error / 2)

    def modes(self) -> list[Pair]:
        """Near each mode of the posterior of ln alpha and ln beta, highest first."""
        ratio, spectrum = self.spectrum.ratios, self.spectrum
        u = spectrum.posterior(ratio, 1.0).mean
        misfit = spectrum.squared_error(u) + ratio * np.sum(u**2, axis=1)
        beta = (self.a0 + self.c0 + spectrum.rows / 2) / (self.d0 + ratio * self.b0 + misfit / 2)
        values = self.log_marginal(np.log(np.column_stack([ratio * beta, beta])))
        return [(ratio[at] * beta[at], beta[at]) for at in local_maxima(values) or [int(np.argmax(values))]]

    def log_hyperprior(self, alpha: Array, beta: Array) -> Array:
        return Gamma(self.a0, self.b0).logpdf(alpha) + Gamma(self.c0, self.d0).logpdf(beta)

    def log_marginal(self, logs: Array) -> Array:
        """ln p(t, ln alpha, ln beta), at (points, 2)."""
        alpha, beta = np.exp(logs).T
        return self.log_hyperprior(alpha, beta) + logs.sum(axis=1) + self.spectrum.log_evidence(alpha, beta)

    def mode(self) -> Draws | None:
        """At the joint mode w is a ridge estimate, so a search along the ridge path cannot miss it."""
        from scipy.optimize import minimize_scalar

        def at(log_ratio: Values) -> tuple[Array, Gamma, Gamma]:
            u = self.spectrum.posterior(np.exp(log_ratio), 1.0).mean
            return u, *self.conditionals(np.sum(u**2, axis=-1), self.spectrum.squared_error(u))

        def loss(log_ratio: Values) -> Array:
            return np.sum([(law.shape - 1) * np.log(law.rate) for law in at(log_ratio)[1:]], axis=0)

        if min(law.shape for law in at(0.0)[1:]) <= 1:
            return None
        grid = np.log(self.spectrum.ratios)
        near = grid[np.argmin(loss(grid))]
        bounds = (grid[0] - grid[1], grid[1] - grid[0])
        shift = minimize_scalar(lambda by: loss(near + by), bounds=bounds, options={"xatol": 1e-9}).x
        u, *laws = at(np.array([near + shift]))
        return self.named(u, *(law.mean - 1 / law.rate for law in laws))

    def evidence(self) -> Iteration[Pair]:
        def update(alpha: float, beta: float) -> Pair:
            u, gamma = self.spectrum.posterior(alpha, beta).mean, float(self.spectrum.gamma(alpha / beta))
            error = float(self.spectrum.squared_error(u))
            return gamma / float(u @ u), (self.spectrum.rows - gamma) / error  # (3.92), (3.95)

        return self._maximising(update)

    def em(self) -> Iteration[Pair]:
        def update(alpha: float, beta: float) -> Pair:
            length, error = self.spectrum.expected_squares(self.spectrum.posterior(alpha, beta))
            return len(self.prior_mean) / float(length), self.spectrum.rows / float(error)  # (9.63), exercise 9.21

        return self._maximising(update)

    def _maximising(self, update: Callable[[float, float], Pair]) -> Iteration[Pair]:
        """Type-II maximum likelihood, once from each maximum of the evidence. The Gamma priors play no part."""
        maxima = self.spectrum.evidence_maxima()
        starts = cycle(maxima)

        def step(state: Pair) -> tuple[Pair, float]:
            state = update(*state)
            return state, float(self.spectrum.log_evidence(*state))

        def finish(state: Pair, rng: Generator, size: int) -> Answer:
            (alpha, beta), log_evidence = state, float(self.spectrum.log_evidence(*state))
            figures = {"alpha": alpha, "beta": beta, "gamma": float(self.spectrum.gamma(alpha / beta))}
            figures |= {"log_evidence": log_evidence, "log_likelihood": log_evidence}
            note = "Alpha and beta are points, which maximise p(t | alpha, beta). Its log evidence is that maximum."
            laws = Normal(alpha, 0.0), Normal(beta, 0.0)
            return Answer("approximation", *self._factorised(laws, rng, size), figures=figures, notes=(note,))

        return Iteration(lambda rng: next(starts), step, finish, "log evidence", restarts=len(maxima))

    def _factorised(
        self, laws: tuple[Normal, Normal] | tuple[Gamma, Gamma], rng: Generator, size: int
    ) -> tuple[Draws, dict[str, Normal | Gamma]]:
        """Draws and marginals, where w is Gaussian given the means of independent alpha and beta."""
        u = self.spectrum.posterior(laws[0].mean, laws[1].mean)
        precisions = (law.quantile(rng.random(size)) for law in laws)
        draws = self.named(rng.normal(u.mean, u.sd, (size, len(self.prior_mean))), *precisions)
        return draws, {"w": self.projected(u, self.design.raw_map), "alpha": laws[0], "beta": laws[1]}

    def vb(self) -> Iteration[tuple[Gamma, Gamma]]:
        """q(w) q(alpha) q(beta): section 10.3.1 and exercise 10.26."""
        maxima = self.modes()
        starts = cycle((Gamma(1.0, 1 / alpha), Gamma(1.0, 1 / beta)) for alpha, beta in maxima)

        def step(laws: tuple[Gamma, Gamma]) -> tuple[tuple[Gamma, Gamma], float]:
            u = self.spectrum.posterior(laws[0].mean, laws[1].mean)  # (10.100-101)
            laws = self.conditionals(*self.spectrum.expected_squares(u))  # (10.94-95)
            # (10.107): with each Gamma at its best, all but their normalisers and q(w)'s entropy cancels.
            volumes = _log_volume(*laws) - _log_volume(Gamma(self.a0, self.b0), Gamma(self.c0, self.d0))
            return laws, float(volumes + np.sum(np.log(u.sd) + 0.5) - self.spectrum.rows * LOG_2PI / 2)

        def finish(laws: tuple[Gamma, Gamma], rng: Generator, size: int) -> Answer:
            return Answer("approximation", *self._factorised(laws, rng, size))

        return Iteration(lambda rng: next(starts), step, finish, "lower bound", restarts=len(maxima))

    def gibbs(self) -> Sweep[tuple[Array, Array, Array]]:
        def step(state: tuple[Array, Array, Array], rng: Generator) -> tuple[Array, Array, Array]:
            u = self.spectrum.posterior(*state[1:]).draw(rng)
            alpha, beta = self.conditionals(u @ u, self.spectrum.squared_error(u))
            return u, alpha.draw(rng), beta.draw(rng)

        maxima = np.log(self.modes())

        def start(rng: Generator) -> tuple[Array, Array, Array]:
            """About a maximum, picked by its density: a chain can take thousands of sweeps to leave a minor one."""
            alpha, beta = np.exp(rng.normal(rng.choice(maxima, p=softmax(self.log_marginal(maxima)))))
            return np.zeros(len(self.prior_mean)), alpha, beta

        return Sweep(start, step, lambda state: self.named(*state))


def _log_volume(*laws: Gamma) -> float:
    return float(sum(gammaln(law.shape) - law.shape * np.log(law.rate) for law in laws))
