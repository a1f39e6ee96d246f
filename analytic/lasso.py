"""The posterior of regression weights under a Laplace prior, whose mode is the lasso (PRML 3.1.4).

The reference is by quadrature on a few weights, and by importance sampling on more. Expectation propagation says where
to look, since it has the right width at a kink. The mode is found by coordinate descent.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator

from bayeszoo.analytic.core.algorithms import Sweep
from bayeszoo.analytic.core.companion import Choice, Numbers, Prediction, Settings
from bayeszoo.analytic.core.defaults import in_force, magnitude, spread, standardising
from bayeszoo.analytic.core.fitted import Fitted
from bayeszoo.analytic.core.laws import Normal
from bayeszoo.analytic.core.reference import Draws, Reference
from bayeszoo.analytic.integration.nodes import Nodes
from bayeszoo.analytic.integration.quadrature import integrate
from bayeszoo.analytic.regression.known_noise import KnownNoise
from bayeszoo.analytic.regression.laplace_prior import LaplaceLine
from bayeszoo.analytic.regression.linear import condensed_table
from bayeszoo.analytic.regression.scale_mixture import sample_many
from bayeszoo.data.dataset import Array, Dataset
from bayeszoo.data.design.bases import check_size
from bayeszoo.data.design.matrices import Design, linear, per_element

MAX_WEIGHTS = 500
FEW_WEIGHTS, MOST_ANNEALED = 20, 100  # for which a proposal is fitted at once, and as a last resort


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
    gaussian = KnownNoise(data, model.design, *model.line.gaussian_prior(model.rates**2 / 2))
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
    def line(self) -> LaplaceLine:
        level = Normal(self.offset, self.offset_sd) if self.intercept else None
        return LaplaceLine(condensed_table(self.data, self.design), len(self.data), self.rates, self.beta, level)

    def _named(self, weights: Array) -> Draws:
        level = {"level": weights[:, 0]} if self.intercept else {}
        return level | {"slopes": weights[:, int(self.intercept) :], "w": self.design.named(weights)["w"]}

    def _weights(self, theta: Draws) -> Array:
        if "slopes" not in theta:
            return self.design.complete(theta)[self.design.variable]
        return np.column_stack([theta["level"], theta["slopes"]]) if self.intercept else theta["slopes"]

    def _nodes(self, rng: Generator) -> Nodes:
        line, sites = self.line, self.line.expectation_propagation()
        size = len(self.design.names)
        if size > FEW_WEIGHTS and ((nodes := sample_many(line, sites, rng)).grade != "none" or size > MOST_ANNEALED):
            return nodes
        return integrate(line.log_joint, [sites.gaussian], rng)

    def reference(self, rng: Generator) -> Reference:
        nodes, mode = self._nodes(rng), self.line.mode()
        return nodes.reference(
            {"w": nodes.quantity(self._named(nodes.points)["w"], {"weight": self.design.names})},
            mode=None if mode is None else self._named(mode[None]),
            draw=lambda rng, size: self._named(nodes.draw(rng, size)),
            canonical=lambda draws: self._named(self._weights(draws)) | draws,
        )

    def log_prior(self, theta: Draws) -> Array:
        return self.line.log_prior(self._weights(theta))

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
            return self.line.given(self.rates**2 * rng.wald(1 / sizes, 1)).draw(rng, 1)

        return Sweep(
            start=lambda rng: self._weights(self.draw_prior(rng, 1)),
            step=step,
            values=lambda weights: {name: values[0] for name, values in self._named(weights).items()},
        )
