"""A structural model's posterior: exact in the states and the weights given the scales, and numerical over those.

A point holds the log of each sd, then the inverse tanh of each partial autocorrelation.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import special

from bayeszoo.analytic.core.algorithms import Sweep
from bayeszoo.analytic.core.laws import Normal
from bayeszoo.analytic.core.named import Independent, WeightPriors
from bayeszoo.analytic.core.reference import Draws, Quantity, Reference
from bayeszoo.analytic.integration.ascent import Ascent, heaviest, summit
from bayeszoo.analytic.integration.conditional import MOST_WORK, USUAL_WORK, GivenScales, over_scales
from bayeszoo.analytic.integration.modes import evaluate
from bayeszoo.analytic.integration.nodes import Nodes, missing
from bayeszoo.analytic.sequences import autoregression
from bayeszoo.analytic.sequences.structural import Structural
from bayeszoo.data.dataset import Array

CANDIDATES, STARTS = 64, 4  # points that are tried, and the best of them, from which a search sets out
LATTICE, SPAN = 16, 10  # points among which Gibbs sampling picks a scale, and the sds that they cover
NOTHING = 1e-30  # of the largest sd


class Weights(NamedTuple):
    """Their Gaussian posterior at each point, whose covariance is root @ root.T."""

    mean: Array
    root: Array
    at_mode: Array  # the log of the likelihood times their prior
    integrated: Array  # and of its integral over them


def candidates(model: Structural, rng: Generator) -> Array:
    """Points with the sds in many proportions, each at the size that suits the rows."""
    count, sds = CANDIDATES if model.cost < USUAL_WORK / CANDIDATES else 8, len(model.terms.disturbed)
    logs = rng.uniform(-4, 0, (count, sds)) * np.where(np.equal(model.terms.disturbed, "slope"), 2, 1)
    angles = rng.uniform(-0.5, 2, (count, model.terms.ar)) * 0.3 ** np.arange(model.terms.ar)
    diffuse = np.ptp(model.terms.data.target) or 1.0  # any size will do, but for the start's prior
    for _ in range(2):
        found = model.products({"sd": diffuse * np.exp(logs), "partial": np.tanh(angles)})
        logs += np.log(np.maximum(found.squares, 1e-30) / model.scored)[:, None] / 2
    return np.hstack([logs + np.log(diffuse), angles])


@dataclass(frozen=True)
class Posterior:
    model: Structural

    @cached_property
    def of_sds(self) -> Independent:
        return Independent(self.model.terms.in_force["sd"])

    @cached_property
    def of_weights(self) -> WeightPriors:
        return WeightPriors(self.model.terms.in_force["w"])

    @property
    def sds(self) -> int:
        return len(self.model.terms.disturbed)

    def scales(self, points: Array) -> Draws:
        return {"sd": np.exp(points[:, : self.sds]), "partial": np.tanh(points[:, self.sds :])}

    def complete(self, theta: Draws) -> Draws:
        """With whichever of `phi` and `partial`, and of the raw and the centred weights, is absent."""
        terms = self.model.terms
        if terms.ar and "phi" not in theta:
            theta = theta | {"phi": autoregression.coefficients(theta["partial"])}
        if terms.ar and "partial" not in theta:
            theta = theta | {"partial": autoregression.partial_correlations(theta["phi"])}
        theta = {name: values for name, values in theta.items() if np.size(values)}
        return terms.design.complete(theta) if terms.design.names else theta

    def named(self, scales: Draws, w: Array) -> Draws:
        return self.complete(scales | {self.model.terms.design.variable: w})

    def log_prior_of_scales(self, theta: Draws) -> Array:
        inside = np.all(np.abs(theta["partial"]) < 1, axis=1) if self.model.terms.ar else True
        return np.where(inside, self.of_sds.logpdf(theta["sd"]) - self.model.terms.ar * np.log(2), -np.inf)

    def _log_prior(self, points: Array) -> Array:
        logs, angles = np.hsplit(points, [self.sds])
        log_cosh = np.logaddexp(angles, -angles) - np.log(2)
        return self.log_prior_of_scales(self.scales(points)) + logs.sum(axis=1) - 2 * log_cosh.sum(axis=1)

    def weights(self, scales: Draws) -> Weights:
        """(3.50-51) and (3.86), on the prediction errors."""
        found, sd = self.model.products(scales), self.of_weights.scale
        offset = (self.of_weights.center - self.model.pilot) / sd
        values, vectors = np.linalg.eigh(np.nan_to_num(sd[:, None] * found.gram * sd, posinf=0, neginf=0))
        root = vectors / np.sqrt(1 + values.clip(min=0))[:, None]
        z = np.einsum("pi,pij->pj", sd * found.cross + offset, root)
        kernel = found.constant - (found.squares + offset @ offset - np.sum(z**2, axis=1)) / 2
        mean = self.model.pilot + sd * np.einsum("pij,pj->pi", root, z)
        at_mode = kernel + Normal(0.0, sd).logpdf(np.zeros(len(sd))).sum()
        return Weights(mean, sd[:, None] * root, at_mode, kernel - np.log1p(values.clip(min=0)).sum(axis=1) / 2)

    def _log_likelihood(self, points: Array) -> Array:
        return self.weights(self.scales(points)).integrated

    def _log_joint(self, points: Array) -> Array:
        return self._log_likelihood(points) + self._log_prior(points)

    @cached_property
    def modes(self) -> list[Ascent]:
        points = candidates(self.model, np.random.default_rng(0))
        best = points[np.argsort(-evaluate(self._log_joint, points))]
        starts = best[: STARTS if self.model.cost < USUAL_WORK / 2000 else 1]
        return heaviest(summit(self._log_joint, Ascent(x, 0.2 * np.eye(len(x))), close=0.2) for x in starts)

    @cached_property
    def nodes(self) -> Nodes:
        size = self.sds + self.model.terms.ar
        if self.model.cost * 100 * size**2 > MOST_WORK / 2:
            return missing(size, "integrating over the scales would take too long on so many steps")
        return over_scales(self._log_likelihood, self._log_prior, self._smooth, self.modes, self.model.cost)

    def _smooth(self) -> Callable[[Array], Array]:
        """Below some floor an sd no longer tells, so the log is of its variance plus the floor's."""
        mode, shifts, floors = self.modes[0].x, np.append(-40, np.arange(-12.0, 4)), []
        for at in range(self.sds):
            values = evaluate(self._log_likelihood, mode + np.outer(shifts, np.eye(len(mode))[at]))
            floors.append(mode[at] + shifts[np.argmax(np.append(~(np.abs(values - values[0]) < 2)[:-1], True))])
        return lambda x: np.hstack([np.logaddexp(2 * x[:, : self.sds], 2 * np.array(floors)) / 2, x[:, self.sds :]])

    @cached_property
    def given_scales(self) -> GivenScales:
        return GivenScales(self.nodes, self.sds, self.model.cost, len(self.model.pilot))

    def draw_weights(self, points: Array, count: int, rng: Generator) -> Array:
        """Once at each of the points, or so many times at one."""
        found = self.weights(self.scales(points))
        z = rng.standard_normal((len(points) * count, len(self.model.pilot), 1))
        return found.mean + (found.root @ z)[..., 0]

    def draw(self, rng: Generator, size: int) -> Draws:
        if not len(self.model.pilot):
            return self.complete(self.scales(self.nodes.draw(rng, size)))
        points, w = self.given_scales.draw(rng, size, partial(self.draw_weights, rng=rng))
        return self.named(self.scales(points), w)

    def reference(self) -> Reference:
        nodes, terms = self.nodes, self.model.terms
        if nodes.grade == "none":
            unknown = {name: Quantity(None, axes) for name, axes in terms.axes.items()}
            return nodes.reference(unknown, canonical=self.complete)
        scales = self.scales(nodes.points)
        values = {"sd": scales["sd"], "phi": autoregression.coefficients(scales["partial"])}
        found = {name: nodes.quantity(values[name], axes) for name, axes in terms.axes.items() if name != "w"}
        if terms.design.names:
            each, to_raw = self.weights(self.scales(self.given_scales.points)), terms.design.raw_map
            parts = Normal(each.mean @ to_raw.T, np.linalg.norm(to_raw @ each.root, axis=2))
            found["w"] = self.given_scales.quantity(parts, terms.axes["w"])
        of = f"with the states{' and the weights' * bool(terms.design.names)} integrated out by the Kalman filter"
        return self._with_mode(nodes.reference(found, of, draw=self.draw, canonical=self.complete))

    def _with_mode(self, reference: Reference) -> Reference:
        """It is sought among sds of either sign, where zero is no boundary."""
        sds = self.sds

        def scales(x: Array) -> Draws:
            return {"sd": np.abs(x[:, :sds]), "partial": np.tanh(x[:, sds:])}

        def height(x: Array) -> Array:
            return self.weights(scales(x)).at_mode + self.log_prior_of_scales(scales(x))

        def from_mode(at: Ascent) -> Ascent:
            x = np.append(np.exp(at.x[:sds]), at.x[sds:])
            return summit(height, Ascent(x, np.append(x[:sds], np.ones(len(x) - sds))[:, None] * at.axes), close=1e-3)

        best = max(map(from_mode, self.modes), key=lambda at: at.value)
        without = np.where(np.eye(sds, len(best.x)), NOTHING * np.abs(best.x[:sds]).max(), best.x)
        if (zero := evaluate(height, without) > best.value - 1e-6).any():
            name = self.model.terms.disturbed[np.argmax(zero)]
            return replace(reference, no_mode=f"The density is highest where sd[{name}] is zero.")
        if np.abs(best.x[sds:]).max(initial=0) > 8:
            return replace(reference, no_mode="The density is highest where the autoregression is not stationary.")
        return replace(reference, mode=self.named(scales(best.x[None]), self.weights(scales(best.x[None])).mean))

    def gibbs(self) -> Sweep[tuple[Array, Array]]:
        """The states are integrated out, since given them a small variance could hardly move.

        Each coordinate is drawn from its conditional on a lattice, which is laid at random around it.
        """
        mode = self.modes[0]
        spacings = SPAN / LATTICE / np.linalg.norm(np.linalg.inv(mode.axes), axis=0)

        def step(state: tuple[Array, Array], rng: Generator) -> tuple[Array, Array]:
            x = state[0]
            for axis in np.diag(spacings * 3 ** rng.uniform(-0.5, 1)):
                lattice = x + np.outer(np.arange(LATTICE) - rng.integers(LATTICE), axis)
                x = rng.choice(lattice, p=special.softmax(evaluate(self._log_joint, lattice)))
            return x, self.draw_weights(x[None], 1, rng) if len(self.model.pilot) else np.empty((1, 0))

        def start(rng: Generator) -> tuple[Array, Array]:
            return mode.x + 2 * mode.axes @ rng.uniform(-1, 1, len(mode.x)), np.empty(0)

        def values(state: tuple[Array, Array]) -> Draws:
            return {name: each[0] for name, each in self.named(self.scales(state[0][None]), state[1]).items()}

        return Sweep(start, step, values)
