"""The posterior with Gaussian noise and Gaussian priors: exact given the scales, and integrated over them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.random import Generator
from scipy import special

from bayeszoo.analytic.core.fitted import evenly
from bayeszoo.analytic.core.laws import Normal
from bayeszoo.analytic.core.reference import Draws, Quantity, Reference
from bayeszoo.analytic.core.tabulated import Tabulated
from bayeszoo.analytic.everyday.ascent import Ascent, heaviest, summit
from bayeszoo.analytic.everyday.linear import Linear
from bayeszoo.analytic.everyday.mixed import SMALL, Mixed, Solved
from bayeszoo.analytic.everyday.surrogate import integrate_costly
from bayeszoo.analytic.integration.importance import simulate
from bayeszoo.analytic.integration.nodes import SCORES, Nodes, missing
from bayeszoo.analytic.integration.quadrature import integrate
from bayeszoo.data.dataset import Array
from bayeszoo.data.errors import InputError

# In the nanoseconds of `Mixed.cost`: what is spent as a matter of course, and the most that ever is.
USUAL_WORK, MOST_WORK = 2e9, 1e11
FEWEST_NODES, FEWEST_DRAWS = 2**16, 4096  # that quadrature and importance sampling can be expected to settle in
FEWEST_PARTS, MOST_PARTS = 24, 1024  # Gaussians in the mixture that is each effect's law
GRID = 0.3 * np.sinh(np.linspace(-4.4, 4.4, 71))  # in sd. It is finest at the centre, where a funnel makes a peak.


@dataclass(frozen=True)
class Integrated:
    model: Linear

    @cached_property
    def origin(self) -> Array:
        """Weights are measured from their least-squares values, so that large ones cancel no digits."""
        return self.model.least_squares

    @cached_property
    def mixed(self) -> Mixed:
        model, prior = self.model, self.model.prior
        return model.gaussian(model.blocks, self.origin, prior.center - self.origin, prior.scale**-2)

    def solved(self, points: Array) -> Iterator[Solved]:
        scales = self.model.scales
        for part in np.split(points, range(self.mixed.batch, len(points), self.mixed.batch)):
            yield self.mixed.given(scales.roots(part), scales.dispersion(part) ** -2)

    def log_likelihood(self, points: Array) -> Array:
        """With the weights and the effects integrated out, as in (3.86)."""
        kernel = np.concatenate([-sum(each.half_log_dets) - each.squares / 2 for each in self.solved(points)])
        constant = self.model.family.constant(self.model.scales.dispersion(points))
        return kernel + constant - np.log(self.model.prior.scale).sum()

    def log_joint(self, points: Array) -> Array:
        return self.log_likelihood(points) + self.model.scales.log_prior_of_points(points)

    @cached_property
    def nodes(self) -> Nodes:
        scales, rng, cost = self.model.scales, np.random.default_rng(0), self.mixed.cost
        if not scales.size:
            only = np.empty((1, 0))
            return Nodes(
                only, np.ones(1), float(self.log_joint(only)[0]), 0.0, "exact", "the Gaussian posterior (3.49)"
            )
        if cost * 50 * scales.size**2 > MOST_WORK:
            return missing(scales.size, "there are too many effects outside the largest grouping")
        start, axes = self.model.start, 0.2 * np.eye(scales.size)
        modes = heaviest(summit(self.log_joint, Ascent(each, axes), close=0.5) for each in self.model.starts)
        mode, guesses = modes[0], [each.gaussian for each in modes]
        if scales.dispersion(mode.x[None])[0] < 1e-6 * scales.dispersion(start[None])[0]:
            raise InputError(
                f"The formula fits {self.model.terms.data.y_names[0]!r} exactly, so there is no noise to estimate. "
                "If it is the same throughout each group, keep one row for each, and leave that group term out."
            )
        if cost * FEWEST_NODES <= USUAL_WORK:
            return integrate(self.log_joint, guesses, rng, int(min(USUAL_WORK / cost, 2**18)))
        most = int(MOST_WORK / 2 / cost)
        if (
            scales.size <= 8
            and len(modes) == 1
            and (
                nodes := integrate_costly(
                    self.log_likelihood, scales.log_prior_of_points, self._smooth(mode.x), mode.gaussian, rng, most
                )
            )
        ):
            return nodes
        if most < FEWEST_DRAWS:
            return missing(scales.size, "integrating over so many effects and scales takes too long")
        return simulate(self.log_joint, guesses, rng, min(most, 2**15))

    def _smooth(self, mode: Array) -> Callable[[Array], Array]:
        """An sd tells only as far as it adds to the error of a level's own mean, so the log is of their sum."""
        scales, terms, groups = self.model.scales, self.model.terms, self.model.terms.groups
        levels = [len(group.levels) for group in groups.groups for _ in group.coefficients]
        family = self.model.family
        information = family.weights * family.derivatives(family.offset, scales.dispersion(mode[None])[0])[1]
        floors = (
            np.log(np.divide(levels, information @ (groups.x @ terms.to_raw) ** 2 + 1e-300)) / 2
            if levels
            else np.empty(0)
        )

        def smooth(points: Array) -> Array:
            logs = np.logaddexp(2 * points[:, : scales.sds], 2 * floors) / 2
            named, (first, second), shares = scales.named(points), groups.pairs, np.exp(points[:, : scales.sds] - logs)
            angles = np.arctanh(named.get(f"corr{terms.suffix}", 0) * shares[:, first] * shares[:, second])
            return np.hstack([logs, points[:, scales.sds : len(scales.positive.priors)], angles])

        return smooth

    def _places(self, points: Array) -> Array:
        """Standardised coordinates, in which the effects' means and sds are nearly quadratic."""
        nodes, count = self.nodes, len(self.model.scales.positive.priors)
        own, fine = (np.hstack([np.exp(x[:, :count]), np.tanh(x[:, count:])]) for x in (points, nodes.points))
        mean = nodes.weights @ fine
        return np.arcsinh((own - mean) / np.sqrt(nodes.weights @ (fine - mean) ** 2) / 3) * 3

    @cached_property
    def parts(self) -> tuple[Array, Array, Array]:
        """Fewer nodes, with weights tilted to keep the first two moments of all; and those moments' terms at each."""
        nodes, elements = self.nodes, self.model.blocks.effects + self.model.blocks.weights
        terms = (nodes.points.shape[1] + 1) * (nodes.points.shape[1] + 2) // 2
        count = int(np.clip(USUAL_WORK / (3 * self.mixed.cost + 20 * len(GRID) * elements), FEWEST_PARTS, MOST_PARTS))
        order = np.argsort(nodes.points[:, 0])
        points = nodes.points[order[evenly(nodes.weights[order], max(count, 3 * terms))]]
        own, fine = (np.column_stack([np.ones(len(x)), self._places(x)]) for x in (points, nodes.points))
        first, second = np.triu_indices(own.shape[1])
        gaps = own[:, first] * own[:, second] - (fine.T @ (fine * nodes.weights[:, None]))[first, second]
        tilt = np.zeros(terms)
        for _ in range(50):
            weights = special.softmax(gaps @ tilt)
            step = np.linalg.lstsq(gaps.T @ (gaps * weights[:, None]), weights @ gaps)[0]
            tilt -= step / max(1, np.abs(gaps @ step).max())
        return points, weights, own[:, first] * own[:, second]

    def _raw(self, values: Array) -> Array:
        u, w = np.hsplit(values, [self.model.blocks.effects])
        return np.hstack([u, (w + self.origin) @ self.model.terms.design.raw_map.T])

    def _quantities(self) -> dict[str, Quantity]:
        model, nodes = self.model, self.nodes
        points, weights, terms = (nodes.points, nodes.weights, None) if nodes.grade == "exact" else self.parts
        moments = [
            (self._raw(each.values()), each.variances(model.terms.design.raw_map)) for each in self.solved(points)
        ]
        means, variances = (np.vstack(each) for each in zip(*moments, strict=True))
        found = {}
        for name, own in (("w", slice(model.blocks.effects, None)), ("u", slice(model.blocks.effects))):
            if name in model.axes:
                parts = Normal(means[:, own], np.sqrt(variances[:, own]))
                if terms is None:
                    found[name] = Quantity(Normal(parts.mean[0], parts.sd[0]), model.axes[name])
                else:
                    law = _mixture(parts, weights)
                    found[name] = Quantity(law, model.axes[name], _ess(parts, law, weights, terms, nodes.ess))
        scales = model.scales.named(nodes.points)
        return {name: found.get(name) or nodes.quantity(scales[name], axes) for name, axes in model.axes.items()}

    def draw(self, rng: Generator, size: int) -> Draws:
        points = self.nodes.draw(rng, size)
        if size * self.mixed.cost <= USUAL_WORK and self.nodes.grade != "exact":
            values = np.vstack([each.values(1, rng) for each in self.solved(points)])
        else:  # each takes the Gaussian of the nearest of a few points
            from scipy.spatial import KDTree

            exact = self.nodes.grade == "exact"
            few, values = (
                points[:1] if exact else self.parts[0],
                np.empty((size, len(self.origin) + self.model.blocks.effects)),
            )
            nearest = np.zeros(size, int) if exact else KDTree(self._places(few)).query(self._places(points))[1]
            for at in np.unique(nearest):
                values[nearest == at] = next(self.solved(few[at : at + 1])).values(int(np.sum(nearest == at)), rng)
        values[:, self.model.blocks.effects :] += self.origin
        return self.model.named(points, values)

    def reference(self) -> Reference:
        if (nodes := self.nodes).grade == "none":
            return self.model.reference_of(nodes, {})
        integrated = "the weights and the group effects" if self.model.blocks.effects else "the weights"
        of = "" if nodes.grade == "exact" else f"with {integrated} integrated out exactly"
        reference = self.model.reference_of(nodes, self._quantities(), self.draw, of)
        return replace(reference, gaussian=nodes.grade == "exact")


