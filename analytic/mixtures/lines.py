"""Components that are regression lines, and the Normal-Gamma law of their parameters (PRML 14.5.1, exercise 3.12).

A row is its target followed by its features, and its density is that of the target given them.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator
from scipy.special import digamma, gammaln

from bayeszoo.analytic.core.algorithms import BreakdownError
from bayeszoo.analytic.core.laws import LOG_2PI, Gamma, Law, Normal, StudentT
from bayeszoo.analytic.core.reference import Draws
from bayeszoo.analytic.mixtures.gaussian import ROUNDING, cholesky, diagonal, log_det
from bayeszoo.analytic.mixtures.moments import TINY, ComponentMoments
from bayeszoo.data.dataset import Array
from bayeszoo.data.design.matrices import Design

FEW_ROWS, TIGHT = 5, 5  # of a spurious line: its rows for each parameter, and the widest line's noise sd over its own


@dataclass(frozen=True)
class Lines:
    """With Gaussian noise. Given `unsure`, the log densities are VB's averages; given `dof` too, the predictive's."""

    w: Array  # (..., components, features)
    precision: Array
    log_constant: Array  # the Gaussian's log density on the line
    unsure: Array | None = None  # unsureᵀ unsure is the covariance of w at unit noise
    dof: Array | None = None

    def _leverage(self, features: Array) -> Array | float:
        return 0.0 if self.unsure is None else np.sum((self.unsure @ features[..., None, :, :].mT) ** 2, axis=-2)

    def at(self, features: Array) -> Normal | StudentT:
        """(..., components, rows): the law of each row's target; exercise 3.13."""
        mean, scale = self.w @ features.mT, np.sqrt((1 + self._leverage(features)) / self.precision[..., None])
        return Normal(mean, scale) if self.dof is None else StudentT(self.dof[..., None], mean, scale)

    def log_densities(self, x: Array) -> Array:
        t, features = x[..., None, :, 0], x[..., 1:]
        if self.dof is not None:
            return self.at(features).logpdf(t)
        squares = self.precision[..., None] * (t - self.w @ features.mT) ** 2 + self._leverage(features)
        return self.log_constant[..., None] - squares / 2

    def total(self, moments: ComponentMoments) -> Array:
        def squares(maps: Array) -> Array:
            at_mean = np.sum((maps @ moments.mean[..., None]) ** 2, axis=(-2, -1))
            return np.sum(maps @ moments.scatter * maps, axis=(-2, -1)) + moments.size * at_mean

        found = self.precision * squares(np.insert(-self.w, 0, 1, axis=-1)[..., None, :])
        if self.unsure is not None:
            found += squares(np.insert(self.unsure, 0, 0, axis=-1))
        return moments.size * self.log_constant - found / 2


