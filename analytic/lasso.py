"""The posterior of regression weights under a Laplace prior, whose mode is the lasso (PRML 3.1.4)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator
from scipy import special

from bayeszoo.analytic.core.companion import Choice, Numbers, Prediction, Settings, Sweep
from bayeszoo.analytic.core.defaults import in_force, magnitude, spread, standardising
from bayeszoo.analytic.core.fitted import Fitted
from bayeszoo.analytic.core.gaussian import Gaussian
from bayeszoo.analytic.core.laws import LOG_2PI, Normal
from bayeszoo.analytic.core.reference import Draws, Reference
from bayeszoo.analytic.integration.quadrature import integrate
from bayeszoo.analytic.regression.coordinate_descent import lasso_mode
from bayeszoo.analytic.regression.known_noise import KnownNoise
from bayeszoo.analytic.regression.linear import triangle, update
from bayeszoo.data.dataset import Array, Dataset
from bayeszoo.data.design.bases import check_size
from bayeszoo.data.design.matrices import Design, linear, per_element

MAX_WEIGHTS = 500


def defaults(data: Dataset, given: Settings) -> dict[str, Choice]:
    chosen, name, t = standardising(data, given, raw=False), data.y_names[0], data.target
    intercept = in_force(chosen, given)["intercept"]
    check_size(len(data), len(data.x_names) + intercept, MAX_WEIGHTS)
    size = float(spread(t) if intercept else magnitude(t))
    if "rate" in given:  # centring changes no slope, so it stays
        chosen["scale"] = Choice(1.0, "raw inputs, since rate was given")
    chosen["rate"] = Choice(len(data.x_names) ** 0.5 / size, f"makes the terms together about the size of {name}")
    if intercept:
        chosen["offset"] = Choice(float(t.mean()), f"the mean of {name}")
        chosen["offset_sd"] = Choice(10 * size, f"ten times the sd of {name}")
    model = Lasso(data, **in_force(chosen, given))
    gaussian = KnownNoise(data, model.design, *model.gaussian_prior(model.rates**2 / 2))
    if "beta" not in given:
        beta = gaussian.likeliest_beta()
        chosen["beta"] = beta.described(f"{beta.origin}, under a Gaussian prior of the same variance")
        if len(data) <= len(model.design.names) and beta.value > 100 / size**2:
            floor = Fitted(100 / size**2, f"a tenth of the size of {name}, since any line fits so few rows")
            chosen["beta"] = floor.among(beta.alternatives, beta.weights)
    return chosen


@dataclass(frozen=True)
class Lasso:
    data: Dataset
    rate: Numbers
    intercept: bool
    center: Numbers
    scale: Numbers
    beta: float = np.nan  # until `defaults` has chosen it
    offset: float = np.nan  # this and the next are read only if there is an intercept
    offset_sd: float = np.nan

    @cached_property
    def design(self) -> Design:
        return linear(self.data, self.intercept, self.center, self.scale)

    @cached_property
    def rates(self) -> Array:
        return per_element("rate", self.rate, self.data.x_names)

    @cached_property
    def factor(self) -> Array:
        return triangle(self.design.features(self.data.x), self.data.target)

    def gaussian_prior(self, precisions: Array) -> tuple[Array, Array]:
        """The means and precisions of all the weights, were the slopes Gaussian with these precisions."""
        if not self.intercept:
            return np.zeros(len(precisions)), precisions
        return np.append(self.offset, 0 * precisions), np.append(self.offset_sd**-2, precisions)

    def _gaussian(self, precisions: Array) -> Gaussian:
        return update(self.factor, *self.gaussian_prior(precisions), self.beta)[0]

    def _guess(self) -> Gaussian:
        """Where the reference is to look: by expectation propagation, which has the right width at a kink."""
        first, rates = int(self.intercept), self.rates
        precisions, pulls = rates**2 / 2, 0 * rates
        for _ in range(25):
            m0, alpha = self.gaussian_prior(precisions)
            m0[first:] = pulls / precisions
            guess = update(self.factor, m0, alpha, self.beta)[0]
            marginal_precisions = 1 / np.diag(guess.covariance)[first:]
            cavity = (
                np.maximum(marginal_precisions - precisions, 1e-4 * rates**2),
                marginal_precisions * guess.mean[first:] - pulls,
            )
            mean, variance = _tilted(*cavity, rates)
            matched = np.clip(1 / variance - cavity[0], 1e-6 * rates**2, rates**2)
            precisions = (precisions + matched) / 2
            pulls = (pulls + mean * (matched + cavity[0]) - cavity[1]) / 2
        return guess

    def _named(self, weights: Array) -> Draws:
        level = {"level": weights[:, 0]} if self.intercept else {}
        return level | {"slopes": weights[:, int(self.intercept) :], "w": self.design.named(weights)["w"]}

    def _weights(self, theta: Draws) -> Array:
        if "slopes" not in theta:
            return self.design.complete(theta)[self.design.variable]
        return np.column_stack([theta["level"], theta["slopes"]]) if self.intercept else theta["slopes"]

    def _log_prior(self, weights: Array) -> Array:
        slopes = np.log(self.rates / 2).sum() - np.abs(weights[:, int(self.intercept) :]) @ self.rates  # (3.56)
        return slopes + (Normal(self.offset, self.offset_sd).logpdf(weights[:, 0]) if self.intercept else 0)

    def _log_joint(self, weights: Array) -> Array:
        error = np.sum((weights @ self.factor[:, :-1].T - self.factor[:, -1]) ** 2, axis=1)
        return self._log_prior(weights) + (len(self.data) * (np.log(self.beta) - LOG_2PI) - self.beta * error) / 2

    def mode(self) -> Array | None:
        """None if the descent does not come to rest."""
        m0, alpha = self.gaussian_prior(0 * self.rates)
        columns, rates = self.factor[:, :-1], np.append(np.zeros(int(self.intercept)), self.rates)
        gram = self.beta * columns.T @ columns + np.diag(alpha)
        shift = lasso_mode(gram, self.beta * (self.factor[:, -1] - columns @ m0) @ columns, rates)
        return None if shift is None else m0 + shift + 0.0

    def reference(self, rng: Generator) -> Reference:
        nodes, mode = integrate(self._log_joint, [self._guess()], rng), self.mode()
        return nodes.reference(
            {"w": nodes.quantity(self._named(nodes.points)["w"], {"weight": self.design.names})},
            mode=None if mode is None else self._named(mode[None]),
            draw=lambda rng, size: self._named(nodes.draw(rng, size)),
            canonical=lambda draws: self._named(self._weights(draws)) | draws,
        )

    def log_prior(self, theta: Draws) -> Array:
        return self._log_prior(self._weights(theta))

    def draw_prior(self, rng: Generator, size: int) -> Draws:
        level = [rng.normal(self.offset, self.offset_sd, size)] if self.intercept else []
        return self._named(np.column_stack([*level, rng.laplace(0, 1 / self.rates, (size, len(self.rates)))]))

    def given(self, theta: Draws, rows: Dataset) -> Prediction:
        f = self._weights(theta) @ self.design.features(rows.x).T
        return Prediction(Normal(f, self.beta**-0.5), Normal(f, 0.0))

    def gibbs(self) -> Sweep[Array]:
        """A Laplace variable is a Gaussian with an exponential variance, whose inverse given w is Wald's."""

        def step(weights: Array, rng: Generator) -> Array:
            sizes = np.maximum(self.rates * np.abs(weights[0, int(self.intercept) :]), 1e-8)
            return self._gaussian(self.rates**2 * rng.wald(1 / sizes, 1)).draw(rng, 1)

        return Sweep(
            start=lambda rng: self._weights(self.draw_prior(rng, 1)),
            step=step,
            values=lambda weights: {name: values[0] for name, values in self._named(weights).items()},
        )


def _tilted(precision: Array, pull: Array, rates: Array) -> tuple[Array, Array]:
    """The mean and variance of exp(pull w - precision w²/2 - rate |w|): a cut Gaussian on each side of zero."""
    sides = np.array([[1.0], [-1.0]])
    z = (sides * pull - rates) / np.sqrt(precision)
    masses = special.erfcx(-np.minimum(z, 30) / np.sqrt(2))
    shares, hazards = masses / masses.sum(axis=0), np.sqrt(2 / np.pi) / masses
    mean = np.sum(shares * sides * (z + hazards), axis=0)
    variance = np.sum(shares * (1 - hazards * (z + hazards) + (sides * (z + hazards) - mean) ** 2), axis=0)
    return mean / np.sqrt(precision), np.maximum(variance, 1e-8) / precision