def _mixture(parts: Normal, weights: Array) -> Tabulated:
    means, sds = parts.mean, parts.sd
    mean = weights @ means
    sd = np.sqrt(weights @ (sds**2 + (means - mean) ** 2))
    table, step = np.empty((len(SCORES), len(mean))), max(1, SMALL // (len(weights) * len(GRID)))
    for start in range(0, len(mean), step):
        own = slice(start, start + step)
        grid = mean[own] + sd[own] * GRID[:, None]
        below = np.tensordot(weights, special.ndtr((grid - means[:, None, own]) / sds[:, None, own]), 1)
        scores = special.ndtri(below.clip(1e-15, 1 - 1e-15))
        table[:, own] = np.transpose([np.interp(SCORES, *each) for each in zip(scores.T, grid.T, strict=True)])
    return Tabulated(SCORES, table, mean, sd)


def _ess(parts: Normal, law: Tabulated, weights: Array, terms: Array, of_nodes: float) -> Array:
    """The error that so few parts leave: what a quadratic does not explain of each part's share below a quantile."""
    found = np.inf
    for p in (0.05, 0.5, 0.95):
        shares = parts.cdf(law.quantile(p))
        residuals = shares - terms @ np.linalg.lstsq(terms, shares)[0]
        variance = weights**2 @ residuals**2 / (1 - terms.shape[1] / len(terms)) + shares.var(axis=0) / of_nodes
        found = np.minimum(found, p * (1 - p) / np.maximum(variance, 1e-12))
    return np.asarray(found)
