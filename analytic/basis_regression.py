"""The Gaussian posterior of basis-function weights (PRML 3.3), for each target apart (PRML 3.1.5)."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import linalg

from bayeszoo.analytic.core.algorithms import Answer
from bayeszoo.analytic.core.companion import Choice, Numbers, Prediction, Settings
from bayeszoo.analytic.core.defaults import in_force, magnitude, spread
from bayeszoo.analytic.core.fitted import WEIGHTS, Fitted
from bayeszoo.analytic.core.laws import Normal
from bayeszoo.analytic.core.reference import Draws, Quantity, Reference, single
from bayeszoo.analytic.regression.bases import BasisCompanion, basis_defaults
from bayeszoo.analytic.regression.dual import raw_marginals
from bayeszoo.analytic.regression.known_noise import KnownNoise
from bayeszoo.analytic.regression.least_squares import least_squares, restated
from bayeszoo.data.dataset import Array, Dataset
from bayeszoo.data.design.bases import LOCAL, Basis, prior_means
from bayeszoo.data.design.matrices import per_element


def defaults(data: Dataset, given: Settings) -> dict[str, Choice]:
    raw = "m0" in given or "alpha" in given
    chosen = basis_defaults(data, given, raw)
    basis = Basis.among(in_force(chosen, given))
    design, names = basis.design(data), ", ".join(data.y_names)
    targets = data.target.reshape(len(data), -1)

    def by_target(values: Array) -> Numbers:
        return values.reshape(values.shape[:-1] + data.target.shape[1:]).tolist()

    if basis.intercept and not raw:
        m0 = np.outer(np.arange(len(design.names)) == 0, targets.mean(axis=0)) + 0.0
        chosen["m0"] = Choice(by_target(m0), f"the mean of {names} for the constant term, else zero")
        size = spread(targets)
    else:
        smallest = magnitude(design.features(data.x)).min() if raw and basis.basis not in LOCAL else 1.0
        chosen["m0"], size = Choice(0.0, "zero"), magnitude(targets) / smallest
    chosen["alpha"] = Choice(by_target((10 * size) ** -2), f"each term may be ten times the size of {names}")
    values = in_force(chosen, given)
    m0 = prior_means(values["m0"], design, data).reshape(len(design.names), -1)
    alpha = per_element("alpha", values["alpha"], data.y_names)
    per_element("beta", given.get("beta", 1), data.y_names)
    if "beta" not in given:
        found = [
            KnownNoise(data.with_outcome(t), design, mean, design.each(precision)).likeliest_beta()
            for t, mean, precision in zip(targets.T, m0.T, alpha, strict=True)
        ]
        origins = dict.fromkeys(choice.origin for choice in found)
        chosen["beta"] = beta = Fitted(by_target(np.array([choice.value for choice in found])), "; ".join(origins))
        if any(choice.alternatives for choice in found):  # each target is predicted apart, so any pairing will do
            each = np.transpose([choice.alternatives or [choice.value] * len(WEIGHTS) for choice in found])
            chosen["beta"] = beta.among([by_target(row) for row in each], WEIGHTS)
    return chosen


@dataclass(frozen=True)
class BasisRegression(BasisCompanion):
    m0: Numbers
    alpha: Numbers
    beta: Numbers

    @cached_property
    def targets(self) -> list[KnownNoise]:
        data, design = self.data, self.design
        return [
            KnownNoise(data.with_outcome(t), design, m0, design.each(alpha), beta)
            for t, m0, alpha, beta in zip(
                self._apart(data.target),
                self._apart(prior_means(self.m0, design, data)),
                per_element("alpha", self.alpha, data.y_names),
                per_element("beta", self.beta, data.y_names),
                strict=True,
            )
        ]

    def _apart(self, values: Array) -> list[Array]:
        """Several targets lie along a last axis. A single one has none."""
        return list(np.moveaxis(values, -1, 0)) if self.data.target.ndim > 1 else [values]

    def _together(self, values: Iterable[Array]) -> Array:
        stacked = np.stack(list(values), axis=-1)
        return stacked if self.data.target.ndim > 1 else stacked[..., 0]

    def _draws(self, parts: Iterable[Any]) -> Draws:
        parts = list(parts)
        return {name: self._together(part[name] for part in parts) for name in parts[0]}

    def _normal(self, laws: Iterable[Any]) -> Normal:
        return Normal(**self._draws({"loc": law.mean, "scale": law.sd} for law in laws))

    def _prediction(self, parts: list[Prediction]) -> Prediction:
        return Prediction(self._normal(p.outcome for p in parts), self._normal(p.function for p in parts))

    def _each[T](self, theta: Draws, function: Callable[[KnownNoise, Array], T]) -> list[T]:
        return list(map(function, self.targets, self._apart(theta[self.design.variable])))

    def _complete(self, draws: Draws) -> Draws:
        name = self.design.variable if self.design.variable in draws else "w"
        return self._draws(self.design.complete({name: w}) for w in self._apart(draws[name])) | draws

    def reference(self, rng: Generator) -> Reference:
        design, posteriors = self.design, [target.posterior for target in self.targets]
        axes = {"weight": design.names} | ({"target": self.data.y_names} if len(posteriors) > 1 else {})
        return Reference(
            grade="exact",
            method="the Gaussian posterior (3.50-51)",
            quantities={"w": Quantity(self._normal(raw_marginals(q, design) for q in posteriors), axes)},
            log_evidence=sum(target.log_evidence for target in self.targets),
            mode=self._draws(design.named(q.mean[None]) for q in posteriors),
            draw=lambda rng, size: self._draws(design.named(q.draw(rng, size)) for q in posteriors),
            log_density=lambda theta: np.sum(self._each(theta, lambda t, w: t.posterior.logpdf(w)), axis=0),
            whiten=lambda theta: np.hstack(self._each(theta, lambda t, w: t.posterior.whiten(w))),
            canonical=self._complete,
            gaussian=True,
            notes=self.family.notes,
        )

    def log_prior(self, theta: Draws) -> Array:
        return np.sum(self._each(theta, lambda target, w: target.prior.logpdf(w)), axis=0)  # (3.48)

    def draw_prior(self, rng: Generator, size: int) -> Draws:
        return self._draws(self.design.named(target.prior.draw(rng, size)) for target in self.targets)

    def given(self, theta: Draws, rows: Dataset) -> Prediction:
        return self._prediction(self._each(theta, lambda target, w: target.given(w, rows)))

    def predictive(self, rows: Dataset) -> Prediction:
        return self._prediction([target.predictive(rows) for target in self.targets])

    def leave_one_out(self) -> Normal:
        return self._normal(target.leave_one_out() for target in self.targets)

    def ml(self) -> Answer:
        """Least squares (3.34) on centred inputs, whatever the prior's units, since that keeps the most digits."""
        own = self.family
        frame = in_force(basis_defaults(self.data, {"basis": own.basis, "intercept": own.intercept}, False), {})
        stable = replace(own, center=frame.get("center"), scale=frame.get("scale")).design(self.data)
        features, points, errors = stable.features(self.data.x), [], []
        for target in self.targets:
            fit = least_squares(features, target.data.target)
            points.append(restated(fit.weights.mean, stable, self.design))
            errors.append(single(w=fit.standard_errors(stable.raw_map, 1 / target.beta)))
        figures = fit.figures if len(points) == 1 else {}
        return Answer("likelihood", self._draws(points), standard_errors=self._draws(errors), figures=figures)

    def equivalent_kernel(self, x: Array) -> Array:
        """(len(x), rows): the share of each fitted row's target in the predictive mean at x, (3.62)."""
        here, fitted = self.design.features(x), self.design.features(self.data.x)

        def kernel(target: KnownNoise) -> Array:
            return target.beta * target.posterior.loadings(here).T @ target.posterior.loadings(fitted)

        return self._together(map(kernel, self.targets))

    def dual(self, x: Array) -> Normal:
        """The function at x from the kernel φ(x)ᵀφ(x')/alpha alone, with no weights: (6.9) and exercise 6.21."""
        here, fitted = self.design.features(x), self.design.features(self.data.x)

        def function(target: KnownNoise) -> Normal:
            k = fitted / target.alpha @ here.T
            gram = fitted / target.alpha @ fitted.T + np.eye(len(fitted)) / target.beta
            shares = linalg.solve(gram, k, assume_a="pos")
            variance = np.sum(here**2 / target.alpha, axis=1) - np.sum(k * shares, axis=0)
            mean = here @ target.m0 + (target.data.target - fitted @ target.m0) @ shares
            return Normal(mean, np.sqrt(np.maximum(variance, 0)))

        return self._normal(map(function, self.targets))