@dataclass(frozen=True)
class NormalGammas:
    """The `Conjugate` law of lines: precision ~ Gam(a, b), and w ~ N(mean, (precision rootᵀ root)⁻¹)."""

    design: Design
    mean: Array
    root: Array  # upper triangular
    a: Array
    b: Array

    scatters: ClassVar[bool] = True

    @property
    def weights(self) -> int:
        return self.mean.shape[-1]

    @property
    def free_parameters(self) -> int:
        return self.weights + 1

    @cached_property
    def unsure(self) -> Array:
        return np.linalg.inv(self.root).mT

    @cached_property
    def log_normaliser(self) -> Array:
        return gammaln(self.a) - self.a * np.log(self.b) + self.weights / 2 * LOG_2PI - log_det(self.root)

    @cached_property
    def _triangle(self) -> Array:
        """The law as if it were rows of [features, residual about the mean]."""
        rows = np.pad(self.root, [(0, 0)] * (self.root.ndim - 2) + [(0, 1)] * 2)
        rows[..., -1, -1] = np.sqrt(2 * self.b)
        return rows

    @cached_property
    def _turn(self) -> Array:
        """Takes a row of [target, features] to one of [features, residual about the mean]."""
        turn = np.roll(np.eye(self.weights + 1), -1, axis=0)
        turn[-1, 1:] = -self.mean
        return turn

    def _fitted(self, moments: ComponentMoments, earlier: Array) -> tuple[Array, Array, Array]:
        """Least squares on those rows and the `earlier` ones: the weights, their root and the squared error."""
        turn = self._turn
        mean, scatter = moments.mean @ turn.T, turn @ moments.scatter @ turn.T
        # The intercept has no scatter, nor has a group that is too small, and rounding can make that negative.
        rounding = ROUNDING * (diagonal(moments.scatter) + ROUNDING * moments.size[..., None] * moments.mean**2)
        spread = scatter + (np.abs(rounding) @ turn.T**2 + TINY)[..., None] * np.eye(len(turn)) + earlier.mT @ earlier
        rows = np.concatenate([(np.sqrt(moments.size)[..., None] * mean)[..., None, :], cholesky(spread).mT], axis=-2)
        triangle = np.linalg.qr(rows, mode="r")
        root = triangle[..., :-1, :-1]
        return self.mean + np.linalg.solve(root, triangle[..., :-1, -1:])[..., 0], root, triangle[..., -1, -1] ** 2

    def after(self, moments: ComponentMoments) -> "NormalGammas":
        """From the prior of one line."""
        mean, root, squares = self._fitted(moments, self._triangle)
        return replace(self, mean=mean, root=root, a=self.a + moments.size / 2, b=squares / 2)

    def log_marginal(self, moments: ComponentMoments) -> Array:
        return self.after(moments).log_normaliser - self.log_normaliser - moments.size / 2 * LOG_2PI  # (3.118)

    def logpdf(self, theta: Draws) -> Array:
        precision, gaps = theta["precision"], self.root @ (theta[self.design.variable] - self.mean)[..., None]
        rate = self.b + np.sum(gaps**2, axis=(-2, -1)) / 2
        return (self.a - 1 + self.weights / 2) * np.log(precision) - rate * precision - self.log_normaliser

    def draw(self, rng: Generator) -> Draws:
        precision = np.maximum(rng.gamma(self.a), TINY**0.5) / self.b
        noise = np.linalg.solve(self.root, rng.standard_normal((*self.mean.shape, 1)))[..., 0]
        return self.design.named(self.mean + noise / np.sqrt(precision)[..., None]) | {"precision": precision}

    def mode(self) -> Draws:
        return self.design.named(self.mean) | {"precision": (self.a - 1 + self.weights / 2) / self.b}

    def unbounded(self) -> str:
        if np.all(self.a + self.weights / 2 > 1):
            return ""
        return "The density is greatest where a precision is zero. Set a0 above 1."

    no_mode = unbounded

    def marginals(self) -> Mapping[str, Law]:
        raw = self.design.raw_map.T
        variance = (self.b / self.a)[..., None] * np.sum((self.unsure @ raw) ** 2, axis=-2)
        w = StudentT(2 * self.a[..., None], self.mean @ raw, np.sqrt(variance))
        return {"w": w, "precision": Gamma(self.a, self.b)}

    def derived_moments(self) -> Mapping[str, tuple[Array, Array]]:
        return {}

    def moments_that_exist(self) -> Mapping[str, int]:
        dof = 2 * float(self.a.min())
        return {"w": (dof > 1) + (dof > 2)}

    def predictive(self) -> Lines:
        return replace(self.expected(), dof=2 * self.a)

    def expected(self) -> Lines:
        return Lines(self.mean, self.a / self.b, (digamma(self.a) - np.log(self.b) - LOG_2PI) / 2, self.unsure)

    def collapsed_sweeps(self, x: Array, *arguments: Any) -> ComponentMoments:
        from bayeszoo.analytic.mixtures.collapsed import line_sweeps

        rows = np.ascontiguousarray(np.column_stack([x[:, 1:], x[:, 0] - x[:, 1:] @ self.mean]))
        return ComponentMoments(*line_sweeps(x, *arguments, rows, self._triangle, float(self.a)))

    def components(self, theta: Draws) -> Lines:
        precision = theta["precision"]
        return Lines(theta[self.design.variable], precision, (np.log(precision) - LOG_2PI) / 2)

    def maximum_likelihood(self, moments: ComponentMoments) -> Draws:
        """(14.42, 14.44). A line can pass through as many rows as it has weights, and so needs more."""
        if (size := moments.size).min() < 0.5:
            raise BreakdownError("A component lost all its rows. Try fewer components.")
        w, root, squares = self._fitted(moments, 0 * self._triangle)
        floor = 1000 * ROUNDING * (diagonal(moments.scatter) + ROUNDING * size[:, None] * moments.mean**2) + 2 * TINY
        # Among many rows a few always lie near some line. That is a local maximum too, but a spurious one.
        spurious = (size < FEW_ROWS * (self.weights + 1)) & (TIGHT**2 * squares / size < np.max(squares / size))
        if not (sound := (size > self.weights + 1) & (squares > floor[:, 0]) & ~spurious).all():
            raise BreakdownError(
                f"A line collapsed onto {size[np.argmin(sound)]:.0f} of the rows, where its noise can fall to zero "
                "and the likelihood has no limit. A prior prevents that: try vb, or em.objective=map."
            )
        if not np.all(diagonal(root) ** 2 > floor[:, 1:]):
            raise BreakdownError("A line's weights are not unique: the inputs are collinear on its rows.")
        return self.design.named(w) | {"precision": size / squares}

    def completed(self, theta: Draws) -> Draws:
        weights = {name: theta[name] for name in ("w", self.design.variable) if name in theta}
        return self.design.complete(weights) | {"precision": theta["precision"]}
