"""The Normal-Gamma posterior of regression weights and their noise (PRML exercise 3.12)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator

from bayeszoo.analytic.core.algorithms import Answer, Sweep
from bayeszoo.analytic.core.companion import Choice, Numbers, Prediction, Settings
from bayeszoo.analytic.core.defaults import in_force, magnitude, spread, standardised, standardising
from bayeszoo.analytic.core.dual_gaussian import DualGaussian
from bayeszoo.analytic.core.laws import Normal, StudentT
from bayeszoo.analytic.core.reference import Draws, Quantity, Reference, single
from bayeszoo.analytic.regression.dual import raw_marginals
from bayeszoo.analytic.regression.least_squares import least_squares_of, residual_variance, restated
from bayeszoo.analytic.regression.linear import condensed_totals
from bayeszoo.analytic.regression.unknown_noise import ScaledGaussian
from bayeszoo.data.dataset import Array, Dataset
from bayeszoo.data.design.matrices import Design, linear

REACH = 10  # a weight's prior sd, in the target's


def defaults(data: Dataset, given: Settings) -> dict[str, Choice]:
    raw = "m0" in given or "alpha" in given
    chosen = standardising(data, given, raw)
    values, name, totals = in_force(chosen, given), data.y_names[0], data.totals
    design = linear(data, values["intercept"], values["center"], values["scale"])
    for setting in ("m0", "alpha"):
        design.each(given.get(setting, 0), setting)
    centred = values["intercept"] and not raw
    size = float((spread(totals) if centred else magnitude(totals))[-1])
    factor = condensed_totals(data, design)
    # The prior on w is in units of the noise, so to be weak on the data's scale it needs the noise's size.
    variance = residual_variance(factor, data.count, size)
    alpha = variance / (REACH * size) ** 2
    if raw:
        chosen["m0"] = Choice(0.0, "zero, since alpha was given")
        column_sizes = magnitude(factor[:, :-1]) ** 2 * len(factor) / data.count
        chosen["alpha"] = Choice((alpha * column_sizes).tolist(), f"each term may be ten times the size of {name}")
    else:
        m0 = [float(totals.mean[-1])] + [0.0] * len(data.x_names) if centred else 0.0
        chosen["m0"] = Choice(m0, f"the mean of {name} for the intercept, else zero" if centred else "zero")
        chosen["alpha"] = Choice(alpha, f"a prior sd of ten times the spread of {name}")
    # Each weight that is fitted hides one row's worth of noise, which a_N still counts; b0 puts it back.
    hidden = min(len(design.names), data.count) / 2
    chosen["b0"] = Choice((given["a0"] + hidden) * variance, "centres the noise on the least-squares residual variance")
    return chosen


@dataclass(frozen=True)
class LinearRegression:
    data: Dataset
    m0: Numbers
    alpha: Numbers
    a0: float
    b0: float
    intercept: bool
    center: Numbers
    scale: Numbers

    @cached_property
    def design(self) -> Design:
        return linear(self.data, self.intercept, self.center, self.scale)

    @cached_property
    def prior(self) -> ScaledGaussian:
        weights = DualGaussian(self.design.each(self.m0), self.design.each(self.alpha) ** -0.5)
        return ScaledGaussian(weights, self.a0, self.b0)

    @cached_property
    def _solved(self) -> tuple[ScaledGaussian, float]:
        return self.prior.after(condensed_totals(self.data, self.design), self.data.count)

    @property
    def posterior(self) -> ScaledGaussian:
        return self._solved[0]

    def _named(self, w: Array, precision: Array) -> Draws:
        return self.design.named(w) | {"precision": precision}

    def reference(self, rng: Generator) -> Reference:
        (joint, log_evidence), design = self._solved, self.design
        return Reference(
            grade="exact",
            method="the Normal-Gamma posterior (3.113)",
            quantities={
                "w": Quantity(joint.student(raw_marginals(joint.weights, design)), {"weight": design.names}),
                "precision": Quantity(joint.precision),
            },
            log_evidence=log_evidence,
            mode=self._named(joint.weights.mean[None], np.array([joint.modal_precision])),
            draw=lambda rng, size: self._named(*joint.draw(rng, size)),
            log_density=lambda theta: joint.logpdf(theta[design.variable], theta["precision"]),
            whiten=lambda theta: joint.whiten(theta[design.variable], theta["precision"]),
            canonical=design.complete,
        )

    def log_prior(self, theta: Draws) -> Array:
        return self.prior.logpdf(theta[self.design.variable], theta["precision"])  # (3.112)

    def draw_prior(self, rng: Generator, size: int) -> Draws:
        return self._named(*self.prior.draw(rng, size))

    def given(self, theta: Draws, rows: Dataset) -> Prediction:
        f = theta[self.design.variable] @ self.design.features(rows.x).T
        return Prediction(Normal(f, theta["precision"][:, None] ** -0.5), Normal(f, 0.0))

    def predictive(self, rows: Dataset) -> Prediction:
        features = self.design.features(rows.x)
        return Prediction(self.posterior.marginal(features, noise=1), self.posterior.marginal(features))

    def leave_one_out(self) -> StudentT:
        self.data.need_every_row("Leaving out each row")
        return self.posterior.leave_one_out(self.prior, self.design.features(self.data.x), self.data.target)

    def ml(self) -> Answer:
        """Least squares on centred columns, whatever the prior's units, since that keeps the most digits."""
        stable, n = standardised(self.data, self.intercept), self.data.count
        fit = least_squares_of(self.data, stable)
        precision = n / fit.squared_error if fit.squared_error and fit.spare_rows else np.inf  # (3.21)
        point = restated(fit.weights.mean, stable, self.design) | single(precision=precision)
        errors = single(w=fit.standard_errors(stable.raw_map), precision=precision * np.sqrt(2 / n))
        return Answer("likelihood", point, standard_errors=errors, figures=fit.figures, notes=fit.notes)

    def gibbs(self) -> Sweep[tuple[Array, float]]:
        return Sweep(
            start=lambda rng: (self.prior.weights.mean, np.nan),
            step=self.prior.gibbs_step(condensed_totals(self.data, self.design), self.data.count),
            values=lambda state: {self.design.variable: state[0], "precision": state[1]},
        )
